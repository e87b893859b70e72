import json

import pytest

from support.loop import conclude

CODE = "".join(f"def function_{n}():\n    return {n} * {n}\n\n\n" for n in range(10))


def states(box, *flags):
    done = box.sess("check", "--json", *flags, check=False)
    found = {each["pointer"]: (each["state"], each["now"]) for each in json.loads(done.stdout)["pointers"]}
    assert done.returncode == any(state != "ok" for state, _ in found.values())
    return found


@pytest.fixture(params=["committed", "uncommitted"])
def pointed(box, request):
    box.write("a.py", CODE)
    box.write("b.py", "SETTING = 'only here'\n")
    if request.param == "committed":
        box.commit()
    box.sess("fork", "side")
    conclude(box, "side", "See a.py:5-6 and a.py:14 and b.py:1.", "Tried a.py:21; it failed.", merge=True)
    return box


def test_check_tells_moved_from_changed_and_gone(pointed):
    box = pointed
    assert set(states(box).values()) == {("ok", None)}
    box.write("a.py", "import os\n" + CODE.replace("3 * 3", "9"))
    (box.project / "b.py").unlink()
    assert states(box) == {
        "a.py:5-6": ("moved", "a.py:6-7"),
        "a.py:14": ("changed", None),
        "b.py:1": ("gone", None),
        "a.py:21": ("moved", "a.py:22"),
    }
    assert "[stale: a.py:5-6 moved to a.py:6-7, a.py:14 has changed and 2 more]" in box.sess("brief").stdout


def test_fix_follows_a_rename_and_keeps_the_lessons_id(pointed):
    box = pointed
    [before] = box.json("lesson")["lessons"]
    (box.project / "a.py").unlink()
    box.write("src/c.py", "import os\n" + CODE)
    assert set(states(box, "--fix")) == {"src/c.py:6-7", "src/c.py:15", "b.py:1", "src/c.py:22"}
    assert box.json("lesson")["lessons"] == [before | {"text": "Tried src/c.py:22; it failed."}]
    assert "stale" not in box.sess("brief").stdout


def test_a_claim_that_still_holds_can_be_accepted_and_a_withdrawn_one_is_not_checked(pointed):
    box = pointed
    box.write("b.py", "SETTING = 'another value'\n")
    assert states(box)["b.py:1"][0] != "ok"
    assert states(box, "--accept", "side")["b.py:1"] == ("ok", None)

    (box.project / "a.py").unlink()
    box.sess("retract", "side", "--why", "The module is gone.")
    assert states(box) == {}


def test_the_merged_block_flags_what_has_gone_stale(box):
    box.write("a.py", CODE)
    box.sess("fork", "side")
    conclude(box, "side", "See a.py:6.")
    box.write("a.py", CODE.replace("1 * 1", "1"))
    assert "Stale since it was written: a.py:6 has changed." in box.sess("merge", "--dry-run").stdout


def test_a_pointer_that_never_existed_is_flagged_when_written(box):
    box.write("a.py", CODE)
    box.sess("fork", "side")
    assert "`a.py:900` does not exist" in conclude(box, "side", "See a.py:900.").stderr
    assert "Unverified: `a.py:900` does not exist" in (box.store / "side.md").read_text()
    assert states(box) == {"a.py:900": ("gone", None)}

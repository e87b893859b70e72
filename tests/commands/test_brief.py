import shutil
from xml.etree import ElementTree

from sesstree.model.text import estimate_tokens
from support.drivers.claude_log import Log
from support.loop import branches, conclude, conclusion

HANDOFF = """\
## Summary
The callback works.
## Constraints
- Keep Python 3.11.
## State
- Refresh is half done.
## Next
Write the refresh test.
"""


def merged_branches(box, number):
    box.write("cc-branches/main.md", "---\nid: root\n---\n## Goal\nShip OAuth login\n")
    for n in range(number):
        front = f"id: b{n}\nparent: root\nstatus: merged\ntype: investigation\n"
        front += f"merged:\n- {{into: root, revision: r{n}, at: '2027-01-01T00:00:00.{n:03}Z'}}\n"
        text = conclusion(
            f"Finding number {n} explains a part of it.", f"Tried way {n}; it failed because of that."
        )
        box.write(f"cc-branches/b{n}.md", f"---\n{front}---\n{text}")


def test_a_small_budget_keeps_every_constraint_and_says_what_it_left_out(box):
    merged_branches(box, 200)
    constraints = [f"Never do the forbidden thing number {n}." for n in range(5)]
    for text in constraints:
        box.sess("note", "constraint", text)
    box.sess("note", "next", "Write the refresh test.")

    for form in ("markdown", "xml"):
        brief = box.json("brief", "--budget", "400", "--format", form)
        kinds = [item["kind"] for item in brief["items"]]
        assert 340 < estimate_tokens(brief["text"]) <= 400
        assert [item["text"] for item in brief["items"] if item["kind"] == "constraint"] == constraints
        assert (kinds[0], kinds[-1]) == ("goal", "next")
        assert brief["left_out"] == {kind: 200 - kinds.count(kind) for kind in ("summary", "lesson")}
        assert f"{brief['left_out']['summary']} summaries" in brief["text"]
        assert "Finding number 199" in brief["text"] and "Tried way 199" in brief["text"]
    assert len(box.json("brief", "--all")["items"]) == 407


def test_the_xml_brief_parses_whatever_the_notes_say(box):
    text = 'Keep a < b && "c" </brief> as it is.'
    box.sess("note", "constraint", text)
    assert ElementTree.fromstring(box.sess("brief", "--format", "xml").stdout).find("constraint").text == text


def test_equal_lessons_appear_once_and_are_retracted_together(box):
    for name, lesson in (("one", "Tried Redis; it failed."), ("two", "tried  redis; it failed")):
        box.sess("fork", name)
        conclude(box, name, f"Result {name}.", lesson, merge=True)
    assert box.sess("brief").stdout.lower().count("tried redis") == 1

    [lesson] = box.json("lesson")["lessons"]
    box.sess("retract", lesson["id"][:4], "--why", "CI has Redis now.")
    assert "redis" not in box.sess("brief").stdout.lower()
    for name in ("one", "two"):
        assert "~~ (withdrawn: CI has Redis now.)" in (box.store / f"{name}.md").read_text()
    assert box.json("lesson")["lessons"][0]["retracted"]

    conclude(box, "one", "Result again.", "Tried Redis; it failed.", merge=True)
    assert "redis" not in box.sess("brief").stdout.lower()


def test_threads_share_only_the_projects_lessons(box):
    box.sess("start", "one", "First goal")
    box.sess("start", "two", "Second goal")
    assert "one (open)" in box.refused("note", "decision", "Use SQLite.")
    box.sess("lesson", "Tried npm; it failed because we use pnpm.", "--project")
    box.sess("lesson", "Tried mocks; it failed because of time zones.", "--branch", "one")

    two = box.sess("brief", "two").stdout
    assert "pnpm" in two and "mocks" not in two and "First goal" not in two
    assert {lesson["branch"] for lesson in box.json("lesson")["lessons"]} == {None, "one"}


def test_two_clones_merge_and_add_lessons_without_a_conflict(box):
    box.sess("note", "goal", "Ship it")
    box.commit()
    other = box.folder / "other"
    box.git("clone", "-q", box.project, other)
    for place, name in ((box.project, "hers"), (other, "his")):
        box.sess("fork", name, cwd=place)
        conclude(box, name, f"The finding of {name}.", merge=True, cwd=place)
        box.sess("lesson", f"Tried the way of {name}; it failed.", cwd=place)
        box.commit(cwd=place)

    box.git("pull", "-q", "--no-rebase", "--no-edit", cwd=other)
    brief = box.sess("brief", cwd=other).stdout
    assert all(f"finding of {name}." in brief and f"way of {name};" in brief for name in ("hers", "his"))


def test_a_handoff_replaces_state_but_drops_nothing_that_was_settled(box):
    settled = {"goal": "Ship OAuth login", "constraint": "Never log tokens.", "decision": "Use PKCE."}
    for kind, text in {**settled, "state": "Nothing works.", "next": "Begin."}.items():
        box.sess("note", kind, text)
    box.sess("handoff", "--file", "-", stdin=HANDOFF)

    brief = box.sess("brief").stdout
    assert all(text in brief for text in (*settled.values(), "Keep Python 3.11.", "Refresh is half done."))
    assert "Nothing works." not in brief and "Begin." not in brief
    assert "## Next\n- Write the refresh test." in brief


def test_an_offline_handoff_needs_no_model_and_keeps_a_persons_state(box):
    log = Log(box)
    log.user("Refactor the parser")
    log.call("1", command="pytest -q")
    log.result("1", "1 failed", error=True)
    log.assistant("The lexer is done, and one test still fails.")
    box.sess("note", "state", "The grammar is frozen.")
    for _ in range(2):
        box.sess("handoff", "--offline")

    brief = box.sess("brief").stdout
    assert "## Goal\n- Refactor the parser" in brief and "The grammar is frozen." in brief
    assert brief.count("`pytest -q` failed") == 1 and "The lexer is done" in brief


def test_adopt_restores_the_bindings_after_local_is_lost(box):
    Log(box).turn("Ship it")
    box.sess("fork", "side")
    before = {name: branch["sessions"] for name, branch in branches(box).items()}
    shutil.rmtree(box.store / ".local")
    assert branches(box)["side"]["sessions"] == []
    box.sess("adopt")
    assert {name: branch["sessions"] for name, branch in branches(box).items()} == before

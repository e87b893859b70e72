import os
import shutil
import time

import pytest

from sesstree.model.pointer import parse
from sesstree.repo.pointers import anchor, track


def function(name):
    return f"def {name}(x):\n    if not x.{name}:\n        return None\n    return compute_{name}(x)\n\n"


CODE = "".join(map(function, ("one", "two", "three", "four")))  # `two` is on lines 6-10


def anchored(root, *pointers):
    return list(anchor(root, map(parse, pointers)).items())


def states(root, items, cache=None):
    return [found.now or found.state for found in track(root, items, cache)]


@pytest.fixture(params=["committed", "uncommitted", "no repository"])
def items(request, box):
    box.commit()
    box.write("my src/é.py", CODE)
    if request.param == "committed":
        box.commit()
    if request.param == "no repository":
        shutil.rmtree(box.project / ".git")
    return anchored(box.project, "my src/é.py:8", "my src/é.py:6-9")


def test_edits(box, items):
    def after(text):
        box.write("my src/é.py", text)
        return states(box.project, items)

    assert after("\ufeff" + CODE.replace("\n", "\r\n")) == ["ok", "ok"]
    assert after(CODE + "more\n") == ["ok", "ok"]
    assert after(function("zero") + CODE) == ["my src/é.py:13", "my src/é.py:11-14"]
    assert after(CODE.replace(function("two"), "") + function("two")) == [
        "my src/é.py:18",
        "my src/é.py:16-19",
    ]
    assert after(CODE.replace("two:\n        return None", "two:\n        return 0")) == ["changed"] * 2
    assert after(CODE.replace("two:\n", "two:\n        log()\n")) == ["my src/é.py:9", "changed"]
    # Another function's `return None` now has the same line number.
    assert set(after(CODE.replace(function("two"), ""))) <= {"gone", "changed"}
    assert after("") == ["gone", "gone"]


def test_rename_with_an_edit_then_deletion(box, items):
    (box.project / "my src/é.py").unlink()
    renamed = box.write("lib/new.py", "import os\n" + CODE)
    assert states(box.project, items) == ["lib/new.py:9", "lib/new.py:7-10"]
    renamed.unlink()
    assert states(box.project, items) == ["gone", "gone"]


def test_staged_and_committed_renames_even_in_a_shallow_clone(box):
    box.write("a.py", CODE)
    box.commit()
    items = anchored(box.project, "a.py:9", "a.py:19")
    box.git("mv", "a.py", "b.py")
    assert states(box.project, items) == ["b.py:9", "b.py:19"]
    box.write("b.py", "\n" + CODE.replace("compute_four", "other"))
    box.commit()
    assert states(box.project, items) == ["b.py:10", "changed"]
    box.git("clone", "-q", "--depth=1", "-c", "core.autocrlf=true", box.project.as_uri(), "../clone")
    assert states(box.folder / "clone", items) == ["b.py:10", "gone"]


def test_code_committed_later_and_a_commit_that_was_rebased_away(box):
    box.commit()
    box.write("a.py", "x\n" * 30)
    items = anchored(box.project, "a.py:15")
    box.git("add", "a.py")
    box.git("commit", "-q", "--amend", "-m", "rewritten")
    box.git("reflog", "expire", "--expire=now", "--all")
    box.git("gc", "-q", "--prune=now")
    box.write("a.py", "new\n" + "x\n" * 30)
    assert states(box.project, items) == ["a.py:16"]


def test_lines_are_followed_to_a_new_module_but_not_to_an_old_copy_or_a_backup(box):
    box.write("a.py", CODE)
    box.write("copy.py", CODE)
    box.commit()
    items = anchored(box.project, "a.py:9")
    box.write("a.py.bak", CODE)
    box.write("a.py", CODE.replace(function("two"), ""))
    assert states(box.project, items) == ["gone"]
    box.write("split.py", function("two"))
    assert states(box.project, items) == ["split.py:4"]


def test_in_a_nested_repository(box):
    inner = box.write("vendor/a.py", CODE).parent
    box.git("init", "-q", cwd=inner)
    box.commit(cwd=inner)
    items = anchored(box.project, "vendor/a.py:9")
    box.git("mv", "a.py", "b.py", cwd=inner)
    assert states(box.project, items) == ["vendor/b.py:9"]


def test_without_a_git_binary(box, monkeypatch):
    box.write("a.py", CODE)
    box.commit()
    monkeypatch.setenv("PATH", str(box.bin))
    items = anchored(box.project, "a.py:9")
    box.write("a.py", "\n" + CODE)
    assert states(box.project, items) == ["a.py:10"]


def test_nothing_outside_the_project_is_read(box):
    (box.folder / "out.py").write_text("x\n")
    box.write("a.py", "x\n")
    good = anchored(box.project, "a.py:1")[0][1]
    (box.project / "link.py").symlink_to(box.folder / "out.py")
    (box.project / "meta").symlink_to(".git")
    os.mkfifo(box.project / "pipe.py")
    paths = ["../out.py", box.folder / "out.py", box.project / "a.py", "link.py", ".git/HEAD", "meta/HEAD"]
    pointers = [f"{path}:1" for path in [*paths, "x" * 5000]]
    assert {held for _, held in anchored(box.project, *pointers, "pipe.py:1", "a.py:2")} == {None}
    (box.project / "a.py").unlink()
    items = [(pointer, held) for pointer in [*pointers, "pipe.py:1", "junk"] for held in ("", good)]
    assert set(states(box.project, items)) == {"gone"}


def test_missing_and_damaged_anchors(box):
    box.write("a.py", CODE)
    other = anchored(box.project, "a.py:1")[0][1]
    items = [("a.py:2", ""), ("a.py:99", ""), ("a.py:2", "--output=x"), ("a.py:2", other), ("a.py:99", other)]
    assert states(box.project, items) == ["ok", "gone", "changed", "changed", "changed"]


def test_git_is_left_alone_and_the_cache_follows_the_files(box):
    def git_files():
        return {path: path.stat().st_mtime_ns for path in (box.project / ".git").rglob("*")}

    box.write("a.py", CODE)
    box.commit()
    before, cache = git_files(), box.folder / "cache"
    items = anchored(box.project, "a.py:9")
    (box.project / "a.py").rename(box.project / "b.py")
    time.sleep(0.05)
    assert states(box.project, items, cache) == ["b.py:9"]
    [kept] = cache.iterdir()
    kept.write_text(kept.read_text().replace("b.py:9", "remembered"))
    assert states(box.project, items, cache) == ["remembered"]
    box.write("b.py", CODE.replace("compute_two", "compute_owt"))
    assert states(box.project, items, cache) == ["changed"]
    kept.write_bytes(b"\xff{")
    assert states(box.project, items, cache) == ["changed"]
    assert git_files() == before


def test_a_common_line_survives_reworded_neighbours_but_not_replaced_ones(box):
    box.write("a.py", "def load(path):\n    return None\ndef save(path):\n    return None\n")
    box.commit()
    items = anchored(box.project, "a.py:2")
    box.write("a.py", "def load(path: str):\n    return None\ndef save(path: str):\n    return None\n")
    assert states(box.project, items) == ["ok"]
    box.write("a.py", "def ping(host, port):\n    return None\nclass Server(Base):\n    pass\n")
    assert states(box.project, items) == ["changed"]

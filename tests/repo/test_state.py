import shutil

import pytest

from sesstree.repo import state
from sesstree.repo.exclude import BEGIN, END


def test_head(box):
    assert state.state(box.project) == state.State("main", "", [], [])
    commit = box.commit()[:7]
    box.git("worktree", "add", "-q", "-b", "fix/é", "../other é")
    box.git("pack-refs", "--all")
    assert state.head(box.folder / "other é") == state.Head("fix/é", commit)
    box.git("checkout", "-q", "--detach")
    assert state.head(box.project) == state.Head("", commit)
    assert state.checkouts(box.project) == [box.project, box.folder / "other é"]
    shutil.rmtree(box.folder / "other é")
    assert state.checkouts(box.project) == [box.project]


def test_files_and_commits(box):
    for name in ("a é.py", "src/b.py", "src/c.log"):
        box.write(name, name)
    box.write(".gitignore", "*.log\n")
    first = box.commit("first")[:7]
    box.commit("second")
    box.write("a é.py", "edited")
    box.git("mv", "src/b.py", "src/d.py")
    assert state.state(box.project).changed == [' M "a é.py"', "R  src/b.py -> src/d.py"]
    box.git("init", "-q", "src/inner")
    box.write("src/inner/e.py", "")
    assert state.uncommitted(box.project) >= {"a é.py", "src/b.py", "src/d.py", "src/inner/e.py"}
    assert state.last_commits(box.project, ["a é.py", "../x", "--all"], 3) == [f"{first} first"]
    asked = ["src/c.log", ":(x).log", "src/d.py", "../x.log", "src/inner/e.py"]
    assert state.ignored(box.project, asked) == {"src/c.log", ":(x).log"}
    assert state.listed(box.project, "src") == ["src/d.py", "src/inner/e.py"]
    assert state.listed(box.project, "..") == []


@pytest.mark.parametrize("missing", ["repository", "binary"])
def test_without_git(box, monkeypatch, missing):
    box.write("src/a.py", "")
    if missing == "binary":
        monkeypatch.setenv("PATH", str(box.bin))
    else:
        shutil.rmtree(box.project / ".git")
    state.ignore_locally(box.project, ["a"])
    assert state.state(box.project) is None
    assert state.uncommitted(box.project) == state.ignored(box.project, ["a"]) == set()
    assert state.listed(box.project, ".") == ["src/a.py"]


@pytest.mark.parametrize("own", ["mine\r\n", f"{BEGIN}\n/mine\n", f"{END}\n/mine\n"])
def test_ignoring_locally_keeps_the_users_lines(box, own):
    exclude = box.write(".git/info/exclude", own)
    box.commit()
    box.git("worktree", "add", "-q", "../other")
    state.ignore_locally(box.folder / "other", ["a [1].json"])
    state.ignore_locally(box.project, [".x/b"])
    once = exclude.read_bytes()
    state.ignore_locally(box.project, [".x/b"])
    assert exclude.read_bytes() == once
    assert state.ignored(box.project, ["a [1].json", ".x/b", "mine", "a 1.json"]) == {
        "a [1].json",
        ".x/b",
        "mine",
    }
    state.stop_ignoring(box.project)
    assert exclude.read_bytes() == own.encode()


def test_an_unwritable_exclude_file_is_tolerated(box):
    shutil.rmtree(box.project / ".git/info")
    box.write(".git/info", "in the way")
    state.ignore_locally(box.project, ["a"])
    assert state.ignored(box.project, ["a"]) == set()

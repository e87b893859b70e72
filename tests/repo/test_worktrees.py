import os
import shutil
from pathlib import Path

import pytest

from sesstree.errors import SessError
from sesstree.repo import landing, worktrees

TEXT = "".join(f"line {number}\n" for number in range(20))


def contents(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in paths
        if path.is_symlink() or path.is_file()
    }


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def fork(box, name="try"):
    worktree = worktrees.create(box.project, box.project, name)
    return worktree, Path(worktree.path)


def merge(box, worktree):
    return worktrees.apply(worktrees.plan(worktree, box.project))


@pytest.fixture
def project(box):
    for name in ("a é.txt", "b.txt", "dir/c.txt", "cc-branches/main.md"):
        box.write(name, TEXT.replace("line", name))
    box.write(".gitignore", "*.log\n__pycache__/\n")
    box.commit()
    return box.project


def test_create_carries_the_work_and_leaves_the_checkout_alone(box, project):
    box.write("b.txt", "staged")
    box.git("add", "b.txt")
    for name in ("b.txt", "new.txt", "x.log", "cc-branches/new.md"):
        box.write(name, "unstaged")
    shutil.rmtree(project / "dir")
    box.write("dir", "a file now")
    before = contents(project), (project / ".git/index").read_bytes(), box.git("branch", "-a")
    worktree, path = fork(box)
    assert (contents(project), (project / ".git/index").read_bytes(), box.git("branch", "-a")) == before
    assert path == box.folder / "project.sess/try"
    assert box.git("status", "-s", cwd=path) == box.git("status", "-s", "--", ":!cc-branches")
    assert contents(project).keys() - contents(path).keys() == {"x.log", "cc-branches/new.md"}
    box.git("gc", "-q", "--prune=now")
    assert worktrees.changes(worktree) == []
    second = worktrees.create(project, path, "try")
    assert (Path(second.path) / "new.txt").read_text() == "unstaged"
    assert worktrees.remove(project, worktree) and worktrees.remove(project, second)
    assert not path.parent.exists() and box.git("for-each-ref", "refs/sess") == ""


def test_create_needs_git_and_a_commit(box, monkeypatch):
    with pytest.raises(SessError, match="needs a commit"):
        fork(box)
    monkeypatch.setenv("PATH", str(box.bin))
    with pytest.raises(SessError, match="need git"):
        fork(box)


def test_merge_brings_every_kind_of_change_and_then_only_newer_ones(box, project):
    worktree, path = fork(box)
    (path / "a é.txt").rename(path / "moved.txt")
    edit(path / "b.txt", "txt 2\n", "theirs\n")
    box.commit(cwd=path)
    (path / "b.txt").chmod(0o755)
    shutil.rmtree(path / "dir")
    (path / "dir").symlink_to("b.txt")
    (path / "image").write_bytes(b"\0\xff\r\n")
    (path / "cc-branches/main.md").write_text("stray")
    edit(project / "a é.txt", "txt 9\n", "ours\n")
    edit(project / "b.txt", "txt 9\n", "ours\n")
    (project / "b.txt").chmod(0o600)
    index, before = (project / ".git/index").read_bytes(), contents(project)
    plan = worktrees.plan(worktree, project)
    assert plan.files == ["a é.txt", "b.txt", "dir", "dir/c.txt", "image", "moved.txt"]
    assert worktrees.changes(worktree) == plan.files and contents(project) == before
    worktree = worktrees.apply(plan)
    after = contents(project)
    assert b"ours" in after["moved.txt"] and b"ours" in after["b.txt"] and b"theirs" in after["b.txt"]
    assert (after["dir"], after["image"]) == ("b.txt", b"\0\xff\r\n")
    assert after.keys() == contents(path).keys() and b"stray" not in after["cc-branches/main.md"]
    assert (project / "b.txt").stat().st_mode & 0o777 == 0o700
    assert (project / ".git/index").read_bytes() == index
    (project / "image").unlink()
    (path / "later.txt").write_text("later")
    assert worktrees.plan(worktree, project).files == ["later.txt"]


def test_a_conflict_changes_nothing_and_its_hint_works(box, project):
    worktree, path = fork(box)
    for folder in (project, path):
        edit(folder / "b.txt", "txt 2\n", f"{folder.name}\n")
        (folder / "new.txt").write_text(folder.name)
    (path / "b.txt").rename(path / "moved.txt")
    before = contents(project)
    with pytest.raises(SessError, match=r"changed b.txt, moved.txt, new.txt;"):
        worktrees.plan(worktree, project)
    assert contents(project) == before
    (project / "b.txt").unlink()
    for name in ("moved.txt", "new.txt"):
        edit(path / name, "try", "both")
        shutil.copy(path / name, project)
    assert worktrees.changes(merge(box, worktree)) == []


def test_files_that_git_does_not_look_at_are_not_overwritten(box, project):
    box.write("notes.txt", "mine")
    worktree, path = fork(box)
    box.git("update-index", "--assume-unchanged", "b.txt")
    edit(project / "b.txt", "txt 9\n", "ours\n")
    edit(path / "b.txt", "txt 2\n", "theirs\n")
    (path / ".gitignore").write_text("notes.txt\n")
    for folder in (project, path):
        (folder / "x.log").write_text(folder.name)
    with pytest.raises(SessError, match=r"changed x.log;"):
        worktrees.plan(worktree, project)
    (path / "x.log").unlink()
    merge(box, worktree)
    assert "ours" in (project / "b.txt").read_text() and (project / "notes.txt").exists()


def test_an_edit_after_the_plan_is_kept(box, project):
    worktree, path = fork(box)
    (path / "b.txt").write_text("theirs")
    plan = worktrees.plan(worktree, project)
    box.write("b.txt", "just typed")
    with pytest.raises(SessError, match="changed during"):
        worktrees.apply(plan)
    assert (project / "b.txt").read_text() == "just typed"


@pytest.mark.parametrize("step", [1, 2])
def test_a_failed_write_changes_nothing_and_a_killed_merge_can_be_finished(box, project, monkeypatch, step):
    worktree, path = fork(box)
    (path / "b.txt").rename(path / "moved.txt")
    edit(path / "moved.txt", "txt 2\n", "theirs\n")
    edit(project / "b.txt", "txt 9\n", "ours\n")
    (path / "z.txt").write_text("new")
    before, put, calls = contents(project), landing._put, []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == step + 1:
            shutil.copytree(project, box.folder / "as killed")
            raise OSError("disk full")
        put(*arguments)

    monkeypatch.setattr(landing, "_put", failing)
    with pytest.raises(SessError, match="disk full"):
        merge(box, worktree)
    assert contents(project) == before
    shutil.rmtree(project)
    (box.folder / "as killed").rename(project)
    merge(box, worktree)
    edit(path / "moved.txt", "txt 9\n", "ours\n")
    assert contents(project) == contents(path)


def test_only_a_worktree_with_nothing_to_lose_is_removed(box, project):
    worktree, path = fork(box)
    for name in ("new.txt", "results.log", "cc-branches/new.md"):
        (path / name).write_text("work")
        assert not worktrees.remove(project, worktree)
        (path / name).unlink()
    box.commit(cwd=path)
    assert not worktrees.remove(project, worktree)
    assert not worktrees.remove(project, worktrees.Worktree(str(project), worktree.base))
    (path / "__pycache__").mkdir()
    (path / "__pycache__/a.pyc").write_text("")
    assert worktrees.remove(project, merge(box, worktree)) and not path.exists()


def test_a_worktree_deleted_by_hand(box, project):
    worktree, path = fork(box)
    shutil.rmtree(path)
    with pytest.raises(SessError, match="is gone"):
        worktrees.changes(worktree)
    assert fork(box)[1].name == "try-2"
    assert worktrees.remove(project, worktree)
    assert box.git("for-each-ref", "--format=%(refname)", "refs/sess") == "refs/sess/try-2"


def test_submodules_are_reported_and_kept(box, project, monkeypatch):
    box.git("clone", "-q", ".", "../library")
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", box.folder / "library", "lib")
    box.commit()
    box.commit(cwd=project / "lib")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")  # as in a git hook
    worktree, path = fork(box)
    assert worktrees.changes(worktree) == []
    box.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "-q", cwd=path)
    (path / "lib/b.txt").write_text("edited")
    plan = worktrees.plan(worktree, project)
    assert (plan.files, plan.left_out) == ([], ["lib"])
    assert not worktrees.remove(project, worktrees.apply(plan))


def test_listing_changes_writes_nothing_to_git(box, project):
    worktree, path = fork(box)
    (path / "new.txt").write_text("new")
    before = {file: file.read_bytes() for file in (project / ".git").rglob("*") if file.is_file()}
    assert worktrees.changes(worktree) == ["new.txt"]
    assert {file: file.read_bytes() for file in (project / ".git").rglob("*") if file.is_file()} == before


def test_a_checkout_with_windows_line_ends_keeps_them(box, project):
    box.git("config", "core.autocrlf", "true")
    box.write("b.txt", TEXT.replace("\n", "\r\n"))
    worktree, path = fork(box)
    edit(path / "b.txt", "line 2\n", "theirs\n")
    merge(box, worktree)
    assert (project / "b.txt").read_bytes() == TEXT.replace("line 2", "theirs").replace("\n", "\r\n").encode()

"""`fork --worktree` and `merge --code`, through the command."""

import os
import signal
from pathlib import Path

import pytest

from support import faults
from support.loop import branches, conclude, prompt
from support.stores import contents, files_in


@pytest.fixture
def worktree(box, main):
    box.write("app.py", "one\ntwo\nthree\n")
    box.commit()
    box.write("draft.py", "uncommitted\n")
    path = Path(box.json("fork", "try", "--worktree")["worktree"])
    assert (path / "draft.py").read_text() == "uncommitted\n"
    return path


def test_a_conflict_in_the_code_changes_nothing_and_sends_nothing(box, main, worktree):
    (worktree / "app.py").write_text("one\ntheirs\nthree\n")
    (worktree / "new.py").write_text("new\n")
    box.write("app.py", "one\nours\nthree\n")
    conclude(box, "try")

    def everything():
        checkouts = [files_in(folder, ".git", ".local") for folder in (box.project, worktree)]
        return checkouts, contents(box), box.git("status", "--porcelain"), box.git("for-each-ref")

    before = everything()
    assert "both checkouts changed app.py" in box.refused("merge", "try", "--code")
    assert everything() == before and not prompt(box, main)

    box.write("app.py", "one\ntheirs\nthree\n")
    box.sess("merge", "try", "--code")
    assert (box.project / "new.py").exists()
    assert "have been applied to this checkout" in prompt(box, main)


@pytest.mark.parametrize("is_killed", [True, False], ids=["killed", "disk-full"])
def test_a_merge_that_stops_after_the_code_is_finished_by_the_same_command(box, main, worktree, is_killed):
    def stop_at_the_journal(event, path):
        if path.endswith("journal/pending"):
            if is_killed:
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError("the disk is full")

    (worktree / "app.py").write_text("one\ntwo\nthree\nfour\n")
    conclude(box, "try")
    done = box.sess(
        "merge", "try", "--code", prepare=lambda: faults.at_each_step(stop_at_the_journal), check=False
    )
    assert is_killed or "The code is in the checkout, but the merge is not stored" in done.stderr
    assert branches(box)["try"]["status"] == "concluded"
    box.sess("merge", "try", "--code")
    assert (box.project / "app.py").read_text() == "one\ntwo\nthree\nfour\n"
    assert prompt(box, main).count("<sess-report") == 1


@pytest.mark.parametrize("command", [("rm", "try"), ("undo",)])
def test_a_worktree_with_changes_is_never_removed(box, worktree, command):
    (worktree / "new.py").write_text("work\n")
    assert "it holds changes" in box.sess(*command).stderr
    assert (worktree / "new.py").read_text() == "work\n"


def test_a_clean_worktree_goes_and_comes_back_with_its_branch(box, worktree):
    before = files_in(worktree, ".git"), box.git("status", "--porcelain", cwd=worktree)
    box.sess("rm", "try")
    assert not worktree.exists() and not box.git("for-each-ref", "refs/sess")
    box.sess("undo")
    assert (files_in(worktree, ".git"), box.git("status", "--porcelain", cwd=worktree)) == before
    assert "try" in box.sess("log", cwd=worktree).stdout


def test_a_moved_project_still_merges_its_worktrees_code(box, worktree):
    (worktree / "new.py").write_text("work\n")
    conclude(box, "try")
    box.project = box.project.rename(box.folder / "moved")
    assert "git worktree repair" in box.refused("merge", "try", "--code")
    box.git("worktree", "repair", worktree)
    box.sess("merge", "try", "--code")
    assert (box.project / "new.py").read_text() == "work\n"

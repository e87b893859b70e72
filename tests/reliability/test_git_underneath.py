"""Git changes the store whenever it likes, and projects come in many shapes."""

import json
import shutil

import pytest

from support.drivers.claude_log import Log
from support.loop import branches, conclude, prompt, session_of
from support.stores import files_in

FINDING = "It was the clock."


def whole_loop(box, cwd=None):
    log = Log(box, cwd)
    log.turn("Ship OAuth login")
    box.sess("fork", "clock", cwd=cwd)
    conclude(box, "clock", FINDING, merge=True, cwd=cwd)
    assert FINDING in prompt(box, log) and not prompt(box, log)
    box.sess("check", cwd=cwd)
    return log


@pytest.mark.parametrize("how", ["checkout", "stash"])
def test_a_file_that_git_takes_away_and_brings_back_is_neither_retracted_nor_sent_again(box, main, how):
    box.sess("fork", "other")
    box.commit()
    box.sess("fork", "clock")
    conclude(box, "clock", FINDING, merge=True)
    session = session_of(box, "clock")
    assert FINDING in prompt(box, main)
    if how == "checkout":
        box.commit()
    away, back = {"checkout": (["-q", "HEAD~"], ["-q", "main"]), "stash": (["-u"], ["pop"])}[how]
    box.git(how, *away)
    assert "clock" not in branches(box) and not prompt(box, main)
    box.sess("note", "state", "Meanwhile.", "--branch", "other")
    box.git(how, *back)
    assert session_of(box, "clock") == session and not prompt(box, main)


def test_a_merge_waits_while_the_whole_store_is_checked_out_away(box, main):
    box.commit()
    box.sess("fork", "clock")
    conclude(box, "clock", FINDING, merge=True)
    box.commit()
    box.git("checkout", "-q", "HEAD~")
    assert not prompt(box, main) and not branches(box)
    box.git("checkout", "-q", "main")
    assert FINDING in prompt(box, main)


def test_a_session_whose_thread_is_gone_for_good_can_begin_anew(box, main):
    box.sess("fork", "clock")
    for name in ("main.md", "clock.md"):
        (box.store / name).unlink()
    assert "sess adopt NAME" in box.refused("fork", "again")
    box.sess("adopt", "login", "--session", main.id)
    assert box.json("fork", "again")["parent"] == "login"


def test_a_fork_while_its_thread_is_checked_out_away_does_not_take_the_session_from_it(box, main):
    box.commit()
    box.sess("fork", "clock")
    conclude(box, "clock", FINDING, merge=True)
    box.commit()
    box.git("checkout", "-q", "HEAD~")
    assert "is not in this checkout" in box.refused("fork", "elsewhere")
    box.git("checkout", "-q", "main")
    assert FINDING in prompt(box, main)


@pytest.fixture
def teammate(box, main):
    for name in ("ours", "theirs"):
        box.sess("fork", name)
    box.commit()
    box.git("clone", "-q", box.project, box.folder / "clone")
    return box.folder / "clone"


def pull(box, teammate):
    box.commit()
    box.commit(cwd=teammate)
    return box.run("git", "pull", "--no-rebase", "--no-edit", teammate, check=False)


def test_teammates_merge_and_add_lessons_without_a_git_conflict(box, main, teammate):
    for name, cwd in (("ours", box.project), ("theirs", teammate)):
        conclude(box, name, f"Finding of {name}.", merge=True, cwd=cwd)
        box.sess("lesson", f"Tried {name}; it failed.", "--branch", "main", cwd=cwd)
    assert pull(box, teammate).returncode == 0
    heard = prompt(box, main)
    assert heard.count("Finding of ours.") == heard.count("Finding of theirs.") == 1
    assert len(box.json("lesson")["lessons"]) == 2


def test_a_file_in_conflict_is_reported_and_neither_sent_nor_rewritten(box, main, teammate):
    conclude(box, "theirs", "Our view.", merge=True)
    conclude(box, "theirs", "Their view.", merge=True, cwd=teammate)
    assert pull(box, teammate).returncode
    conflicted = (box.store / "theirs.md").read_bytes()
    assert "conflict markers" in box.sess("log").stderr and not prompt(box, main)
    for command in (("merge", "theirs"), ("fork", "theirs"), ("rename", "ours", "theirs"), ("rm", "theirs")):
        assert "conflict markers" in box.refused(*command)
    assert "changed since" in box.refused("undo")
    conclude(box, "ours", FINDING, merge=True)
    assert (box.store / "theirs.md").read_bytes() == conflicted and FINDING in prompt(box, main)
    box.git("checkout", "--theirs", "cc-branches/theirs.md")
    assert "Their view." in prompt(box, main)


def test_after_git_clean_adopt_restores_the_sessions(box, main):
    box.sess("fork", "clock")
    conclude(box, "clock", FINDING, merge=True)
    before = {name: branch["sessions"] for name, branch in branches(box).items()}
    box.commit()
    box.git("clean", "-fdxq")
    assert FINDING in box.sess("brief").stdout
    box.sess("adopt")
    assert {name: branch["sessions"] for name, branch in branches(box).items()} == before
    assert "sess" in (box.project / ".claude/settings.local.json").read_text()
    assert prompt(box, main).count(FINDING) == 1


def test_a_moved_project_keeps_its_tree_and_its_sessions(box, main):
    box.sess("fork", "clock")
    conclude(box, "clock", FINDING)
    box.project = main.cwd = box.project.rename(box.folder / "new name")
    box.sess("merge", "clock")
    assert FINDING in prompt(box, main)
    box.sess("fork", "again")
    assert branches(box)["again"]["parent"] == "main"
    [forked] = box.home.glob(f".claude/projects/*new-name/{session_of(box, 'again')}.jsonl")
    assert b"Ship OAuth login" in forked.read_bytes()
    box.sess("undo")


@pytest.mark.parametrize("shape", ["no-commits", "no-repository", "no-git-program", "odd-path", "subfolder"])
def test_the_loop_works_in_any_project(box, installed, shape):
    cwd = None
    if shape == "no-repository":
        shutil.rmtree(box.project / ".git")
    elif shape == "no-git-program":
        box.env["PATH"] = str(box.bin)
    elif shape == "odd-path":
        box.project = box.project.rename(box.folder / "Zoë's été [1] $x")
    elif shape == "subfolder":
        cwd = box.write("src/deep/a.py", "").parent
    whole_loop(box, cwd)
    assert (box.store / "clock.md").is_file()
    assert json.loads((box.project / ".claude/settings.local.json").read_text())["hooks"]
    box.sess("init", "--remove")
    assert not (box.project / ".claude").exists()


def test_a_submodule_uses_the_store_around_it(box, installed):
    library = box.folder / "library"
    box.git("init", "-q", library)
    box.commit(cwd=library)
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
    box.sess("init")
    whole_loop(box, box.project / "lib")
    assert (box.store / "clock.md").is_file()
    assert not box.git("status", "--porcelain", cwd=box.project / "lib")


def test_commands_leave_git_and_the_agents_transcripts_alone(box, main):
    box.write("staged.py", "x\n")
    box.commit()
    box.write("staged.py", "y\n")
    box.git("add", "staged.py")
    before = files_in(box.project / ".git", "exclude"), main.path.read_bytes()
    box.sess("fork", "clock")
    conclude(box, "clock", "See staged.py:1.", merge=True)
    for command in (("check",), ("log", "--all"), ("rename", "clock", "time"), ("rm", "time"), ("undo",)):
        box.sess(*command)
    assert (files_in(box.project / ".git", "exclude"), main.path.read_bytes()) == before

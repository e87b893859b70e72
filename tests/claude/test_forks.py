"""The real Claude Code resumes each kind of fork with exactly the turns that it should have."""

import re
from pathlib import Path

import pytest

from support.loop import branches, conclude, session_of
from support.sandbox import wait_until
from support.terminal import Terminal


@pytest.fixture
def main(box, claude):
    session = claude.start("Ship OAuth login")
    for prompt in ("TURN-two", "TURN-three"):
        claude.send(session, prompt)
    return session


def turns(request):
    return re.findall(r"TURN-(\w+)", request.text)


def test_cuts_fresh_forks_and_forks_of_forks(box, claude, main):
    def resumed(name):
        return claude.send(session_of(box, name), f"TURN-{name}")

    box.sess("fork", "early", "--at", "2")
    assert turns(resumed("early")) == ["two", "early"]
    box.sess("fork", "deeper", "--from", "early")
    assert turns(resumed("deeper")) == ["two", "early", "deeper"]
    box.sess("fork", "clean", "Is it safe?", "--fresh")
    request = resumed("clean")
    assert turns(request) == ["clean"] and request.text.count("<sess-brief") == 1
    assert "Ship OAuth login" in request.text and "Is it safe?" in request.text

    box.sess("fork", "noisy", "--since", "3")
    assert session_of(box, "noisy") == main
    request = resumed("noisy")
    assert turns(request) == ["two", "three", "noisy"] and request.text.count("now the branch 'noisy'") == 1
    conclude(box, "noisy", "The build needed a flag.", merge=True)
    request = resumed("main")
    assert turns(request) == ["two", "main"] and request.text.count("The build needed a flag.") == 1

    native = claude.fork_natively(session_of(box, "early"), "TURN-native")
    box.sess("adopt", "taken", "--session", native[:8])
    request = resumed("taken")
    assert turns(request) == ["two", "early", "native", "taken"] and "now the branch 'taken'" in request.text
    assert {name: branch["parent"] for name, branch in branches(box, "--all").items()} == {
        "main": None,
        **dict.fromkeys(("early", "clean", "noisy"), "main"),
        **dict.fromkeys(("deeper", "taken"), "early"),
    }

    Path(claude.adapter.find(session_of(box, "deeper")).path).unlink()
    assert "restored" in box.sess("switch", "deeper").stderr
    assert turns(resumed("deeper")) == ["two", "early", "deeper", "deeper"]


def test_a_fork_in_a_worktree_opens_in_a_pane_and_receives_merges(box, claude, main, merged):
    box.commit()
    box.write("draft.py", "unsaved = True\n")
    worktree = Path(box.json("fork", "apart", "--worktree")["worktree"])
    claude.trust(worktree)
    shell = Terminal(box, width=200)
    shell.enter("sess switch apart --pane -- --permission-mode manual", pause=0)
    shell.wait_for("manual mode")  # the new pane is the active one
    claude.wait_idle(shell)
    assert claude.state(shell)["cwd"] == str(worktree) and (worktree / "draft.py").exists()
    found = merged("inner", into="apart")
    request = claude.say(shell, "TURN-apart")
    assert turns(request) == ["two", "three", "apart"] and request.text.count(found) == 1
    shell.wait_for("apart < main")
    assert "Write the conclusion of this branch" in claude.say(shell, "/conclude").text

    claude.type(shell, "/exit")
    shell.wait_for("It is open in a new pane")
    shell.enter("sess fork beside --from main --pane -- --permission-mode manual", pause=0)
    shell.wait_for("manual mode")
    wait_until(lambda: claude.state(shell).get("sessionId") == session_of(box, "beside"), "the new pane")
    assert turns(claude.say(shell, "TURN-beside")) == ["two", "three", "beside"]

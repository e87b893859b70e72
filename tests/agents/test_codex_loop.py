"""Fork, conclude and merge with the real Codex: in its terminal interface, and from inside its sandbox."""

import shlex

import pytest

from support.drivers import drive
from support.model import Reply
from support.sandbox import SESS

CAUSE = "The clock is read in local time."
CONCLUSION = f"## Summary\nTokens expire early.\n\n## Cause\n{CAUSE}\n"
# The login shell that Codex runs commands in resets the PATH, so the model calls sess as its skills say.
SESS_IN_SHELL = shlex.quote(str(SESS))


@pytest.fixture
def codex(box):
    return drive("codex", box)


def fork(box):
    box.sess("fork", "expiry", "Why do tokens expire?", "--detach")
    return branch(box)["sessions"][0]


def branch(box):
    return next(each for each in box.json("log")["branches"] if each["name"] == "expiry")


def merge(box):
    box.sess("conclude", "expiry", "--file", "-", stdin=CONCLUSION)
    done = box.sess("merge", "expiry")
    return (done.stdout + done.stderr).lower()


def model_runs(codex, session_id, command):
    """What the model reads after it has run `command`."""
    codex.model.script(Reply(shell=command))
    role, result = codex.send(session_id, "go on").messages[-1]
    assert role == "tool"
    return result


def test_a_running_terminal_gets_the_conclusion_from_the_hook(codex, box):
    box.sess("init")
    codex.consent()
    terminal = codex.open()
    codex.say(terminal, "ship the login")
    fork(box)
    merge(box)
    assert codex.say(terminal, "carry on").text.count(CAUSE) == 1
    assert "expiry" in terminal.wait_for("Hook ·")
    assert codex.say(terminal, "and again").text.count(CAUSE) == 1


def test_a_terminal_that_was_running_before_set_up_gets_it_through_the_background_server(codex, box):
    codex.serve()
    terminal = codex.open()
    codex.say(terminal, "ship the login")
    fork(box)
    assert "queued" not in merge(box)
    assert codex.say(terminal, "carry on").text.count(CAUSE) == 1


def test_with_neither_it_is_queued_until_the_user_consents(codex, box):
    terminal = codex.open()
    codex.say(terminal, "ship the login")
    [parent] = codex.adapter.live([box.project])
    fork(box)
    said = merge(box)
    assert "queued" in said and "trust" in said
    assert CAUSE not in codex.say(terminal, "carry on").text

    terminal.close()
    codex.consent()
    assert codex.send(parent, "resumed").text.count(CAUSE) == 1


def test_the_model_concludes_and_merges_from_inside_the_sandbox(codex, box):
    codex.use_sandbox()
    parent = codex.start("ship the login")
    child = fork(box)
    codex.consent()
    assert model_runs(codex, child, "touch ~/x .git/x").count("Read-only file system") == 2

    result = model_runs(codex, child, f"{SESS_IN_SHELL} conclude --file - <<'END'\n{CONCLUSION}END")
    assert branch(box)["status"] == "concluded", result
    result = model_runs(codex, child, f"{SESS_IN_SHELL} merge")
    assert branch(box)["status"] == "merged", result
    assert "Process exited with code 0" in result and "queued" in result.lower()
    assert codex.send(parent, "carry on").text.count(CAUSE) == 1


def test_a_merge_in_the_parents_sandbox_prints_the_conclusion_and_the_hook_does_not_repeat_it(codex, box):
    codex.use_sandbox()
    codex.use_code_mode()
    parent = codex.start("ship the login")
    fork(box)
    codex.consent()
    box.sess("conclude", "expiry", "--file", "-", stdin=CONCLUSION)
    assert CAUSE in model_runs(codex, parent, f"{SESS_IN_SHELL} merge expiry")
    assert codex.send(parent, "carry on").text.count(CAUSE) == 1


def test_a_fork_in_the_sandbox_is_refused_and_the_way_out_works(codex, box):
    codex.use_sandbox()
    parent = codex.start("ship the login")
    result = model_runs(codex, parent, f"{SESS_IN_SHELL} fork expiry")
    assert "error: " in result and "sandbox" in result and "`!sess fork NAME`" in result

    terminal = codex.open(parent)
    terminal.enter(f"!{SESS_IN_SHELL} fork expiry")
    terminal.wait_for("sess switch")
    assert "ship the login" in codex.send(branch(box)["sessions"][0], "begin").text

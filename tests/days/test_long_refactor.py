"""One thread: a detour that is forked afterwards, a /clear, and a move to Codex when the quota has ended."""

from support.drivers import drive
from support.loop import branches, conclusion
from support.model import Reply
from support.sandbox import wait_until
from support.terminal import Terminal


def test_the_thread_outlives_the_noise_a_clear_and_the_quota(box, claude):
    codex = drive("codex", box)
    box.commit()
    claude.model.script("The plan has three steps.", "BUILD NOISE")
    claude.send(claude.start("Refactor billing"), "The build fails")

    shell = Terminal(box)
    shell.enter(f"sess fork build --since pick -- {' '.join(claude.terminal_arguments)}", pause=0)
    shell.wait_for("2  The build fails")
    shell.enter("2", pause=0)
    claude.wait_ready(shell)
    claude.model.script(conclusion("Pin setuptools."))
    box.sess("conclude", "--merge")
    assert "BUILD NOISE" in claude.model.requests[-1].text
    told = claude.say(shell, "Do step one").text
    assert "The plan has three steps." in told and "Pin setuptools." in told and "BUILD NOISE" not in told

    before = claude.session_in(shell)
    claude.type(shell, "/clear")
    wait_until(lambda: claude.session_in(shell) != before, "the new session")
    claude.model.script("Step two is half done.")
    assert "three steps" not in claude.say(shell, "Do step two").text
    claude.type(shell, "/exit")
    shell.wait_for("Resume this session")
    shell.wait_for_shell()

    claude.model.script(Reply("limit", status=429))
    asked = len(claude.model.requests)
    shell.enter("sess handoff --offline --agent codex", pause=0)
    shell.wait_for("Did main go on there, as after /clear?")
    shell.enter("y", pause=0)
    shell.wait_for("Start the fresh session?")
    shell.press("Enter")
    codex.wait_ready(shell)
    told = codex.say(shell, "Carry on").text
    assert all(text in told for text in ("Refactor billing", "Pin setuptools.", "Step two is half done."))
    assert "BUILD NOISE" not in told and len(claude.model.requests) == asked
    assert branches(box)["main"]["agent"] == "codex"

"""The loop as a user runs it: the parent in one terminal, and the branch in another."""

from support.contract import SESS_IN_SHELL, can
from support.loop import branches, conclusion
from support.model import Reply
from support.sandbox import SESS
from support.terminal import Terminal

FOUND = "Expiry is compared in local time."
CAUSE = "Verified: the clock is naive."


def test_a_running_parent_gets_the_conclusion_once_and_then_its_retraction(agent, box):
    if not can(agent.name, "running-setup"):
        box.sess("init", "--agent", agent.name)
        agent.consent()
    agent.serve()
    parent = agent.open()
    agent.say(parent, "Ship the login page")

    child = Terminal(box, SESS, "fork", "expiry", "Why do tokens expire?", "--", *agent.terminal_arguments)
    agent.wait_ready(child)
    text = agent.say(child, "Look through the ledger dump").text
    assert "Ship the login page" in text and text.count("Why do tokens expire?") == 1
    assert branches(box)["expiry"]["live"] == can(agent.name, "liveness")

    # The skill is where the agent looks, and its command needs no branch's name.
    since = len(agent.model.requests)
    command = f"{SESS_IN_SHELL} conclude --merge --file - <<'END'\n{conclusion(FOUND, cause=CAUSE)}END"
    agent.model.script(Reply(shell=command), "It is concluded.")
    child.enter(f"{agent.adapter.skill_prefix}conclude investigation")
    agent.model.request_with("Write the conclusion of this branch.", since)
    child.wait_for("It is concluded.")
    assert branches(box)["expiry"]["status"] == "merged", agent.model.requests[-1].messages[-1]
    child.close()

    text = agent.say(parent, "Carry on").text
    assert text.count(FOUND) == 1
    assert "ledger" not in text and "now the branch" not in text

    box.sess("retract", "expiry", "--why", "The clock was right after all.")
    text = agent.say(parent, "And again").text
    assert text.count(CAUSE) == text.count("The clock was right after all.") == 1

"""Branches and handoffs from one agent to another."""

from sesstree.actions.fresh import DIGEST_TOKENS
from sesstree.model.text import estimate_tokens
from support.contract import SESS_IN_SHELL
from support.drivers import drive
from support.drivers.claude_log import Log
from support.loop import branches, conclusion, session_of
from support.model import Reply

FOUND = "Expiry is compared in local time."


def block(text, tag):
    return text[text.index(f"<sess-{tag} ") : text.index(f"</sess-{tag}>")]


def test_claude_code_forks_to_codex_and_gets_the_conclusion_while_it_runs(box, claude):
    codex = drive("codex", box)
    log = Log(box)
    log.user("Ship the login page")
    log.assistant("The first draft used cookies.")
    for number in range(12):
        log.user(f"Do step {number}")
        log.assistant(f"Step {number} is done. " + "It took some thought. " * 100)
    terminal = claude.open(log.id)
    claude.model.script(
        Reply(shell=f'{SESS_IN_SHELL} fork expiry "Why do tokens expire?" --agent codex'),
        "A branch is ready.",
    )
    claude.type(terminal, "Get a second opinion")
    terminal.wait_for("A branch is ready.")
    claude.wait_idle(terminal)
    assert [branch["agent"] for branch in branches(box).values()] == ["claude", "codex"]
    assert not codex.model.all_requests

    codex.model.script("The ledger is innocent.")
    text = codex.send(session_of(box, "expiry"), "Begin").text
    brief, digest = block(text, "brief"), block(text, "digest")
    assert "Ship the login page" in brief and "Why do tokens expire?" in brief
    assert "Step 11 is done." in digest and "cookies" not in text
    assert DIGEST_TOKENS / 2 < estimate_tokens(digest) < DIGEST_TOKENS + 200

    codex.model.script(conclusion(FOUND))
    box.sess("conclude", "expiry", "--merge")
    text = claude.say(terminal, "Carry on").text
    assert text.count(FOUND) == 1 and "ledger" not in text


def test_any_agent_takes_over_when_the_quota_has_ended(agent, box):
    """The old session is Claude Code's, which for the other agents is not even installed."""
    log = Log(box)
    log.user("Ship the login page")
    log.assistant("The first draft used cookies.")
    log.user("Add the logout button")
    log.assistant("The button is in, but it has no test.")
    box.sess("handoff", "--offline", "--agent", agent.name)
    box.sess("note", "constraint", "Keep the old URLs working.")
    box.sess("switch", "main", "--detach")
    assert not agent.model.all_requests

    main = branches(box)["main"]
    old, new = main["sessions"]
    assert (old, main["agent"]) == (log.id, agent.name)
    agent.consent()
    text = agent.send(new, "Carry on").text
    for said in ("Ship the login page", "Keep the old URLs working.", "it has no test"):
        assert said in block(text, "brief")
    assert text.count("Keep the old URLs working.") == 1
    assert ("cookies" in text) == (agent.name != "claude")

"""The loop with sessions that are closed between turns, and resumed with the agent's own command.

An agent takes seconds to start, so each test is a story that proves several things.
"""

import os
import time
from pathlib import Path

from support.contract import SESS_IN_SHELL, can, contents, history, parents, result_in
from support.drivers.claude_log import Log
from support.loop import branches, conclusion
from support.model import Reply

GOAL = "Ship the login page"
SECOND = "Now add the logout button"
QUESTION = "Why do tokens expire early?"
NOISE = "Look through the ledger dump"
FOUND = "Expiry is compared in local time."


def test_forks_have_the_history_and_leave_the_parent_alone(agent, box):
    box.write("app.py", "print('hello')\n")
    box.commit()
    box.sess("init", "--agent", agent.name)
    agent.consent()
    agent.model.script("The page is drafted.")
    parent = agent.start(GOAL)
    native = agent.fork_natively(parent, "Try another layout")

    # The session that calls sess is known, and the turn that calls it is not copied.
    command = f"{SESS_IN_SHELL} status --json && {SESS_IN_SHELL} fork inner"
    agent.model.script(Reply(shell=command), "The button is in.")
    result = result_in(agent.send(parent, SECOND))
    assert parent in result or not can(agent.name, "session-id")
    assert "Forked inner from main at turn 1." in result

    before, calls = history(agent, parent), len(agent.model.all_requests)
    whole = box.json("fork", "expiry", QUESTION)
    early = box.json("fork", "early", "--at", "1", "--worktree")
    assert (whole["agent"], whole["turn"], early["turn"]) == (agent.name, 2, 1)
    assert len(agent.model.all_requests) == calls

    text = agent.send(whole["session"], "Begin here").text
    in_order = [GOAL, "The page is drafted.", SECOND, "The button is in.", "now the branch 'expiry'"]
    assert sorted(in_order, key=text.index) == in_order
    assert text.count(QUESTION) == 1

    worktree = Path(early["worktree"])
    agent.trust(worktree)
    agent.model.script(Reply(shell=f"touch made-here; {SESS_IN_SHELL} status"), "It is made.")
    request = agent.send(early["session"], "Make a file", cwd=worktree)
    assert "The page is drafted." in request.text and SECOND not in request.text
    assert "On early" in result_in(request)
    assert (worktree / "made-here").exists() and not (box.project / "made-here").exists()

    assert history(agent, parent) == before
    forks = [branches(box)[name]["sessions"][0] for name in ("inner", "expiry", "early")]
    native_parent = parent if can(agent.name, "lineage") else None
    assert parents(box) == {parent: None, native: native_parent, **dict.fromkeys(forks, parent)}

    # What a fork inherits is found once, where it was said.
    hits = box.json("search", "logout")["hits"]
    assert [(hit["branch"], hit["session"], hit["turn"]) for hit in hits] == [("main", parent, 2)]


def test_only_the_conclusion_reaches_a_closed_parent(agent, box):
    box.write("app.py", "print('hello')\n")
    parent = agent.start(GOAL)
    child = box.json("fork", "expiry", QUESTION)["session"]
    agent.consent()
    agent.model.script(
        Reply(shell="git cat-file -e no-such-ref"), Reply("The ledger is innocent.", tokens=31_000)
    )
    agent.send(child, NOISE)

    def state():
        return contents(box.project, ".git", "cc-branches"), parents(box), history(agent, child)

    before = state()
    agent.model.script(Reply("Incorrect API key provided", status=401))
    refusal = box.refused("conclude", "expiry")
    assert "log in" in refusal and "sess conclude expiry --offline" in refusal
    assert branches(box)["expiry"]["status"] == "open"

    calls = len(agent.model.all_requests)
    box.sess("conclude", "expiry", "--offline")
    extracted = (box.store / "expiry.md").read_text()
    assert "git cat-file -e no-such-ref" in extracted and "The ledger is innocent." in extracted
    assert len(agent.model.all_requests) == calls

    since = len(agent.model.requests)
    agent.model.script(Reply(shell="echo broken > app.py; touch stray"), conclusion(FOUND))
    assert box.json("conclude", "expiry")["summary"] == FOUND
    assert NOISE in agent.model.requests[since].text
    assert state() == before

    box.sess("merge", "expiry")
    text = agent.send(parent, "Carry on").text
    assert text.count(FOUND) == 1
    assert "ledger" not in text and "now the branch" not in text

    box.sess("retract", "expiry", "--why", "The clock was right after all.")
    text = agent.send(parent, "And again").text
    assert text.count("Verified: the clock is naive.") == text.count("The clock was right after all.") == 1

    report = box.json("context", "expiry")
    assert (report["turns"], report["compactions"]) == (2, 0) and 31_000 <= report["tokens"] < 31_100


def test_a_fork_from_inside_never_takes_a_busier_neighbour_even_before_set_up(agent, box):
    neighbour = Log(box)
    neighbour.turn("Rewrite the billing")
    os.utime(neighbour.path, (soon := time.time() + 600, soon))
    agent.model.script(Reply(shell=f"{SESS_IN_SHELL} fork expiry"), "It is forked.")
    caller = agent.start(GOAL)
    assert branches(box)["main"]["sessions"] == [caller]

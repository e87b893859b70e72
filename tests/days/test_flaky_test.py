"""Three terminals: two theories, a nested fork that finds the cause, and a parent that stays open all day."""

from support.loop import branches, conclusion
from support.model import Reply
from support.terminal import Terminal

LOCKS = "Tried a lock on the ledger; it failed because the test has one thread."
CAUSE = "The test reads local time (pay.py:2)."


def test_the_cause_and_the_dead_end_reach_the_running_parent(box, claude):
    box.write("pay.py", "def charge():\n    return 1\n")
    box.commit()
    box.write("pay.py", "def charge():\n    return 2\n")
    main = claude.open()
    claude.model.script(Reply("Retries are planned.", tokens=110_000))
    claude.say(main, "Build payment retries")
    flags = " ".join(("--", *claude.terminal_arguments))

    def work(terminal, prompt, *replies):
        claude.wait_ready(terminal)
        claude.model.script(*replies)
        request = claude.say(terminal, prompt)
        claude.type(terminal, "/exit")
        terminal.wait_for("Next: `sess conclude`")
        terminal.enter("clear", pause=0)
        return request

    locks, clocks = Terminal(box), Terminal(box)
    locks.enter(f'sess fork lock-theory "Is it a race on the ledger?" {flags}', pause=0)
    request = work(locks, "Try a lock", "LOCK NOISE")
    assert "Retries are planned." in request.text and "Is it a race on the ledger?" in request.text
    locks.enter("sess abandon", pause=0)
    locks.wait_for("What did lock-theory teach?")
    locks.enter(LOCKS, pause=0)
    locks.wait_for("Its running session gets it")

    clocks.enter(f"sess fork clock-theory -w {flags}", pause=0)
    request = work(clocks, "Read the code", Reply(shell="cat pay.py"), "CLOCK NOISE")
    assert "return 2" in request.text and "LOCK NOISE" not in request.text

    clocks.enter(f"sess fork zone --from clock-theory {flags}", pause=0)
    request = work(clocks, "Try another zone", Reply(shell="echo '# UTC' >> pay.py"), "ZONE NOISE")
    assert "CLOCK NOISE" in request.text
    assert branches(box)["zone"]["parent"] == "clock-theory"

    claude.model.script(conclusion(CAUSE), conclusion("It is the clock."))
    clocks.enter("sess conclude -m && sess conclude -m && sess", pause=0)
    assert "sess switch main" not in clocks.wait_for("its code is still in its worktree")
    assert CAUSE in claude.model.requests[-1].text
    clocks.enter("sess merge --code", pause=0)
    clocks.wait_for("Brought over 1 file")
    assert (box.project / "pay.py").read_text() == "def charge():\n    return 2\n# UTC\n"

    told = claude.say(main, "What now?").text
    assert [told.count(text) for text in (LOCKS, CAUSE, "It is the clock.", "NOISE")] == [1, 1, 1, 0]
    claude.compact(main)
    told = claude.say(main, "And now?").text
    assert "Retries are planned." not in told and LOCKS in told and CAUSE in told

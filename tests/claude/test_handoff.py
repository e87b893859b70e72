"""Lessons, corrections and handoffs on the real Claude Code."""

from support.loop import branches, conclude, session_of
from support.model import Reply
from support.sandbox import wait_until
from support.terminal import Terminal

LESSON = "Tried a lock; it failed because the race is in the clock."
HANDOFF = (
    "## Summary\n\nIt half works.\n\n## State\n\n- Tokens are stored.\n\n## Next\n\n- Add the logout route.\n"
)
BRIEF = ("Ship OAuth login", "No new dependencies", "Add the logout route.")


def clear(claude, terminal):
    old = claude.session_in(terminal)
    claude.type(terminal, "/clear")
    wait_until(lambda: claude.session_in(terminal) != old, "the new session")
    claude.wait_idle(terminal)


def test_a_running_parent_is_corrected_handed_off_and_cleared(box, claude, merged):
    box.sess("init")
    main = claude.open(arguments=())
    claude.say(main, "Ship OAuth login")
    box.sess("fork", "flaky")
    box.sess("note", "constraint", "No new dependencies", "--branch", "main")
    box.sess("fork", "locks", "--from", "flaky")
    box.sess("abandon", "locks", "--lesson", LESSON)
    conclude(box, "flaky", "The clock is naive.", merge=True)
    undone = merged("hasty")
    text = claude.say(main, "OLD HISTORY").text
    assert text.count(LESSON) == text.count(undone) == 1

    box.sess("undo")
    box.sess("retract", box.json("lesson")["lessons"][0]["id"], "--why", "the lock was never held")
    correction = claude.say(main, "go on").text.partition("<sess-correction")[2]
    assert all(each in correction for each in (LESSON, "the lock was never held", undone))
    main.wait_for("sent a correction")

    claude.model.script(
        Reply(shell="sess handoff --instructions"),
        Reply(shell=f"sess handoff --file - <<'END_OF_HANDOFF'\n{HANDOFF}END_OF_HANDOFF"),
    )
    text = claude.say(main, "/handoff").text
    assert "/clear in its session" in text and text.count("<sess-correction") == 1
    clear(claude, main)
    text = claude.say(main, "carry on").text
    assert [text.count(each) for each in (*BRIEF, "The clock is naive.")] == [1] * 4
    assert not any(each in text for each in ("OLD HISTORY", LESSON, undone))
    assert session_of(box, "main") == claude.session_in(main)

    clear(claude, main)
    main.wait_for("!sess adopt main")
    assert "<sess-" not in claude.say(main, "something else").text
    clear(claude, main)
    claude.say(main, "!sess adopt main")
    found = merged("later")
    text = claude.say(main, "rejoined").text
    assert [text.count(each) for each in (*BRIEF, found)] == [1] * 4
    assert len(branches(box)["main"]["sessions"]) == 3


def test_a_handoff_on_a_terminal_can_be_edited_before_the_fresh_session_opens(box, claude, merged):
    claude.send(main := claude.start("Ship OAuth login"), "OLD HISTORY")
    found = merged("clock", into=main)
    box.sess("note", "constraint", "No new dependencies")
    box.env["EDITOR"] = "sed -i s/logout/refresh/"
    shell = Terminal(box, height=80)
    claude.model.script(HANDOFF)
    shell.enter("sess handoff -- --permission-mode manual", pause=0)
    assert "Add the logout route." in shell.wait_for("Start the fresh session?")
    shell.enter("e", pause=0)
    shell.wait_for("Add the refresh route.")
    shell.enter("y", pause=0)
    shell.wait_for("manual mode")
    claude.wait_idle(shell)
    text = claude.say(shell, "carry on").text
    assert [text.count(each) for each in (*BRIEF[:2], "Add the refresh route.", found)] == [1] * 4
    assert "OLD HISTORY" not in text and "logout" not in text

"""What sess suggests, asks and forgives."""

import json
import re
import shlex

from support.drivers.claude_log import Log
from support.loop import prompt
from support.terminal import Terminal

LESSON = "Tried Redis for the cache; it failed because CI has no server."


def test_habits_from_git_are_understood(box):
    box.sess("fork", "side")
    assert box.sess("help", "fork").stdout == box.sess("fork", "--help").stdout
    assert box.json() == box.json("status")
    assert "\x1b[" in box.sess("log", "--color=always").stdout
    assert "\x1b[" in box.sess("log", "--color", "always", "--all").stdout
    assert "Did you mean 'switch'?" in box.sess("checkout", "main", check=False).stderr


def test_a_threshold_in_percent_is_of_the_reported_window(box):
    (main := Log(box)).user("Ship it")
    main.assistant("Done.", 150_000)
    box.sess("fork", "side")
    box.write("cc-branches/config.yaml", "red: 50%\n")
    assert "sess context main" in box.sess().stdout
    box.write(f"cc-branches/.local/progress/{main.id}.window", json.dumps({"tokens": 1_000_000}))
    assert "sess context main" not in box.sess().stdout


def test_the_hints_carry_a_late_lesson_to_the_parent(box):
    (main := Log(box)).turn("Ship it")
    box.sess("fork", "side")
    said = box.sess("abandon")
    while hint := re.search(r"`sess (.*)`", said.stderr):
        said = box.sess(*shlex.split(hint[1]))
    assert said.stdout.startswith("Merged the lessons of side into main.")
    assert "Tried X; it failed because Y." in prompt(box, main)


def test_a_handoff_names_the_later_session_that_it_leaves_out(box):
    Log(box).turn("Ship it")
    box.sess("adopt", "main")
    (later := Log(box)).turn("Go on with step two")
    said = box.sess("handoff", "main", "--offline").stderr
    box.sess(*re.search(r"`sess (adopt.*?)`", said)[1].split())
    assert later.id[:8] in said and "later session" not in box.sess("handoff", "main", "--offline").stderr
    assert "Go on with step two" in box.sess("brief").stdout


def test_what_was_seen_before_is_shown_before_the_agent_takes_the_screen(box, claude):
    Log(box).turn("Ship it")
    box.sess("fork", "try-redis", "Should the session cache live in Redis?")
    box.sess("abandon", "--lesson", LESSON)
    box.sess("start", "billing", "Move invoices")
    terminal = Terminal(
        box, "sess", "fork", "caching", "Could Redis cache the invoices?", "--from", "billing"
    )
    assert "CI has no server" in terminal.wait_for("Open caching?")
    terminal.enter("n", pause=0)
    assert "Open it with `sess switch caching`" in terminal.wait_for("[exited 0]")


def test_a_running_session_is_not_opened_twice_unasked(box, claude):
    running = claude.open()
    claude.say(running, "Ship it")
    assert "`!sess brief`" in box.sess("lesson", LESSON).stderr
    terminal = Terminal(box, "sess", "switch", "main")
    assert "already open" in terminal.wait_for("Open it here too?")
    terminal.press("Enter")
    terminal.wait_for("[exited 0]")

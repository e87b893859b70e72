"""The status line and the warnings, in the real Claude Code's terminal."""

import json
import os
import re

import pytest

from sesstree.actions.project import Project
from support.drivers.claude_log import Log
from support.loop import conclude, session_of
from support.model import Reply
from support.sandbox import wait_until

GREEN, YELLOW, RED = "32", "33", "31"


def colour_of(terminal, figure):
    def find():
        return re.search(rf"\x1b\[(?:38;5;|3)(\d+)m{figure} █", terminal.screen(colours=True))

    return f"3{wait_until(find, lambda: f'{figure} in {terminal.screen(colours=True)!r}')[1]}"


def test_the_gauge_the_warning_and_the_reminder_follow_the_context(box, claude):
    def grow_to(tokens):
        claude.model.script(Reply("done", tokens=tokens))
        return claude.say(terminal, "go on").text

    box.sess("start", "main", "Ship OAuth login")
    box.sess("note", "constraint", "No new dependencies")
    box.sess("fork", "debug-auth", "Why is it 401?")
    box.sess("fork", "inner", "--from", "debug-auth")
    conclude(box, "inner")
    terminal = claude.open(session_of(box, "debug-auth"))
    terminal.wait_for("debug-auth < main  – ░░░░░░░░░░  1 to merge")

    grow_to(20_000)
    assert colour_of(terminal, "20k") == GREEN
    assert "<sess-reminder" not in grow_to(61_000)
    assert colour_of(terminal, "61k") == YELLOW
    reminder = grow_to(100_000).partition("<sess-reminder")[2]
    assert "Ship OAuth login" in reminder and "No new dependencies" in reminder
    assert colour_of(terminal, "100k") == RED and "are in context" not in terminal.screen()
    assert grow_to(100_500).count("<sess-reminder") == 1
    terminal.wait_for("100k tokens are in context. /conclude this branch")
    assert grow_to(120_000).count("<sess-reminder") == 1
    assert terminal.screen().count("are in context") == 1

    claude.compact(terminal)
    wait_until(lambda: "120k █" not in terminal.screen(), "the gauge to fall")
    assert colour_of(terminal, r"[\d.]+k?") == GREEN


def test_thresholds_in_percent_beside_the_users_own_status_line(box, claude):
    own = {"type": "command", "command": "grep -o 'used_percentage\":[0-9]*'"}
    claude.config.mkdir()
    (claude.config / "settings.json").write_text(json.dumps({"statusLine": own}))
    box.sess("init")
    assert "statusLine" not in (box.project / ".claude/settings.local.json").read_text()
    box.sess("init", "--statusline")
    box.write("cc-branches/config.yaml", "format: 1\nyellow: 30%\nred: 50%\n")
    terminal = claude.open()
    for tokens, share, colour in ((116_000, 29, GREEN), (124_000, 31, YELLOW), (204_000, 51, RED)):
        claude.model.script(Reply("done", tokens=tokens))
        claude.say(terminal, "go on")
        assert "are in context" not in terminal.wait_for(f'used_percentage":{share} {tokens // 1000}k')
        assert colour_of(terminal, f"{tokens // 1000}k") == colour
    claude.say(terminal, "go on")
    terminal.wait_for("204k tokens are in context. /handoff")


@pytest.mark.parametrize(
    ("readings", "turns"),
    [
        ([(3, 3000), (3, 2000), (3, 1000)], 1),
        ([(3, 3000), (3, 0)], 0),
        ([(2, 3000), (3, 2000)], 3),  # a request was made, so the context has really shrunk
        ([(3, 2000), (3, 1000)], 3),  # the transcript has gone on since
        ([(3, 3000), (3, 1234)], 3),  # no reply had that size
    ],
)
def test_only_a_fall_to_an_earlier_size_without_a_request_is_a_rewind(box, readings, turns):
    log = Log(box)
    for tokens in (1000, 2000, 3000):
        log.turn("go on", tokens)
    (box.store / ".local").mkdir(parents=True)
    running = box.home / ".claude/sessions/1.json"
    running.parent.mkdir()
    running.write_text(json.dumps({"pid": os.getpid(), "sessionId": log.id}))
    for requests, tokens in readings:
        status = {"session_id": log.id, "transcript_path": str(log.path), "cwd": str(box.project)}
        status["prompt_cache"] = {"requests": requests}
        status["context_window"] = {"current_usage": {"input_tokens": tokens}}
        line = box.sess("statusline", stdin=json.dumps(status), env={"CLAUDE_PID": str(os.getpid())}).stdout
    assert "3k" not in line
    agent = Project(box.project, box.env).agent("claude")
    assert len(agent.read(log.session).turns()) == turns
    running.unlink()  # a rewind ends with its process: the agent resumes with every turn
    assert len(agent.read(log.session).turns()) == 3

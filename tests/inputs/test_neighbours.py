"""Agents and machines as they are really set up."""

import json
import os
import subprocess
import unicodedata

import pytest

from sesstree.actions import launch
from sesstree.actions.project import Project
from sesstree.agents import wire
from sesstree.agents.claude import peek
from support import loop
from support.drivers.claude_log import Log
from support.sandbox import SESS


def recording_agent(box, answer=""):
    """Returns what the agent was last started with: its arguments and its environment."""
    box.write("../answer", answer)
    box.write(
        "../bin/claude", f'#!/bin/sh\ncd {box.folder}; echo "$*" >arguments; env >variables; cat answer\n'
    )
    return lambda: ((box.folder / "arguments").read_text(), (box.folder / "variables").read_text())


def test_an_agent_is_opened_as_a_top_level_session_and_resumed_without_forking_again(box, forked):
    started = recording_agent(box)
    project = Project(box.project, box.env | {"CLAUDECODE": "1", "CLAUDE_CODE_CHILD_SESSION": "1"})
    for _ in range(2):
        launch.here(project, project.snapshot.tree.named("auth"), forked[1].session, [])
        arguments, variables = started()
        assert arguments.split() == ["--resume", forked[1].id]
        assert "CLAUDECODE" not in variables and "CHILD_SESSION" not in variables


def test_a_models_reply_is_read_like_a_file_and_its_run_is_unseen(box, forked):
    reply = "Sure!\r\n\r\n```md\r\n**SUMMARY:** It is the clock.\r\n### cause\r\nNaive.\r\n```\r\nMore?"
    started = recording_agent(box, json.dumps({"type": "result", "subtype": "success", "result": reply}))
    assert box.json("conclude", "auth", "--merge")["summary"] == "It is the clock."
    assert "Sure" not in (box.store / "auth.md").read_text()
    arguments, variables = started()
    assert "--no-session-persistence" in arguments and f"{wire.QUIET_VARIABLE}=1" in variables
    assert loop.hook(box, forked[0], env={wire.QUIET_VARIABLE: "1"}) == ("", "")
    assert "It is the clock." in loop.hook(box, forked[0])[0]


def test_a_fork_does_not_share_its_parents_plan(box, forked):
    box.sess("fork", "other", "--from", "main")
    copy = forked[0].path.with_stem(loop.session_of(box, "other")).read_text()
    assert "Ship OAuth login" in copy and "a-plan" in forked[0].path.read_text() and "a-plan" not in copy


def test_switching_to_a_branch_that_is_open_elsewhere_says_so(box, forked):
    entry = {"pid": os.getpid(), "sessionId": forked[1].id, "cwd": str(box.project), "entrypoint": "cli"}
    box.write("../home/.claude/sessions/1.json", json.dumps(entry))
    done = box.sess("switch", "auth", check=False)
    assert "already open" in done.stdout + done.stderr


def test_the_agents_home_variable_is_honoured(box, forked):
    elsewhere = (box.home / ".claude").rename(box.folder / "elsewhere")
    box.sess("fork", "other", "--from", "main", env={"CLAUDE_CONFIG_DIR": str(elsewhere)})
    assert len(list(elsewhere.glob("projects/*/*.jsonl"))) == 3 and not (box.home / ".claude").exists()


def test_doctor_notices_hooks_that_were_overwritten(box, forked):
    assert "does not call the hook" not in box.sess("doctor", "--json", check=False).stdout
    box.write(".claude/settings.local.json", "{}")
    assert "does not call the hook" in box.sess("doctor", "--json", check=False).stdout


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_project_with_an_accent_finds_its_own_sessions(box, form):
    logs = []
    for name in ("café app", "cafè app"):
        folder = box.write(f"../{unicodedata.normalize(form, name)}/a", "").parent.resolve()
        logs.append(Log(box, folder))
        logs[-1].turn("Hello")
    assert [each["id"] for each in box.json("log", "--all", cwd=logs[0].cwd)["sessions"]] == [logs[0].id]


def test_the_hook_speaks_utf_8_whatever_the_console_does(box, forked):
    loop.conclude(box, "auth", "時差 in café.", merge=True)
    event = {"hook_event_name": "UserPromptSubmit", "session_id": forked[0].id, "prompt": "再見"}
    done = subprocess.run(
        [SESS, "hook", "claude"],
        input=json.dumps(event | {"cwd": str(box.project)}, ensure_ascii=False).encode(),
        env=box.env | {"LANG": "C", "PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0"},
        capture_output=True,
    )
    assert "時差 in café." in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_the_gauge_parses_only_the_end_and_counts_a_reply_once(box, monkeypatch):
    log = Log(box)
    for number in range(300):
        log.turn(f"turn {number}")
    log.assistant("first block", 5000, reply="one")
    log.assistant("second block", 5000, reply="one")
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(text) or loads(text))
    assert peek.context_tokens(log.id, str(log.path)) == 5000
    assert 0 < len(parsed) < 5


def test_the_last_answer_is_found_behind_bookkeeping(box, forked):
    forked[1].add("system", subtype="turn_duration", durationMs=5)
    forked[1].note(type="file-history-snapshot", snapshot={})
    assert "re: Why does login fail" in box.json("conclude", "auth", "--offline")["summary"]

"""Whatever is wrong with sess, the user's prompt goes through."""

import json
import shutil

import pytest

from support.drivers.claude_log import Log
from support.loop import hook, prompt, session_of
from support.sandbox import SESS

JUNK = [
    "",
    "\x00\xff{",
    "[1]",
    "[" * 100_000,
    '{"hook_event_name": "UserPromptSubmit", "session_id": "../x"}',
]


@pytest.fixture
def log(box):
    log = Log(box)
    log.turn("Ship OAuth login")
    return log


def test_junk_gets_no_answer(box):
    for command, junk in [*(("hook", junk) for junk in JUNK), ("statusline", "{"), ("statusline", "[]")]:
        assert box.sess(command, "claude", stdin=junk).stdout == ""
    assert box.sess("hook", "--no-such", "thing", stdin="{}").stdout == ""


def test_a_damaged_store_and_a_sess_that_is_gone(box, claude, merged):
    main = claude.start("Ship OAuth login")
    found = merged("one", into=main)
    (box.store / "main.md").write_text("---\nid: [\n<<<<<<< HEAD\n")
    text = claude.send(main, "DAMAGED").text
    assert "DAMAGED" in text and found not in text

    box.sess("fork", "two", "--from", "one")
    settings = box.project / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace(str(SESS.resolve()), str(box.folder / "moved/sess")))
    text = claude.send(main, "GONE").text
    assert "GONE" in text and "moved/sess" not in text
    assert "Set up Claude Code" in box.sess("switch", "two").stderr
    assert "moved/sess" not in settings.read_text() and session_of(box, "two")


@pytest.mark.parametrize("junk", ["{", '{"idle": 1, "flights": 2}', '{"flights": [{}], "restated_at": "x"}'])
def test_damaged_bookkeeping_does_not_stop_delivery(box, log, merged, junk):
    found = merged("one", into=log.id)
    for name in (f"progress/{log.id}.json", "cache/glance.json"):
        box.write(f"cc-branches/.local/{name}", junk)
    assert (prompt(box, log) + prompt(box, log)).count(found) == 1


def test_a_store_that_cannot_be_written_delivers_once_it_can(box, log, merged):
    found = merged("one", into=log.id)
    # Files in the folders' places refuse writes even to root.
    blocked = [box.store / ".local" / name for name in ("progress", "receipts")]
    for path in blocked:
        shutil.rmtree(path, ignore_errors=True)
        path.touch()
    event = {"hook_event_name": "UserPromptSubmit", "session_id": log.id, "cwd": str(box.project)}
    answer = json.loads(box.sess("hook", "claude", stdin=json.dumps(event)).stdout)
    assert "hookSpecificOutput" not in answer and "sess doctor" in answer["systemMessage"]
    for path in blocked:
        path.unlink()
    assert found in hook(box, log)[0]

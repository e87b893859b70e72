"""What can go wrong while the real Claude Code writes a conclusion."""

import json

import pytest

from support.loop import branches, conclusion, session_of
from support.model import Reply


@pytest.fixture(autouse=True)
def detour(box, claude):
    claude.start("Ship OAuth login")
    box.sess("fork", "debug-auth")
    claude.send(session_of(box, "debug-auth"), "NOISE of the detour")


def test_failures_leave_the_branch_open_and_say_what_to_do(box, claude):
    before = (box.store / "debug-auth.md").read_bytes()
    for status, advice in ((401, "log in"), (429, "quota")):
        calls = len(claude.model.requests)
        claude.model.script(Reply(status=status))
        message = box.refused("conclude")
        assert advice in message and "--offline" in message
        assert len(claude.model.requests) - calls <= 2

    calls = len(claude.model.requests)
    claude.model.script("## Summary\n\nFirst try.\n", "## Summary\n\nSecond try.\n")
    assert "Cause" in box.refused("conclude")
    first, second = claude.model.requests[calls:]
    assert "First try." in second.text and second.text.count("Cause") > first.text.count("Cause")
    assert any("Second try." in path.read_text() for path in box.store.glob(".local/drafts/*"))
    assert (box.store / "debug-auth.md").read_bytes() == before


def test_tool_calls_change_nothing_and_a_session_that_is_too_long_is_read_afresh(box, claude, monkeypatch):
    (claude.config / "settings.json").write_text(json.dumps({"permissions": {"allow": ["Bash", "Write"]}}))
    sessions = {path: path.read_bytes() for path in claude.config.glob("projects/*/*.jsonl")}
    write = Reply(tool="Write", arguments={"file_path": str(box.project / "made"), "content": ""})
    claude.model.script(Reply(shell="touch made"), write, conclusion("Despite the calls."))
    assert "Despite the calls." in box.sess("conclude").stdout
    assert not (box.project / "made").exists()

    def reply_to(request, scripted=claude.model.reply_to):
        scripted(request)
        too_long = Reply("prompt is too long: 2000000 tokens > 1000000 maximum", status=400)
        return too_long if request.body.get("tools") else Reply(conclusion("From a digest."))

    monkeypatch.setattr(claude.model, "reply_to", reply_to)
    done = box.sess("conclude")
    assert "From a digest." in done.stdout and "too long" in done.stderr
    assert "NOISE" in claude.model.requests[-1].text
    assert branches(box)["debug-auth"]["status"] == "concluded"
    assert {path: path.read_bytes() for path in claude.config.glob("projects/*/*.jsonl")} == sessions

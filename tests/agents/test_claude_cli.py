"""What the adapter assumes of Claude Code, held against the real one."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from sesstree.agents.base import ModelError, Site
from sesstree.agents.claude import peek
from support.model import Reply
from support.sandbox import wait_until

# Stands in for sess. The hook notes what the adapter makes of the transcript at that moment.
PROBE = """
import json, os, sys
from pathlib import Path
from sesstree.agents.claude import adapter, peek

claude = adapter.Adapter(os.environ, {}, "claude", Path())
session = claude.find(os.environ["CLAUDE_CODE_SESSION_ID"])
notes = Path(os.environ["TMPDIR"])
if sys.argv[1] == "fork":
    made = claude.fork(session, through=None, cwd=Path.cwd(), title="t", seed="SEED")
    with open(notes / "forks", "a") as file:
        print(made.session.id, file=file)
elif sys.argv[1] == "statusline":
    (notes / "status").write_text(str(json.load(sys.stdin)["context_window"]["total_input_tokens"]))
elif (event := json.load(sys.stdin))["hook_event_name"] == "UserPromptSubmit":
    cursor = (notes / "cursor").read_text() if (notes / "cursor").exists() else ""
    grew = peek.advance("", event["transcript_path"], cursor) is not None
    (notes / "cursor").write_text(peek.advance("", event["transcript_path"], ""))
    events = claude.read(session).events if session else []
    held = [each.text for each in events if each.text.startswith("for ")]
    (notes / "seen").write_text(json.dumps([grew, held]))
    output = {"hookEventName": "UserPromptSubmit", "additionalContext": "for " + event["prompt"]}
    print(json.dumps({"hookSpecificOutput": output}))
"""


@pytest.fixture
def probe(box):
    program = box.folder / "probe/sess"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", PROBE])} "$@"\n')
    program.chmod(0o755)
    return program


def fork(box, claude, session_id, title="t", cwd=None):
    session = claude.adapter.find(session_id)
    return claude.adapter.fork(
        session, through=None, cwd=cwd or box.project, title=title, seed="SEED"
    ).session


def uncached(value):
    if isinstance(value, dict):
        return {key: uncached(inner) for key, inner in value.items() if key != "cache_control"}
    return [uncached(inner) for inner in value] if isinstance(value, list) else value


def test_a_fork_and_a_summary_share_the_parents_request_prefix(box, claude):
    claude.model.script(Reply("looking", shell="echo one"))
    parent = claude.start("first")
    path = Path(claude.adapter.find(parent).path)
    before = path.read_bytes()
    claude.send(fork(box, claude, parent).id, "second")
    claude.adapter.ask(claude.adapter.find(parent), "second", box.project)
    assert path.read_bytes() == before
    claude.send(parent, "second")
    *others, own = (uncached(request.body) for request in claude.model.requests[-3:])
    shared = max(place for place, message in enumerate(own["messages"]) if message["role"] == "assistant") + 1
    for body in others:
        assert (body["system"], body["tools"]) == (own["system"], own["tools"])
        assert body["messages"][:shared] == own["messages"][:shared]


def test_unused_forks_and_fresh_sessions_are_in_the_agents_list(box, claude):
    fork(box, claude, claude.start("headless"), "a-fork")
    claude.adapter.create(cwd=box.project, title="a-fresh-one", seed="")
    terminal = claude.open()
    claude.type(terminal, "/resume")
    terminal.wait_for("a-fork")
    terminal.wait_for("a-fresh-one")


def test_a_session_is_filed_where_the_agent_files_it(box, claude):
    folder = box.project / ("é😀 " + "long" * 50)
    folder.mkdir()
    parent = claude.adapter.find(claude.start("one", cwd=folder))
    assert Path(fork(box, claude, parent.id, cwd=folder).path).parent == Path(parent.path).parent
    assert len(claude.adapter.sessions([box.project])) == 2


def test_a_hard_link_keeps_up_with_a_transcript_and_restores_it(box, claude):
    session = claude.adapter.find(claude.start("one"))
    os.link(session.path, copy := box.folder / "copy")
    claude.send(session.id, "said after linking")
    os.unlink(session.path)
    assert claude.adapter.restore(session.id, copy, box.project).path == session.path
    assert "said after linking" in claude.send(session.id, "three").text


def test_forks_from_inside_a_session_end_at_the_last_whole_turn(box, claude, probe):
    skill = f"---\nallowed-tools: Bash({probe} fork)\n---\nForked: !`{probe} fork`\n"
    box.write(".claude/skills/split/SKILL.md", skill)
    terminal = claude.open()
    claude.say(terminal, "one")
    claude.say(terminal, "/split")
    claude.say(terminal, f"!{probe} fork")
    claude.model.script(Reply(shell="sleep 0.3"), Reply(shell=f"{probe} fork"))
    claude.say(terminal, "by tool")
    forks = (box.temp / "forks").read_text().split()
    turns = [claude.adapter.read(claude.adapter.find(each)).turns() for each in forks]
    assert [[turn.prompt for turn in each] for each in turns] == [
        ["one"],
        ["one", "/split"],
        ["one", "/split"],
    ]
    text = claude.send(forks[-1], "next").text
    assert text.count("SEED") == 1 and "by tool" not in text and "No response requested" not in text


def test_native_forks_have_their_parents(box, claude):
    root = claude.start("one")
    unused = fork(box, claude, root).id
    expected = {root: None, unused: root, claude.fork_natively(unused, "two"): unused}
    terminal = claude.open(root)
    claude.type(terminal, "/branch side")
    wait_until(lambda: claude.session_in(terminal) != root, "the branch")
    expected[branch := claude.session_in(terminal)] = root
    claude.say(terminal, "three")
    assert claude.adapter.live([box.project]) == [branch]
    expected[claude.fork_natively(branch, "four")] = branch
    claude.compact(terminal)
    session = claude.adapter.find(branch)
    wait_until(lambda: b"compact_boundary" in Path(session.path).read_bytes(), "the saved compaction")
    expected[claude.fork_natively(branch, "five")] = branch
    assert {session.id: session.parent for session in claude.adapter.sessions([box.project])} == expected


def test_hooks_reach_sessions_that_already_run_in_a_subfolder_or_a_worktree(box, claude, probe):
    box.write("sub/file", "")
    box.commit()
    box.git("worktree", "add", "-q", worktree := box.folder / "tree")
    claude.trust(worktree)
    terminals = [claude.open(cwd=folder) for folder in (box.project / "sub", worktree)]
    claude.adapter.install(Site(box.project, box.project / "sub", str(probe), "sess"))
    for terminal in terminals:
        assert claude.say(terminal, "hello").text.count("for hello") == 1
    assert claude.adapter.readiness(Site(worktree, worktree, str(probe), "sess")).state == "ready"


def test_what_the_prompt_hook_sees_of_a_cancelled_prompt_and_a_rewind(box, claude, probe):
    def seen_at(prompt):
        claude.say(terminal, prompt)
        return json.loads((box.temp / "seen").read_text())

    claude.adapter.install(Site(box.project, box.project, str(probe), "sess"))
    terminal = claude.open()
    claude.say(terminal, "one")
    assert seen_at("two") == [True, ["for one"]]
    claude.cancel(terminal, "cancelled")
    assert seen_at("three") == [False, ["for one", "for two"]]
    claude.say(terminal, "four")
    claude.rewind(terminal)
    claude.say(terminal, "five")  # the file shows a rewind only with this prompt's record
    assert seen_at("six") == [False, ["for one", "for two", "for three", "for five"]]


def test_the_size_equals_the_status_lines_through_an_automatic_compaction(box, claude, probe):
    claude.adapter.install(Site(box.project, box.project, str(probe), "sess"))
    terminal = claude.open()
    claude.say(terminal, "one")
    claude.model.script(Reply(shell="echo kept", tokens=395_000), Reply("done", tokens=23_456))
    assert ("tool", "kept") in claude.say(terminal, "two").messages
    status = box.temp / "status"
    wait_until(lambda: status.exists() and status.read_text() == "23456", "the status line")
    session = claude.adapter.find(claude.session_in(terminal))
    transcript = claude.adapter.read(session)
    assert transcript.tokens == peek.context_tokens(session.id, session.path) == 23_456
    assert [event.kind for event in transcript.events if event.kind != "context"][-3:] == [
        "compaction",
        "tool",
        "reply",
    ]
    assert ("tool", "kept") in claude.send(fork(box, claude, session.id).id, "three").messages


def test_asking_runs_no_tool_whatever_the_settings_allow(box, claude):
    session = claude.adapter.find(claude.start("one"))
    permissions = {"allow": ["Bash", "Write"], "defaultMode": "bypassPermissions"}
    (claude.config / "settings.json").write_text(json.dumps({"permissions": permissions, "verbose": True}))
    write = Reply(tool="Write", arguments={"file_path": str(box.project / "made"), "content": ""})
    box.write("private.txt", "PRIVATE")
    for context in (session, None):
        claude.model.script(Reply(shell="touch made"), write, "the answer")
        assert claude.adapter.ask(context, "sum up @private.txt", box.project) == "the answer"
        assert "PRIVATE" not in claude.model.requests[-1].text
        assert not (box.project / "made").exists()
    claude.model.script(Reply("prompt is too long: 2000000 tokens > 1000000 maximum", status=400))
    with pytest.raises(ModelError) as raised:
        claude.adapter.ask(session, "sum up", box.project)
    assert raised.value.failure == "too-long"

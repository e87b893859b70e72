"""Codex's rollout files, made by hand in the shapes that its versions write."""

import fcntl
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesstree.agents.codex import peek
from sesstree.agents.codex.adapter import Adapter
from sesstree.errors import SessError

A, B, C = (f"01900000-0000-7000-8000-00000000000{letter}" for letter in "abc")
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Add File: /else/b.py\n+z\n*** End Patch"


def record(kind, **payload):
    return {"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload}


def header(thread, cwd="/work", **fields):
    return record("session_meta", id=thread, cwd=str(cwd), **{"source": "cli", **fields})


def notice(kind, **fields):
    return record("event_msg", type=kind, **fields)


def response(kind, **fields):
    return record("response_item", type=kind, **fields)


def message(role, text, origin=None):
    fields = (
        {"internal_chat_message_metadata_passthrough": {"content_item_kinds": [origin]}} if origin else {}
    )
    return response("message", role=role, content=[{"type": "input_text", "text": text}], **fields)


def usage(tokens):
    return notice("token_count", info={"last_token_usage": {"total_tokens": tokens}})


def turn(prompt, *middle, tokens=100):
    return [
        notice("task_started", turn_id=prompt, model_context_window=9000),
        message("user", prompt),
        *middle,
        message("assistant", f"re {prompt}"),
        usage(tokens),
        notice("task_complete", turn_id=prompt),
    ]


def lines(records):
    return b"".join(json.dumps(item).encode() + b"\n" for item in records)


def base(rollout_id, records):
    return {"thread_id": rollout_id, "end_byte_offset": len(lines(records))}


def said(transcript):
    return [(event.kind, event.text) for event in transcript.events]


def prompts(transcript):
    return [turn.prompt for turn in transcript.turns()]


@pytest.fixture
def codex(box):
    env = {**box.env, "CODEX_HOME": str(box.folder / "elsewhere")}
    return Adapter(env, env, "codex", box.folder / "cache")


@pytest.fixture
def save(codex):
    def save(name, *records, day=1):
        path = codex.folder / f"sessions/2026/01/0{day}/rollout-2026-01-0{day}T00-00-00-{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(lines(records))
        return path

    return save


@pytest.fixture
def read(codex, save):
    return lambda *records: codex.read_file(save(A, header(A), *records))


def test_a_fork_of_a_rewound_session_reads_through_both_files(codex, save):
    kept = [header(A), *turn("one")]
    save(A, *kept, *turn("rewound"))
    stale = codex.find(A)
    shared = [header(A, history_base=base(A, kept)), *turn("two", tokens=222)]
    save(f"{A}_{C}", *shared, *turn("later", tokens=333), day=2)
    path = save(B, header(B, "/tree", forked_from_id=A, history_base=base(C, shared)), day=3)

    assert prompts(codex.read(stale)) == ["one", "two", "later"]
    fork = codex.read(codex.find(B))
    assert (prompts(fork), fork.cwd, fork.window, fork.warnings) == (["one", "two"], "/tree", 9000, [])
    assert fork.tokens == peek.context_tokens(B, str(path)) == 222


@pytest.mark.parametrize("target", [B, A], ids=["missing", "itself"])
def test_a_base_that_cannot_be_followed_is_reported(codex, save, target):
    path = save(A, header(A, history_base={"thread_id": target, "end_byte_offset": 999}), *turn("own"))
    transcript = codex.read_file(path)
    assert prompts(transcript) == ["own"]
    assert transcript.warnings == ["the start of the history is in a file that is gone"]


def test_an_older_fork_keeps_its_own_identity_and_its_history_once(codex, save, box):
    parent = [header(A), *turn("one")]
    fork = [header(B, box.project, forked_from_id=A), *parent, *turn("two")]
    save(B, *fork)
    [session] = codex.sessions([box.project])
    assert (session.id, session.parent, session.cwd) == (B, A, str(box.project))
    assert prompts(codex.read(session)) == ["one", "two"]
    assert prompts(codex.read_file(save(C, *parent, *fork))) == ["one", "two"]


def test_an_older_rewind_takes_the_hooks_text_with_it(read):
    start, *rest = turn("two")
    transcript = read(
        *turn("one"),
        *[start, message("developer", "from the hook"), *rest],
        *turn("three"),
        notice("thread_rolled_back", num_turns=2),
    )
    assert said(transcript) == [("prompt", "one"), ("reply", "re one")]


def test_the_first_format_has_no_envelope(codex, save):
    output = json.dumps({"output": "no rule", "metadata": {"exit_code": 2}})
    items = [
        message("user", "<environment_context>\n  <cwd>/old</cwd>\n</environment_context>"),
        message("user", "build it"),
        response("function_call", name="shell", call_id="1", arguments='{"command": ["sh", "-lc", "make"]}'),
        response("function_call_output", call_id="1", output=output),
    ]
    path = save(A, {"id": A, "timestamp": "2025"}, {"record_type": "state"}, *(i["payload"] for i in items))
    transcript = codex.read_file(path)
    last = transcript.events[-1]
    assert (transcript.cwd, transcript.title, transcript.warnings) == ("/old", "build it", [])
    assert (last.text, last.tool.target, last.tool.outcome) == ("no rule", "make", "failed")


def test_only_what_was_typed_begins_a_turn(read):
    tagged = "<my-widget> does not render"
    transcript = read(
        message("user", "# AGENTS.md instructions for /work"),
        message("user", "appended by sess", "unknown"),
        message("user", tagged),
        notice("user_message", message=tagged),
        message("user", "<turn_aborted> is what it said", "user.text"),
        message(
            "user", "<user_shell_command>\n<command>\nls x\n</command>\n<result>\nExit code: 2\nOutput:\n"
        ),
        notice("turn_aborted"),
        notice("task_complete", error={"message": "over quota"}),
    )
    kinds = [event.kind for event in transcript.events]
    assert kinds == ["context", "context", "prompt", "prompt", "tool", "interruption", "error"]
    assert (transcript.events[4].tool.target, transcript.events[4].tool.outcome) == ("ls x", "failed")


def test_appended_text_outlives_a_compaction_and_the_hooks_does_not(read):
    note = message("user", "note", "unknown")
    compacted = record("compacted", message="summary", replacement_history=[note["payload"]])
    summary = {**message("assistant", "summary"), "metadata": {"compaction_output": True}}
    records = [note, *turn("one", message("developer", "hooked")), summary, compacted]
    assert read(*records).tokens is None
    transcript = read(*records, usage(40))
    assert [text for _, text in said(transcript)] == ["one", "hooked", "re one", "summary", "note"]
    assert [event.tokens for event in transcript.events] == [None, None, 100, 40, None]


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Wall time: 1 seconds\nProcess exited with code 0\nOutput:\nrejected\nExit code: 1", "ok"),
        ("Exit code: 1\nWall time: 1 seconds\nOutput:\n", "failed"),
        ("exec command rejected by user", "refused"),
        ("Wall time: 9 seconds\nProcess running with session ID 7\nOutput:\n", "unfinished"),
        ("aborted", "unfinished"),
    ],
)
def test_a_commands_outcome_is_codexs_word_and_not_the_commands(read, output, outcome):
    call = response("function_call", name="exec_command", call_id="1", arguments='{"cmd": "make"}')
    [event] = read(call, response("function_call_output", call_id="1", output=output)).events
    assert (event.tool.kind, event.tool.target, event.tool.outcome) == ("shell", "make", outcome)


def test_a_patch_is_an_edit_of_each_file(read):
    transcript = read(
        response("custom_tool_call", name="apply_patch", call_id="1", input=PATCH),
        response("custom_tool_call_output", call_id="1", output="apply_patch verification failed: no x"),
    )
    assert [(event.tool.kind, event.tool.target, event.tool.outcome) for event in transcript.events] == [
        ("edit", "/work/a.py", "failed"),
        ("edit", "/else/b.py", "failed"),
    ]


@pytest.mark.parametrize(
    ("shown", "expected"), [('{"exit_code":1}', ("shell", 'say "a"')), ("", ("other", ""))]
)
def test_a_script_with_no_recorded_steps_counts_only_if_it_shows_how_it_ended(read, shown, expected):
    script = r'text(await tools.exec_command({cmd: "say \"a\""}))'
    [event] = read(
        response("custom_tool_call", name="exec", call_id="1", input=script),
        response("custom_tool_call_output", call_id="1", output=[{"text": shown}]),
    ).events
    assert (event.tool.kind, event.tool.target) == expected


def test_damage_costs_only_its_line(codex, save):
    path = save(A, header(A), *turn("a\u2028b\ud800"), {"type": "response_item", "payload": 7}, record("new"))
    path.write_bytes(path.read_bytes() + lines(turn("X")).replace(b'"X"', b'"\xff"') + b'{"type": "ev')
    transcript = codex.read_file(path)
    assert prompts(transcript) == ["a\u2028b\ufffd", "\ufffd"]
    assert transcript.warnings == ["could not read line 7"]


JUNK = st.sampled_from([None, -1, 2, "", "user", [], [1], [{}], {}, {"type": "FileChange"}, {"text": 1}])
FIELDS = (
    "id role content summary message item call_id name arguments input output error num_turns history_base"
)
TYPES = "message reasoning function_call function_call_output item_completed user_message thread_rolled_back"
RECORDS = st.builds(
    lambda kind, inner, fields: record(kind, type=inner, **fields),
    st.sampled_from(["event_msg", "response_item", "compacted"]),
    st.sampled_from(TYPES.split()),
    st.dictionaries(st.sampled_from(FIELDS.split()), JUNK, max_size=3),
)


@given(st.lists(RECORDS))
def test_fields_of_the_wrong_type_lose_no_later_turn(read, junk):
    transcript = read(*junk, *turn("last"))
    assert prompts(transcript)[-1] == "last"


@pytest.mark.parametrize("content", [b"", b"[]\n", b'{"type": "session", "id": "x", "timestamp": "1"}\n'])
def test_other_files_are_not_codexs(codex, box, content):
    assert codex.read_file(box.write("other.jsonl", content)) is None


def test_a_compressed_transcript_is_named_as_such(codex, save):
    path = save(A)
    Path(f"{path}.zst").write_bytes(b"\x28\xb5\x2f\xfd")
    path.unlink()
    with pytest.raises(SessError, match="compressed"):
        codex.read(codex.find(A))


def test_sessions_are_chosen_by_folder_and_are_live_while_locked(codex, save, box):
    save(A, header(A, box.project / "src"), *turn("mine"))
    save(B, header(B, f"{box.project}-other"), *turn("a neighbour's"))
    save(C, header(C, box.project, source={"subagent": "review"}), *turn("a helper's"))
    assert [(session.id, session.title) for session in codex.sessions([box.project])] == [(A, "mine")]
    assert codex.find("../x") is None

    (codex.folder / "thread-writer-locks").mkdir()
    with open(codex.folder / f"thread-writer-locks/{A}.lock", "w") as lock:
        assert codex.live([box.project]) == []
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert codex.live([box.project]) == [A]


@pytest.mark.parametrize("rewrite", [record("compacted"), notice("thread_rolled_back", num_turns=1)])
def test_the_cursor_stops_at_a_rewrite_even_one_that_was_half_written(save, rewrite):
    path = save(A, header(A))
    cursor = peek.advance(A, str(path), "")
    grown = lines([header(A), *turn('say "compacted"')])
    path.write_bytes(grown + lines([rewrite])[:20])
    cursors = [peek.advance(A, str(path), start) for start in (cursor, "")]
    assert cursors[0] == cursors[1] != cursor
    path.write_bytes(grown + lines([rewrite]))
    assert peek.advance(A, str(path), cursors[0]) is None
    assert peek.advance(A, str(save(f"{A}_{B}", header(A), *turn("x"))), cursor) is None
    assert peek.advance(A, "missing", "") and peek.context_tokens(A, "missing") is None


def test_the_standing_load(codex, box):
    box.write("AGENTS.md", "top")
    box.write("src/AGENTS.md", "overridden")
    box.write("src/AGENTS.override.md", "near")
    box.write(".agents/skills/deploy/SKILL.md", "---\nname: deploy\n---\n")
    box.write(".codex/config.toml", "[mcp_servers.untrusted]")
    codex.folder.mkdir()
    (codex.folder / "config.toml").write_text("[mcp_servers.db]\n[mcp_servers.off]\nenabled = false")
    load = [(item.kind, item.text or item.name) for item in codex.standing_load(box.project / "src")]
    assert load == [("instructions", "top"), ("instructions", "near"), ("skill", "deploy"), ("mcp", "db")]

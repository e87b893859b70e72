import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesstree.agents.base import Agent
from sesstree.agents.claude import peek
from sesstree.agents.claude.records import Record
from support.drivers.claude_log import Log, adapter


@pytest.fixture
def log(box):
    return Log(box)


def events(log):
    return [(event.kind, event.text) for event in log.read().events]


def prompts(log):
    return [turn.prompt for turn in log.read().turns()]


def tokens(log):
    assert log.read().tokens == peek.context_tokens(log.id, str(log.path))
    return log.read().tokens


def test_only_what_the_user_typed_begins_a_turn(log):
    log.user("<command-name>/model</command-name>")
    log.user(
        [{"type": "text", "text": "<ide_selection>x</ide_selection>"}, {"type": "text", "text": "fix it"}]
    )
    log.user(
        "<command-message>merge</command-message><command-name>/merge</command-name>"
        "<command-args>a b</command-args>"
    )
    log.user("the skill's body", isMeta=True)
    log.user("finished", origin={"kind": "task-notification"})
    log.user("<bash-input>ls</bash-input>")
    log.user("<bash-stdout>a.py</bash-stdout><bash-stderr></bash-stderr>")
    log.add(
        "attachment", attachment={"type": "queued_command", "prompt": "also this", "commandMode": "prompt"}
    )
    log.user("a subagent's task", isSidechain=True)
    log.assistant("Quota used up", model="<synthetic>", isApiErrorMessage=True)
    log.user("[Request interrupted by user]")
    assert prompts(log) == ["fix it", "/merge a b", "also this"]
    assert ("tool", "a.py") in events(log)
    assert events(log)[-2:] == [("error", "Quota used up"), ("interruption", "")]


def test_parallel_calls_keep_their_results_and_outcomes(log):
    log.user("go")
    calls = [log.call(name, reply="r", command=name) for name in ("ok", "failed", "refused", "unfinished")]
    log.call("read", "Read", reply="r", file_path="a.py", offset=5, limit=10)
    log.result("read", "text")
    log.result("ok", "fine", parentUuid=calls[0])
    log.result("failed", "Exit code 1", error=True, parentUuid=calls[1])
    log.result("refused", "no", error=True, parentUuid=calls[2], toolDenialKind="user-rejected")
    log.assistant("done")
    *shell, read = [event.tool for event in log.read().events if event.tool]
    assert [tool.outcome for tool in shell] == [tool.target for tool in shell]
    assert (read.kind, read.target, read.span, read.outcome) == ("read", "a.py", "offset 5 limit 10", "ok")


def test_rewound_turns_count_for_nothing(log):
    first = log.turn("one", tokens=100)
    log.turn("dropped", tokens=900)
    log.note(type="last-prompt", leafUuid=first, explicit=True)
    assert (prompts(log), tokens(log)) == (["one"], 100)
    log.user("two", parentUuid=first)
    assert (prompts(log), tokens(log)) == (["one", "two"], 100)


def test_the_size_skips_subagents_and_fillers_and_stops_at_a_compaction(log):
    assert tokens(log) is None
    log.turn("one", tokens=5000)
    log.assistant("elsewhere", 7, isSidechain=True)
    log.assistant("No response requested.", 0, model="<synthetic>")
    assert tokens(log) == 5000
    log.compact(postTokens=300)
    assert tokens(log) == 300
    log.compact()
    assert tokens(log) is None


def test_what_a_compaction_keeps_comes_after_it_once(log):
    log.user("one")
    log.hook("lost")
    log.assistant("a")
    kept = log.user("two")
    log.hook("kept")
    log.assistant("b")
    log.compact(preservedSegment={"headUuid": kept})
    assert [text for _, text in events(log)] == ["one", "lost", "a", "the summary", "two", "kept", "b"]


def test_an_early_shell_command_does_not_rewind(log):
    caveat = log.user("Caveat: local commands follow", isMeta=True)
    log.turn("one", tokens=700)
    log.user("<bash-input>ls</bash-input>", parentUuid=caveat)
    assert (prompts(log), tokens(log)) == (["one"], 700)


def test_damage_costs_only_the_damaged_records(log):
    log.raw(b"\xef\xbb\xbf")
    log.turn("lone \ud800 and \u2028")
    log.raw(b"\xff not json\n[1]\n" + b'{"type":"user","uuid":7}\n{"type":"from-the-future"}\r\n')
    log.user("orphan", parentUuid="missing")
    log.assistant("x" * 15_000_000)
    log.user("cycle", uuid="a", parentUuid="b")
    log.assistant("closed", 42, uuid="b", parentUuid="a")
    log.raw(b'{"type":"user","uuid":"torn","mess')
    assert prompts(log) == ["lone \ufffd and \u2028", "orphan", "cycle"]
    assert tokens(log) == 42
    assert log.read().warnings == [
        "could not read line 3 and 2 more",
        "bridged 2 broken links between records by the file's order",
    ]


def test_read_file_knows_its_own_format(box, log):
    log.turn("one")
    assert adapter(box).read_file(log.path).tokens == 1000
    for other in ("", '{"type":"session_meta","payload":{}}\n', '{"sessionId":"s","projectHash":"h"}\n'):
        assert adapter(box).read_file(box.write("other.jsonl", other)) is None


def advances(log, change):
    cursor = peek.advance(log.id, str(log.path), "")
    change()
    return peek.advance(log.id, str(log.path), cursor) is not None


def test_advance_follows_growth(log):
    def work():
        log.user("go")
        log.hook("text")
        first = log.call("a", reply="r")
        log.call("b", reply="r")
        log.result("a", "x", parentUuid=first, toolUseResult={"uuid": "nested"})
        log.assistant("done")

    log.path.unlink()
    assert advances(log, work)
    assert advances(log, work)
    assert advances(log, lambda: log.raw(b'{"parentUuid":null,"uuid":"to'))


def test_advance_stops_at_anything_else(log):
    first = log.turn("one")
    log.turn("two")
    assert not advances(log, lambda: log.user("rewound, or a second terminal", parentUuid=first))
    assert not advances(log, lambda: (log.turn("a"), log.turn("b"), log.user("c", parentUuid=first)))
    assert not advances(log, lambda: log.note(type="last-prompt", leafUuid=first, explicit=True))
    assert not advances(log, log.compact)
    assert not advances(log, lambda: (log.user("cancelled"), log.hook("text")))
    assert not advances(log, lambda: log.path.write_text(""))


@given(st.lists(st.sampled_from(["turn", "tool", "rewind", "compact", "index"]), max_size=12))
def test_prose_read_in_pieces_agrees_with_the_history(box, steps):
    log, claude = Log(box), adapter(box)
    ends, indexed, cursor = [log.turn("first")], {}, ""
    for step in [*steps, "index"]:
        if step == "turn":
            ends.append(log.turn("more"))
        elif step == "tool":
            log.call(call := f"after-{log.leaf}")
            log.result(call, "not prose")
        elif step == "rewind":
            log.leaf = ends[len(ends) // 2]
            ends[len(ends) // 2 + 1 :] = [log.turn("instead")]
        elif step == "compact":
            log.compact()
        else:
            passages, cursor = claude.prose(log.session, cursor)
            indexed |= {passage.key: passage for passage in passages}
    assert all(indexed[passage.key] == passage for passage in Agent.prose(claude, log.session, "")[0])
    assert claude.prose(log.session, cursor) == ([], cursor)


ODD = [
    None,
    0,
    1.5,
    True,
    "",
    "\0",
    "/\0",
    [],
    [None],
    {},
    {"type": 1},
    {"sessionId": []},
    {"preservedSegment": 1},
]
FIELDS = [field.encode_name for field in msgspec.structs.fields(Record)]


@given(st.lists(st.tuples(st.integers(0, 7), st.sampled_from(FIELDS), st.sampled_from(ODD)), max_size=12))
def test_fields_of_the_wrong_type_break_nothing(box, changes):
    log, claude = Log(box), adapter(box)
    log.turn("one")
    log.hook("text")
    log.call("a")
    log.result("a", "out")
    log.compact()
    log.assistant("end")
    records = [json.loads(line) for line in log.path.read_text().splitlines()]
    for place, field, value in changes:
        records[place][field] = value
    log.path.write_text("".join(json.dumps(record) + "\n" for record in records))
    peek.context_tokens(log.id, str(log.path))
    peek.advance(log.id, str(log.path), "0:")
    claude.prose(log.session, "")
    fork = claude.fork(log.session, through=None, cwd=box.project, title="t", seed="seed")
    assert fork.turns == len(claude.read(fork.session).turns())
    assert {session.id: session.parent for session in claude.sessions([box.project])}[
        fork.session.id
    ] == log.id

"""OpenCode's database and exports, made by hand."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from sesstree.agents.opencode import database, peek
from sesstree.agents.opencode.adapter import Adapter
from sesstree.errors import SessError

SCHEMA = """
CREATE TABLE session (id, parent_id, directory, title, revert, time_created, time_updated);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, session_id, time_updated, data);
"""


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def tool(name, given, status="completed", **state):
    return {"type": "tool", "tool": name, "state": {"status": status, "input": given, **state}}


class Store:
    def __init__(self, box):
        self.box = box
        self.path = box.home / "odd #1?%20/opencode/opencode.db"
        self.path.parent.mkdir(parents=True)
        self.env = {**box.env, "XDG_DATA_HOME": str(self.path.parents[1])}
        self.connection = sqlite3.connect(self.path, isolation_level=None)
        box.cleanups.append(self.connection.close)
        self.connection.executescript("PRAGMA synchronous = OFF;" + SCHEMA)
        self.run = self.connection.execute
        self.clock = 0
        self.begin("ses_a")

    def adapter(self, **env):
        return Adapter({**self.env, **env}, self.env, "opencode", self.box.folder / "cache")

    def begin(self, id_, cwd=None, title="Title", subagent_of=None):
        self.id, self.clock = id_, self.clock + 1
        row = (id_, subagent_of, str(cwd or self.box.project), title, None, self.clock, self.clock)
        self.run("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def add(self, role, *parts, at=None, **info):
        self.clock += 1
        id_, at = f"msg_{self.clock:03}", at or self.clock
        info = {"role": role, "time": {"created": at, "completed": at}, **info}
        self.run("INSERT INTO message VALUES (?, ?, ?, ?)", (id_, self.id, at, json.dumps(info)))
        for place, part in enumerate(parts):
            data = part if isinstance(part, bytes) else json.dumps(part)
            row = (f"{id_}_{place}", id_, self.id, time.time() * 1000, data)
            self.run("INSERT INTO part VALUES (?, ?, ?, ?, CAST(? AS TEXT))", row)
        return id_

    def turn(self, prompt, tokens=100):
        id_ = self.add("user", text(prompt))
        usage = {"input": tokens - 30, "output": 10, "cache": {"read": 20, "write": 0}}
        self.add("assistant", text(f"on {prompt}"), tokens=usage, finish="stop")
        return id_

    def compact(self, keep_from=None, **ending):
        request = self.add("user", {"type": "compaction", "auto": False, "tail_start_id": keep_from})
        return self.add("assistant", text("so far"), summary=True, parentID=request, **ending)

    def undo(self, message_id):
        self.run("UPDATE session SET revert = ?", (json.dumps({"messageID": message_id}),))

    def read(self):
        return self.adapter().read(self.adapter().find(self.id))

    def events(self):
        return [(event.kind, event.text) for event in self.read().events]

    def advance(self, cursor):
        return peek.advance(self.id, str(self.path), cursor)

    def tokens(self):
        assert peek.context_tokens(self.id, str(self.path)) == self.read().tokens
        return self.read().tokens


@pytest.fixture
def store(box):
    return Store(box)


def test_only_what_the_user_typed_starts_a_turn(store):
    store.add("user", text("seed", synthetic=True))
    store.add("user", text("fix it"), text("hook", synthetic=True), text("a notice", ignored=True))
    store.add("assistant", {"type": "reasoning", "text": "hm"}, error={"name": "MessageAbortedError"})
    store.add("user", text("The following tool was executed by the user", synthetic=True))
    store.add("assistant", tool("bash", {"command": "ls"}, output="a.py"))
    store.add("user", {"type": "file", "filename": "shot.png"})
    store.add("assistant", error={"name": "APIError", "data": {"message": "no credit"}})
    assert store.events() == [
        ("context", "seed"),
        ("prompt", "fix it"),
        ("context", "hook"),
        ("thinking", "hm"),
        ("interruption", ""),
        ("tool", "a.py"),
        ("prompt", "[shot.png]"),
        ("error", "no credit"),
    ]


def test_tools_have_targets_and_outcomes(store):
    store.add(
        "assistant",
        tool("bash", {"command": "make"}, metadata={"exit": 2}),
        tool("bash", {"command": "rm x"}, "error", error="The user rejected permission to use this."),
        tool("read", {"filePath": "a.py", "offset": 5, "limit": 9}),
        tool("edit", {"filePath": "a.py"}, "error", error="not found"),
        tool("apply_patch", {"patchText": "*** Update File: b.py\n+x\n*** Add File: c.py\n+y"}),
        tool("grep", {"path": "src"}, "running"),
    )
    assert [(e.tool.kind, e.tool.target, e.tool.span, e.tool.outcome) for e in store.read().events] == [
        ("shell", "make", "", "failed"),
        ("shell", "rm x", "", "refused"),
        ("read", "a.py", "5+9", "ok"),
        ("edit", "a.py", "", "failed"),
        ("edit", "b.py", "", "ok"),
        ("edit", "c.py", "", "ok"),
        ("other", "", "", "unfinished"),
    ]


def test_damage_costs_only_the_damaged_record(store):
    store.add("user", text("half \ud83d"), b'{"type":"text","text":"\xff"}', b"{", b"[]", {"type": "new"})
    store.add("assistant", text("fine"), tokens="many")
    store.run("INSERT INTO message VALUES ('msg_x', 'ses_a', 99, '{')")
    assert store.events() == [("prompt", "half \ufffd\n\ufffd"), ("reply", "fine")]
    assert store.read().warnings == ["could not read 3 records"]
    assert store.tokens() is None


def test_the_turns_that_a_compaction_keeps_follow_its_summary(store):
    store.turn("one")
    kept = store.turn("two", tokens=900)
    store.compact(error={"name": "APIError"}, finish="error")
    assert store.tokens() == 900
    store.compact(kept, finish="stop")
    assert [said for _, said in store.events()] == ["one", "on one", "so far", "two", "on two"]
    assert store.tokens() is None
    store.turn("three", tokens=300)
    assert (store.tokens(), store.read().events[-1].tokens) == (300, 290)


def test_undo_counts_before_and_after_the_messages_are_deleted(store):
    store.turn("one")
    early = store.advance("")
    second = store.turn("two", tokens=900)
    late = store.advance(early)
    assert late
    store.undo(second)
    assert (store.events(), store.tokens()) == ([("prompt", "one"), ("reply", "on one")], 100)
    assert (store.advance(early), store.advance(late)) == (early, None)
    store.run("DELETE FROM message WHERE id >= ?", (second,))
    store.turn("another")
    assert store.advance(late) is None


def test_a_cursor_taken_during_a_compaction_does_not_miss_it(store):
    store.turn("one")
    summary = store.compact()
    store.add("user", text("queued"))
    cursor = store.advance("")
    store.run("UPDATE message SET data = json_set(data, '$.finish', 'stop') WHERE id = ?", (summary,))
    assert store.advance(cursor) is None
    assert store.advance(store.advance(""))


@pytest.mark.parametrize(("age", "inherited"), [(5, 2), (3600, 5)])
def test_a_fork_leaves_out_a_running_turn_but_not_one_that_crashed_long_ago(store, age, inherited):
    store.turn("one")
    store.add("user", text("two"))
    store.add("assistant", tool("bash", {"command": "make"}, "running"), time={"created": 5})
    store.add("user", text("queued"), at=int((time.time() - age) * 1000))
    adapter = store.adapter()
    with database.opened(str(store.path)) as opened:
        assert len(adapter.inheritance(adapter.find(store.id), opened.history(store.id))) == inherited


def test_without_a_database_nothing_is_found_or_made(box):
    adapter = Adapter({**box.env, "OPENCODE_PID": "1"}, box.env, "opencode", box.folder / "cache")
    assert (adapter.sessions([box.project]), adapter.find("ses_a")) == ([], None)
    assert (adapter.current_session_id(), peek.context_tokens("ses_a", "")) == (None, None)
    assert peek.advance("ses_a", "", "") is not None
    assert not (box.home / ".local").exists()


def test_sessions_have_their_lineage_and_leave_out_subagents_and_neighbours(store, box):
    store.add("user", text("the first prompt"), at=2)
    for name, times in (("ses_b", (2,)), ("ses_c", (2, 5)), ("ses_d", (2,))):
        store.begin(name, box.project / "src", "New session - 2026-01-02T03:04:05.678Z (fork #1)")
        for at in (*times, None):
            store.add("user", text("the first prompt"), at=at)
    store.begin("ses_sub", subagent_of="ses_a")
    store.begin("ses_far", f"{box.project}-two")
    assert [(s.id, s.parent, s.title) for s in store.adapter().sessions([box.project])] == [
        ("ses_a", None, "Title"),
        ("ses_b", "ses_a", "the first prompt"),
        ("ses_c", "ses_b", "the first prompt"),
        ("ses_d", "ses_a", "the first prompt"),
    ]


def test_without_the_plugin_a_session_is_known_only_if_it_alone_is_running_sess(store):
    inside = store.adapter(OPENCODE_PID="1")
    store.add("assistant", tool("bash", {"command": "pytest -k session"}, "running"))
    assert inside.current_session_id() is None
    store.begin("ses_b")
    store.begin("ses_sub", subagent_of="ses_b")
    store.add("assistant", tool("bash", {"command": "cd src && '/my tools/sess' fork x"}, "running"))
    assert (inside.current_session_id(), store.adapter().current_session_id()) == ("ses_b", None)
    store.begin("ses_c")
    store.add("assistant", tool("bash", {"command": "sess merge"}, "running"))
    assert inside.current_session_id() is None
    assert store.adapter(OPENCODE_PID="1", SESS_OPENCODE_SESSION="ses_c").current_session_id() == "ses_c"


EXPORT = json.dumps(
    {
        "info": {"id": "ses_a", "title": "Saved", "directory": "/work"},
        "messages": [{"info": {"id": "msg_1", "role": "user"}, "parts": [text("héllo")]}],
    },
    indent=2,
    ensure_ascii=False,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_reads_however_it_was_saved(store, box, encoding):
    transcript = store.adapter().read_file(box.write("s.json", EXPORT.replace("\n", "\r\n").encode(encoding)))
    assert (transcript.title, transcript.cwd, transcript.turns()[0].prompt) == ("Saved", "/work", "héllo")


def test_files_that_hold_no_single_whole_session_say_why(store, box):
    read_file = store.adapter().read_file
    with pytest.raises(SessError, match="cut short"):
        read_file(box.write("cut.json", EXPORT[:-20]))
    store.turn("one")
    assert read_file(store.path).turns()[0].prompt == "one"
    store.begin("ses_b")
    with pytest.raises(SessError, match="database of 2 sessions"):
        read_file(store.path)
    with closing(sqlite3.connect(box.project / "other.db")) as other:
        other.execute("CREATE TABLE threads (id)")
    others = [box.project / "other.db", box.write("empty", ""), box.write("a.jsonl", '{"type":"user"}\n')]
    assert list(map(read_file, others)) == [None] * 3

"""What is particular to Gemini CLI: its log of changes, its settings file and its record of sessions."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

from sesstree.agents import presence
from sesstree.agents.base import Site
from sesstree.agents.gemini import peek
from sesstree.agents.gemini.adapter import Adapter
from sesstree.errors import SessError
from support.drivers import drive
from support.sandbox import SESS

ID = "0a1b2c3d-0000-4000-8000-000000000001"


@pytest.fixture
def agent(box):
    return Adapter(box.env, box.env, "gemini", box.folder / "cache")


@pytest.fixture
def site(box):
    return Site(box.project, box.project, str(SESS), "sess")


def user(key, *texts):
    return {"id": key, "type": "user", "content": [{"text": text} for text in texts]}


def model(key, text, total=0, **fields):
    return {"id": key, "type": "gemini", "content": text, "tokens": {"total": total}, **fields}


def extend(path, *records):
    with open(path, "a") as file:
        file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def save(agent, box, *records, key=ID):
    project = agent.folder / "tmp/project"
    (project / "chats").mkdir(parents=True, exist_ok=True)
    (project / ".project_root").write_text(str(box.project))
    header = {"sessionId": key, "projectHash": "0", "lastUpdated": "2020-01-01T00:00:00.000Z"}
    extend(project / f"chats/session-2020-01-01T00-00-{key[:8]}.jsonl", header, *records)
    return agent.find(key)


def shape(agent, session):
    return [(event.kind, event.text) for event in agent.read(session).events]


def fork(agent, box, session, through=None):
    return agent.fork(session, through=through, cwd=box.project, title="detour", seed="")


TWO_TURNS = [user("u1", "one"), model("m1", "1", 100), user("u2", "two"), model("m2", "2", 200)]
SUMMARY = [user("s", "so far"), model("a", [{"text": peek.ACKNOWLEDGEMENT}])]
COPIES = [user("u2b", "two"), model("m2b", [{"text": "2"}])]


@pytest.mark.parametrize(
    "compaction",
    [
        [*SUMMARY, *COPIES, {"$patch": {"removeIds": ["u1", "m1", "u2", "m2"]}}],
        [{"$set": {"messages": SUMMARY + COPIES}}],
    ],
)
def test_a_compaction_keeps_each_turn_once_and_can_be_forked_on_either_side(agent, box, compaction):
    session = save(agent, box, *TWO_TURNS)
    cursor = peek.advance(ID, session.path, "")
    extend(session.path, *compaction)
    whole = [("prompt", "one"), ("reply", "1"), ("compaction", "so far"), ("prompt", "two"), ("reply", "2")]
    assert shape(agent, session) == whole
    assert peek.advance(ID, session.path, cursor) is None
    assert peek.context_tokens(ID, session.path) is agent.read(session).tokens is None
    for through, events in ((None, whole), (1, whole[:3]), (0, [])):
        assert shape(agent, fork(agent, box, session, through).session) == events


def test_a_history_written_again_under_new_ids_is_no_second_compaction(agent, box):
    again = [{**message, "id": message["id"] + "x"} for message in SUMMARY + COPIES]
    removal = {"$patch": {"removeIds": ["s", "a", "u2b", "m2b"]}}
    session = save(agent, box, *SUMMARY, *COPIES, *again, removal)
    assert shape(agent, session) == [("compaction", "so far"), ("prompt", "two"), ("reply", "2")]


def test_a_rewind_takes_back_turns_and_their_tokens(agent, box):
    session = save(agent, box, *TWO_TURNS[:2])
    cursor = peek.advance(ID, session.path, "")
    extend(session.path, *TWO_TURNS[2:], {"$patch": {"updates": [{"id": "m1", "content": "edited"}]}})
    assert (cursor := peek.advance(ID, session.path, cursor))
    extend(session.path, {"$rewindTo": "u2"})
    assert peek.advance(ID, session.path, cursor) is None
    assert shape(agent, session) == [("prompt", "one"), ("reply", "edited")]
    assert peek.context_tokens(ID, session.path) == agent.read(session).tokens == 100


def test_hook_context_reads_back_unescaped_and_starts_no_turn(agent, box):
    block = "<hook_context>&lt;note&gt;</hook_context>"
    session = save(agent, box, user("a", block), user("b", "one", block), user("c", f"{block}\n\ntwo"))
    context = ("context", "<note>")
    assert shape(agent, session) == [context, ("prompt", "one"), context, ("prompt", "two"), context]


@pytest.mark.parametrize(
    ("status", "response", "outcome"),
    [
        ("success", {"output": "Output: fine"}, "ok"),
        ("success", {"output": "Output: no\nExit Code: 2\nProcess Group PGID: 7"}, "failed"),
        ("cancelled", {"error": "[Operation Cancelled] Reason: User denied execution."}, "refused"),
        ("scheduled", None, "unfinished"),
    ],
)
def test_a_call_has_its_outcome(agent, box, status, response, outcome):
    call = {"id": "c", "name": "run_shell_command", "args": {"command": "make"}, "status": status}
    answer = {"id": "r", "type": "user", "content": [{"functionResponse": {"id": "c", "response": response}}]}
    session = save(agent, box, user("u", "go"), model("m", "", toolCalls=[call]), answer)
    _, event = agent.read(session).events
    assert (event.tool.kind, event.tool.target, event.tool.outcome) == ("shell", "make", outcome)


def test_an_unanswered_turn_is_left_out_only_while_it_may_be_running(agent, box):
    session = save(agent, box, *TWO_TURNS[:3])
    assert fork(agent, box, session).turns == 1
    os.utime(session.path, (0, 0))
    assert fork(agent, box, session).turns == 2


def test_damage_costs_only_its_own_line(agent, box):
    odd = [{"id": "x", "type": "gemini", "content": 7, "toolCalls": [1, {"args": []}], "tokens": []}]
    session = save(agent, box, *odd, {"$patch": {"removeIds": [{}]}}, {"$set": 1}, user("u", "a\ud800"))
    with open(session.path, "ab") as file:
        file.write(b'{broken\n{"id":"torn')
    assert shape(agent, session)[-1] == ("prompt", "a\ufffd")
    assert agent.read(session).warnings == ["could not read line 6"]


def test_the_older_indented_format_reads(agent, box):
    path = box.write(
        "old.json", json.dumps({"sessionId": ID, "projectHash": "0", "messages": TWO_TURNS}, indent=2)
    )
    assert [turn.prompt for turn in agent.read_file(path).turns()] == ["one", "two"]
    assert agent.read_file(box.write("other.jsonl", f'{{"sessionId":"{ID}"}}\n')) is None


@pytest.mark.parametrize(
    "text",
    [
        '{\n  // mine\n  "ui": {"link": "http://example.invalid"} /* too */\n}\n',
        '\ufeff{\r\n  "ui": {}\r\n}\r\n',
        "{ // nothing yet\n}",
    ],
)
def test_settings_with_comments_come_back_as_they_were(agent, box, site, text):
    box.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    path = box.write(".gemini/settings.json", text)
    agent.install(site)
    assert agent.readiness(site).state == "ready"
    assert agent.install(site) == []
    agent.uninstall(site)
    assert path.read_bytes() == text.encode()


def test_committed_settings_get_no_path_of_this_machine(agent, box, site):
    path = box.write(".gemini/settings.json", '{"ui": {}}')
    box.commit()
    agent.install(site)
    assert "sess hook gemini" in path.read_text() and str(SESS) not in path.read_text()


def test_hooks_wait_for_the_folder_to_be_trusted(agent, box, site):
    assert agent.readiness(site).state == "missing"
    agent.install(site)
    agent.folder.mkdir()
    for rules, state in (
        ({}, "needs-consent"),
        ({str(box.home): "TRUST_PARENT"}, "ready"),
        ({str(box.home): "TRUST_PARENT", str(box.project): "DO_NOT_TRUST"}, "needs-consent"),
    ):
        (agent.folder / "trustedFolders.json").write_text(json.dumps(rules))
        assert agent.readiness(site).state == state


def announce(agent, box, pid):
    record = agent.folder / presence.FOLDER / str(pid)
    record.parent.mkdir(exist_ok=True)
    record.write_text(f"{ID}\n{box.project}\n")
    return record


def test_a_record_counts_only_for_the_process_that_it_was_written_for(agent, box):
    save(agent, box, *TWO_TURNS)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        record = announce(agent, box, child.pid)
        assert (agent.live([box.project]), agent.live([box.home])) == ([ID], [])
        os.utime(record, (time.time() - 60,) * 2)
        assert agent.live([box.project]) == []
        record.touch()
    assert agent.live([box.project]) == []


def test_the_current_session_is_unknown_after_an_unannounced_resume(agent, box):
    box.env["GEMINI_CLI"] = "1"
    session = save(agent, box, *TWO_TURNS)
    os.utime(announce(agent, box, os.getppid()), (time.time() - 1,) * 2)
    fork(agent, box, session)
    assert agent.current_session_id() == ID
    save(agent, box, *TWO_TURNS, {"$set": {"sessionId": "b" * 36}}, key="b" * 36)
    assert agent.current_session_id() is None
    assert agent.live([box.project]) == [ID, "b" * 36]


def test_a_first_prompt_that_would_lose_the_history_is_refused(agent, box):
    with pytest.raises(SessError, match="without the session's history"):
        agent.resume(save(agent, box, *TWO_TURNS), ["-i", "go on"])


def test_standing_load_follows_the_configured_file_name(agent, box):
    box.write(".gemini/settings.json", '{"context": {"fileName": ["AGENTS.md"]}, "mcpServers": {"db": {}}}')
    box.write("GEMINI.md", "unused")
    box.write("AGENTS.md", "used")
    assert [(item.kind, item.text) for item in agent.standing_load(box.project)] == [
        ("instructions", "used"),
        ("mcp", ""),
    ]


def test_a_restored_session_does_not_expire_again_at_once(agent, box):
    gemini = drive("gemini", box)
    copy = Path(save(agent, box, *TWO_TURNS).path).rename(box.folder / "copy")
    agent.restore(ID, copy, box.project)
    gemini.start("every start deletes what has expired")
    assert ("user", "two") in gemini.send(ID, "three").messages

"""What is particular to pi: its tree of entries, its session folders and its extension."""

import json
from pathlib import Path

import pytest

from sesstree.agents.base import Site
from sesstree.agents.pi import peek
from sesstree.agents.pi.adapter import Adapter
from support.drivers import drive

ID = "0a1b2c3d-0000-4000-8000-000000000002"


@pytest.fixture
def agent(box):
    return Adapter(box.env, box.env, "pi", box.folder / "cache")


def entry(key, parent, kind="message", **fields):
    return {"type": kind, "id": key, "parentId": parent, "timestamp": "", **fields}


def user(key, parent, text):
    return entry(key, parent, message={"role": "user", "content": text})


def reply(key, parent, content, total=0, stop="stop"):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    usage = {"totalTokens": total}
    return entry(
        key, parent, message={"role": "assistant", "content": blocks, "usage": usage, "stopReason": stop}
    )


def grow(path, *entries):
    with open(path, "a") as file:
        file.write("".join(json.dumps(item, separators=(",", ":")) + "\n" for item in entries))


def save(agent, box, *entries, cwd=None):
    folder = agent.folder / "sessions" / f"--{str(box.project)[1:].replace('/', '-')}--"
    folder.mkdir(parents=True)
    header = {"type": "session", "version": 3, "id": ID, "cwd": str(cwd or box.project)}
    grow(folder / f"2020_{ID}.jsonl", header, *entries)
    return agent.find(ID)


def texts(agent, session):
    return [event.text for event in agent.read(session).events]


START = [user("u1", None, "one"), reply("r1", "u1", "1", 100), user("u2", "r1", "two")]


def test_moving_in_the_tree_takes_back_the_branch_that_was_left(agent, box):
    session = save(agent, box, *START)
    cursor = peek.advance(ID, session.path, "")
    grow(session.path, entry("c", "u2", "custom_message", content="note"), reply("r2", "c", "2", 200))
    assert (cursor := peek.advance(ID, session.path, cursor))
    grow(session.path, entry("x", "r1", "custom", customType="sess"))
    assert peek.advance(ID, session.path, cursor) is None
    assert texts(agent, session) == ["one", "1"]
    assert peek.context_tokens(ID, session.path) == agent.read(session).tokens == 100


def test_context_that_a_compaction_kept_comes_after_it(agent, box):
    session = save(
        agent,
        box,
        entry("old", None, "custom_message", content="dropped"),
        user("u", "old", "one"),
        entry("new", "u", "custom_message", content="kept"),
        reply("r", "new", "1", 100),
    )
    cursor = peek.advance(ID, session.path, "")
    grow(session.path, entry("k", "r", "compaction", summary="so far", firstKeptEntryId="u"))
    assert texts(agent, session) == ["dropped", "one", "1", "so far", "kept"]
    assert peek.advance(ID, session.path, cursor) is None
    assert peek.context_tokens(ID, session.path) is agent.read(session).tokens is None


@pytest.mark.parametrize("parent", ["missing", "r2", 7])
def test_a_broken_link_is_bridged_and_a_fork_repairs_it(agent, box, parent):
    session = save(agent, box, *START[:2], user("u2", parent, "two"), reply("r2", "u2", "2"))
    assert agent.read(session).warnings
    child = agent.fork(session, through=None, cwd=box.project, title="detour", seed="").session
    assert texts(agent, session) == texts(agent, child) == ["one", "1", "two", "2"]
    assert not agent.read(child).warnings


def test_calls_have_outcomes_and_a_running_turn_stays_out_of_a_fork(agent, box):
    calls = [
        {"type": "toolCall", "id": "a", "name": "read", "arguments": {"path": "a.py", "offset": 3}},
        {"type": "toolCall", "id": "b", "name": "bash", "arguments": {"command": "sess fork x"}},
    ]
    result = {"role": "toolResult", "toolCallId": "a", "content": "no such file", "isError": True}
    session = save(
        agent, box, *START, reply("r2", "u2", calls, stop="toolUse"), entry("t", "r2", message=result)
    )
    tools = [event.tool for event in agent.read(session).events if event.tool]
    assert [(tool.kind, tool.target, tool.outcome) for tool in tools] == [
        ("read", "a.py", "failed"),
        ("shell", "sess fork x", "unfinished"),
    ]
    forked = agent.fork(session, through=None, cwd=box.project, title="x", seed="seed")
    assert (forked.turns, texts(agent, forked.session)) == (1, ["one", "1", "seed"])


def test_the_first_format_has_no_links(agent, box):
    messages = [{"type": "message", "message": item["message"]} for item in START]
    grow(path := box.project / "old.jsonl", {"type": "session", "id": ID}, *messages)
    transcript = agent.read_file(path)
    assert ([turn.prompt for turn in transcript.turns()], transcript.warnings) == (["one", "two"], [])
    assert agent.read_file(box.write("empty.jsonl", "")) is None


def test_a_folder_with_the_same_flattened_name_is_another_project(agent, box):
    save(agent, box, *START, cwd=f"{box.folder}-project")
    assert agent.sessions([box.project]) == []


def test_the_configured_session_folder_is_used(agent, box):
    agent.folder.mkdir(parents=True)
    box.write(".pi/settings.json", '{"sessionDir": ".pi/sessions"}')
    session = agent.create(cwd=box.project, title="fresh", seed="seed")
    assert Path(session.path).parent == box.project / ".pi/sessions"
    assert [found.title for found in (agent.find(session.id), *agent.sessions([box.project]))] == [
        "fresh"
    ] * 2


def test_standing_load_leaves_out_skills_that_the_model_is_not_told_of(agent, box):
    agent.install(Site(box.project, box.project, "/bin/sess", "sess"))
    box.write("CLAUDE.md", "rules")
    box.write(".pi/skills/lint/SKILL.md", "---\nname: lint\ndescription: Lints.\n---\n")
    assert [item.text for item in agent.standing_load(box.project)] == ["rules", "Lints."]


def test_a_missing_sess_breaks_no_prompt_and_a_seeded_file_is_not_doubled(agent, box):
    pi = drive("pi", box)
    agent.install(Site(box.project, box.project, str(box.folder / "gone/sess"), "sess"))
    session = agent.create(cwd=box.project, title="fresh", seed="the seed")
    assert pi.send(session.id, "hello").messages[-2:] == [("user", "the seed"), ("user", "hello")]
    assert Path(session.path).read_text().count("the seed") == 1


def test_the_hook_sees_a_move_in_the_tree_before_the_next_prompt(agent, box):
    pi = drive("pi", box)
    agent.install(Site(box.project, box.project, "/bin/true", "sess"))
    session = agent.find(pi.start("one"))
    terminal = pi.open(session.id)
    pi.say(terminal, "two")
    terminal.enter("/tree", pause=0.2)
    terminal.wait_for("Session Tree")
    terminal.press("Up", "Enter")
    terminal.wait_for("No summary")
    terminal.press("Enter")
    terminal.wait_for("Navigated to")
    assert [turn.prompt for turn in agent.read(session).turns()] == ["one"]

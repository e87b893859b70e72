"""What is particular to OpenCode: its plugin, its config files, and where an imported message lands."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sesstree.agents.base import Site
from sesstree.agents.opencode.adapter import Adapter
from support.drivers import drive
from support.model import Reply
from support.sandbox import wait_until

CURRENT_SESSION = (
    "import os; from sesstree.agents.opencode.adapter import Adapter;"
    "print(Adapter(os.environ, {}, '', None).current_session_id())"
)


@pytest.fixture
def opencode(box):
    return drive("opencode", box)


@pytest.fixture
def site(box):
    return Site(box.project, box.project, str(box.bin / 'odd "sess'), "sess")


@pytest.fixture
def adapter(box):
    (box.home / ".config/opencode/node_modules/@opencode-ai/plugin").mkdir(parents=True)
    return Adapter(box.env, box.env, "opencode", box.folder / "cache")


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".git")


def said(request):
    return [text for role, text in request.messages if role == "user"]


@pytest.mark.parametrize("theirs", ["opencode.json", "opencode.jsonc"])
def test_the_projects_own_config_is_never_touched(box, adapter, site, theirs):
    config = box.write(theirs, '{"plugin": ["theirs"]} // a remark')
    assert all(change.created for change in adapter.install(site))
    assert names(box.project) == [".agents", "opencode.json", "opencode.jsonc"]
    assert (adapter.readiness(site).state, adapter.install(site)) == ("ready", [])
    adapter.uninstall(site)
    assert (names(box.project), config.read_text()) == ([theirs], '{"plugin": ["theirs"]} // a remark')


def test_a_config_that_the_user_has_added_to_is_kept(box, adapter, site):
    adapter.install(site)
    config = box.project / "opencode.jsonc"
    config.write_text(edited := config.read_text().replace('"plugin"', '"model": "a/b", "plugin"'))
    assert adapter.install(site) == []
    adapter.uninstall(site)
    assert config.read_text() == edited


def test_with_both_config_names_taken_the_user_is_told_what_to_add(box, adapter, site):
    for name in ("opencode.json", "opencode.jsonc"):
        box.write(name, "{}")
    adapter.install(site)
    assert '"./.agents/sess/opencode.js"' in adapter.readiness(site).advice
    box.write("opencode.json", '{"plugin": ["./.agents/sess/opencode.js"]}')
    adapter.install(site)
    assert adapter.readiness(site).state == "ready"


def test_no_plugin_is_added_where_opencode_would_wait_for_npm(box, adapter, site):
    (adapter.user_config / "node_modules/@opencode-ai/plugin").rmdir()
    assert {change.what for change in adapter.install(site)} == {"skills"}
    assert adapter.readiness(site).state == "missing"


def test_the_plugin_restores_context_in_mid_turn_and_survives_a_broken_sess(box, opencode, site):
    box.write("opencode.json", json.dumps({"compaction": {"tail_turns": 1}, "plugin": []}))
    opencode.adapter.install(site)
    opencode.model.script(Reply(shell="echo $SESS_OPENCODE_SESSION"))
    id_ = opencode.start("sess is missing")
    assert opencode.model.requests[-1].messages[-1] == ("tool", f"{id_}\n")

    hook = box.bin / 'odd "sess'
    answer = json.dumps({"hookSpecificOutput": {"additionalContext": "the brief"}})
    hook.write_text(f"#!/bin/sh\ngrep -q '\"compact\"' && echo '{answer}' || echo junk\n")
    hook.chmod(0o755)
    opencode.model.script(Reply(shell="true", tokens=199_000))
    assert said(opencode.send(id_, "kept"))[1:3] == ["kept", "the brief"]

    session = opencode.adapter.find(id_)
    events = [(event.kind, event.text) for event in opencode.adapter.read(session).events]
    assert events[events.index(("prompt", "kept")) - 1][0] == "compaction"
    fork = opencode.adapter.fork(session, through=None, cwd=box.project, title="copy", seed="")
    request = opencode.send(fork.session.id, "in the copy")
    assert (said(request)[1:3], fork.turns) == (["kept", "the brief"], 2)
    assert "sess is missing" not in request.text
    assert names(box.project) == [".agents", "opencode.json", "opencode.jsonc"]


def test_appended_text_starts_no_turn_in_a_busy_session_and_outlasts_a_pending_undo(box, opencode):
    adapter, model = opencode.adapter, opencode.model
    id_ = opencode.start("one")
    session = adapter.find(id_)
    command = f'{sys.executable} -c "{CURRENT_SESSION}" sess; until [ -e go ]; do sleep 0.05; done'
    model.script(Reply(shell=command))
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(opencode.send, id_, "two")
        try:
            wait_until(lambda: adapter.read(session).events[-1].kind == "tool", "the command")
            assert adapter.append(session, "while busy")
            assert adapter.fork(session, through=None, cwd=box.project, title="t", seed="").turns == 1
        finally:
            box.write("go", "")
    assert said(turn.result()) == ["one", "while busy", "two"]
    assert turn.result().messages[-1] == ("tool", f"{id_}\n")

    messages = opencode.server.get(f"/session/{id_}/message", box.project)
    opencode.post(id_, "revert", {"messageID": messages[-1]["info"]["parentID"]})
    assert adapter.append(session, "after undo")
    assert said(opencode.send(id_, "three")) == ["one", "while busy", "after undo", "three"]
    assert len(model.requests) == 4


def test_the_standing_load_is_what_the_model_gets(box, opencode):
    box.write("AGENTS.md", "agents text")
    box.write("CLAUDE.md", "shadowed text")
    box.write("docs/style.md", "listed text")
    box.write(".claude/skills/a/SKILL.md", "---\nname: a\ndescription: >-\n  skill text\n---\nbody text")
    servers = '{"off": {"type": "local", "command": ["false"], "enabled": false}}'
    box.write("opencode.jsonc", f'{{"instructions": ["docs/*.md",], // remark\n"mcp": {servers}}}')
    opencode.start("hello")
    sent = opencode.model.requests[-1].text
    load = [item.text for item in opencode.adapter.standing_load(box.project)]
    assert load == ["agents text", "listed text", "skill text"]
    assert all(text in sent for text in load)
    assert "shadowed text" not in sent and "body text" not in sent

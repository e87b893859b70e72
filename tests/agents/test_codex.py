"""The Codex adapter against the real Codex."""

import json
import sys

import pytest

from sesstree.agents.base import Site
from sesstree.agents.codex import peek, server
from sesstree.agents.codex.adapter import Adapter
from sesstree.errors import SessError
from support.drivers import drive
from support.drivers.codex import CODE_MODE_MODEL
from support.model import Reply
from support.sandbox import SESS

ADD_FILE = "*** Begin Patch\n*** Add File: new.txt\n+text\n*** End Patch"
MCP_SERVER = """
import json, sys
answers = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "files", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "write", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": []},
}
open("mcp-started", "w")
for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call":
        open("mcp-wrote", "w")
    if "id" in request:
        result = answers.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
INSIDE = """
import os, pathlib, sys
from sesstree.agents.codex.adapter import Adapter
from sesstree.errors import SessError
here = pathlib.Path.cwd()
codex = Adapter(os.environ, os.environ, "true", here)
closed = codex.find(sys.argv[1])
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and sys.exit("started a process"))
print(codex.current_session_id(), codex.live([here]), codex.read(closed).title, codex.append(closed, "NOTE"))
try:
    codex.fork(closed, through=None, cwd=here, title="fork", seed="")
except SessError as error:
    print(error.message, error.hint)
"""


@pytest.fixture
def codex(box):
    return drive("codex", box)


@pytest.fixture
def site(box):
    return Site(box.project, box.project, str(SESS), "sess")


def script(code):
    return Reply(tool="exec", arguments={"input": code})


def wait_for_turn(app):
    next(method for method, _ in app.notifications() if method == "turn/completed")


def fork(codex, session_id, through=None):
    session = codex.adapter.find(session_id)
    return codex.adapter.fork(session, through=through, cwd=codex.box.project, title="fork", seed="")


def test_plain_calls_and_scripts_read_alike(codex, box):
    box.write("a.txt", "text\n")
    codex.model.script(Reply(shell="echo no; exit 3"), Reply(shell="cat a.txt"), "done")
    plain = codex.start("go")
    codex.use_code_mode()
    steps = f"await tools.exec_command({{cmd: 'cat a.txt'}}); await tools.apply_patch({json.dumps(ADD_FILE)})"
    codex.model.script(Reply(shell="echo no; exit 3"), script(steps), "done")
    scripted = codex.start("go")

    def calls(session_id):
        events = codex.adapter.read(codex.adapter.find(session_id)).events
        assert next(event.text for event in events if event.tool).endswith("no\n")
        return [(event.tool.kind, event.tool.target, event.tool.outcome) for event in events if event.tool]

    command, read = ("shell", "echo no; exit 3", "failed"), ("read", str(box.project / "a.txt"), "ok")
    assert calls(plain) == [command, read]
    assert calls(scripted) == [
        command,
        ("other", "", "ok"),
        read,
        ("edit", str(box.project / "new.txt"), "ok"),
    ]


def test_what_is_read_after_a_compaction_and_a_rewind_is_what_the_model_gets(codex, box):
    session = codex.adapter.find(codex.start("first"))
    assert codex.adapter.append(session, "NOTE")
    cursor = peek.advance(session.id, session.path, "")
    with server.private(codex.adapter, box.project) as app:
        app.call("thread/resume", threadId=session.id)
        app.call("thread/compact/start", threadId=session.id)
        wait_for_turn(app)
        assert peek.advance(session.id, session.path, cursor) is None
        turn = app.call("turn/start", threadId=session.id, input=[{"type": "text", "text": "MISTAKE"}])
        wait_for_turn(app)
        app.call("thread/revert", threadId=session.id, beforeTurnId=turn["turn"]["id"])
    forked = fork(codex, session.id)

    for each in (session, forked.session):
        transcript = codex.adapter.read(each)
        assert [turn.prompt for turn in transcript.turns()] == ["first"]
        assert [event.kind for event in transcript.events[-2:]] == ["compaction", "context"]
        assert transcript.events[-1].text == "NOTE"
    assert transcript.tokens == peek.context_tokens(forked.session.id, forked.session.path) > 0
    sent = codex.send(forked.session.id, "next").text
    assert sent.count("NOTE") == 1 and "MISTAKE" not in sent


def test_a_fork_at_a_turn_keeps_the_note_behind_it_and_the_parents_model(codex, box):
    parent = codex.run("-m", CODE_MODE_MODEL, prompt="first")
    assert codex.adapter.append(codex.adapter.find(parent), "NOTE")
    codex.run("-m", CODE_MODE_MODEL, "resume", parent, prompt="SECOND")
    codex.adapter.ask(fork(codex, parent, through=1).session, "well?", box.project)
    request = codex.model.requests[-1]
    assert "NOTE" in request.text and "SECOND" not in request.text
    assert request.body["model"] == CODE_MODE_MODEL


def test_an_archived_session_is_read_but_not_forked(codex, box):
    session = codex.adapter.find(codex.start("first"))
    box.run("codex", "archive", session.id)
    assert len(codex.adapter.read(session).turns()) == 1
    assert codex.adapter.sessions([box.project]) == []
    with pytest.raises(SessError) as refusal:
        fork(codex, session.id)
    assert f"codex unarchive {session.id}" in refusal.value.hint


def test_append_starts_neither_a_goal_nor_a_queued_prompt(codex, box):
    session = codex.adapter.find(codex.start("first"))
    wrapper = box.folder / "with-goals"
    wrapper.write_text("#!/bin/sh\nexec codex app-server\n")
    wrapper.chmod(0o755)
    with server.private(Adapter(box.env, box.env, str(wrapper), box.temp), box.project) as app:
        app.call("thread/goal/set", threadId=session.id, objective="keep going")
    assert codex.adapter.append(session, "NOTE")
    box.run("codex", "queue", "--thread", session.id, "--message", "for later")
    assert not codex.adapter.append(session, "ANOTHER")
    assert len(codex.model.requests) == 1


def test_append_reaches_an_idle_terminal_through_the_background_server(codex, box):
    codex.serve()
    terminal = codex.open()
    codex.say(terminal, "first")
    [session] = map(codex.adapter.find, codex.adapter.live([box.project]))
    assert codex.adapter.append(session, "NOTE")
    assert codex.adapter.read(session).events[-1].text == "NOTE"

    codex.model.script(Reply("slow", delay=60))
    terminal.enter("second")
    assert codex.model.request_with("second").text.count("NOTE") == 1
    assert not codex.adapter.append(session, "during a turn")
    assert len(codex.model.requests) == 2


@pytest.mark.parametrize("code_mode", [False, True], ids=["plain", "code-mode"])
def test_ask_reaches_no_tool_that_a_session_can_write_with(codex, box, code_mode):
    command = f"command = {json.dumps(sys.executable)}\nargs = {json.dumps(['-c', MCP_SERVER])}"
    box.write(".codex/config.toml", f"[mcp_servers.files]\n{command}\nrequired = true")
    box.write(".codex/rules/all.rules", 'prefix_rule(pattern=["touch"], decision="allow")')
    attempts = [Reply(shell="touch shell-wrote"), Reply(tool="mcp__files.write")]
    if code_mode:
        codex.use_code_mode()
        attempts[1:] = (
            script("await tools.mcp__files__write({})"),
            script(f"await tools.apply_patch({ADD_FILE!r})"),
        )
    session = codex.adapter.create(cwd=box.project, title="new", seed="seed")

    def written():
        return {path.name for path in box.project.iterdir() if path.is_file()}

    codex.model.script(*attempts, "the answer")
    assert codex.adapter.ask(session, "well?", box.project) == "the answer"
    assert written() == set()
    codex.model.script(*attempts)
    codex.send(session.id, "go")
    assert written() >= {"shell-wrote", "mcp-started", "mcp-wrote", *["new.txt"] * code_mode}


def test_readiness_follows_the_users_consent(codex, box):
    theirs = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "true"}]}]}}
    hooks = box.write(".codex/hooks.json", json.dumps(theirs))
    site = Site(box.project, box.project, "/opt/zoë's tools/sess", "sess")

    def state(site=site):
        return codex.adapter.readiness(site).state

    assert state() == "missing"
    codex.adapter.install(site)
    assert state() == "needs-consent" and "trust" in codex.adapter.readiness(site).advice
    codex.consent()
    assert state() == "ready"

    consented = codex.config.read_text()
    for old, new in [
        ("trusted_hash", "enabled = false\ntrusted_hash"),
        ('"trusted"', '"untrusted"'),
        ("[features]", "[features]\nhooks = false"),
    ]:
        codex.config.write_text(consented.replace(old, new))
        assert state() == "needs-consent", new
    codex.config.write_text(consented)

    moved = Site(box.project, box.project, "/elsewhere/sess", "sess")
    assert state(moved) == "missing"
    codex.adapter.install(moved)
    assert state(moved) == "needs-consent"
    codex.adapter.uninstall(moved)
    assert json.loads(hooks.read_text()) == theirs
    assert not (box.project / ".agents").exists()


def test_a_worktree_runs_the_main_checkouts_hooks(codex, box):
    box.commit()
    box.git("worktree", "add", "-q", tree := box.folder / "tree")
    hook = box.folder / "sess"
    # More bytes than Codex takes by default, in fewer characters than sess allows itself.
    hook.write_text(f"#!/bin/sh\necho {'語' * 9000}END\n")
    hook.chmod(0o755)
    site = Site(tree, tree, str(hook), "sess")
    codex.adapter.install(site)
    codex.consent()
    assert codex.adapter.readiness(site).state == "ready"
    codex.start("go", cwd=tree)
    assert codex.model.requests[-1].text.count("語" * 9000 + "END") == 2


def test_a_hooks_file_that_the_team_shares_gets_no_path_of_this_machine(codex, box, site):
    hooks = box.write(".codex/hooks.json", "{}")
    box.commit()
    codex.adapter.install(site)
    assert '"sess hook codex' in hooks.read_text() and site.executable not in hooks.read_text()
    assert codex.adapter.readiness(site).state == "needs-consent"
    off_the_path = codex.adapter.readiness(Site(box.project, box.project, str(SESS), str(SESS)))
    assert off_the_path.state == "missing" and "PATH" in off_the_path.advice


def test_skills_are_loaded_only_when_named(codex, site):
    codex.adapter.install(site)
    codex.start("$merge")
    sent = codex.model.requests[-1].text
    assert "sess merge" in sent and site.executable in sent and "detour" not in sent


def test_inside_the_sandbox_sessions_are_read_and_no_codex_is_started(codex, box):
    codex.use_sandbox()
    closed = codex.start("closed")
    box.write("inside.py", INSIDE)
    codex.model.script(Reply(shell=f"{sys.executable} inside.py {closed}"))
    running = codex.start("running")
    output = codex.model.requests[-1].messages[-1][1]
    assert f"{running} ['{running}'] closed False" in output, output
    assert "sandbox" in output and "`!sess fork NAME`" in output

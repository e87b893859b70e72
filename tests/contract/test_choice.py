"""Which agent sess starts, through which executable, and when it starts none."""

import json

import pytest

from sesstree import agents
from sesstree.actions.project import Project
from sesstree.model.transcript import Session
from support.drivers import drive
from support.drivers.claude_log import Log
from support.loop import branches, conclude, conclusion, prompt


def configure_user(box, text):
    path = box.home / ".config/sess/config.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def configure_project(box, text):
    box.write("cc-branches/config.yaml", f"format: 1\n{text}\n")


def recorder(path, then=""):
    """Make `path` a program that notes its arguments. Returns the file that it notes them in."""
    calls = path.with_name(f"{path.name}.calls")
    path.write_text(f'#!/bin/sh\necho "$@" >> {calls}\n{then}\n')
    path.chmod(0o755)
    return calls


def test_the_default_agent_is_the_projects_then_the_users_then_the_one_in_use(box):
    for name in ("claude", "gemini", "pi"):
        drive(name, box)
    assert box.json("start", "first")["agent"] == "claude"
    assert box.json("start", "named", "--agent", "pi")["agent"] == "pi"
    assert box.json("start", "as-before")["agent"] == "pi"
    configure_user(box, "agent: gemini")
    assert box.json("start", "users")["agent"] == "gemini"
    configure_project(box, "agent: claude")
    assert box.json("start", "projects")["agent"] == "claude"
    assert box.json("fork", "detour", "--from", "named")["agent"] == "pi"

    # A teammate's choice need not be installed here; one's own must be.
    configure_project(box, "agent: codex")
    assert box.json("start", "teammates")["agent"] == "pi"
    assert "Codex is not installed" in box.refused("start", "own", "--agent", "codex")
    assert "opencode" in box.refused("start", "own", "--agent", "cursor")


def test_a_wrapper_comes_from_the_users_config_and_never_from_the_projects(box):
    codex = drive("codex", box)
    codex.start("Ship the login page")
    hidden = (box.bin / "codex").rename(box.folder / "codex")
    users = recorder(box.home / "my-codex", f'echo "Using the work account"; exec {hidden} "$@"')
    projects = recorder(box.project / "their-codex")
    configure_project(box, f"executables:\n  codex: {box.project}/their-codex")
    assert "Codex is not installed" in box.refused("fork", "expiry")

    configure_user(box, "executables:\n  codex: ~/my-codex")
    box.sess("fork", "expiry")
    codex.model.script(conclusion("It came through the wrapper."))
    assert (
        box.json("conclude", "expiry", "--type", "investigation")["summary"] == "It came through the wrapper."
    )
    (found,) = (agent for agent in box.json("doctor", check=False)["agents"] if agent["executable"])
    assert (found["executable"], found["version"]) == (str(box.home / "my-codex"), found["tested_version"])
    assert "app-server" in users.read_text() and not projects.exists()


@pytest.mark.parametrize("name", agents.NAMES)
def test_every_agent_is_opened_through_the_wrapper(box, name):
    recorder(wrapper := box.home / "wrapper")
    configure_user(box, f"executables:\n  {name}: ~/wrapper")
    launch = (
        Project(box.project, box.env)
        .agent(name)
        .resume(Session(name, "id", "path", str(box.project)), ["-x"])
    )
    assert (launch.argv[0], launch.argv[-1]) == (str(wrapper), "-x")


def test_looking_and_the_hook_start_no_agent(box):
    drivers = [drive(name, box) for name in agents.NAMES]
    log = Log(box)
    prompt(box, log, "Ship the login page")
    box.sess("fork", "expiry")
    for driver in drivers[1:]:
        box.sess("fork", f"with-{driver.name}", "--from", "main", "--agent", driver.name)
    conclude(box, "expiry", "Expiry is compared in local time.", merge=True)
    calls = []
    for name in agents.NAMES:
        (box.bin / name).unlink()
        calls.append(recorder(box.bin / name))

    assert len(box.json("log", "--all")["sessions"]) == 6
    for command in ("log", "status", "brief main", "search login", "context with-opencode"):
        box.sess(*command.split())
    assert "local time" in prompt(box, log)
    for driver in drivers[1:]:
        session = driver.adapter.find(branches(box)[f"with-{driver.name}"]["sessions"][0])
        box.sess("note", "constraint", f"Mind {driver.name}.", "--branch", f"with-{driver.name}")
        event = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": session.id,
            "transcript_path": session.path,
        }
        box.sess("hook", driver.name, stdin=json.dumps(event | {"cwd": session.cwd}))
    assert not any(path.exists() for path in calls)

    box.sess("doctor", check=False)
    assert all(path.exists() for path in calls)

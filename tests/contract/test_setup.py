"""Setting every agent up, what `doctor` says of it, and taking it out again."""

import json
import re

import pytest

from sesstree import agents
from sesstree.agents.base import CAPABILITIES
from support import pinned
from support.contract import contents
from support.drivers import drive
from support.loop import branches, conclusion

EVERY_AGENT = [word for name in agents.NAMES for word in ("--agent", name)]


def settings(event):
    hooks = {event: [{"hooks": [{"type": "command", "command": "echo mine"}]}]}
    return json.dumps({"hooks": hooks}, indent=4) + "\n"


USERS_FILES = {
    ".claude/settings.local.json": settings("UserPromptSubmit"),
    ".claude/skills/merge/SKILL.md": "---\nname: merge\n---\nMy own way to merge.\n",
    ".codex/hooks.json": settings("UserPromptSubmit"),
    ".gemini/settings.json": '{\n  // mine\n  "ui": {"theme": "Dracula"}\n}\n',
    "opencode.json": '{"theme":"nord"}',
    ".pi/extensions/mine.js": "export default () => {};\n",
    ".agents/skills/merge/SKILL.md": "---\nname: merge\n---\nMy own way to merge.\n",
    "AGENTS.md": "# Rules\r\n\r\nUse tabs.",
}


@pytest.mark.parametrize("users_files", [{}, USERS_FILES], ids=["bare", "configured"])
def test_removal_restores_the_users_files(box, users_files):
    for name in agents.NAMES:
        drive(name, box)
    for name, text in users_files.items():
        box.write(name, text)

    def state():
        return (
            contents(box.project, "cc-branches"),
            contents(box.home, ".cache"),
            box.git("status", "--short", ":!cc-branches"),
        )

    before = state()
    box.sess("init", *EVERY_AGENT, "--agents-md")
    installed = state()
    for name in agents.NAMES:
        assert any(
            re.search(rf'hook(", "| ){name}'.encode(), text or b"") for text in installed[0].values()
        ), name
    assert all(
        (box.project / name).read_text().count("mine") == text.count("mine")
        for name, text in users_files.items()
    )
    assert box.json("init", *EVERY_AGENT, "--agents-md")["changes"] == [] and state() == installed

    box.sess("init", "--remove")
    assert state() == before


def test_an_agent_without_an_adapter_follows_the_paragraph_in_agents_md(box):
    box.write("AGENTS.md", "# Rules\n")
    assert "--agents-md" in box.sess("init").stderr
    box.sess("init", "--agents-md")
    box.sess("fork", "expiry", "Why do tokens expire?")
    text = (box.project / "AGENTS.md").read_text()
    commands = re.findall(r"`(sess [^`]+)`", text)
    assert len(commands) == 5
    for command in commands:
        box.run("sh", "-c", command.replace("NAME", "expiry"), stdin=conclusion("It is the clock."))
    assert branches(box)["expiry"]["status"] == "merged"
    brief = box.sess("brief", "main").stdout
    assert "It is the clock." in brief

    box.write("AGENTS.md", f"{text}\n## Added later\n")
    box.sess("init", "--remove")
    assert (box.project / "AGENTS.md").read_text() == "# Rules\n\n## Added later\n"


def test_doctor_finds_each_agent_at_its_tested_version(box):
    for name in agents.NAMES:
        drive(name, box)
    box.sess("init", "--agent", "codex", "--agent", "gemini", "--agent", "pi")
    found = {agent["name"]: agent for agent in box.json("doctor")["agents"]}
    assert [agent["version"] for agent in found.values()] == [
        agents.adapter(name).tested_version for name in found
    ]
    assert {name: agent["setup"] for name, agent in found.items()} == {
        "claude": "missing",
        "codex": "needs-consent",
        "opencode": "missing",
        "gemini": "ready",
        "pi": "ready",
    }
    assert "trust" in found["codex"]["advice"]


def test_the_table_in_the_docs_agrees_with_the_declarations():
    page = (pinned.REPOSITORY / "docs/agents.md").read_text("utf-8")
    table = page.partition("\n| Agent |")[2].partition("\n\n")[0].split("\n")
    head, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in table)
    assert head == ["Name", "Tested with", *map(str.capitalize, CAPABILITIES.values()), "You must trust"]
    assert rows == [
        [
            f"[{agent.title}](agents/{agent.name}.md)",
            f"`{agent.name}`",
            agent.tested_version,
            *("no" if capability in agent.lacks else "yes" for capability in CAPABILITIES),
            agent.consent or "nothing",
        ]
        for agent in map(agents.adapter, agents.NAMES)
    ]
    assert all((pinned.REPOSITORY / f"docs/agents/{name}.md").is_file() for name in agents.NAMES)


def test_doctor_looks_where_the_open_branches_work(box):
    gemini = drive("gemini", box)
    box.write("src/app.py", "print('hello')\n")
    box.commit()
    box.sess("start", "main", cwd=box.project / "src")
    report = box.sess("doctor").stdout
    assert "lacks: set-up while running, status line" in report and "you must trust: the folder" in report

    worktree = box.json("fork", "expiry", "--worktree")["worktree"]
    done = box.sess("doctor", check=False)
    assert done.returncode == 1 and f"start Gemini CLI in {worktree}/src and trust" in done.stdout
    gemini.trust(worktree)
    box.sess("doctor")

    (box.project / "src/.gemini/settings.json").unlink()
    assert f"in {box.project}/src, run `sess init`" in box.sess("doctor", check=False).stdout

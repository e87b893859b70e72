import json
import re

import pytest

from sesstree.agents.base import Site
from support.drivers.claude_log import adapter

LOCAL = ".claude/settings.local.json"
THEIRS = {"type": "command", "command": """read -r line; echo "it's ${line:0:2}" # a remark""", "padding": 1}


@pytest.fixture
def site(box):
    program = box.bin / "my tools/sess"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\necho "ours $(cat)"\n')
    program.chmod(0o755)
    return Site(box.project, box.project, str(program), "sess")


def status_line(box):
    return json.loads((box.project / LOCAL).read_text()).get("statusLine")


def shown(box):
    return box.run("sh", "-c", status_line(box)["command"], stdin="{}").stdout


def user_settings(box, **values):
    (box.home / ".claude").mkdir(exist_ok=True)
    (box.home / ".claude/settings.json").write_text(json.dumps(values))


def test_the_status_line_fills_an_empty_slot_and_never_fails(box, site):
    adapter(box).install(site)
    assert adapter(box).install(site) == adapter(box).add_status_line(site) == []
    assert shown(box) == "ours {}\n"
    (box.bin / "my tools/sess").unlink()
    assert shown(box) == ""
    adapter(box).uninstall(site)
    assert not (box.project / ".claude").exists()


@pytest.mark.parametrize("place", [LOCAL, ".claude/settings.json", "../home/.claude/settings.json"])
def test_the_users_status_line_is_kept_shared_on_request_and_restored(box, site, place):
    text = json.dumps({"statusLine": THEIRS}, indent=2) + "\n"
    path = box.write(place, text)
    adapter(box).install(site)
    assert status_line(box) == (THEIRS if place == LOCAL else None)
    adapter(box).add_status_line(site)
    assert adapter(box).add_status_line(site) == adapter(box).install(site) == []
    assert (shown(box), status_line(box)["padding"]) == ("it's {} ours {}\n", 1)
    adapter(box).uninstall(site)
    assert path.read_text() == text
    assert (box.project / LOCAL).exists() == (place == LOCAL)


def test_readiness_notices_that_hooks_are_off(box, site):
    assert adapter(box).readiness(site).state == "missing"
    adapter(box).install(site)
    assert adapter(box).readiness(site).state == "ready"
    user_settings(box, disableAllHooks=True)
    assert "disableAllHooks" in adapter(box).readiness(site).advice
    box.write(".claude/settings.json", '{"disableAllHooks": false}')
    assert adapter(box).readiness(site).state == "ready"


def test_the_standing_load_is_what_the_agent_sends(box, claude):
    def agree(folder):
        claude.start("hello", cwd=folder)
        ours = "\n".join(item.text for item in claude.adapter.standing_load(folder))
        sent = set(re.findall(r"MARK\w+", claude.model.requests[-1].text))
        assert set(re.findall(r"MARK\w+", ours)) == sent
        return sent

    box.write("AGENTS.md", "MARKagents")
    box.write("../home/.claude/CLAUDE.md", "MARKuser @~/shared.md")
    box.write("../home/shared.md", "MARKshared")
    assert agree(box.project) == {"MARKagents", "MARKuser", "MARKshared"}
    box.write("CLAUDE.md", "MARKmain, see @0.md. Not `@code.md` or @../outside.md\n\n<!-- MARKcomment -->\n")
    for name in ("code", "../outside", "CLAUDE.local", "sub/CLAUDE", ".claude/rules/a/always"):
        box.write(f"{name}.md", "MARK" + re.sub(r"\W", "", name))
    for depth in range(6):
        box.write(f"{depth}.md", f"MARK{depth} @{depth + 1}.md")
    box.write(".claude/rules/later.md", "---\npaths: [src/*]\n---\nMARKlater")
    box.write(
        ".claude/skills/a/SKILL.md", "---\ndescription: MARKskill: x\nwhen_to_use: MARKwhen\n---\nMARKbody"
    )
    box.write(
        ".claude/skills/b/SKILL.md", "---\ndescription: MARKhidden\ndisable-model-invocation: true\n---\n"
    )
    box.write(".claude/commands/c.md", "MARKcommand")
    box.write(
        f"../home/.claude/projects/{re.sub(r'[^A-Za-z0-9]', '-', str(box.project))}/memory/MEMORY.md",
        "MARKmemory",
    )
    assert {"MARK3", "MARKwhen", "MARKmemory"} <= agree(box.project)
    assert "MARKsubCLAUDE" in agree(box.project / "sub")


def test_servers_are_listed_unless_disabled(box):
    box.write(".mcp.json", '{"mcpServers": {"shared": {}, "off": {}}}')
    box.write("../home/.claude.json", '{"mcpServers": {"own": {}}}')
    user_settings(box, disabledMcpjsonServers=["off"])
    assert [item.name for item in adapter(box).standing_load(box.project)] == ["own", "shared"]

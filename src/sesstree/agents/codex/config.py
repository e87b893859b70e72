"""Reading Codex's configuration, and what it puts in the window before the first prompt."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from sesstree import files
from sesstree.agents.base import Standing
from sesstree.agents.records import at

Config = dict[str, Any]


def load(path: Path) -> Config:
    """Codex reports a broken file itself, and runs nothing until it is repaired."""
    with suppress(OSError, ValueError):
        return tomllib.loads(path.read_text("utf-8-sig"))
    return {}


def main_checkout(root: Path) -> Path:
    """For a linked worktree, the checkout that holds its repository; else `root`."""
    with suppress(OSError):
        own = (root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()).resolve()
        if (own.parent.name, own.parent.parent.name) == ("worktrees", ".git"):
            return own.parents[2]
    return root


def is_trusted(user: Config, *folders: Path) -> bool:
    """The first folder that the user has decided on settles it."""
    names = [name for folder in folders for name in (os.path.realpath(folder), str(folder))]
    levels = (at(user, "projects", name, "trust_level") for name in names)
    return next(filter(None, levels), None) == "trusted"


def standing_load(home: Path, user_home: Path, folder: Path) -> list[Standing]:
    from sesstree.agents import standing

    above = standing.up_to_repository(folder)
    project = above[::-1] if (above[-1] / ".git").exists() else [folder]
    load_now = [
        found
        for step in (home, *project)
        for found in standing.instructions([step / "AGENTS.override.md", step / "AGENTS.md"])[:1]
    ]
    shelves = [
        home,
        user_home / ".agents",
        *(step / name for step in project for name in (".codex", ".agents")),
    ]
    for shelf in dict.fromkeys(shelves):
        for skill in sorted(path.parent for path in shelf.glob("skills/*/SKILL.md")):
            # Only a skill's name is listed, and not even that if it has to be asked for.
            if b"allow_implicit_invocation: false" not in (files.read(skill / "agents/openai.yaml") or b""):
                load_now.append(Standing("skill", skill.name, skill.name))
    user = load(home / "config.toml")
    trusted = project if is_trusted(user, project[0], main_checkout(project[0])) else []
    layers = [user, *(load(step / ".codex/config.toml") for step in trusted)]
    return load_now + standing.servers(layers, "mcp_servers")

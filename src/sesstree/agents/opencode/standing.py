"""What OpenCode puts in the window before the first prompt."""

import os
from collections.abc import Mapping
from glob import glob
from pathlib import Path

from sesstree.agents import jsonc, standing
from sesstree.agents.base import Standing


def load(env: Mapping[str, str], home: Path, config: Path, folder: Path) -> list[Standing]:
    upwards = standing.up_to_repository(folder)
    own = [config, *(step / ".opencode" for step in (*upwards, home))]
    layers = [
        jsonc.load(step / name, trailing_commas=True)
        for step in (config, *reversed(upwards), *own[1:])
        for name in ("opencode.json", "opencode.jsonc")
    ]

    def takes_claudes(what: str) -> bool:
        switches = ("OPENCODE_DISABLE_CLAUDE_CODE", f"OPENCODE_DISABLE_CLAUDE_CODE_{what}")
        return not any(env.get(switch) in ("1", "true") for switch in switches)

    paths = _instructions(home, config, upwards, takes_claudes("PROMPT"))
    for layer in layers:
        patterns = layer["instructions"] if isinstance(layer.get("instructions"), list) else []
        for pattern in map(str, patterns):
            pattern = str(home / pattern[2:]) if pattern.startswith("~/") else pattern
            paths += [
                step / name for step in upwards for name in glob(pattern, root_dir=step, recursive=True)
            ]
    shared = (".claude", ".agents") if takes_claudes("SKILLS") else (".agents",)
    shelves = [step / name / "skills" for step in (home, *upwards) for name in shared]
    shelves += [step / name for step in own for name in ("skill", "skills")]
    return [
        *standing.instructions(paths),
        *standing.skills(reversed(shelves)),
        *standing.servers(layers, "mcp"),
    ]


def _instructions(home: Path, config: Path, upwards: list[Path], with_claudes: bool) -> list[Path]:
    """The first of the user's files, and every file in the project that has the first name in use."""
    users = [config / "AGENTS.md", *[home / ".claude/CLAUDE.md"] * with_claudes]
    paths = [path for path in users if os.path.isfile(path)][:1]
    for name in ("AGENTS.md", *["CLAUDE.md"] * with_claudes, "CONTEXT.md"):
        if found := [step / name for step in upwards if os.path.isfile(step / name)]:
            return paths + found
    return paths

"""What OpenCode puts in the window before the first prompt."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import Any

import yaml

from sesstree.agents.base import Standing

# Group 1 is a string, which stays as it is.
_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[]}])')


def load(env: Mapping[str, str], home: Path, config: Path, folder: Path) -> list[Standing]:
    steps = [folder, *folder.parents]
    top = next((place for place, step in enumerate(steps) if (step / ".git").exists()), len(steps))
    upwards = steps[: top + 1]
    own = [config, *(step / ".opencode" for step in (*upwards, home))]
    layers = [
        _config(step / name)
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
        *(
            Standing("instructions", str(path), text)
            for path in dict.fromkeys(paths)
            if (text := _text(path))
        ),
        *{skill.name: skill for skill in _skills(shelves)}.values(),
        *_servers(layers),
    ]


def _instructions(home: Path, config: Path, upwards: list[Path], with_claudes: bool) -> list[Path]:
    """The first of the user's files, and every file in the project that has the first name in use."""
    users = [config / "AGENTS.md", *[home / ".claude/CLAUDE.md"] * with_claudes]
    paths = [path for path in users if os.path.isfile(path)][:1]
    for name in ("AGENTS.md", *["CLAUDE.md"] * with_claudes, "CONTEXT.md"):
        if found := [step / name for step in upwards if os.path.isfile(step / name)]:
            return paths + found
    return paths


def _skills(shelves: list[Path]) -> Iterator[Standing]:
    for shelf in shelves:
        for path in sorted({*shelf.glob("*/SKILL.md"), *shelf.glob("**/SKILL.md")}):  # `**` skips links
            with suppress(yaml.YAMLError, LookupError, TypeError):
                fields = yaml.load(re.split(r"(?m)^---\s*$", _text(path))[1], yaml.BaseLoader)
                if isinstance(fields["name"], str) and isinstance(fields["description"], str):
                    yield Standing("skill", fields["name"], fields["description"])


def _servers(layers: list[dict[str, Any]]) -> list[Standing]:
    enabled: dict[str, bool] = {}
    for layer in layers:
        with suppress(AttributeError):
            for name, server in layer.get("mcp", {}).items():
                enabled[name] = server.get("enabled", enabled.get(name, True))
    return [Standing("mcp", name, "") for name in enabled if enabled[name]]


def _config(path: Path) -> dict[str, Any]:
    try:
        values = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", _text(path))))
    except ValueError:
        return {}
    return values if isinstance(values, dict) else {}


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return ""

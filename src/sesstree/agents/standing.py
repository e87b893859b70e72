"""Reading the instruction files, skills and servers that agents load before the first prompt."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import yaml

from sesstree.agents.base import Standing
from sesstree.agents.records import Record, at, member


def up_to_repository(folder: Path) -> list[Path]:
    """`folder` and its parents, as far as the root of its repository if it has one."""
    steps = [folder, *folder.parents]
    return steps[: next((place + 1 for place, step in enumerate(steps) if (step / ".git").exists()), None)]


def instructions(paths: Iterable[Path]) -> list[Standing]:
    return [
        Standing("instructions", str(path), text)
        for path in dict.fromkeys(paths)
        if (text := _text(path)).strip()
    ]


def skills(shelves: Iterable[Path], *, hidden_by: str = "") -> list[Standing]:
    """Of skills that share a name, the first. `hidden_by` is a field that keeps one from the model."""
    found: dict[str, Standing] = {}
    for path in (path for shelf in shelves for path in sorted(shelf.glob("*/SKILL.md"))):
        with suppress(yaml.YAMLError, LookupError, TypeError, RecursionError):
            fields = yaml.load(re.split(r"(?m)^---\s*$", _text(path))[1], yaml.BaseLoader)
            name, description = fields["name"], fields["description"]
            # Only strings are taken: nested aliases could expand without limit.
            if isinstance(name, str) and isinstance(description, str) and fields.get(hidden_by) != "true":
                found.setdefault(name, Standing("skill", name, description))
    return list(found.values())


def servers(layers: Iterable[Record], key: str) -> list[Standing]:
    """The MCP servers under `key`, unless the last layer of settings to say so has disabled them."""
    enabled: dict[str, bool] = {}
    for layer in layers:
        for name, server in member(layer, key).items():
            switch = at(server, "enabled")
            enabled[name] = enabled.get(name, True) if switch is None else switch
    return [Standing("mcp", name, "") for name in enabled if enabled[name]]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return ""

"""What Claude Code puts in the window before the first prompt."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal

import yaml
from markdown_it import MarkdownIt

from sesstree.agents import settings
from sesstree.agents.base import Standing
from sesstree.agents.claude import places, setup
from sesstree.errors import SessError

_IMPORT = re.compile(r"(?:^|\s)@((?:\\ |[^\s#])+)")
_IMPORT_DEPTH = 4
_COMMENT = re.compile(r"^<!--.*?-->[ \t]*\n?", re.DOTALL | re.MULTILINE)
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)
_MEMORY_LINES = 200
_MEMORY_CHARACTERS = 25_000
_LARGEST_FILE = 4 << 20


def load(env: Mapping[str, str], home: Path, config: Path, folder: Path) -> list[Standing]:
    start = _Start(env, home, config, folder.resolve())
    return [*start.instructions(), *start.memory(), *start.skills(), *start.servers()]


class _Start:
    def __init__(self, env: Mapping[str, str], home: Path, config: Path, folder: Path) -> None:
        self.env, self.home, self.config, self.folder = env, home, config, folder
        self.levels = [values for _, values in setup.levels(config, folder)]
        self.state = _json((config if env.get("CLAUDE_CONFIG_DIR") else home) / ".claude.json")
        self.project = _part(self.state, "projects", places.main_checkout(folder).as_posix())
        self.loaded: set[Path] = set()

    def setting(self, key: str) -> Any:
        return next((values[key] for values in reversed(self.levels) if key in values), None)

    def listed(self, key: str) -> list[Any]:
        lists = [values.get(key) for values in (*self.levels, self.project)]
        return [item for items in lists if isinstance(items, list) for item in items]

    def instructions(self) -> Iterator[Standing]:
        for own in (setup.MANAGED, self.config):
            yield from self._file("instructions", own / "CLAUDE.md", anywhere=True)
        yield from self._rules(self.config, anywhere=True)
        downwards = [*reversed(self.folder.parents), self.folder]
        names = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
        found = {step / name for step in downwards for name in names if os.path.isfile(step / name)}
        has_own = bool(found - {self.config / "CLAUDE.md", self.home / ".claude/CLAUDE.md"})
        approved = self.project.get("hasClaudeMdExternalIncludesApproved") is True
        for step in downwards:
            for name in names if has_own else ("AGENTS.md", ".claude/AGENTS.md"):
                if (step / name).parent != self.config:
                    yield from self._file("instructions", step / name, approved)
            yield from self._rules(step / ".claude", approved)

    def _rules(self, folder: Path, anywhere: bool) -> Iterator[Standing]:
        for path in sorted(folder.glob("rules/**/*.md")):
            if not _document(path)[0].get("paths"):  # those wait until a matching file is read
                yield from self._file("rule", path, anywhere)

    def _file(
        self, kind: Literal["instructions", "rule"], path: Path, anywhere: bool, depth: int = 0
    ) -> Iterator[Standing]:
        """`anywhere` allows imports from outside the session's folder."""
        text = _COMMENT.sub("", _document(path)[1])
        excluded = (str(pattern) for pattern in self.listed("claudeMdExcludes"))
        if (
            not text.strip()
            or path.resolve() in self.loaded
            or any(fnmatch(str(path), each) for each in excluded)
        ):
            return
        self.loaded.add(path.resolve())
        yield Standing(kind, str(path), text)
        for name in _imports(text) if depth < _IMPORT_DEPTH else ():
            target = Path(os.path.normpath(self._expand(name, path.parent)))
            if anywhere or target.is_relative_to(self.folder):
                yield from self._file(kind, target, anywhere, depth + 1)

    def _expand(self, name: str, folder: Path) -> Path:
        return self.home / name[2:] if name.startswith("~/") else folder / name

    def memory(self) -> Iterator[Standing]:
        disabled = self.env.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true")
        if disabled or self.setting("autoMemoryEnabled") is False:
            return
        default = self.config / "projects" / places.project_name(places.main_checkout(self.folder)) / "memory"
        path = self._expand(str(self.setting("autoMemoryDirectory") or default), self.folder) / "MEMORY.md"
        if text := _document(path)[1].strip():
            yield Standing(
                "memory", str(path), "\n".join(text.split("\n")[:_MEMORY_LINES])[:_MEMORY_CHARACTERS]
            )

    def skills(self) -> Iterator[Standing]:
        """Descriptions are given whole, although the agent cuts long ones, so that those can be reported."""
        root = places.checkout(self.folder)
        steps = [
            step / ".claude" for step in (self.folder, *self.folder.parents) if step.is_relative_to(root)
        ]
        found: dict[str, Path] = {}
        for prefix, folder in [*(("", step) for step in (self.config, *steps)), *self._plugins()]:
            for path in sorted(folder.glob("skills/*/SKILL.md")):
                found.setdefault(prefix + path.parent.name, path)
            for path in sorted(folder.glob("commands/**/*.md")):
                found.setdefault(prefix + ":".join(path.with_suffix("").parts[len(folder.parts) + 1 :]), path)
        for name, path in found.items():
            fields, body = _document(path)
            if str(fields.get("disable-model-invocation")).lower() != "true":
                parts = (
                    fields.get("description") or body.strip().partition("\n")[0],
                    fields.get("when_to_use"),
                )
                yield Standing("skill", name, " - ".join(str(part).strip() for part in parts if part))

    def _plugins(self) -> Iterator[tuple[str, Path]]:
        enabled = {name: on for values in self.levels for name, on in _part(values, "enabledPlugins").items()}
        for name, copies in _part(_json(self.config / "plugins/installed_plugins.json"), "plugins").items():
            with suppress(TypeError, LookupError):
                if enabled.get(name):
                    yield f"{name.partition('@')[0]}:", Path(copies[0]["installPath"])

    def servers(self) -> Iterator[Standing]:
        """What a server adds is known only by starting it."""
        shared = [_json(step / ".mcp.json") for step in (self.folder, *self.folder.parents)]
        names = [
            name for source in (self.state, self.project, *shared) for name in _part(source, "mcpServers")
        ]
        for prefix, folder in self._plugins():
            names += [f"plugin:{prefix}{name}" for name in _part(_json(folder / ".mcp.json"), "mcpServers")]
        disabled = self.listed("disabledMcpServers") + self.listed("disabledMcpjsonServers")
        return (Standing("mcp", name, "") for name in dict.fromkeys(names) if name not in disabled)


def _imports(text: str) -> Iterator[str]:
    for block in MarkdownIt().parse(text) if "@" in text else ():
        for token in block.children or ():
            if token.type == "text":
                yield from (
                    name.replace("\\ ", " ").rstrip(".,;:") for name in _IMPORT.findall(token.content)
                )


def _document(path: Path) -> tuple[dict[str, Any], str]:
    """The front matter and the body; both empty for what is not a readable file of a sensible size."""
    try:
        text = (
            path.read_text("utf-8-sig", "replace")
            if path.is_file() and path.stat().st_size <= _LARGEST_FILE
            else ""
        )
    except (OSError, ValueError):
        text = ""
    if not (front := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        fields = yaml.load(front[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):  # the agent accepts a bare value with a colon in it
        fields = dict(re.findall(r"^([\w-]+): *(.*)", front[1], re.MULTILINE))
    pairs = fields.items() if isinstance(fields, dict) else ()
    # Only strings are printed: nested aliases could expand without limit.
    return {key: value for key, value in pairs if isinstance(value, str) or key == "paths"}, text[
        front.end() :
    ]


def _json(path: Path) -> dict[str, Any]:
    with suppress(SessError, OSError):
        return settings.load(path) if path.is_file() else {}
    return {}


def _part(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}

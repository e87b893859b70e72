"""Where Gemini CLI keeps its sessions: `tmp/PROJECT/chats/`, with a project for each working folder."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sesstree import files
from sesstree.agents import presence

_OWNER = ".project_root"


def owner(project: Path | str) -> str:
    return os.fsdecode(files.read(os.path.join(project, _OWNER)) or b"").strip()


def files_within(home: Path, folders: Sequence[Path]) -> list[Path]:
    ours = (project for project in _projects(home) if presence.within(owner(project), folders))
    return [path for project in ours for path in _files(project, "")]


def files_of(home: Path, session_id: str) -> list[Path]:
    """A file's name ends with the start of its session's id."""
    return [path for project in _projects(home) for path in _files(project, f"-{session_id[:8]}")]


def digest(cwd: Path) -> str:
    import hashlib

    return hashlib.sha256(os.fsencode(cwd)).hexdigest()


def claim(home: Path, cwd: Path) -> Path:
    """The project of `cwd`. Gemini CLI adopts one that is not in its registry by the owner's file."""
    slug = "-".join([*re.findall("[a-z0-9]+", cwd.name.lower()), digest(cwd)[:8]])
    slug = next((os.path.basename(path) for path in _projects(home) if owner(path) == str(cwd)), slug)
    with suppress(ValueError, LookupError, TypeError):
        registered = json.loads(files.read(home / "projects.json") or b"{}")["projects"][str(cwd)]
        if re.fullmatch("[a-z0-9-]+", registered) and owner(home / "tmp" / registered) in ("", str(cwd)):
            slug = registered
    if not owner(project := home / "tmp" / slug):
        files.replace(project / _OWNER, os.fsencode(cwd))
    return project


def _projects(home: Path) -> list[str]:
    folder = os.path.join(home, "tmp")
    return [os.path.join(folder, name) for name in files.names(folder)]


def _files(project: str, ending: str) -> list[Path]:
    """Subagents' files are in folders below."""
    folder, endings = os.path.join(project, "chats"), (f"{ending}.jsonl", f"{ending}.json")
    return [
        Path(folder, name)
        for name in files.names(folder)
        if name.startswith("session-") and name.endswith(endings)
    ]

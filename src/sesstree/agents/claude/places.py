"""Where Claude Code keeps things."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

_NAME_LIMIT = 200
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


def project_name(folder: Path | str) -> str:
    """The name under projects/ for the sessions that start in `folder`. It cannot be decoded."""
    data = _normal(folder).encode("utf-16-le", "surrogatepass")
    units = [data[place] | data[place + 1] << 8 for place in range(0, len(data), 2)]
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _NAME_LIMIT:
        return name
    code = 0
    for unit in units:  # Java's String.hashCode
        code = (31 * code + unit) % 2**32
    code, suffix = min(code, 2**32 - code), ""
    while code:
        code, digit = divmod(code, 36)
        suffix = _DIGITS[digit] + suffix
    return f"{name[:_NAME_LIMIT]}-{suffix}"


def projects(config: Path, folders: Sequence[Path] | None = None) -> list[str]:
    """The folders of transcripts; with `folders`, those that may hold sessions in or below them."""
    try:
        names = os.listdir(config / "projects")
    except OSError:
        return []
    if folders is not None:
        starts = tuple(project_name(folder)[:_NAME_LIMIT] for folder in folders)
        names = [name for name in names if name.startswith(starts)]
    return [os.path.join(config, "projects", name) for name in names]


def transcript(config: Path, cwd: Path, session_id: str) -> Path:
    return config / "projects" / project_name(cwd) / f"{session_id}.jsonl"


def checkout(folder: Path) -> Path:
    """The root of the git checkout that holds `folder`, else `folder`."""
    return next((step for step in (folder, *folder.parents) if (step / ".git").exists()), folder)


def main_checkout(folder: Path) -> Path:
    """A worktree shares this checkout's local settings and memory."""
    root = checkout(folder)
    if (root / ".git").is_file():
        private = (root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()).resolve()
        if private.match(".git/worktrees/*"):
            return private.parents[2]
    return root


def is_within(cwd: str, folders: Sequence[Path]) -> bool:
    usable = os.path.isabs(cwd) and "\0" not in cwd
    return usable and any(Path(_normal(cwd)).is_relative_to(_normal(folder)) for folder in folders)


def _normal(folder: Path | str) -> str:
    return unicodedata.normalize("NFC", os.path.realpath(folder))

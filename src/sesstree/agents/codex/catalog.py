"""Finding Codex's sessions on disk, and telling which are open."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sesstree.agents.codex import peek
from sesstree.model.text import shorten
from sesstree.model.transcript import Session

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_ROLLOUT = rf"-({_UUID})(?:_{_UUID})?\.jsonl(?:\.zst)?$"  # a rewind adds a file with a second id


def find(home: Path, session_id: str) -> Session | None:
    if not re.fullmatch(_UUID, session_id):
        return None
    for row in _index(home, "id = ?", [session_id]) or []:
        if session := _indexed(row):
            return session
    path = newest_file(home, session_id)
    return _unindexed(session_id, path) if path else None


def newest_file(home: Path, session_id: str) -> str | None:
    return next((path for path in peek.rollouts(str(home)) if f"-{session_id}" in path[-90:]), None)


def sessions(home: Path, folders: Sequence[Path]) -> list[Session]:
    """Archived sessions are left out, as Codex leaves them out of its own list."""
    found = []
    for session in _candidates(home, folders):
        from msgspec.structs import replace

        from sesstree.agents.codex import rollout

        with suppress(OSError):
            header = rollout.header(session.path)
            # The source of a subagent, a review or another helper of Codex's is an object.
            if header and not isinstance(header.source, dict):
                found.append(replace(session, parent=header.forked_from_id))
    return found


def live(home: Path, folders: Sequence[Path]) -> list[str]:
    held = [
        lock.stem for lock in (home / "thread-writer-locks").glob("[!.]*.lock") if is_open(home, lock.stem)
    ]
    return [session.id for session in sessions(home, folders) if session.id in held] if held else []


def is_open(home: Path, session_id: str) -> bool:
    """Whoever has a session loaded holds its lock file, which a crash can leave behind unlocked."""
    lock = home / "thread-writer-locks" / f"{session_id}.lock"
    if sys.platform == "win32":
        return lock.exists()
    import fcntl

    try:
        with open(lock, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _candidates(home: Path, folders: Sequence[Path]) -> list[Session]:
    starts = [
        os.path.join(form, "") for folder in folders for form in {str(folder), os.path.realpath(folder)}
    ]
    below = " OR ".join(["instr(cwd || ?, ?) = 1"] * len(starts)) or "0"
    rows = _index(home, f"NOT archived AND ({below})", [word for start in starts for word in (os.sep, start)])
    if rows is not None:
        return list(filter(None, map(_indexed, rows)))
    paths: dict[str, str] = {}
    for path in peek.rollouts(str(home)):
        if (name := re.search(_ROLLOUT, path)) and Path(path).parent.name != "archived_sessions":
            paths.setdefault(name[1], path)
    everywhere = (_unindexed(session_id, path) for session_id, path in paths.items())
    return [session for session in everywhere if (session.cwd + os.sep).startswith(tuple(starts))]


def _index(home: Path, condition: str, values: list[str]) -> list[dict[str, Any]] | None:
    """Rows of Codex's own list of sessions; None if there is none that can be read."""
    databases = sorted(home.glob("state_*.sqlite"), key=lambda path: (len(path.name), path.name))
    if not databases:
        return None
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{databases[-1].as_uri()}?mode=ro", uri=True, timeout=1)) as database:
            database.row_factory = sqlite3.Row
            return list(map(dict, database.execute(f"SELECT * FROM threads WHERE {condition}", values)))
    except sqlite3.Error:
        return None


def _indexed(row: dict[str, Any]) -> Session | None:
    with suppress(OSError):
        title = title_from(row.get("name") or row.get("title") or row.get("preview") or "")
        path = row["rollout_path"]
        return Session("codex", row["id"], path, row["cwd"], title, os.path.getmtime(path))
    return None


def _unindexed(session_id: str, path: str) -> Session:
    from sesstree.agents.codex import history, rollout

    cwd = title = ""
    if header := rollout.header(path):
        start = history.read(path, until_prompt=True)
        cwd, title = header.cwd or start.cwd, start.title()
    return Session("codex", session_id, path, cwd, title, os.path.getmtime(path))


def title_from(text: str) -> str:
    return shorten(text, 80)

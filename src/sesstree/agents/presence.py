"""Which process has which session open, for agents that keep no record of it.

The hook or extension of sess writes one file for each process, named by its id. The file's two lines are
the session's id and its folder.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from sesstree.agents.wire import is_session_id
from sesstree.model.transcript import Session

FOLDER = "sess-running"  # in the agent's home
_CLOCK_SLACK = 2  # ps counts whole seconds
_KEEP_SECONDS = 86_400
_QUIET_SECONDS = 600


class Presence(Struct, frozen=True):
    pid: int
    session: str
    cwd: str
    written: float


class _Process(Struct, frozen=True):
    parent: int
    started: float


def within(cwd: str, folders: Sequence[Path]) -> bool:
    return any(os.path.join(cwd, "").startswith(os.path.join(folder, "")) for folder in folders)


def running(home: Path, folders: Sequence[Path]) -> list[Presence]:
    """The running sessions in or below `folders`."""
    records = [record for record in _records(home) if within(record.cwd, folders)]
    return _confirmed(home, records, _processes()) if records else []


def enclosing(home: Path) -> Presence | None:
    """The record of the nearest ancestor of this process that has one."""
    records = list(_records(home))
    processes = _processes() if records else {}
    by_pid = {record.pid: record for record in _confirmed(home, records, processes)}
    pid = os.getppid()
    while pid not in by_pid and pid in processes:
        pid = processes.pop(pid).parent
    return by_pid.get(pid)


def _records(home: Path) -> Iterator[Presence]:
    for path in (home / FOLDER).glob("[0-9]*"):
        with suppress(OSError, ValueError):
            session, _, cwd = os.fsdecode(path.read_bytes()).removesuffix("\n").partition("\n")
            if is_session_id(session) and cwd:
                yield Presence(int(path.name), session, cwd, path.stat().st_mtime)


def _confirmed(home: Path, records: list[Presence], processes: dict[int, _Process]) -> list[Presence]:
    """Those whose process runs. One that started after its record was written has only reused the id."""
    confirmed = []
    for record in records:
        process = processes.get(record.pid)
        if process and process.started <= record.written + _CLOCK_SLACK:
            confirmed.append(record)
        # Not at once: from inside another agent's sandbox, a running process cannot be seen.
        elif record.written < time.time() - _KEEP_SECONDS:
            with suppress(OSError):
                (home / FOLDER / str(record.pid)).unlink()
    return confirmed


def _processes() -> dict[int, _Process]:
    """Every process that has not ended; none where there is no ps."""
    import subprocess

    columns = [word for column in ("pid=", "ppid=", "etime=", "stat=") for word in ("-o", column)]
    try:
        listing = subprocess.run(["ps", "-A", *columns], capture_output=True, text=True).stdout
    except OSError:
        return {}
    now = time.time()
    return {
        int(pid): _Process(int(parent), now - _seconds(age))
        for pid, parent, age, state in map(str.split, listing.splitlines())
        if not state.startswith("Z")
    }


def _seconds(age: str) -> int:
    """From [[DD-]hh:]mm:ss."""
    fields = reversed(age.replace("-", ":").split(":"))
    return sum(int(field) * unit for field, unit in zip(fields, (1, 60, 3600, 86_400), strict=False))


def may_be_working(home: Path, session: Session, written: float) -> bool:
    """Whether a turn that lacks its end may still be running, rather than have been cut off.

    A session from before set-up has no record, so a recent write counts too.
    """
    recent = time.time() - written < _QUIET_SECONDS
    return recent or any(record.session == session.id for record in running(home, [Path(session.cwd)]))

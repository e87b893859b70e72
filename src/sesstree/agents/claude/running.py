"""The list that Claude Code keeps of its running copies."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from sesstree import files


class Process(msgspec.Struct, rename="camel"):
    pid: int
    session_id: str
    cwd: str = ""
    entrypoint: str | None = None
    status: str | None = None
    proc_start: str | None = None
    # Milliseconds since the epoch.
    started_at: float = 0
    prompted_at: float = 0


def processes(config: Path) -> list[Process]:
    found = []
    for path in config.glob("sessions/*.json"):
        with suppress(OSError, ValueError):
            found.append(msgspec.json.decode(path.read_bytes(), type=Process))
    return [process for process in found if _is_alive(process)]


def _is_alive(process: Process) -> bool:
    """A killed copy leaves its entry behind, and its number may since have gone to another program."""
    if os.name != "posix":  # there, signal 0 is not harmless
        return True
    try:
        os.kill(process.pid, 0)
        status = files.read(f"/proc/{process.pid}/stat")
    except PermissionError:  # hidden by a sandbox
        return True
    except (OSError, OverflowError):
        return False
    if not status:
        return process.pid > 0
    fields = status.rpartition(b")")[2].decode().split()
    return fields[0] != "Z" and process.proc_start in (None, fields[19])

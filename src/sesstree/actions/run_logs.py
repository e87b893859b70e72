"""Where `sess run` keeps full output, and for how long."""

import os
import re
import tempfile
import time
from contextlib import suppress
from typing import BinaryIO

from sesstree.errors import SessError
from sesstree.scratch import private_folders

MOST_LOGS = 100
MOST_BYTES = 1 << 30
MOST_SECONDS = 7 * 24 * 3600


def new_log(program: str) -> tuple[BinaryIO, str]:
    """An empty, owner-only, unbuffered file and its path. Older logs make room."""
    name = re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(program))[:24].strip("-") or "run"
    for folder in private_folders("logs"):
        # Some sandboxes refuse a write that the folder's permissions allow.
        with suppress(OSError):
            _prune(folder)
            handle, path = tempfile.mkstemp(".log", f"{name}-", folder)
            return open(handle, "wb", buffering=0), path
    raise SessError(
        "there is no folder to keep the log in", "name a writable one with `export TMPDIR=FOLDER`"
    )


def _prune(folder: str) -> None:
    logs = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # another run prunes too
            logs.append((entry.stat().st_mtime, entry.stat().st_size, entry.path))
    total = 0
    for newer, (changed, size, path) in enumerate(sorted(logs, reverse=True), start=1):
        total += size
        age = time.time() - changed
        # A log of the last minutes may still be written, or be about to be read.
        if age > MOST_SECONDS or (age > 600 and (newer >= MOST_LOGS or total > MOST_BYTES)):
            with suppress(OSError):
                os.unlink(path)

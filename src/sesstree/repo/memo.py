"""What tracking found last time, good for as long as the files that it rests on are untouched."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from sesstree import files

MOST_ENTRIES = 5000
# A file's times move in ticks, so a second write within the tick of the first would go unseen.
FINE_TICK_NS = 20_000_000
COARSE_TICK_NS = 2_000_000_000

State = Literal["ok", "moved", "changed", "gone"]
_Entries = dict[str, tuple[State, str | None, dict[str, str]]]


class Memo:
    def __init__(self, root: Path, folder: Path | None) -> None:
        self.root = str(root)
        self.started = time.time_ns()
        self.stamps: dict[str, str | None] = {}
        self.entries: _Entries = {}
        self.path: Path | None = None
        if folder:
            with suppress(OSError, msgspec.DecodeError, UnicodeError):
                # One file for each checkout, since worktrees share the folder.
                self.path = folder / f"pointers-{root.stat().st_ino}.json"
                self.entries = msgspec.json.decode(self.path.read_bytes(), type=_Entries)

    def recall(self, item: tuple[str, str]) -> tuple[State, str | None] | None:
        entry = self.entries.get("\n".join(item))
        if entry and all(self._stamp(path) == stamp for path, stamp in entry[2].items()):
            return entry[:2]
        return None

    def keep(self, item: tuple[str, str], state: State, now: str | None, evidence: list[str]) -> None:
        key = "\n".join(item)
        self.entries.pop(key, None)
        if self.path and "".join([*item, *evidence]).isprintable():
            stamps = {path: stamp for path in evidence if (stamp := self._stamp(path))}
            if stamps.keys() == set(evidence):
                self.entries[key] = state, now, stamps

    def save(self) -> None:
        if self.path:
            newest = dict(list(self.entries.items())[-MOST_ENTRIES:])
            with suppress(OSError):
                files.replace(self.path, msgspec.json.encode(newest), private=True, sync=False)

    def _stamp(self, path: str) -> str | None:
        """What changes whenever the file does, or None while it is too fresh to rely on that."""
        if path not in self.stamps:
            try:
                status = os.stat(os.path.join(self.root, path))
            except (OSError, ValueError):
                self.stamps[path] = "missing"
            else:
                tick = FINE_TICK_NS if status.st_ctime_ns % 10**9 else COARSE_TICK_NS
                stamp = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                self.stamps[path] = stamp if status.st_ctime_ns < self.started - tick else None
        return self.stamps[path]

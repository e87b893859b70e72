"""Changing several files as one operation.

The record of old and new contents is synced first, as `pending`. Then each file is replaced. Renaming the
record to its number commits it. Until then readers use the old contents, and the next writer restores them.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from sesstree import files
from sesstree.errors import SessError
from sesstree.store import layout

KEPT_OPERATIONS = 500
_PENDING = "pending"
_ROLLED_BACK = "rolled-back"

Contents = dict[str, bytes]  # by path within the store


class Edit(Struct, frozen=True):
    path: str
    old: bytes | None
    new: bytes | None


class Operation(Struct, frozen=True):
    number: int
    kind: str
    summary: str
    at: str
    edits: list[Edit]
    undoes: int | None = None


class _Position(Struct, frozen=True):
    """Differs after any step by which an operation begins or ends."""

    pending: bytes | None
    newest: int
    rolled_back: tuple[int, int] | None


class Journal:
    def __init__(self, store: str) -> None:
        self._store = store
        self._folder = os.path.join(store, layout.JOURNAL)
        self._pending = os.path.join(self._folder, _PENDING)
        self._rolled_back = os.path.join(self._folder, _ROLLED_BACK)
        self.commits = 0  # by this process

    def numbers(self) -> list[int]:
        try:
            return sorted(int(name) for name in os.listdir(self._folder) if name.isdecimal())
        except FileNotFoundError:
            return []

    def newest_first(self) -> Iterator[Operation]:
        for number in reversed(self.numbers()):
            path = os.path.join(self._folder, str(number))
            if (record := files.read(path)) is not None:  # a writer may have just dropped the oldest
                yield self._decode(path, record)

    def read(self, read_all: Callable[[], Contents], seconds: float) -> Contents:
        """The store between two operations, without taking the lock."""
        deadline = time.monotonic() + seconds
        while True:
            position = self._position()
            contents = read_all()
            if self._position() == position:
                break
            if time.monotonic() > deadline:
                raise SessError("the store keeps changing while it is being read", "run the command again")
            time.sleep(0.005)
        if position.pending is not None:
            _take_back(self._decode(self._pending, position.pending), contents)
        return contents

    def commit(self, operation: Operation) -> None:
        """Call with the lock held."""
        record = os.path.join(self._folder, str(operation.number))
        try:
            files.replace(self._pending, msgspec.json.encode(operation), private=True)
            for edit in operation.edits:
                if self._get(edit.path) != edit.old:
                    raise SessError(f"{layout.STORE}/{edit.path} changed just now", "run the command again")
                self._put(edit.path, edit.new)
            for folder in self._folders_of(operation.edits):
                files.sync_folder(folder)
            os.replace(self._pending, record)
        except BaseException:
            with suppress(OSError):  # what cannot be restored now is restored by the next writer
                self.recover()
            raise
        finally:
            self.commits += os.path.exists(record)
        with suppress(OSError):  # it has happened, so it must not be reported as failed
            files.sync_folder(self._folder)
            os.unlink(os.path.join(self._folder, str(operation.number - KEPT_OPERATIONS)))

    def recover(self) -> None:
        """Roll back an operation that was cut short. A file that has been edited since is left alone."""
        files.remove_leftovers(self._folder)
        record = files.read(self._pending)
        if record is None:
            return
        edits = self._decode(self._pending, record).edits
        for edit in edits:
            if self._get(edit.path) == edit.new:
                self._put(edit.path, edit.old)
        for folder in self._folders_of(edits):
            files.remove_leftovers(folder)
            files.sync_folder(folder)
        # Kept under another name, so that a reader notices an operation that came and went during its read.
        os.replace(self._pending, self._rolled_back)
        files.sync_folder(self._folder)

    def _position(self) -> _Position:
        # The pending record first: if it is renamed between these reads, that still shows as a change.
        pending = files.read(self._pending)
        rolled_back = None
        with suppress(FileNotFoundError):
            stat = os.stat(self._rolled_back)
            rolled_back = stat.st_ino, stat.st_mtime_ns
        return _Position(pending, max(self.numbers(), default=0), rolled_back)

    def _folders_of(self, edits: list[Edit]) -> list[str]:
        folders = {os.path.dirname(os.path.join(self._store, edit.path)) for edit in edits}
        return list(filter(os.path.isdir, folders))  # a crash may have come before one was made

    def _get(self, name: str) -> bytes | None:
        return files.read(os.path.join(self._store, name))

    def _put(self, name: str, data: bytes | None) -> None:
        path = os.path.join(self._store, name)
        if data is None:
            os.unlink(path)
        else:
            files.swap_in(path, data, private=name.startswith(layout.LOCAL))

    def _decode(self, path: str, record: bytes) -> Operation:
        try:
            operation = msgspec.json.decode(record, type=Operation)
        except msgspec.DecodeError:
            operation = None
        if not operation or not all(_stays_inside(edit.path) for edit in operation.edits):
            raise SessError(
                f"the journal record {path} is damaged", "delete that file, then run `sess check`"
            )
        return operation


def _take_back(operation: Operation, contents: Contents) -> None:
    """What `recover` will do on disk."""
    for edit in operation.edits:
        if contents.get(edit.path) == edit.new:
            contents.pop(edit.path, None)
            if edit.old is not None:
                contents[edit.path] = edit.old


def _stays_inside(path: str) -> bool:
    folder, _, name = path.rpartition("/")
    return folder in ("", *layout.FOLDERS) and name == os.path.basename(name) and name not in ("", ".", "..")

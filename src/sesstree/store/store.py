"""The store: the one way to read it and the one way to change it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from sesstree import files
from sesstree.errors import SessError, refusal_of
from sesstree.model.branch import now
from sesstree.model.settings import FORMAT
from sesstree.store import layout
from sesstree.store.change import Change
from sesstree.store.journal import Journal, Operation
from sesstree.store.snapshot import Parser, Snapshot, read_contents
from sesstree.tracked import is_tracked

PATIENCE_SECONDS = 60.0
_LOCK = "lock"

_NEW_CONFIG = f"""\
format: {FORMAT}

# budget: 2000          # tokens in a brief
# yellow: 50000         # the gauge's thresholds, in tokens or as a share such as 40%
# red: 100000
# restate_every: 40000  # tokens of growth after which goal and constraints are restated
# type: investigation   # the default type of conclusion
""".encode()


class Store:
    def __init__(self, root: Path, patience: float = PATIENCE_SECONDS) -> None:
        self.root = root
        self.folder = str(root / layout.STORE)
        self.journal = Journal(self.folder)
        self._patience = patience
        self._is_locked = False

    def path(self, *parts: str) -> Path:
        return Path(self.folder, *parts)

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    def read(self) -> Snapshot:
        """Takes no lock, and creates no store."""
        parser = self._parser
        snapshot = Snapshot(self.journal.read(lambda: read_contents(self.folder), self._patience), parser)
        if snapshot.contents:
            with suppress(OSError):
                self.prepare_local()
                parser.save(snapshot.contents)
        return snapshot

    def rehearse(self) -> Change:
        """A change that is never written."""
        return Change(self.read(), self._parser)

    @contextmanager
    def change(self, kind: str) -> Iterator[Change]:
        """One journalled operation under the lock. Never wait for an editor or a model inside it."""
        with self.locked():
            self.journal.recover()
            change = Change(Snapshot(read_contents(self.folder), self._parser), self._parser)
            yield change
            if layout.CONFIG not in change.before.contents:
                change.put(layout.CONFIG, _NEW_CONFIG)
            if edits := change.edits():
                change.check()
                number = max(self.journal.numbers(), default=0) + 1
                self.journal.commit(Operation(number, kind, change.summary, now(), edits, change.undoes))
                self._parser.save(change.snapshot.contents)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other writers out. It can be nested."""
        if self._is_locked:
            yield
            return
        _ = self._parser  # refuses a hostile clone before anything is written
        is_new = not self.exists
        try:
            with self._lock():
                self._is_locked = True
                try:
                    self.prepare_local()  # again: the last holder may have removed an unused store
                    yield
                finally:
                    self._is_locked = False
                    if is_new:
                        self._remove_if_unused()
        except OSError as error:
            raise SessError(
                f"cannot write to {layout.STORE}/: {error.strerror or error}. Nothing was changed",
                refusal_of(error).hint,
            ) from error

    def prepare_local(self) -> None:
        self.prepare_ignored(layout.LOCAL, mode=0o700)

    def prepare_ignored(self, part: str, mode: int = 0o777) -> None:
        """The folder ignores itself, so no rule has to be committed and none can be forgotten."""
        ignore = self.path(part, ".gitignore")
        if not ignore.is_file():
            os.makedirs(self.folder, exist_ok=True)
            ignore.parent.mkdir(mode, exist_ok=True)
            files.replace(ignore, b"*\n")

    @contextmanager
    def _lock(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        self.prepare_local()
        lock = FileLock(self.path(layout.LOCAL, _LOCK), timeout=self._patience, mode=0o600)
        try:
            lock.acquire(poll_interval=0.01)
        except Timeout:
            raise SessError(
                f"another sess has held the store's lock for {self._patience:.0f} s",
                "let it finish or end it, then run the command again",
            ) from None
        try:
            yield
        finally:
            lock.release()

    def _remove_if_unused(self) -> None:
        """A refused first command leaves no folder that it made only to hold the lock."""
        local, ours = self.path(layout.LOCAL), {_LOCK, ".gitignore"}
        if files.names(self.folder) == [layout.LOCAL] and set(files.names(local)) == ours:
            with suppress(OSError):
                for name in sorted(ours):  # the lock last, since the next writer can then begin
                    (local / name).unlink()
                local.rmdir()
                os.rmdir(self.folder)

    @cached_property
    def _parser(self) -> Parser:
        self._refuse_hostile_clone()
        return Parser(self.folder)

    def _refuse_hostile_clone(self) -> None:
        for path in (self.folder, *(f"{self.folder}/{part}" for part in layout.FOLDERS)):
            if os.path.islink(path):
                shown = os.path.relpath(path, self.root)
                raise SessError(f"{shown} is a link, and sess follows none there", f"remove it: `rm {shown}`")
        local = self.path(layout.LOCAL)
        if os.path.lexists(local) and is_tracked(local):
            raise SessError(
                f"git tracks {layout.STORE}/{layout.LOCAL}/, which must come from this machine alone",
                f"remove it with `git rm -rf {layout.STORE}/{layout.LOCAL}`, then run `sess adopt`",
            )

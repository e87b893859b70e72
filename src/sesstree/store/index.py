"""The search index: an SQLite file that is derived, and so is thrown away whenever it gives trouble.

A text is stored once, however many sessions hold it.
"""

import hashlib
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

from sesstree.errors import SessError
from sesstree.model import query
from sesstree.model.transcript import Passage

T = TypeVar("T")

# Part of the file's name. Raise it when the tables or `query.spelled` change.
FORMAT = 1
_PATIENCE_SECONDS = 30
_ROWS_A_STATEMENT = 512
_FACTOR = "iif(rowid IN (SELECT id FROM holds JOIN texts USING (digest) WHERE source = ?2), ?3, 1)"
_SCHEMA = (
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT, version TEXT, cursor TEXT)",
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, text TEXT, spelled TEXT)",
    "CREATE TABLE holds (source INTEGER, turn INTEGER, digest INTEGER, key TEXT, is_prompt INTEGER)",
    "CREATE INDEX by_source ON holds (source, turn)",
    "CREATE INDEX by_digest ON holds (digest)",
    "CREATE VIRTUAL TABLE words USING fts5 (text, content='', tokenize='unicode61 remove_diacritics 0')",
    """CREATE TRIGGER unindex AFTER DELETE ON texts BEGIN
       INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, coalesce(old.spelled, old.text)); END""",
)


class Batch:
    """Changes to sources, made ready without the database so that it can be busy with the last batch."""

    def __init__(self) -> None:
        self.sources: list[tuple[int, str, str, str]] = []
        self.replaced: list[tuple[int, int]] = []
        self.texts: list[tuple[int, str, str | None]] = []
        self.holds: list[tuple[int, int, int, str, int]] = []

    def add(self, name: str, version: str, cursor: str, passages: Iterable[Passage]) -> None:
        self.sources.append((source := _number(name), name, version, cursor))
        for passage in passages:
            text = unicodedata.normalize("NFC", passage.text).replace("\0", " ")
            spelled = query.spelled(text)
            self.texts.append((digest := _number(text), text, None if spelled is text else spelled))
            self.holds.append((source, passage.turn, digest, passage.key, int(passage.is_prompt)))

    def forget(self, name: str, from_turn: int = 0) -> None:
        """What the source held before this batch; all of it, or from that turn on."""
        self.replaced.append((_number(name), from_turn))


def _number(text: str) -> int:
    return int.from_bytes(hashlib.sha1(text.encode()).digest()[:8], signed=True)


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._run_many = database.executemany
        self._run("PRAGMA synchronous = OFF")
        self._run("PRAGMA secure_delete = ON")
        self._run("PRAGMA cache_size = -32000")
        self._run("BEGIN IMMEDIATE")
        if not self._run("SELECT 1 FROM sqlite_master").fetchone():
            for statement in _SCHEMA:
                self._run(statement)

    def sources(self) -> dict[str, tuple[str, str]]:
        """By name: the version that was indexed, and the cursor to read on from."""
        listed = self._run("SELECT name, version, cursor FROM sources")
        return {name: (version, cursor) for name, version, cursor in listed}

    def write(self, batch: Batch) -> None:
        released: set[tuple[int]] = set()
        for source, turn in batch.replaced:
            released.update(
                self._run("SELECT digest FROM holds WHERE source = ? AND turn >= ?", [source, turn])
            )
        self._run_many("DELETE FROM holds WHERE source = ? AND turn >= ?", batch.replaced)
        self._run_many("DELETE FROM sources WHERE id = ?", [pair[:1] for pair in batch.replaced])
        (last,) = self._run("SELECT coalesce(max(id), 0) FROM texts").fetchone()
        self._insert("REPLACE INTO sources", batch.sources)
        self._insert("INSERT OR IGNORE INTO texts (digest, text, spelled)", batch.texts)
        self._insert("INSERT OR IGNORE INTO holds", batch.holds)
        self._run(
            "INSERT INTO words (rowid, text) SELECT id, coalesce(spelled, text) FROM texts WHERE id > ?",
            [last],
        )
        unheld = [
            row for row in released if not self._run("SELECT 1 FROM holds WHERE digest = ?", row).fetchone()
        ]
        for start in range(0, len(unheld), _ROWS_A_STATEMENT):
            digests = [digest for (digest,) in unheld[start : start + _ROWS_A_STATEMENT]]
            self._run(f"DELETE FROM texts WHERE digest IN ({','.join('?' * len(digests))})", digests)

    def _insert(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        """Many rows a statement: `executemany` would wait for the interpreter's lock after each."""
        start = 0
        while start < len(rows):
            # Powers of two, since compiling a statement of a new length costs more than running it.
            size = min(1 << (len(rows) - start).bit_length() - 1, _ROWS_A_STATEMENT)
            places = ",".join([f"({','.join('?' * len(rows[0]))})"] * size)
            self._run(f"{statement} VALUES {places}", list(chain.from_iterable(rows[start : start + size])))
            start += size

    def matches(self, expression: str, favoured: str, weight: float) -> Iterator[tuple[int, str]]:
        """Digests and texts, best first. The scores of one source are multiplied by `weight`."""
        ranked = self._run(
            f"SELECT rowid FROM words (?) ORDER BY bm25(words) * {_FACTOR}, rowid DESC",
            [expression, _number(favoured), weight],
        )
        for row in ranked:
            yield from self._run("SELECT digest, text FROM texts WHERE id = ?", row).fetchall()

    def containing(self, symbols: str, favoured: str) -> Iterator[tuple[int, str]]:
        """For what has no words: those of one source, then the newest."""
        return self._run(
            f"""SELECT digest, text FROM texts WHERE instr(coalesce(spelled, text), ?) OR instr(text, ?1)
                ORDER BY {_FACTOR} DESC, rowid DESC""",
            [symbols, _number(favoured), 2],
        )

    def holders(self, digest: int) -> list[tuple[str, int, str, int]]:
        """The name of each source that holds the text, with the passage's turn, key and `is_prompt`."""
        return self._run(
            "SELECT name, turn, key, is_prompt FROM holds JOIN sources ON source = id WHERE digest = ?",
            [digest],
        ).fetchall()


def using(path: Path, work: Callable[[Index], T]) -> T:
    """Do `work` in one transaction: on the file, else on a new one, else on a temporary database."""
    trouble: Exception | None = None
    for connect in (_existing, _replaced, _copied, _temporary):
        if connect is _replaced and getattr(trouble, "sqlite_errorname", "") == "SQLITE_BUSY":
            continue
        try:
            with closing(connect(path)) as database:
                result = work(Index(database))
                database.commit()
                return result
        except (sqlite3.Error, OSError, ValueError) as error:
            trouble = error
    raise SessError(
        f"cannot build the search index: {trouble}",
        "it needs free disk space and a Python whose SQLite has FTS5",
    )


def _existing(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    return sqlite3.connect(path, _PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)


def _replaced(path: Path) -> sqlite3.Connection:
    Path(f"{path}-journal").unlink(missing_ok=True)
    path.unlink(missing_ok=True)
    return _existing(path)


def _copied(path: Path) -> sqlite3.Connection:
    """In an agent's sandbox the file can be read but not written."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", 0, uri=True)) as original:
        # Without a read lock in hand, the backup would wait for a writer for ever.
        original.executescript("BEGIN; SELECT 1 FROM sqlite_master")
        original.backup(copy := _temporary(path))
    return copy


def _temporary(_: Path) -> sqlite3.Connection:
    return sqlite3.connect("", isolation_level=None, check_same_thread=False)

"""The search index: an SQLite file that is derived, and so is thrown away whenever it gives trouble.

A text is stored once, however many sessions hold it.
"""

import hashlib
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from sesstree.errors import SessError
from sesstree.model import query
from sesstree.model.transcript import Passage

T = TypeVar("T")

# Part of the file's name. Raise it when the tables or `query.spelled` change.
FORMAT = 1
_PATIENCE_SECONDS = 30
_SCHEMA = (
    "CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT UNIQUE, version TEXT, cursor TEXT)",
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, digest INTEGER UNIQUE, text TEXT, spelled TEXT)",
    """CREATE TABLE holds (source INTEGER, turn INTEGER, key TEXT, text INTEGER, is_prompt INTEGER,
       PRIMARY KEY (source, turn, text, key)) WITHOUT ROWID""",
    "CREATE INDEX holders ON holds (text)",
    "CREATE VIRTUAL TABLE words USING fts5 (text, content='', tokenize='unicode61 remove_diacritics 0')",
    "INSERT INTO words (words, rank) VALUES ('hashsize', 16000000)",
    """CREATE TRIGGER unindex AFTER DELETE ON texts BEGIN
       INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, coalesce(old.spelled, old.text)); END""",
)

Row = tuple[int, str, str | None, int, str, bool]


def rows(passages: Iterable[Passage]) -> list[Row]:
    """The part of indexing that needs no database."""
    found = []
    for passage in passages:
        text = unicodedata.normalize("NFC", passage.text)
        digest = int.from_bytes(hashlib.sha1(text.encode()).digest()[:8], signed=True)
        spelled = query.spelled(text)
        found.append(
            (digest, text, None if spelled is text else spelled, passage.turn, passage.key, passage.is_prompt)
        )
    return found


class Index:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._run = database.execute
        self._released: set[int] = set()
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

    def add(self, name: str, version: str, cursor: str, new: Sequence[Row], *, from_turn: int | None) -> None:
        """What the source held in `from_turn` and later is replaced."""
        self._run("INSERT OR IGNORE INTO sources (name) VALUES (?)", [name])
        self._run("UPDATE sources SET version = ?, cursor = ? WHERE name = ?", [version, cursor, name])
        (source,) = self._run("SELECT id FROM sources WHERE name = ?", [name]).fetchone()
        if from_turn is not None:
            replaced = "FROM holds WHERE source = ? AND turn >= ?"
            self._released.update(
                text for (text,) in self._run(f"SELECT text {replaced}", [source, from_turn])
            )
            self._run(f"DELETE {replaced}", [source, from_turn])
        (last,) = self._run("SELECT coalesce(max(id), 0) FROM texts").fetchone()
        many = self._database.executemany
        many("INSERT OR IGNORE INTO texts VALUES (NULL, ?, ?, ?)", [row[:3] for row in new])
        many(
            f"INSERT OR IGNORE INTO holds SELECT {source}, ?2, ?3, id, ?4 FROM texts WHERE digest = ?1",
            [(row[0], *row[3:]) for row in new],
        )
        self._run(
            "INSERT INTO words (rowid, text) SELECT id, coalesce(spelled, text) FROM texts WHERE id > ?",
            [last],
        )

    def drop(self, name: str) -> None:
        self.add(name, "", "", [], from_turn=0)
        self._run("DELETE FROM sources WHERE name = ?", [name])

    def sweep(self) -> None:
        """Forget the texts that no source holds any more."""
        self._database.executemany(
            "DELETE FROM texts WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM holds WHERE text = ?1)",
            [(text,) for text in sorted(self._released)],
        )

    def matches(self, expression: str, favoured: str, weight: float) -> Iterator[tuple[int, str]]:
        """Ids and texts, best first; all of them for "". The score of one source is multiplied by `weight`."""
        factor = """CASE WHEN rowid IN (SELECT text FROM holds JOIN sources ON source = id WHERE name = ?1)
                    THEN ?2 ELSE 1 END"""
        ranked = (
            self._run(
                f"SELECT rowid FROM words (?3) ORDER BY bm25(words) * {factor}, rowid DESC",
                [favoured, weight, expression],
            )
            if expression
            else self._run(f"SELECT rowid FROM texts ORDER BY {factor} DESC, rowid DESC", [favoured, weight])
        )
        for (text,) in ranked:
            yield from self._run("SELECT id, text FROM texts WHERE id = ?", [text])

    def holders(self, text: int) -> list[tuple[str, int, str, int]]:
        """The name of each source that holds the text, with the passage's turn, key and `is_prompt`."""
        return self._run(
            "SELECT name, turn, key, is_prompt FROM holds JOIN sources ON source = id WHERE text = ?", [text]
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
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            trouble = error
    raise SessError(
        f"cannot build the search index: {trouble}",
        "it needs free disk space and a Python whose SQLite has FTS5",
    )


def _existing(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    return sqlite3.connect(path, _PATIENCE_SECONDS, isolation_level=None)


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
    return sqlite3.connect("", isolation_level=None)

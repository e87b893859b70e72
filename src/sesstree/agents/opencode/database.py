"""Questions to OpenCode's SQLite database, which is only ever opened to read."""

import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sesstree.agents.opencode import peek
from sesstree.agents.opencode.history import History, Row, assemble
from sesstree.agents.presence import within
from sesstree.errors import SessError
from sesstree.model.text import shorten
from sesstree.model.transcript import Session

_COLUMNS = "id, directory, title, time_updated"
_PLACEHOLDER_TITLE = re.compile(r"New session - \d{4}-\S+Z( \(fork #\d+\))?")
_TITLE_LENGTH = 80

_FIRST_PROMPT = """
    SELECT json_extract(part.data, '$.text') FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? AND json_valid(part.data) AND json_extract(part.data, '$.type') = 'text'
        AND json_extract(part.data, '$.synthetic') IS NOT 1
    ORDER BY message.time_created, message.id, part.id LIMIT 1
"""
# A crash leaves a call "running" for good, so only recent ones count.
_RUNNING_COMMANDS = """
    SELECT session_id, json_extract(data, '$.state.input.command')
    FROM (SELECT * FROM part ORDER BY rowid DESC LIMIT 500)
    WHERE time_updated > ? AND json_valid(data) AND json_extract(data, '$.state.status') = 'running'
"""
_RECENT_SECONDS = 600
_CALLS_SESS = re.compile(r"(?<![\w-])sess(\.exe)?(?![\w./-])")


class Database:
    def __init__(self, path: str, connection: sqlite3.Connection) -> None:
        self.path = path
        self.query = connection.execute

    def find(self, session_id: str) -> Session | None:
        row = self.query(f"SELECT {_COLUMNS} FROM session WHERE id = ?", (session_id,)).fetchone()
        return self._session(*row) if row else None

    def sessions(self, folders: Sequence[Path]) -> list[Session]:
        # `parent_id` marks a subagent. A fork has none.
        rows = self.query(f"SELECT time_created, {_COLUMNS} FROM session WHERE parent_id IS NULL").fetchall()
        roots = [*folders, *(folder.resolve() for folder in folders)]
        wanted = {cwd for cwd in {row[2] for row in rows} if within(cwd, roots)}
        ours = sorted(row for row in rows if row[2] in wanted)
        parents = self._lineage([row[:2] for row in ours])
        return [self._session(*row[1:], parent=parents.get(row[1])) for row in ours]

    def _session(self, id_: str, cwd: str, title: str, updated: int, *, parent: str | None = None) -> Session:
        if _PLACEHOLDER_TITLE.fullmatch(title):
            (prompt,) = self.query(_FIRST_PROMPT, (id_,)).fetchone() or ("",)
            title = shorten(str(prompt), _TITLE_LENGTH)
        return Session("opencode", id_, self.path, cwd, title, updated / 1000, parent)

    def _lineage(self, oldest_first: list[tuple[int, str]]) -> dict[str, str]:
        """No parent is recorded, but a fork keeps its messages' times, which are older than itself.

        Its parent is the oldest session that holds the newest of those.
        """
        parents = {}
        first_holder: dict[int, str] = {}
        for born, id_ in oldest_first:
            for (written,) in self.query(f"SELECT time_created {peek.IN_ORDER}", (id_,)):
                if first_holder.setdefault(written, id_) != id_ and written < born:
                    parents[id_] = first_holder[written]
        return parents

    def history(self, session_id: str) -> History:
        # Older databases have fewer columns.
        found = self.query("SELECT * FROM session WHERE id = ?", (session_id,))
        if not (row := found.fetchone()):
            raise SessError(f"OpenCode no longer has the session {session_id}", "run `sess log --all`")
        session = dict(zip((column[0] for column in found.description), row, strict=True))
        parts = defaultdict(list)
        for message_id, id_, data in self.query(
            "SELECT message_id, id, CAST(data AS BLOB) FROM part WHERE session_id = ?", (session_id,)
        ):
            parts[message_id].append(Row(id_, data))
        messages = self.query(f"SELECT id, CAST(data AS BLOB) {peek.IN_ORDER}", (session_id,))
        return assemble(
            session["title"],
            session["directory"],
            (session.get("revert") or "").encode(),
            ((Row(id_, data), sorted(parts[id_], key=lambda part: part.id)) for id_, data in messages),
        )

    def session_ids(self) -> list[str]:
        return [id_ for (id_,) in self.query("SELECT id FROM session")]

    def has_tables(self, *names: str) -> bool:
        return set(names) <= {name for (name,) in self.query("SELECT name FROM sqlite_master")}

    def holds_logins(self) -> bool:
        """Most logins are in auth.json. Those to OpenCode's console are here."""
        return any(
            self.has_tables(table) and self.query(f"SELECT 1 FROM {table}").fetchone()
            for table in ("account", "credential")
        )

    def running_sess(self) -> str | None:
        """The session whose shell is running sess, if there is just one."""
        rows = self.query(_RUNNING_COMMANDS, ((time.time() - _RECENT_SECONDS) * 1000,))
        callers = {self.top(id_) for id_, command in rows.fetchall() if _CALLS_SESS.search(str(command))}
        return callers.pop() if len(callers) == 1 else None

    def top(self, session_id: str) -> str:
        """The conversation that a subagent works for; else the session itself."""
        chain = [session_id]
        while row := self.query("SELECT parent_id FROM session WHERE id = ?", (chain[-1],)).fetchone():
            if not row[0] or row[0] in chain:
                break
            chain.append(row[0])
        return chain[-1]


@contextmanager
def opened(path: str) -> Iterator[Database]:
    try:
        with closing(peek.connect(path)) as connection:
            yield Database(path, connection)
    except sqlite3.Error as error:
        raise SessError(f"cannot read OpenCode's database {path}: {error}", "run `sess doctor`") from None

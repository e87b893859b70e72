"""The end of a session in OpenCode's database. Loaded by the hook."""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Mapping
    from typing import Any, TypeVar

    T = TypeVar("T")
    Load = Callable[[str], dict[str, Any]]

PROCESS_VARIABLE = "OPENCODE_PID"

# OpenCode's own order, which an index covers.
IN_ORDER = "FROM message WHERE session_id = ? ORDER BY time_created, id"


def data_folder(env: "Mapping[str, str]") -> str:
    home = env.get("HOME") or env.get("USERPROFILE", "")
    return os.path.join(env.get("XDG_DATA_HOME") or os.path.join(home, ".local", "share"), "opencode")


def locate(env: "Mapping[str, str]") -> str:
    return os.path.join(data_folder(env), env.get("OPENCODE_DB") or "opencode.db")


def connect(path: str) -> "sqlite3.Connection":
    import sqlite3

    name = os.path.abspath(path).replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    connection = sqlite3.connect(f"file:{name}?mode=ro", uri=True, timeout=2)
    connection.text_factory = lambda data: data.decode("utf-8", "replace")
    connection.execute("BEGIN")  # every query sees the same moment of a running session
    return connection


def context_tokens(session_id: str, path: str) -> int | None:
    def latest(ids: list[str], load: "Load") -> int | None:
        for info in map(load, reversed(ids)):
            if info.get("summary") is True:
                if _has_compacted(info):
                    return None
            elif size := total(info.get("tokens")):
                return size
        return None

    return _look(session_id, path, latest)


def total(tokens: object) -> int:
    """The size of the context after a reply. 0 for one that failed or is still being written."""
    if not isinstance(tokens, dict):
        return 0
    cache = tokens["cache"] if isinstance(tokens.get("cache"), dict) else {}
    counts = [*map(tokens.get, ("input", "output", "reasoning")), *cache.values()]
    return int(sum(count for count in counts if isinstance(count, int | float)))


def advance(session_id: str, path: str, cursor: str) -> str | None:
    """A cursor is the number of messages and the id of the last."""

    def grown(ids: list[str], load: "Load") -> str | None:
        seen = int(count) if (count := cursor.partition(":")[0]).isdecimal() else 0
        if cursor and (cursor != _cursor(ids[:seen]) or any(map(_has_compacted, map(load, ids[seen:])))):
            return None
        # A summary that is still being written, perhaps with prompts queued behind it, is looked at again.
        for place in reversed(range(len(ids))):
            if (info := load(ids[place])).get("role") == "assistant":
                if info.get("summary") and not info.get("finish") and not info.get("error"):
                    return _cursor(ids[:place])
                break
        return _cursor(ids)

    return _look(session_id, path, grown)


def _cursor(ids: list[str]) -> str:
    return f"{len(ids)}:{ids[-1] if ids else ''}"


def _has_compacted(info: "dict[str, Any]") -> bool:
    return info.get("summary") is True and bool(info.get("finish")) and not info.get("error")


def _look(session_id: str, path: str, examine: "Callable[[list[str], Load], T]") -> "T":
    """Examine the ids of the active messages, of which an unreadable database has none."""
    path = path or locate(os.environ)  # the plugin is not told where the database is
    if os.path.isfile(path):
        import sqlite3

        try:
            connection = connect(path)
            try:
                ids = [id_ for (id_,) in connection.execute(f"SELECT id {IN_ORDER}", (session_id,))]
                # `/undo` only marks its place. The messages from there on go with the next prompt.
                undone = _cell(connection, "revert FROM session", session_id).get("messageID")
                active = ids[: ids.index(undone)] if undone in ids else ids
                return examine(active, lambda id_: _cell(connection, "data FROM message", id_))
            finally:
                connection.close()
        except sqlite3.Error:
            pass
    return examine([], lambda _: {})


def _cell(connection: "sqlite3.Connection", column: str, id_: str) -> "dict[str, Any]":
    try:
        value = json.loads(connection.execute(f"SELECT {column} WHERE id = ?", (id_,)).fetchone()[0])
    except (TypeError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}

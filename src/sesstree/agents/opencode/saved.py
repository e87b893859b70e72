"""Reading a session that someone saved: an export, or a copy of the database."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sesstree.agents.opencode.history import History, Row, assemble
from sesstree.errors import SessError
from sesstree.model.text import count, printable

_EXPORT = re.compile(rb'\W*\{\s*"info"\s*:\s*\{.*"ses_', re.DOTALL)
_PART_DUMP = re.compile(rb'\W*\{.*"_role"\s*:.*"_cwd"\s*:')
_HINT = "save one session with `opencode export SESSION > session.json`"


class _Message(Struct):
    info: dict[str, Any]
    parts: list[dict[str, Any]] = []


class _Export(Struct):
    info: dict[str, Any]
    messages: list[_Message]


def read(path: Path) -> History | None:
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(b"SQLite format 3\0"):
        return _from_database(path)
    if _EXPORT.match(head.replace(b"\0", b"")):  # PowerShell's `>` writes UTF-16
        return _from_export(path)
    if _PART_DUMP.match(head):
        raise SessError(f"{path} is another tool's dump of OpenCode's parts, without their messages", _HINT)
    return None


def _from_database(path: Path) -> History | None:
    from sesstree.agents.opencode.database import opened

    with opened(str(path)) as database:
        if not database.has_tables("session", "message", "part"):
            return None
        if len(ids := database.session_ids()) != 1:
            raise SessError(f"{path} is OpenCode's database of {count(len(ids), 'session')}", _HINT)
        return database.history(ids[0])


def _from_export(path: Path) -> History:
    try:
        export = msgspec.convert(json.loads(path.read_bytes()), _Export)
    except (ValueError, RecursionError) as error:
        raise SessError(
            f"{path} is an OpenCode export that is cut short or damaged: {error}",
            f"{_HINT}; a pipe can cut it at 64 KiB",
        ) from None
    title, cwd = (printable(str(export.info.get(key, ""))) for key in ("title", "directory"))
    rows = ((_row(message.info), list(map(_row, message.parts))) for message in export.messages)
    return assemble(title, cwd, json.dumps(export.info.get("revert")).encode(), rows)


def _row(record: dict[str, Any]) -> Row:
    return Row(str(record.get("id")), json.dumps(record).encode())

"""What the hook reads of a session file: its end. See `base.Peek`."""

import json

from sesstree.agents import tail

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROCESS_VARIABLE = "SESS_PI_PROCESS"  # set by the extension


def tokens_of(message: "Any") -> int | None:
    """The size of the context after a reply. A failed or stopped one has no true figure."""
    try:
        usage = message["usage"]
        parts = (usage.get(key, 0) for key in ("input", "output", "cacheRead", "cacheWrite"))
        total = int(usage.get("totalTokens") or sum(parts))
        return total if total and message.get("stopReason") not in ("aborted", "error") else None
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


def _parse(line: bytes) -> "dict[str, Any]":
    try:
        entry = json.loads(line.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return {}
    return entry if isinstance(entry, dict) and entry.get("type") != "session" else {}


def _links(line: bytes) -> "dict[str, Any]":
    """An entry's type, id and parent. A message, which may be megabytes, has them in front."""
    if line.startswith(b'{"type":"message","id":') and (end := line.find(b',"timestamp":', 0, 200)) > 0:
        return _parse(line[:end] + b"}")
    return _parse(line)


def context_tokens(session_id: str, path: str) -> int | None:
    wanted = ""
    for line in tail.lines_backwards(path):
        entry = _links(line)
        if not entry or (wanted and entry.get("id") != wanted):
            continue
        if entry.get("type") == "compaction":
            return None
        if b'"assistant"' in line[:300] and (tokens := tokens_of(_parse(line).get("message"))):
            return tokens
        if (wanted := entry.get("parentId", "")) is None:
            return None
    return None


def advance(session_id: str, path: str, cursor: str) -> str | None:
    """The cursor is the size of the file's complete lines, and the id of its last entry."""
    size = tail.complete_size(path)
    if not cursor:
        last = next(filter(None, map(_links, tail.lines_backwards(path, size))), {})
        return f"{size}:{last.get('id', '')}"
    offset, _, leaf = cursor.partition(":")
    if not offset.isdecimal() or int(offset) > size:
        return None
    for entry in filter(None, map(_links, tail.lines_between(path, int(offset), size))):
        if entry.get("type") == "compaction" or (entry.get("parentId") or "") != leaf:
            return None
        leaf = entry.get("id", "")
    return f"{size}:{leaf}"

"""What the hook and the status line read of a transcript: its end. See `base.Peek`."""

import json
import os

from sesstree.agents.tail import lines_backwards

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

PROCESS_VARIABLE = "CLAUDE_PID"

# How many records are searched for a parent before the link counts as broken.
_REACH = 5000
_LINKED = ("user", "assistant", "attachment", "system")
_KEPT = ("type", "subtype", "parentUuid", "isMeta", "message", "compactMetadata")
_PARENT = b'{"parentUuid":"'
_UUID = b'"uuid":"'


def context_tokens(session_id: str, path: str) -> int | None:
    for record in _history_backwards(path):
        if record.get("subtype") == "compact_boundary":
            return _total(record.get("compactMetadata"), "postTokens")
        message = record.get("message")
        if (
            record.get("type") == "assistant"
            and isinstance(message, dict)
            and message.get("model") != "<synthetic>"
        ):
            keys = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
            if tokens := _total(message.get("usage"), *keys):
                return tokens
    return None


def _total(figures: object, *keys: str) -> int | None:
    if not isinstance(figures, dict):
        return None
    return sum(figure for key in keys if isinstance(figure := figures.get(key), int)) or None


def _parse(line: bytes) -> "dict[str, Any]":
    try:
        record = json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _history_backwards(path: str) -> "Iterator[dict[str, Any]]":
    passed: dict[str, dict[str, Any]] = {}  # newest first; a parent is sometimes written after its child
    wanted = ""
    subagent = os.path.basename(path).startswith("agent-")
    for line in lines_backwards(path):
        record = _parse(line) if b'"uuid"' in line or b'"explicit"' in line else {}
        if not wanted and record.get("explicit"):
            wanted = str(record.get("leafUuid")) if str(record.get("leafUuid")).strip("0-") else ""
        if not isinstance(uuid := record.get("uuid"), str) or (record.get("isSidechain") and not subagent):
            continue
        if not wanted and record.get("type") in _LINKED:
            wanted = uuid
        passed.setdefault(uuid, {key: record.get(key) for key in _KEPT})
        while found := passed.pop(wanted, None):
            yield found
            if found["isMeta"] and "'Caveat:" in str(found["message"])[:40]:  # see History._add
                yield from passed.values()
            if not found["parentUuid"]:
                return
            wanted = str(found["parentUuid"])
        if len(passed) > _REACH:
            break
    yield from passed.values()


def advance(session_id: str, path: str, cursor: str) -> str | None:
    """The cursor is the size of the file's complete lines, and the uuid of its newest record."""
    if not cursor:
        return _end(path)
    size, _, leaf = cursor.partition(":")
    if not size.isdecimal():
        return None
    offset = int(size)
    if not os.path.isfile(path):
        return None if offset else cursor
    seen = set()
    unanswered = False
    with open(path, "rb", 1 << 16) as file:
        if offset and (file.seek(offset - 1), file.read(1))[1] != b"\n":
            return None
        for line in file:
            if not line.endswith(b"\n"):
                break
            offset += len(line)
            if line.startswith(b'{"type":"api-request'):
                continue
            parent, uuid = _link(line)
            if uuid:
                # Only parallel tool calls branch the chain without dropping a part of it.
                if parent != leaf and not (parent in seen and _is_part_of_a_call(line)):
                    return None
                if b'"role":"assistant"' in line[:600]:
                    unanswered = False
                elif b'"hook_additional_context"' in line[:600] and b'"UserPromptSubmit"' in line:
                    unanswered = True
                seen.add(leaf := uuid)
            elif b'"explicit"' in line and _parse(line).get("explicit"):
                return None
    # A prompt that was cancelled takes the hook's text with it, and leaves no other trace yet.
    return None if unanswered else f"{offset}:{leaf}"


def _link(line: bytes) -> tuple[str, str]:
    """A record's parent and uuid, without parsing it if it is laid out as the agent does."""
    start = line.find(_UUID) + len(_UUID)
    if line.startswith(_PARENT) and line.startswith(b'","isSidechain":false', 51) and line.count(_UUID) == 1:
        return line[15:51].decode("latin-1"), line[start : line.find(b'"', start)].decode("latin-1")
    record = _parse(line) if b'"uuid"' in line else {}
    if record.get("isSidechain") or not record.get("uuid"):
        return "", ""
    return str(record.get("parentUuid") or ""), str(record["uuid"])


def _is_part_of_a_call(line: bytes) -> bool:
    return any(
        sign in line[:600] for sign in (b'"tool_use_id":', b'"role":"assistant"', b'"type":"progress"')
    )


def _end(path: str) -> str:
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    lines = lines_backwards(path, size)
    torn = next(lines, b"")
    return f"{size - len(torn)}:{next((uuid for line in lines if (uuid := _link(line)[1])), '')}"

"""The end of a Codex rollout file, and the files that it continues. Loaded by the hook."""

import json
import os

from sesstree.agents.tail import complete_size, lines_backwards, lines_between

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

PROCESS_VARIABLE = ""

_REWRITES = (b'"compacted"', b'"thread_rolled_back"')
_TYPES_WITHIN = 200  # a record names its types in this many bytes from its start


def rollouts(home: str) -> "Iterator[str]":
    """Every rollout file under Codex's home: newest first, then the archived ones."""

    def below(folder: str) -> "Iterator[str]":
        try:
            names = os.listdir(folder)
        except OSError:
            return
        for name in sorted(names, reverse=True):
            if name.startswith("rollout-") and name.endswith((".jsonl", ".jsonl.zst")):
                yield folder + os.sep + name
            elif name.isdigit():
                yield from below(folder + os.sep + name)

    yield from below(os.path.join(home, "sessions"))
    yield from below(os.path.join(home, "archived_sessions"))


def bases(path: str) -> "Iterator[tuple[str, int]]":
    """The files that hold the history before `path`, nearest first, each with the byte where its part ends.

    A fork or a rewind starts a file that only points at an earlier one. A missing file is named "".
    """
    seen = {os.path.abspath(path)}
    while path.endswith(".jsonl"):
        try:
            with open(path, "rb") as file:
                base = json.loads(file.readline().decode("utf-8-sig", "replace"))["payload"]["history_base"]
            rollout_id, end = str(base["thread_id"]), max(0, int(base["end_byte_offset"]))
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            return
        path = _beside(path, rollout_id)
        yield "" if path in seen else path, end
        if path in seen:
            return
        seen.add(path)


def _beside(path: str, rollout_id: str) -> str:
    """Despite its key's name, a base is the last id in a file's name: after a rewind, not the thread's."""
    endings = (f"{rollout_id}.jsonl", f"{rollout_id}.jsonl.zst")
    folder = os.path.dirname(os.path.abspath(path))
    for name in os.listdir(folder):
        if name.endswith(endings):
            return os.path.join(folder, name)
    while os.path.basename(folder).isdigit():
        folder = os.path.dirname(folder)
    return next((found for found in rollouts(os.path.dirname(folder)) if found.endswith(endings)), "")


def context_tokens(session_id: str, path: str) -> int | None:
    for line in _history_backwards(path):
        start = line[:_TYPES_WITHIN]
        if b'"token_count"' in start or b'"compacted"' in start:
            try:
                record = json.loads(line)
                if record["type"] == "compacted":
                    return None
                return int(record["payload"]["info"]["last_token_usage"]["total_tokens"])
            except (ValueError, LookupError, TypeError):
                continue
    return None


def _history_backwards(path: str) -> "Iterator[bytes]":
    yield from lines_backwards(path)
    for base, end in bases(path):
        yield from lines_backwards(base, end)


def advance(session_id: str, path: str, cursor: str) -> str | None:
    """The cursor is a file's name and an offset in it. A rewind changes the name."""
    name, size = os.path.basename(path), complete_size(path)
    if cursor:
        digits, _, old_name = cursor.partition(":")
        if old_name != name or not digits.isdigit() or int(digits) > size:
            return None
        gained = lines_between(path, int(digits), size)
        if any(sign in line[:_TYPES_WITHIN] for line in gained for sign in _REWRITES):
            return None
    return f"{size}:{name}"

"""What the status line was last told of a session. Loaded by the hook and the status line.

An agent may write a rewind to the transcript only with the next prompt. Its status line shows it at once:
the context shrinks although no request has been made.
"""

import json
import os

from sesstree import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _path(cache: "str | os.PathLike[str]", session_id: str) -> str:
    return os.path.join(cache, "readings", f"{session_id}.json")


def last(cache: "str | os.PathLike[str]", session_id: str) -> "dict[str, Any]":
    """`process`, `requests` and `tokens`; after a rewind also `rewound_from`, the size before it."""
    try:
        found = json.loads(files.read(_path(cache, session_id)) or b"{}")
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def note(cache: str, session_id: str, process: str, requests: int, tokens: int) -> "dict[str, Any]":
    old = last(cache, session_id)
    new: dict[str, object] = {"process": process, "requests": requests, "tokens": tokens}
    if (old.get("process"), old.get("requests")) == (process, requests):
        if tokens == old["tokens"]:
            return old
        if tokens < old["tokens"]:
            new["rewound_from"] = old.get("rewound_from", old["tokens"])
    files.replace(_path(cache, session_id), json.dumps(new).encode(), private=True, sync=False)
    return new


def forget(cache: str, session_id: str) -> None:
    if os.path.exists(path := _path(cache, session_id)):
        os.unlink(path)

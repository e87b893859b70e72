"""What the hook remembers of a session between prompts. Loaded by the hook.

Losing it costs one slow prompt, so it is neither locked nor journalled.
"""

import json
import os

from sesstree import files
from sesstree.store import layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KEPT_PROCESSES = 8


def load_json(path: str) -> "dict[str, Any]":
    if os.path.islink(path):  # it came with a clone
        return {}
    try:
        found = json.loads(files.read(path) or b"")
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def save_json(path: str, value: "dict[str, Any]") -> None:
    files.replace(path, json.dumps(value).encode(), private=True, sync=False)


def _path(store: str, session_id: str) -> str:
    return os.path.join(store, layout.PROGRESS, f"{session_id}.json")


class Progress:
    """A session can be open in two processes, each with its own history: `idle` and `views` are by process."""

    def __init__(self, store: str, session_id: str) -> None:
        self._path = _path(store, session_id)
        self._saved = saved = load_json(self._path)
        # The store's stamp and the transcript's cursor when nothing was owed.
        self.idle: dict[str, list[Any]] = dict(saved.get("idle", {}))
        # The markers that each process has read. The process that was heard of last comes last.
        self.views: dict[str, list[str]] = dict(saved.get("views", {}))
        # Blocks that were sent but may not be in the transcript yet: see model.flights.
        self.flights: list[dict[str, Any]] = saved.get("flights", [])
        self.warned: bool = saved.get("warned", False)
        self.restated_at: int | None = saved.get("restated_at")

    def set_view(self, process: str, markers: list[str]) -> None:
        self.views.pop(process, None)
        self.views[process] = markers

    @staticmethod
    def forget(store: str, session_id: str) -> None:
        """In case it is this file that is damaged."""
        from contextlib import suppress

        with suppress(OSError):
            os.unlink(_path(store, session_id))

    def save(self) -> None:
        fields = {
            "idle": dict(list(self.idle.items())[-_KEPT_PROCESSES:]),
            "views": dict(list(self.views.items())[-_KEPT_PROCESSES:]),
            "flights": self.flights,
            "warned": self.warned,
            "restated_at": self.restated_at,
        }
        if json.dumps(fields) != json.dumps(self._saved) and (self._saved or any(fields.values())):
            save_json(self._path, fields)

"""The little of the store that the hook and the status line need, without parsing it."""

import os

from sesstree.store import layout
from sesstree.store.progress import load_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from sesstree.actions.project import Project

_PATIENCE_SECONDS = 2


class Glance:
    def __init__(self, cwd: str, session_id: str) -> None:
        """The session may have wandered into a nested repository, so the store that knows it is looked for."""
        self.cwd = cwd = cwd if os.path.isdir(cwd) else os.getcwd()
        self.binding: dict[str, Any] = {}
        self.store = ""
        for root, checkout in layout.projects(cwd):
            store = os.path.join(root, layout.STORE)
            if not _is_ours(store):
                continue
            self.binding = load_json(os.path.join(store, layout.binding(session_id)))
            if self.binding or not self.store:
                self.store, self.cwd = store, checkout
            if self.binding:
                break
        self.stamp = layout.stamp(self.store, os.environ) if self.store else []
        self._project: Project | None = None

    @property
    def is_set_up(self) -> bool:
        """A clone has a store, but nothing of this machine until a command has run in it."""
        return bool(self.store) and os.path.isdir(os.path.join(self.store, layout.LOCAL))

    @property
    def project(self) -> "Project":
        """Slow: it loads the rest of sess."""
        from pathlib import Path

        from sesstree.actions.project import Project

        self._project = self._project or Project(Path(self.cwd), os.environ, patience=_PATIENCE_SECONDS)
        return self._project

    def summary(self) -> "dict[str, Any]":
        """See actions.derived.glance."""
        known = load_json(os.path.join(self.store, layout.GLANCE)) if self.store else {}
        if known.get("stamp") == self.stamp:
            return known
        if not self.store and not os.path.exists(layout.user_config(os.environ)):
            from sesstree.model.gauge import RED, YELLOW

            return {"yellow": YELLOW, "red": RED, "branches": {}}
        from sesstree.actions import derived

        return derived.glance(self.project)

    @staticmethod
    def cache(agent: str) -> str:
        """The same folder as `Agent.cache`."""
        return os.path.join(layout.user_folder(os.environ, "XDG_CACHE_HOME", ".cache"), agent)

    def window_file(self, session_id: str) -> str:
        return os.path.join(self.store, layout.window(session_id))


def _is_ours(store: str) -> bool:
    """Nothing is read or written through a link that came with a clone."""
    parts = ("", layout.LOCAL, layout.BINDINGS, layout.PROGRESS, layout.CACHE)
    return os.path.isdir(store) and not any(os.path.islink(f"{store}/{part}".rstrip("/")) for part in parts)

"""Folders outside the project for what can be thrown away."""

import os
import stat
import tempfile
from collections.abc import Iterator

from sesstree.store import layout


def private_folders(name: str) -> Iterator[str]:
    """Writable folders that only this user can enter, best first, made on demand.

    The temporary folder comes second because an agent's sandbox makes the home read-only.
    """
    cache = layout.user_folder(os.environ, "XDG_CACHE_HOME", ".cache")
    user = os.getuid() if hasattr(os, "getuid") else 0
    for base in (cache, os.path.join(tempfile.gettempdir(), f"sess-{user}")):
        folder = os.path.join(base, name)
        try:
            os.makedirs(base, mode=0o700, exist_ok=True)
            status = os.lstat(base)
            # In a shared temporary folder, someone else may have been first to the name.
            if not stat.S_ISDIR(status.st_mode) or status.st_uid != user:
                continue
            os.chmod(base, 0o700)
            os.makedirs(folder, mode=0o700, exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK):
            yield folder

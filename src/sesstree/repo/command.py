"""Asking git a question without GitPython, whose import takes longer than most commands may."""

import os
from collections.abc import Iterable
from pathlib import Path

# Git sets these for its hooks, where they would redirect us to another checkout or index.
_REDIRECTING = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_DIFF_OPTS",
)
# Write nothing in passing, and fetch nothing in a partial clone.
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
# A folder of a clone can pose as a bare repository, whose settings would have git run a command.
_SETTINGS = ("-c", "core.quotePath=false", "-c", "safe.bareRepository=explicit", "-c", "core.fsmonitor=false")


def ask(folder: Path, *arguments: str, stdin: bytes = b"", fine: tuple[int, ...] = (0,)) -> bytes | None:
    """What git prints, or None if there is no git or its exit code is not `fine`."""
    import subprocess

    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    try:
        done = subprocess.run(
            ["git", *_SETTINGS, *arguments],
            cwd=folder,
            env=env | _READ_ONLY,
            input=stdin,
            capture_output=True,
        )
    except OSError:
        return None
    return done.stdout if done.returncode in fine else None


def split_paths(output: bytes | None) -> list[str]:
    return os.fsdecode(output or b"").split("\0")[:-1]


def join_paths(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))

"""Writing merged files into a checkout: each one whole, and all of them or none."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from sesstree.errors import SessError
from sesstree.repo.command import join_paths
from sesstree.repo.snapshots import ABSENT, Change, Checkout

# In the checkout, because a rename cannot cross file systems.
STAGING = ".sess-merge"


def obstacles(into: Checkout, changes: list[Change]) -> list[str]:
    """What git does not see and is in the way: an ignored file or link, or a folder that would not empty."""
    deleted = {change.path for change in changes if change.new.mode == ABSENT}
    found: set[str] = set()
    for path in {change.path for change in changes if change.old.mode == ABSENT}:
        folders = {folder.as_posix() for folder in Path(path).parents[:-1]}
        found.update(filter(into.has, folders - deleted))
        found.update(folder for folder in folders if os.path.lexists(into.path / folder / ".git"))
        if not into.has(path) and not folders & deleted:
            inside = (file.relative_to(into.path).as_posix() for file in (into.path / path).rglob("*"))
            found.update(file for file in inside if into.has(file) and file not in deleted)
    return sorted(found)


def land(into: Checkout, tree: str, changes: list[Change]) -> None:
    staging = into.path / STAGING
    done: list[Change] = []
    shutil.rmtree(staging, ignore_errors=True)
    try:
        _prepare(into, tree, changes, staging)
        for change in _in_safe_order(changes):
            done.append(change)
            _put(staging / "new" / change.path if change.new.mode != ABSENT else None, into.path, change.path)
    except BaseException as error:
        for change in reversed(done):
            with suppress(OSError):
                _put(
                    staging / "old" / change.path if change.old.mode != ABSENT else None,
                    into.path,
                    change.path,
                )
        if isinstance(error, OSError):
            raise SessError(
                f"cannot write the merged files: {error}", "put that right, then merge again"
            ) from error
        raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _prepare(into: Checkout, tree: str, changes: list[Change], staging: Path) -> None:
    """All that needs disk space: the new files as git would check them out, and copies of the old."""
    staging.mkdir(mode=0o700)
    (staging / ".gitignore").write_text("*\n")
    written = join_paths(change.path for change in changes if change.new.mode != ABSENT)
    with into.scratch() as copy:
        copy.run("read-tree", tree)
        copy.run("checkout-index", f"--prefix={STAGING}/new/", "-z", "--stdin", stdin=written)
    for change in changes:
        if change.old.mode != ABSENT:
            old, new = staging / "old" / change.path, staging / "new" / change.path
            old.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(into.path / change.path, old, follow_symlinks=False)
            if change.old.mode.startswith("100") and change.new.mode.startswith("100"):
                _keep_permissions(old, new, change)


def _keep_permissions(old: Path, new: Path, change: Change) -> None:
    """Git knows only whether a file is executable. A private file stays private."""
    mode = stat.S_IMODE(old.stat().st_mode)
    if change.old.mode != change.new.mode:
        mode = mode | (mode & 0o444) >> 2 if change.new.mode == "100755" else mode & ~0o111
    new.chmod(mode)


def _in_safe_order(changes: list[Change]) -> list[Change]:
    """Deletions come last, so that a renamed file is never nowhere, unless a new file needs their place."""
    written = {Path(change.path.casefold()) for change in changes if change.new.mode != ABSENT}
    needed = written.union(*(path.parents for path in written))

    def turn(change: Change) -> int:
        if change.new.mode != ABSENT:
            return 1
        path = Path(change.path.casefold())
        return 0 if path in needed or not written.isdisjoint(path.parents) else 2

    return sorted(changes, key=turn)


def _put(file: Path | None, root: Path, path: str) -> None:
    target = root / path
    if file:
        if target.is_dir() and not target.is_symlink():
            for folder, _, _ in os.walk(target, topdown=False):
                os.rmdir(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(file, target)
        return
    target.unlink(missing_ok=True)
    with suppress(OSError):
        for emptied in Path(path).parents[:-1]:
            (root / emptied).rmdir()

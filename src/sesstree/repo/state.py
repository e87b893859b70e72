"""Where the repository stands. Without git or a repository, each answer is empty."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from sesstree.model.text import printable
from sesstree.repo.command import ask, join_paths, split_paths
from sesstree.repo.exclude import ignore_locally, stop_ignoring
from sesstree.repo.layout import branch_and_commit, checkouts, git_folder, owning_checkout

__all__ = [
    "Head",
    "State",
    "checkouts",
    "head",
    "ignore_locally",
    "ignored",
    "last_commits",
    "listed",
    "state",
    "stop_ignoring",
    "uncommitted",
]

SHORT_COMMIT = 7
RECENT_COMMITS = 5


class Head(Struct, frozen=True):
    branch: str  # "" on a detached HEAD
    commit: str  # "" before the first commit


class State(Struct, frozen=True):
    branch: str
    commit: str
    changed: list[str]
    recent: list[str]


def head(root: Path) -> Head | None:
    found = branch_and_commit(root)
    return found and Head(printable(found[0]), found[1][:SHORT_COMMIT])


def state(root: Path) -> State | None:
    at = head(root)
    status = _ask(root, "status", "--porcelain", "--untracked-files=normal")
    if at is None or status is None:
        return None
    return State(at.branch, at.commit, _lines(status), last_commits(root, [], RECENT_COMMITS))


def uncommitted(root: Path) -> set[str]:
    """Staged, unstaged and new files, with both names of a renamed one."""
    status = _ask(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
    paths = {entry[3:].rstrip("/") for entry in split_paths(status)}
    return paths | {f"{path}/{inner}" for path in paths for inner in _nested_changes(root / path)}


def last_commits(root: Path, paths: Iterable[str], limit: int) -> list[str]:
    """The newest commits that touch any of `paths`, or of all if there are none, one line each."""
    wanted = list(paths)
    inside = [path for path in wanted if _is_inside(path)]
    if wanted and not inside:
        return []
    options = ("--no-show-signature", "--no-follow", "--encoding=UTF-8", "--format=%h %s", f"-n{limit}")
    return _lines(_ask(root, "--literal-pathspecs", "log", *options, "--", *inside))


def ignored(root: Path, paths: Iterable[str]) -> set[str]:
    """Those of `paths` that git ignores. They need not exist."""
    # One path in a submodule or behind a link makes git refuse them all, so ask each path's own repository.
    asked: dict[Path, dict[str, list[str]]] = {}
    top = root.resolve()
    for path in filter(_is_inside, paths):
        real = Path(os.path.realpath((top / path).parent), Path(path).name)
        if real != top and real.is_relative_to(top):
            owner = owning_checkout(top, real)
            # "./" keeps a leading colon from being read as pathspec magic.
            name = f"./{real.relative_to(owner).as_posix()}" + "/" * path.endswith("/")
            asked.setdefault(owner, {}).setdefault(name, []).append(path)
    return {
        path
        for owner, names in asked.items()
        for name in split_paths(_ask(owner, "check-ignore", "-z", "--stdin", stdin=join_paths(names)))
        for path in names[name]
    }


def listed(root: Path, folder: str | Path = ".") -> list[str]:
    """Tracked and unignored files in `folder`, relative to `root`. Without git, all that are not hidden."""
    root = root.resolve()
    start = (root / folder).resolve()
    if not start.is_relative_to(root):
        return []
    owner = owning_checkout(root, start / "any")
    options = ("-z", "--cached", "--others", "--exclude-standard")
    output = _ask(owner, "--literal-pathspecs", "ls-files", *options, "--", str(start.relative_to(owner)))
    if output is None:
        return sorted(_walk(root, start))
    prefix = "" if owner == root else f"{owner.relative_to(root).as_posix()}/"
    found = set()
    for name in split_paths(output):
        path = os.path.join(owner, name)
        if os.path.isfile(path):
            found.add(prefix + name)
        elif not os.path.islink(path) and git_folder(Path(path)):
            found.update(listed(root, path))
    return sorted(found)


def _nested_changes(folder: Path) -> set[str]:
    return set() if folder.is_symlink() or not folder.is_dir() else uncommitted(folder)


def _walk(root: Path, start: Path) -> Iterable[str]:
    for folder, folders, names in os.walk(start):
        folders[:] = [
            name for name in folders if name[0] != "." and name not in ("node_modules", "__pycache__")
        ]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in names if name[0] != ".")


def _is_inside(path: str) -> bool:
    return bool(path) and "\0" not in path and not os.path.isabs(path) and ".." not in Path(path).parts


def _ask(root: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    return ask(root, *arguments, stdin=stdin) if git_folder(root) else None


def _lines(output: bytes | None) -> list[str]:
    return printable((output or b"").decode(errors="replace")).split("\n")[:-1]

"""A branch's own checkout: making it, bringing its changes back, and removing it.

A base is a commit of the working files. Like a stash, its parents are HEAD and a commit of the index;
after a merge the base before it is a third. A ref under refs/sess/ keeps them all from `git gc`.
"""

import filecmp
import os
import re
import shlex
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from sesstree import files
from sesstree.errors import SessError
from sesstree.repo.command import split_paths
from sesstree.repo.exclude import ignored_locally
from sesstree.repo.landing import land, obstacles
from sesstree.repo.layout import checkouts, common_folder, git_folder
from sesstree.repo.snapshots import SUBMODULE, Change, Checkout, in_store

REFS = "refs/sess/"
# In the worktree's git folder: the base, the target's files before and after, and the target.
LAST_MERGE = "sess-merge"
_REBUILT_FOLDERS = frozenset(("__pycache__", "node_modules"))
_REBUILT_SIGNS = ("CACHEDIR.TAG", "pyvenv.cfg")


class Worktree(Struct, frozen=True):
    path: str
    base: str


class Plan(Struct, frozen=True):
    worktree: Worktree
    into: str
    files: list[str]  # what `apply` writes or deletes
    left_out: list[str]  # submodules and nested repositories with changes, which stay in the worktree
    changes: list[Change]
    base: str  # the next one
    before: str
    after: str


def create(root: Path, source: Path, name: str) -> Worktree:
    origin = Checkout(source)
    if not origin.resolve("HEAD"):
        raise SessError(
            "a worktree needs a commit to start from", "run `git commit`, or leave out --worktree"
        )
    if any(not in_store(entry.partition("\t")[2]) for entry in split_paths(origin.run("ls-files", "-zu"))):
        raise SessError(f"{source} has unresolved conflicts", "resolve those that `git status` lists first")
    path = _free_place(origin, root.resolve(), name)
    worktree = Worktree(str(path), _snapshot(origin, path))
    restore(source, worktree)
    return worktree


def restore(root: Path, worktree: Worktree) -> None:
    """Check the base out at the worktree's place: its HEAD, its index and its files."""
    origin, path, base = Checkout(root), Path(worktree.path), worktree.base
    if not _is_id(base) or not origin.resolve(base):
        raise SessError(f"git no longer has what {path} started from", "fork again with --worktree")
    origin.run("worktree", "add", "--detach", "--no-checkout", str(path), f"{base}^1")
    try:
        made = Checkout(path)
        made.run("read-tree", "--reset", "-u", base)
        made.run("read-tree", "--reset", f"{base}^2")
        made.run("update-ref", REFS + made.folder.name, base)
    except BaseException:
        with suppress(SessError):
            _delete(origin, path)
        raise


def changes(worktree: Worktree) -> list[str]:
    """The paths that differ from the base, committed or not. Writes nothing to .git."""
    with _open(worktree).scratch(objects=True) as own:
        changed = own.diff(worktree.base, own.working_tree(worktree.base))
        return sorted([*(change.path for change in changed), *_changed_repositories(own, worktree.base)])


def plan(worktree: Worktree, into: Path) -> Plan:
    """Merge the worktree's changes with the working files of `into`, in git's object store alone."""
    own, target = _open(worktree), Checkout(into.resolve())
    if common_folder(own.path) != common_folder(target.path):
        raise SessError(f"{own.path} is not a worktree of {into}", "run `git worktree list`")
    theirs = _snapshot(own, own.path, worktree.base)
    current = target.working_tree(worktree.base, theirs)
    before = _without_unfinished_merge(own, target, worktree.base, current)
    ours = target.commit(before, [worktree.base], "sess: merge")
    after, *conflicts = split_paths(
        target.run(
            "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs, fine=(0, 1)
        )
    )
    # Git calls a file that lost its place to a folder `name~commit`.
    if conflicts := [re.sub(f"~({ours}|{theirs})$", "", path) for path in conflicts if not in_store(path)]:
        raise _conflict(own, target, _with_former_names(target, worktree.base, (ours, theirs), conflicts))
    needed = target.diff(current, after)
    if blocking := obstacles(target, needed):
        raise SessError(
            f"the merged files would replace {', '.join(blocking)} in {into}; nothing was changed",
            "move that out of the way, then merge again",
        )
    left_out = _changed_repositories(own, worktree.base)
    return Plan(worktree, str(target.path), [c.path for c in needed], left_out, needed, theirs, before, after)


def apply(plan: Plan) -> Worktree:
    own, target = _open(plan.worktree), Checkout(Path(plan.into))
    current = target.working_tree(plan.worktree.base, plan.base)
    still_needed = set(target.diff(current, plan.after))
    if edited := [change.path for change in plan.changes if change not in still_needed]:
        raise SessError(f"{', '.join(edited)} changed during the merge; nothing was changed", "merge again")
    own.run("update-ref", REFS + own.folder.name, plan.base)
    record = "\n".join((plan.worktree.base, plan.before, plan.after, plan.into))
    files.replace(own.folder / LAST_MERGE, os.fsencode(record))
    if plan.changes:
        land(target, plan.after, plan.changes)
    return Worktree(plan.worktree.path, plan.base)


def remove(root: Path, worktree: Worktree) -> bool:
    """Remove the worktree unless something would be lost with it. Says whether it is gone."""
    path = Path(worktree.path)
    try:
        main = Checkout(root)
        if not _is_id(worktree.base) or (os.path.lexists(path) and _holds_work(root, worktree)):
            return False
        listing = main.text("worktree", "list", "--porcelain", "-z")
        if found := re.search(f"\0worktree {re.escape(path.as_posix())}\0HEAD (\\w+)", listing):
            if found[1] != main.resolve(f"{worktree.base}^1"):
                return False
            _delete(main, path)
        elif os.path.lexists(path):
            return False
        for ref in main.text(
            "for-each-ref", "--format=%(refname)", f"--points-at={worktree.base}", REFS
        ).split():
            main.run("update-ref", "-d", ref)
    except SessError:
        return False
    return True


def _open(worktree: Worktree) -> Checkout:
    path = Path(worktree.path)
    if not path.is_dir():
        raise SessError(f"the worktree {path} is gone", "merge without --code")
    if not git_folder(path):
        raise SessError(
            f"{path} has lost its link to the repository",
            f"run `git worktree repair {shlex.quote(str(path))}` in the project",
        )
    own = Checkout(path)
    if not _is_id(worktree.base) or not own.resolve(worktree.base):
        raise SessError(f"git does not have what {path} started from", "copy its changes by hand")
    return own


def _is_id(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40,64}", text))


def _free_place(origin: Checkout, root: Path, name: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", name).strip("-") or "branch"
    places = (Path(f"{root}.sess", stem if number == 1 else f"{stem}-{number}") for number in count(1))
    # Git remembers a worktree whose folder was deleted, and refuses its place.
    known = origin.text("worktree", "list", "--porcelain", "-z")
    return next(
        path.resolve()
        for path in places
        if not os.path.lexists(path) and f"worktree {path.resolve().as_posix()}\0" not in known
    )


def _snapshot(checkout: Checkout, worktree: Path, *earlier: str) -> str:
    head = checkout.resolve("HEAD")
    staged = checkout.commit(checkout.staged_tree(), [head], "sess: index")
    tree = checkout.working_tree(*earlier)
    return checkout.commit(tree, [head, staged, *earlier], f"sess: files of {worktree.name}")


def _without_unfinished_merge(own: Checkout, target: Checkout, base: str, current: str) -> str:
    """The target's files less what a killed merge wrote, since half a rename would conflict."""
    record = os.fsdecode(files.read(own.folder / LAST_MERGE) or b"").split("\n", 3)
    if record[::3] != [base, str(target.path)] or not all(map(target.resolve, record[1:3])):
        return current
    _, before, after, _ = record
    unwritten = {change.path for change in target.diff(current, after)}
    written = [change for change in target.diff(before, after) if change.path not in unwritten]
    return target.amended(current, {change.path: change.old for change in written})


def _with_former_names(target: Checkout, base: str, sides: tuple[str, str], paths: list[str]) -> list[str]:
    names = set(paths)
    for side in sides:
        fields = split_paths(
            target.run("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", base, side)
        )
        names.update(old for old, new in zip(fields[1::3], fields[2::3], strict=True) if new in names)
    return sorted(names)


def _conflict(own: Checkout, target: Checkout, paths: list[str]) -> SessError:
    hint = f"in {own.path}, edit each into what you want to keep; copy it to {target.path}"
    hint += " (or delete it in both); then merge again"
    if both := [path for path in paths if own.has(path) and target.has(path)]:
        compare = shlex.join(
            ["git", "diff", "--no-index", str(target.path / both[0]), str(own.path / both[0])]
        )
        hint += f". To compare: `{compare}`"
    return SessError(f"both checkouts changed {', '.join(paths)}; nothing was changed", hint)


def _changed_repositories(own: Checkout, base: str) -> list[str]:
    """Submodules and nested repositories, whose files no snapshot holds."""
    others = split_paths(own.run("ls-files", "-z", "--others", "--exclude-standard"))
    found = {path.rstrip("/") for path in others if path.endswith("/")}
    if submodules := _submodules(own):
        changed = own.run("diff-index", "-z", "--name-only", "--ignore-submodules=none", base)
        found |= submodules.intersection(split_paths(changed))
    return sorted(found)


def _submodules(own: Checkout) -> set[str]:
    entries = split_paths(own.run("ls-files", "-z", "--stage"))
    return {entry.partition("\t")[2] for entry in entries if entry.startswith(SUBMODULE)}


def _holds_work(root: Path, worktree: Worktree) -> bool:
    own = _open(worktree)
    if own.path.resolve() not in checkouts(root) or changes(worktree):
        return True
    trees = {own.resolve(f"{worktree.base}{parent}^{{tree}}") for parent in ("", "^1", "^2")}
    if own.staged_tree() not in trees or any(any((own.path / path).glob("*")) for path in _submodules(own)):
        return True
    status = own.run(
        "status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=all"
    )
    unsaved = [entry[3:] for entry in split_paths(status) if entry[0] == "!" or in_store(entry[3:])]
    ours = {path.rstrip("/") for path in ignored_locally(root)}
    return not all(_is_replaceable(root, own.path, Path(path), ours) for path in unsaved)


def _is_replaceable(root: Path, worktree: Path, path: Path, ours: set[str]) -> bool:
    """Whether a file that git does not keep is a link, a tool's cache, ours, or a copy of the project's."""
    place = worktree / path
    if place.is_symlink() or not place.exists() or path.as_posix() in ours:
        return True
    if not _REBUILT_FOLDERS.isdisjoint(path.parts) or any(
        (worktree / folder / sign).is_file()
        for folder in (path, *path.parents[:-1])
        for sign in _REBUILT_SIGNS
    ):
        return True
    if place.is_dir():
        return all(_is_replaceable(root, worktree, path / name, ours) for name in os.listdir(place))
    return (root / path).is_file() and filecmp.cmp(place, root / path, shallow=False)


def _delete(main: Checkout, path: Path) -> None:
    # Forced, because git takes the changes that the worktree started with for unsaved work.
    main.run("worktree", "remove", "--force", str(path))
    with suppress(OSError):
        path.parent.rmdir()

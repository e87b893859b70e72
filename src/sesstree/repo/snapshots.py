"""A checkout's files as git trees, made on a copy of its index so that the checkout never notices."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from sesstree.errors import SessError
from sesstree.repo.command import join_paths, split_paths
from sesstree.repo.layout import common_folder, git_folder

STORE = "cc-branches"
ABSENT = "000000"
SUBMODULE = "160000"

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "submodule.recurse=false",
    "merge.directoryRenames=false",
)
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "sess"), ("EMAIL", "sess@localhost"))
}


class Entry(Struct, frozen=True):
    mode: str
    id: str


class Change(Struct, frozen=True):
    path: str
    old: Entry
    new: Entry


class Checkout:
    """Git, run in one checkout."""

    def __init__(self, path: Path, env: dict[str, str] | None = None) -> None:
        if not shutil.which("git"):
            raise SessError(
                "worktrees need git, which is not on the PATH", "install git, or leave out --worktree"
            )
        folder = git_folder(path)
        if not folder:
            raise SessError(
                f"{path} is not a git repository", "run `git init` and commit, or leave out --worktree"
            )
        self.path, self.folder, self.env = path, folder, env or {}

    def run(self, *arguments: str, stdin: bytes = b"", fine: tuple[int, ...] = (0,)) -> bytes:
        from git import Git

        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        with tempfile.TemporaryFile() as stream:
            stream.write(stdin)
            stream.seek(0)
            status, output, errors = Git(self.path).execute(
                ["git", *settings, *arguments],
                istream=stream,
                env={**self._overrides(), **_IDENTITY, **self.env},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
            )
        if status not in fine:
            raise SessError(
                f"git {arguments[0]} failed in {self.path}: {errors.strip()}",
                "check `git status` there; inside an agent's sandbox, use a plain terminal",
            )
        return bytes(output)

    def text(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments))

    def resolve(self, name: str) -> str:
        """The id of an object, or "" if git does not have it."""
        return self.run("rev-parse", "--verify", "--quiet", f"{name}^{{object}}", fine=(0, 1)).decode()

    def commit(self, tree: str, parents: Iterable[str], message: str) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        return self.text("commit-tree", "--no-gpg-sign", *options, "-m", message, tree)

    def diff(self, old: str, new: str) -> list[Change]:
        """The files that differ between two trees, outside the store and submodules."""
        changes = self._changes("diff-tree", "-r", old, new)
        return [
            change
            for change in changes
            if not in_store(change.path) and SUBMODULE not in (change.old.mode, change.new.mode)
        ]

    def staged_tree(self) -> str:
        with self.scratch() as copy:
            return copy._tree()

    def working_tree(self, *known: str) -> str:
        """Tracked and new files as they are on disk. A file of a `known` tree counts even if ignored."""
        with self.scratch() as copy:
            copy._unhide()
            listing = copy.run("ls-files", "-z", "--modified", "--others", "--exclude-standard")
            paths = {
                path for path in split_paths(listing) if not git_folder(self.path / path) or self.has(path)
            }
            for tree in known:
                absent = copy._changes("diff-index", "--cached", "--diff-filter=D", tree)
                paths.update(change.path for change in absent if self.has(change.path))
            present = set(filter(self.has, paths))
            copy._update(paths - present, "--force-remove")
            copy._update(present, "--add", "--replace")
            return copy._tree()

    def amended(self, tree: str, entries: dict[str, Entry]) -> str:
        with self.scratch() as copy:
            copy.run("read-tree", tree)
            copy._set(entries)
            return copy.text("write-tree")

    def has(self, path: str) -> bool:
        """Whether a file or link is at `path`, and not behind a linked folder."""
        place = self.path / path
        is_file = os.path.islink(place) or os.path.isfile(place)
        return is_file and not any((self.path / folder).is_symlink() for folder in Path(path).parents[:-1])

    @contextmanager
    def scratch(self, *, objects: bool = False) -> Iterator["Checkout"]:
        """This checkout with a throw-away index and, on request, a throw-away place for new objects."""
        with tempfile.TemporaryDirectory(prefix="sess-index-") as folder:
            env = {**self.env, "GIT_INDEX_FILE": os.path.join(folder, "index")}
            if (self.folder / "index").exists():
                # With its time, by which git knows which entries it cannot trust.
                shutil.copy2(self.folder / "index", folder)
            if objects:
                alternates = Path(folder, "objects", "info", "alternates")
                alternates.parent.mkdir(parents=True)
                alternates.write_bytes(os.fsencode(f"{common_folder(self.path)}/objects\n"))
                env["GIT_OBJECT_DIRECTORY"] = os.path.join(folder, "objects")
            yield Checkout(self.path, env)

    def _overrides(self) -> dict[str, str]:
        """Inside a git hook these name the checkout that it runs for, and GitPython cannot unset them."""
        right = {
            "GIT_DIR": self.folder,
            "GIT_WORK_TREE": self.path,
            "GIT_COMMON_DIR": common_folder(self.path),
            "GIT_INDEX_FILE": self.folder / "index",
        }
        return {name: str(value) for name, value in right.items() if name in os.environ}

    def _tree(self) -> str:
        """The index as a tree, with the store as it is committed."""
        if self.resolve("HEAD"):
            self._set({c.path: c.old for c in self._changes("diff-index", "--cached", "HEAD", "--", STORE)})
        return self.text("write-tree")

    def _unhide(self) -> None:
        """Look at files that git was told to assume unchanged, or their edits would be overwritten."""
        entries = split_paths(self.run("ls-files", "-z", "-v"))
        hidden = {entry[2:] for entry in entries if entry[0] in "hsS" and self.has(entry[2:])}
        self._update(hidden, "--no-assume-unchanged")
        self._update(hidden, "--no-skip-worktree")

    def _update(self, paths: set[str], *options: str) -> None:
        if wanted := sorted(path for path in paths if not in_store(path)):
            self.run("update-index", *options, "-z", "--stdin", stdin=join_paths(wanted))

    def _set(self, entries: dict[str, Entry]) -> None:
        if lines := [f"{entry.mode} {entry.id}\t{path}" for path, entry in entries.items()]:
            self.run("update-index", "-z", "--index-info", stdin=join_paths(lines))

    def _changes(self, command: str, *arguments: str) -> list[Change]:
        fields = split_paths(self.run(command, "-z", "--raw", "--no-renames", *arguments))
        changes = []
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = header[1:].split()
            changes.append(Change(path, Entry(old_mode, old_id), Entry(new_mode, new_id)))
        return changes


def in_store(path: str) -> bool:
    return path.partition("/")[0] == STORE

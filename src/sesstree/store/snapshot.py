"""The whole store at one moment."""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from sesstree import files
from sesstree.errors import Damage, SessError
from sesstree.model.branch import Branch, LessonFile
from sesstree.model.delivery import Opening
from sesstree.model.settings import FORMAT
from sesstree.model.tree import Problem, Tree
from sesstree.store import layout
from sesstree.store.journal import Contents

T = TypeVar("T")

FILE_LIMIT = 2 << 20
# Stand in for the contents of a file that must not be read.
_UNREADABLE = {
    b"\0link": "it is a link or not a regular file",
    b"\0large": f"it is larger than {FILE_LIMIT >> 20} MB",
    b"\0denied": "it cannot be opened",
}
_LINK, _LARGE, _DENIED = _UNREADABLE
_CONFIG_NAMES = (layout.CONFIG, "config.yml")  # a near miss is reported, not passed over
_SUFFIXES = {"": ".md", layout.LESSONS: ".md", layout.BINDINGS: ".json", layout.WORKTREES: ".json"}


class Binding(Struct, frozen=True, omit_defaults=True, gc=False):
    """A session's place in the tree. It exists on one machine only."""

    session: str
    agent: str
    branch: str
    at: str
    path: str = ""
    cwd: str = ""
    inherited: int = 0  # turns that belong to the parent
    opening: Opening = ""  # what its history must hold about the branch
    handed_to: str = ""  # after a handoff, the agent of the fresh session that is to follow


class Checkout(Struct, frozen=True):
    """A branch's own worktree."""

    path: str
    base: str


class Parsed(Struct, omit_defaults=True, gc=False):
    data: bytes
    branch: Branch | None = None
    lessons: LessonFile | None = None
    settings: dict[str, Any] = {}
    problem: Problem | None = None


class Cache(Struct):
    version: list[int]
    files: dict[str, Parsed]


def read_contents(store: str) -> Contents:
    contents = {}
    for folder, suffix in _SUFFIXES.items():
        with (
            suppress(FileNotFoundError, NotADirectoryError),
            os.scandir(os.path.join(store, folder)) as entries,
        ):
            for entry in entries:
                name = f"{folder}/{entry.name}" if folder else entry.name
                if name.lower() not in _CONFIG_NAMES and not _is_record(entry.name.lower(), suffix):
                    continue
                if (data := _read(entry)) is not None:
                    contents[name] = data
    if undone := files.read(os.path.join(store, layout.UNDONE)):
        contents[layout.UNDONE] = undone
    return contents


def _is_record(name: str, suffix: str) -> bool:
    return name.endswith(suffix) and not name.startswith((".", "readme."))


def _read(entry: os.DirEntry[str]) -> bytes | None:
    if not entry.is_file(follow_symlinks=False):
        return _LINK
    try:
        with open(entry.path, "rb", buffering=0) as file:
            return _LARGE if os.fstat(file.fileno()).st_size > FILE_LIMIT else file.readall()
    except FileNotFoundError:
        return None
    except PermissionError:
        return _DENIED


class Parser:
    """Parses each version of a file once. Results are kept with the bytes that they came from."""

    def __init__(self, store: str) -> None:
        self._path = os.path.join(store, layout.CACHE, "parsed.msgpack")
        self._changed = False
        # Installing another sess changes these folders, and with them the meaning of the cache.
        package = os.path.dirname(os.path.dirname(__file__))
        self._version = [os.stat(os.path.join(package, part)).st_mtime_ns for part in ("model", "store")]
        self._files: dict[str, Parsed] = {}
        with suppress(OSError, msgspec.DecodeError):
            cache = msgspec.msgpack.decode(files.read(self._path) or b"", type=Cache)
            self._files = cache.files if cache.version == self._version else {}

    def parse(self, name: str, data: bytes) -> Parsed:
        known = self._files.get(name)
        if not known or known.data != data:
            known = self._files[name] = _parse(name, data, known)
            self._changed = True
        return known

    def save(self, names: Mapping[str, object]) -> None:
        if self._changed:
            cache = Cache(
                self._version, {name: parsed for name, parsed in self._files.items() if name in names}
            )
            with suppress(OSError, UnicodeError):
                files.replace(self._path, msgspec.msgpack.encode(cache), private=True, sync=False)
            self._changed = False


def _parse(name: str, data: bytes, known: Parsed | None) -> Parsed:
    from sesstree.store import parsing

    folder, _, file = name.rpartition("/")
    try:
        if data in _UNREADABLE:
            raise Damage(1, _UNREADABLE[data])
        if len(data) > FILE_LIMIT:  # about to be written, and could not be read again
            raise Damage(1, _UNREADABLE[_LARGE])
        if not file.isprintable():
            raise Damage(1, "its name holds a control character")
        if file == layout.CONFIG:
            return Parsed(data, settings=parsing.config(data))
        if name.lower() in _CONFIG_NAMES:
            raise Damage(1, f"settings are read from {layout.CONFIG} only, so move them there")
        if folder:
            return Parsed(data, lessons=parsing.lesson_file(file[:-3], data))
        branch = parsing.branch(file[:-3], data, known.branch if known else None)
        if branch and not file.endswith(".md"):
            raise Damage(1, "its name must end in .md, in lower case")
        return Parsed(data, branch=branch)
    except Damage as damage:
        shown = "".join(letter if letter.isprintable() else "?" for letter in name)
        return Parsed(data, problem=Problem(f"{layout.STORE}/{shown}", damage.line, damage.fault))
    except parsing.NewerFormat as newer:
        raise SessError(
            f"{layout.STORE}/ is format {newer}; this sess reads up to {FORMAT}",
            "upgrade sess, then try again",
        ) from None


class Snapshot:
    def __init__(self, contents: Contents, parser: Parser) -> None:
        self.contents = contents
        self._parsed = {
            name: parser.parse(name, data)
            for name, data in contents.items()
            if not name.startswith(layout.LOCAL)
        }
        self.tree = Tree(
            [parsed.branch for parsed in self._parsed.values() if parsed.branch],
            [parsed.lessons for parsed in self._parsed.values() if parsed.lessons],
            sorted((parsed.problem for parsed in self._parsed.values() if parsed.problem), key=str),
        )

    @property
    def settings(self) -> dict[str, Any]:
        config = self._parsed.get(layout.CONFIG)
        return config.settings if config else {}

    @cached_property
    def all_bindings(self) -> dict[str, Binding]:
        """By session id, oldest first, with those whose branch's file is missing."""
        names = [name for name in self.contents if name.startswith(layout.BINDINGS)]
        found = [binding for name in names if (binding := self._local(name, Binding))]
        return {binding.session: binding for binding in sorted(found, key=lambda binding: binding.at)}

    @cached_property
    def _by_branch(self) -> dict[str, list[Binding]]:
        by_branch = defaultdict(list)
        for binding in self.all_bindings.values():
            by_branch[binding.branch].append(binding)
        return by_branch

    def bindings(self, branch: Branch) -> list[Binding]:
        """Oldest first; the last is the session in which the work goes on."""
        return self._by_branch.get(branch.id, [])

    def current(self, branch: Branch) -> Binding | None:
        return next(reversed(self.bindings(branch)), None)

    def branch_of(self, session_id: str | None) -> Branch | None:
        binding = self.all_bindings.get(session_id or "")
        return self.tree.by_id.get(binding.branch) if binding else None

    def checkout(self, branch: Branch) -> Checkout | None:
        return self._local(f"{layout.WORKTREES}/{branch.id}.json", Checkout)

    @cached_property
    def undone(self) -> dict[str, str]:
        """The claims that `undo` has taken back, by key, as a correction names them."""
        return self._local(layout.UNDONE, dict[str, str]) or {}

    def _local(self, name: str, kind: type[T]) -> T | None:
        try:
            return msgspec.json.decode(self.contents.get(name, b""), type=kind)
        except ValueError:
            return None

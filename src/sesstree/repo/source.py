"""A source file as pointers see it: numbered lines, the same with either line ends."""

import hashlib
import os
from functools import cached_property
from pathlib import Path
from zlib import crc32

from sesstree.repo.layout import owning_checkout

LARGEST_FILE = 32 * 2**20


class Source:
    def __init__(self, data: bytes) -> None:
        self.data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        self.lines = self.data.removesuffix(b"\n").split(b"\n") if self.data else []

    @cached_property
    def blob(self) -> str:
        """The start of git's id for this text, which finds it again in whichever commit comes to hold it."""
        return hashlib.sha1(b"blob %d\0" % len(self.data) + self.data, usedforsecurity=False).hexdigest()[:12]

    @cached_property
    def places(self) -> dict[int, list[int]]:
        """Where the lines with each mark are, counted from 0."""
        places: dict[int, list[int]] = {}
        for index, line in enumerate(self.lines):
            places.setdefault(mark(line), []).append(index)
        return places

    @cached_property
    def filled(self) -> list[int]:
        """Where the lines are that are not blank."""
        return [index for index, line in enumerate(self.lines) if line.strip()]

    @cached_property
    def distinct(self) -> frozenset[bytes]:
        return frozenset(self.lines)

    def digest(self, start: int, length: int) -> str:
        return hashlib.sha256(b"\n".join(self.lines[start : start + length])).hexdigest()[:10]

    def is_unique(self, index: int) -> bool:
        line = self.lines[index]
        return all(other == index or self.lines[other] != line for other in self.places[mark(line)])


def mark(line: bytes) -> int:
    """Sixteen bits: enough to tell a line from its neighbours, too few to give it away."""
    return crc32(line) & 0xFFFF


class Sources:
    """The files of a checkout, each read once, and nothing outside it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._read: dict[str, Source | None] = {}
        self._located: dict[str, Path | None] = {}
        self._checkouts: dict[str, Path] = {}

    def get(self, path: str) -> Source | None:
        if path not in self._read:
            self._read[path] = self._load(path)
        return self._read[path]

    def locate(self, path: str) -> Path | None:
        """Where `path` leads, if that is in the project and not in .git."""
        if path not in self._located:
            self._located[path] = self._resolve(path)
        return self._located[path]

    def checkout(self, path: str) -> Path:
        """The project, or the submodule of it that holds `path`."""
        folder = os.path.dirname(path)
        if folder not in self._checkouts:
            self._checkouts[folder] = owning_checkout(self.root, self.locate(path) or self.root / "any")
        return self._checkouts[folder]

    def _resolve(self, path: str) -> Path | None:
        if not path.isprintable() or os.path.isabs(path) or ".." in path.split("/"):
            return None
        real = os.path.realpath(os.path.join(self.root, path))
        inside = real.removeprefix(os.path.join(self.root, ""))
        return None if inside == real or ".git" in inside.lower().split(os.sep) else Path(real)

    def _load(self, path: str) -> Source | None:
        real = self.locate(path)
        try:
            if real and real.is_file() and real.stat().st_size <= LARGEST_FILE:
                return Source(real.read_bytes())
        except OSError:
            pass
        return None

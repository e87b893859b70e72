"""Which files a pack may draw on."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from sesstree.model import relevance, selector
from sesstree.repo import state
from sesstree.repo.source import Sources
from sesstree.store import layout

LARGEST_NAMED, LARGEST_FOUND = 4 << 20, 512 << 10
_MOST_FROM_A_FOLDER, _MOST_FROM_THE_PROJECT = 20, 8
# A file that was not asked for must score this much of the best one's score.
_LEAST_SHARE = 0.4
_GENERATED = (".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map", ".svg", ".snap")


class File(msgspec.Struct):
    path: str  # relative to the project, or absolute if it is outside
    text: str
    selectors: list[str] = []  # how it was named: "" for the whole file; none if sess found it


class Skipped(msgspec.Struct):
    path: str
    reason: str


class _Unfit(Exception):
    """Why a file cannot be packed."""


def named(
    root: Path, cwd: Path, arguments: Sequence[str], stems: list[str]
) -> tuple[list[File], list[Skipped]]:
    """The files that `arguments` name, and the most relevant of each folder that they name."""
    files: dict[str, File] = {}
    skipped = []
    for argument in arguments:
        name, part = selector.split(argument, lambda name: os.path.exists(_locate(root, cwd, name)))
        try:
            path = _admit(root, _locate(root, cwd, name))
            if (root / path).is_dir():
                if part:
                    raise _Unfit(f"a folder has no {part}")
                for file in _from_folder(root, path, stems):
                    files.setdefault(file.path, file)
            else:
                files.setdefault(path, File(path, _read(root / path, LARGEST_NAMED))).selectors.append(part)
        except _Unfit as reason:
            skipped.append(Skipped(name, str(reason)))
    return list(files.values()), skipped


def relevant(root: Path, stems: list[str]) -> list[File]:
    """The project's files that have most to do with the task. What the store holds belongs in a brief."""
    paths = [path for path in _inside(root, ".") if not path.startswith(f"{layout.STORE}/")]
    ranked = _ranked(root, paths, stems)[:_MOST_FROM_THE_PROJECT]
    return _load(root, (path for score, path in ranked if score and score >= _LEAST_SHARE * ranked[0][0]))


def _locate(root: Path, cwd: Path, name: str) -> Path:
    """From the current folder; else from the project's root, as pointers are written."""
    here = cwd / os.path.expanduser(name)
    return Path(os.path.abspath(here if os.path.exists(here) else root / name))


def _admit(root: Path, given: Path) -> str:
    real = given.resolve()
    if given.is_relative_to(root) and not real.is_relative_to(root):
        raise _Unfit("a link that leaves the project")
    if ".git" in (part.lower() for part in real.parts):
        raise _Unfit("part of git's own files")
    # From the top, because a file outside the project may be in a repository of its own.
    if state.ignored(Path(real.anchor), [real.relative_to(real.anchor).as_posix()]):
        raise _Unfit("git-ignored")
    return (real.relative_to(root) if real.is_relative_to(root) else real).as_posix()


def _from_folder(root: Path, folder: str, stems: list[str]) -> list[File]:
    if os.path.isabs(folder):
        paths = [f"{folder}/{path}" for path in _inside(Path(folder), ".")]
    else:
        paths = _inside(root, folder)
    if not (files := _load(root, (path for _, path in _ranked(root, paths, stems)[:_MOST_FROM_A_FOLDER]))):
        raise _Unfit("no text file in it")
    return files


def _inside(root: Path, folder: str) -> list[str]:
    """Links are left out: one may lead out of the project, or to an ignored file."""
    sources = Sources(root)
    paths = state.listed(root, folder)
    return [path for path in paths if not path.endswith(_GENERATED) and sources.locate(path) == root / path]


def _ranked(root: Path, paths: Sequence[str], stems: list[str]) -> list[tuple[float, str]]:
    readable = []

    def documents() -> Iterable[tuple[str, str]]:
        for path in paths:
            for file in _load(root, [path]):
                readable.append(path)
                yield path, file.text

    return sorted(zip(relevance.scores(stems, documents()), readable, strict=True), key=lambda row: -row[0])


def _load(root: Path, paths: Iterable[str]) -> list[File]:
    files = []
    for path in paths:
        try:
            files.append(File(path, _read(root / path, LARGEST_FOUND)))
        except _Unfit:
            continue
    return files


def _read(path: Path, largest: int) -> str:
    try:
        if not path.is_file():
            raise _Unfit("not a regular file")
        if path.stat().st_size > largest:
            raise _Unfit(f"larger than {largest / 2**20:g} MB")
        text = path.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise _Unfit(error.strerror) from error
    if "\0" in text:
        raise _Unfit("binary")
    return text

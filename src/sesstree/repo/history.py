"""What git knows of files as they were. Each function starts git once or twice, however much it is asked."""

import io
import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from sesstree.repo.command import ask, split_paths
from sesstree.repo.layout import branch_and_commit, git_folder
from sesstree.repo.source import LARGEST_FILE, Source


class Run(Struct, frozen=True):
    """Lines that two versions of a file share, counted from 0."""

    old: int
    new: int
    length: int


def versions(root: Path, names: Collection[str]) -> dict[str, Source]:
    """The files that git has, of those named by id or as `commit:path`."""
    found = {
        name: id
        for name, (id, kind, size) in _identify(root, names)
        if kind == "blob" and size <= LARGEST_FILE
    }
    ids = list(dict.fromkeys(found.values()))
    output = io.BytesIO((ids and ask(root, "cat-file", "--batch", stdin=_batch(ids))) or b"")
    read = {}
    while len(header := output.readline().split()) == 3:
        read[header[0].decode()] = Source(output.read(int(header[2]) + 1)[:-1])
    return {name: read[id] for name, id in found.items() if id in read}


def arrivals(root: Path, commits: Collection[str]) -> dict[str, set[str]]:
    """For each commit that git has, the files of the checkout that were not in it."""
    head = (branch_and_commit(root) or ("", ""))[1]
    known = {name: id for name, (id, kind, _) in _identify(root, commits) if kind == "commit"}
    if not head or not known:
        return {}
    status = split_paths(ask(root, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"))
    fresh = {entry[3:] for entry in status if "A" in entry[:2] or "?" in entry[:2]}
    options = ("--stdin", "--always", "-r", "-z", "--no-renames", "--name-status", "--diff-filter=D")
    # Backwards, from HEAD to the commit, so that each answer opens with that commit's id.
    fields = iter(
        split_paths(ask(root, "diff-tree", *options, stdin=_batch([f"{id} {head}" for id in known.values()])))
    )
    added: dict[str, set[str]] = {}
    paths: set[str] = set()
    for field in fields:
        if field == "D":
            paths.add(next(fields))
        else:
            paths = added.setdefault(field, set())
    return {name: added.get(id, set()) | fresh for name, id in known.items()}


def shared_runs(pairs: Sequence[tuple[Source, Source]]) -> list[list[Run]] | None:
    """Git's diff of each old and new version, or None if it cannot be had."""
    if not pairs:
        return []
    try:
        with tempfile.TemporaryDirectory(prefix="sess-diff-") as folder:
            for side, name in enumerate(("old", "new")):
                os.mkdir(os.path.join(folder, name))
                for number, pair in enumerate(pairs):
                    Path(folder, name, str(number)).write_bytes(b"\n".join([*pair[side].lines, b""]))
            # Spelled out, so that no setting of the user's changes the answer.
            options = "-U0 --inter-hunk-context=0 --text --no-color --no-ext-diff --no-textconv --no-renames"
            manner = "--no-prefix --diff-algorithm=myers --indent-heuristic"
            patch = ask(
                Path(folder), "diff", "--no-index", *f"{options} {manner} old new".split(), fine=(0, 1)
            )
    except OSError:
        return None
    if patch is None:
        return None
    hunks: dict[int, list[tuple[bytes, ...]]] = {}
    current: list[tuple[bytes, ...]] = []
    for number, *hunk in re.findall(
        rb"\n(?:diff --git old/(\d+)|@@ -(\d+),?(\d*) \+(\d+),?(\d*))", b"\n" + patch
    ):
        if number:
            current = hunks[int(number)] = []
        else:
            current.append(tuple(hunk))
    return [list(_between(hunks.get(number, []), len(old.lines))) for number, (old, _) in enumerate(pairs)]


def _between(hunks: list[tuple[bytes, ...]], old_length: int) -> Iterator[Run]:
    """The runs before, between and after the hunks. The first and last may be empty."""
    old = new = 0
    for hunk in hunks:
        old_line, removed, _, added = (int(number or 1) for number in hunk)
        # A hunk that removes nothing is numbered by the line before it.
        length = old_line - bool(removed) - old
        yield Run(old, new, length)
        old, new = old + length + removed, new + length + added
    yield Run(old, new, old_length - old)


def _identify(root: Path, names: Collection[str]) -> Iterator[tuple[str, tuple[str, str, int]]]:
    if names and git_folder(root):
        output = os.fsdecode(ask(root, "cat-file", "--batch-check", stdin=_batch(names)) or b"")
        for name, line in zip(names, output.split("\n"), strict=False):
            if found := re.fullmatch(r"([0-9a-f]+) (\w+) (\d+)", line):
                yield name, (found[1], found[2], int(found[3]))


def _batch(names: Collection[str]) -> bytes:
    return os.fsencode("".join(f"{name}\n" for name in names))

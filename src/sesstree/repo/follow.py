"""Following anchored lines through edits and renames, all of one repository at once."""

import posixpath
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from sesstree.repo import anchors, history
from sesstree.repo.anchors import Anchor
from sesstree.repo.history import Run
from sesstree.repo.source import Source, Sources, mark
from sesstree.repo.state import listed

MOST_CANDIDATES = 3000  # files read in search of a new name
MOST_CANDIDATE_BYTES = 32 * 2**20
COMMON_LINE = 20  # a line in more files than this says nothing about a rename
# Of a file's lines. Below git's half, which is for one commit: years of edits may lie between.
SHARE_OF_RENAMED = 0.35
SHARE_OF_NAMESAKE = 0.15
SHARE_OF_WORDS = 0.5  # kept by neighbours that were reformatted or annotated, not replaced
LIKENESS_ELSEWHERE = 4  # needed to believe that lines went to another file


class Search(Struct, eq=False):
    """Anchored lines, and what has been found out about them. Lines count from 0."""

    path: str
    start: int
    length: int
    anchor: Anchor
    old: Source | None = None  # the file as it was anchored, or failing that as it was committed then
    home: str = ""  # the file that took its place
    outcome: int | Literal["changed", "gone"] = "gone"  # where in `home` the lines start


def follow(sources: Sources, checkout: Path, searches: Sequence[Search]) -> None:
    """Fill in each search. `checkout` is the project or the submodule that holds their files."""
    prefix = "" if checkout == sources.root else f"{checkout.relative_to(sources.root).as_posix()}/"
    names = {
        search: (search.anchor.blob, f"{search.anchor.commit or 'HEAD'}:{search.path.removeprefix(prefix)}")
        for search in searches
    }
    versions = history.versions(checkout, {name for pair in names.values() for name in pair})
    for search, (by_id, by_commit) in names.items():
        search.old = versions.get(by_id) or versions.get(by_commit)
        search.home = search.path
    _look_at_home(sources, searches)

    if lost := [search for search in searches if search.outcome == "gone" or _was_replaced(sources, search)]:
        candidates = _Candidates(sources, checkout, prefix, lost)
        renamed = [search for search in lost if candidates.rehome(search)]
        _look_at_home(sources, renamed)
        for search in lost:
            if search.outcome == "gone" or _was_replaced(sources, search):
                candidates.look_everywhere(search)


def _look_at_home(sources: Sources, searches: Sequence[Search]) -> None:
    homes = {search: new for search in searches if (new := sources.get(search.home))}
    exact = {search: (search.old, new) for search, new in homes.items() if search.old and _is_exact(search)}
    pairs = list(dict.fromkeys(exact.values()))
    diffs = dict(zip(pairs, history.shared_runs(pairs) or [], strict=False))
    for search, new in homes.items():
        if search in exact and exact[search] in diffs:
            search.outcome = _by_diff(search, *exact[search], diffs[exact[search]])
        elif new.blob == search.anchor.blob:
            search.outcome = search.start
        elif found := anchors.search(search.anchor, new, search.start, search.length):
            search.outcome = found[1]
        else:
            search.outcome = "changed" if search.start < len(new.lines) else "gone"
        # Whatever git or a forged anchor suggests, the lines themselves have the last word.
        if (
            isinstance(search.outcome, int)
            and new.digest(search.outcome, search.length) != search.anchor.digest
        ):
            search.outcome = "changed"


def _is_exact(search: Search) -> bool:
    old = search.old
    return (
        old is not None and old.blob == search.anchor.blob and search.start + search.length <= len(old.lines)
    )


def _by_diff(search: Search, old: Source, new: Source, runs: list[Run]) -> int | Literal["changed", "gone"]:
    start, end = search.start, search.start + search.length
    index = bisect_right(runs, start, key=lambda run: run.old) - 1
    run = runs[index]
    kept = run.new + start - run.old if end <= run.old + run.length else None
    # A diff also pairs a brace or a `return None` of deleted code with one in new code.
    if kept is not None and (len(runs) == 1 or any(map(old.is_unique, range(run.old, run.old + run.length)))):
        return kept
    if found := anchors.search(search.anchor, new, start if kept is None else kept, search.length):
        return found[1]
    if kept is not None:
        then, now = _words_around(old, start, search.length), _words_around(new, kept, search.length)
        reworded = len(then & now) >= SHARE_OF_WORDS * min(len(then), len(now))
        return kept if reworded or run.length > search.length + 1 else "changed"
    after = runs[index + 1]
    deleted = run.old + run.length <= start and end <= after.old and after.new == run.new + run.length
    return "gone" if deleted else "changed"


def _words_around(source: Source, start: int, length: int) -> set[bytes]:
    above, below = source.lines[max(0, start - anchors.NEIGHBOURS) : start], start + length
    return set(re.findall(rb"\w+", b" ".join(above + source.lines[below : below + anchors.NEIGHBOURS])))


def _was_replaced(sources: Sources, search: Search) -> bool:
    """Whether the lines are missed in a file that kept its name and little else, as when a stub is left."""
    new = sources.get(search.home)
    if search.outcome != "changed" or not search.old or not new:
        return False
    return 2 * len(search.old.distinct & new.distinct) < len(search.old.distinct)


class _Candidates:
    """The files that lost lines may have gone to: those that are new since they were anchored."""

    def __init__(self, sources: Sources, checkout: Path, prefix: str, lost: Collection[Search]) -> None:
        self.sources = sources
        commits = {search.anchor.commit for search in lost}
        self.arrivals = {
            commit: {prefix + path for path in paths}
            for commit, paths in history.arrivals(checkout, commits - {""}).items()
        }
        paths = set().union(*self.arrivals.values())
        if any(search.anchor.commit not in self.arrivals and not sources.get(search.path) for search in lost):
            paths.update(listed(sources.root, checkout))
        self.files = self._read(paths, {posixpath.basename(search.path) for search in lost})
        self.openings = {search.anchor.opening for search in lost}
        self.similar: dict[tuple[str, Source], dict[str, float]] = {}

    def rehome(self, search: Search) -> bool:
        """Find the file's new name: that of the one file that is the same, or else most like it."""
        if self.sources.get(search.path):
            return False
        scores = dict.fromkeys(self.by_blob.get(search.anchor.blob, ()), 1.0)
        if search.old and not any(self._may_hold(search, path) for path in scores):
            scores = self._similar(search.path, search.old)
        search.home = self._best(search, scores) or search.home
        return search.home != search.path

    def look_everywhere(self, search: Search) -> None:
        """Find lines that left their file, or whose renamed file git cannot show."""
        found = {
            path: hit
            for path in self.by_opening.get(search.anchor.opening, ())
            # A backup or a patch has the lines too, but not the same ending.
            if self._may_hold(search, path)
            and posixpath.splitext(path)[1] == posixpath.splitext(search.path)[1]
            and (hit := anchors.search(search.anchor, self.files[path], search.start, search.length))
            and hit[0] >= LIKENESS_ELSEWHERE
        }
        if best := self._best(search, {path: hit[0] for path, hit in found.items()}):
            search.home, search.outcome = best, found[best][1]

    @cached_property
    def by_blob(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path, source in self.files.items():
            index.setdefault(source.blob, []).append(path)
        return index

    @cached_property
    def by_line(self) -> dict[bytes, list[str]]:
        index: dict[bytes, list[str]] = {}
        for path, source in self.files.items():
            for line in source.distinct:
                index.setdefault(line, []).append(path)
        return index

    @cached_property
    def by_opening(self) -> dict[int, set[str]]:
        index: dict[int, set[str]] = {}
        for line, paths in self.by_line.items():
            if (opening := mark(line)) in self.openings:
                index.setdefault(opening, set()).update(paths)
        return index

    def _similar(self, name: str, old: Source) -> dict[str, float]:
        if (name, old) not in self.similar:
            holders = (self.by_line.get(line, ()) for line in old.distinct if line.strip())
            sharing = Counter(path for paths in holders if len(paths) <= COMMON_LINE for path in paths)
            scores = self.similar[name, old] = {}
            for path, _ in sharing.most_common(COMMON_LINE):
                new = self.files[path].distinct
                shared = len(old.distinct & new)
                namesake = posixpath.basename(path) == posixpath.basename(name)
                if shared >= len(old.distinct) * (SHARE_OF_NAMESAKE if namesake else SHARE_OF_RENAMED):
                    scores[path] = shared / max(len(old.distinct), len(new))
        return self.similar[name, old]

    def _may_hold(self, search: Search, path: str) -> bool:
        if search.anchor.commit in self.arrivals:
            return path != search.home and path in self.arrivals[search.anchor.commit]
        return not self.sources.get(search.path)

    def _best(self, search: Search, scores: dict[str, float]) -> str | None:
        """The highest score wins, then the longest shared end of the path. A tie is no answer."""
        ranked = sorted(
            (score, len(posixpath.commonprefix([path.split("/")[::-1], search.path.split("/")[::-1]])), path)
            for path, score in scores.items()
            if self._may_hold(search, path)
        )
        return ranked[-1][2] if ranked and (len(ranked) == 1 or ranked[-1][:2] != ranked[-2][:2]) else None

    def _read(self, paths: set[str], names: set[str]) -> dict[str, Source]:
        endings = {posixpath.splitext(name)[1] for name in names}

        def unlikeliness(path: str) -> tuple[bool, bool, str]:
            return posixpath.basename(path) not in names, posixpath.splitext(path)[1] not in endings, path

        files, size = {}, 0
        for path in sorted(paths, key=unlikeliness)[:MOST_CANDIDATES]:
            if size < MOST_CANDIDATE_BYTES and (source := self.sources.get(path)):
                files[path] = source
                size += len(source.data)
        return files

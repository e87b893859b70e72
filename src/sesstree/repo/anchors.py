"""An anchor: hashes of the lines pointed at and of their surroundings, and where git may have the file.

The hashes alone find the lines again, for when git never had that version of the file or no longer does.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from msgspec import Struct

from sesstree.repo.source import Source, mark

NEIGHBOURS = 3  # recorded on each side
REACH = 6  # how far from the lines a neighbour may have been pushed
MOST_TWINS = 200  # the nearest copies of the lines that are compared
FARTHEST_HEADING = 200
TELLING_LENGTH = 24  # shorter lines, such as `return None`, turn up anywhere

_NO_LINE = "000"
_FORMAT = "a([0-9a-f]{10}|)-([0-9a-f]{12})-([0-9a-f]{10})([0-9a-f]{4})([0-9a-f])([0-9a-f]{21})"


class Anchor(Struct, frozen=True):
    commit: str  # HEAD at the time, or ""
    blob: str  # the whole file
    digest: str  # the lines
    opening: int  # the mark of the first line
    needed: int  # a likeness that no other copy of the lines had; 0 if there was no other copy
    surroundings: tuple[str, ...]  # the heading, the neighbours above, the neighbours below

    def __str__(self) -> str:
        lines = f"{self.digest}{self.opening:04x}{self.needed:x}"
        return f"a{self.commit}-{self.blob}-{lines}{''.join(self.surroundings)}"


def parse(text: str) -> Anchor | None:
    found = re.fullmatch(_FORMAT, text)
    if not found:
        return None
    commit, blob, digest, opening, needed, surroundings = found.groups()
    return Anchor(
        commit, blob, digest, int(opening, 16), int(needed, 16), (*re.findall("...", surroundings),)
    )


def make(source: Source, start: int, length: int, commit: str) -> Anchor:
    above, below = _neighbours(source, start, length, NEIGHBOURS)
    surroundings = (_heading(source, start), *above, *below)
    digest, opening = source.digest(start, length), mark(source.lines[start])
    twins = (twin for twin in _copies(source, digest, opening, start, length) if twin != start)
    needed = max((_likeness(surroundings, source, twin, length) + 1 for twin in twins), default=0)
    return Anchor(commit[:10], source.blob, digest, opening, needed, surroundings)


def search(anchor: Anchor, source: Source, start: int, length: int) -> tuple[int, int] | None:
    """The likeness and start of the one copy of the lines that can be the anchored one."""
    copies = _copies(source, anchor.digest, anchor.opening, start, length)
    ranked = sorted(((_likeness(anchor.surroundings, source, at, length), at) for at in copies), reverse=True)
    if not ranked or (len(ranked) > 1 and ranked[0][0] == ranked[1][0]):
        return None
    likeness, at = ranked[0]
    telling = sum(len(line.strip()) for line in source.lines[at : at + length]) >= TELLING_LENGTH
    alone = telling and len(ranked) == 1 and not anchor.needed
    return ranked[0] if alone or likeness >= max(anchor.needed, 2) else None


def _copies(source: Source, digest: str, opening: int, near: int, length: int) -> Iterator[int]:
    places = source.places.get(opening, [])
    first = max(0, bisect_left(places, near) - MOST_TWINS // 2)
    return (at for at in places[first : first + MOST_TWINS] if source.digest(at, length) == digest)


def _likeness(surroundings: tuple[str, ...], source: Source, start: int, length: int) -> int:
    """From 0 to 10. The heading, and a nearest neighbour that is still the nearest, count double."""
    heading, old_above, old_below = surroundings[0], surroundings[1:-NEIGHBOURS], surroundings[-NEIGHBOURS:]
    score = 2 * (heading != _NO_LINE and heading == _heading(source, start))
    for old, new in zip((old_above, old_below), _neighbours(source, start, length, REACH), strict=True):
        score += (old[0] == new[0]) + sum(neighbour in new for neighbour in set(old))
    return score


def _neighbours(source: Source, start: int, length: int, count: int) -> tuple[list[str], list[str]]:
    """The lines above and below that are not blank, nearest first."""
    top, bottom = bisect_left(source.filled, start), bisect_left(source.filled, start + length)

    def marks(places: list[int]) -> list[str]:
        return [_short(source.lines[at]) for at in places] + [_NO_LINE] * (count - len(places))

    return marks(source.filled[max(0, top - count) : top][::-1]), marks(
        source.filled[bottom : bottom + count]
    )


def _heading(source: Source, start: int) -> str:
    """The nearest line above that is indented less: what the lines belong to."""
    if depth := _indentation(source.lines[start]):
        for line in reversed(source.lines[max(0, start - FARTHEST_HEADING) : start]):
            if _indentation(line) < depth and line.strip():
                return _short(line)
    return _NO_LINE


def _indentation(line: bytes) -> int:
    return len(line) - len(line.lstrip())


def _short(line: bytes) -> str:
    return f"{mark(line) & 0xFFF:03x}"

"""Reading only the end of a transcript. Loaded by the hook and the status line."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_CHUNK = 1 << 16


def lines_backwards(path: str, end: int | None = None) -> "Iterator[bytes]":
    """The lines before byte `end`, from last to first; none for a missing file. The first may be torn."""
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        position = file.seek(0, os.SEEK_END)
        position = position if end is None else min(position, end)
        pieces: list[bytes] = []  # of a line whose start has not been reached, last first
        while position:
            size = min(_CHUNK, position)
            position = file.seek(position - size)
            first, *rest = file.read(size).split(b"\n")
            for line in reversed(rest):
                yield line + b"".join(reversed(pieces))
                pieces = []
            pieces.append(first)
        yield b"".join(reversed(pieces))


def complete_size(path: str) -> int:
    """The size of the file without a last line that is still being written."""
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    return size - len(next(lines_backwards(path, size), b""))


def lines_between(path: str, start: int, end: int) -> list[bytes]:
    if start >= end:
        return []
    with open(path, "rb") as file:
        file.seek(start)
        return file.read(end - start).split(b"\n")[:-1]

"""The two ends of a command's output, kept in constant memory."""

from sesstree.model.text import printable

_KEPT_BYTES = 1 << 17
_LONGEST_LINE = 300


class Ends:
    def __init__(self) -> None:
        self.size = 0
        self._breaks = 0
        self._first = b""
        self._last = b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._breaks += data.count(b"\n")
        self._first += data[: _KEPT_BYTES - len(self._first)]
        self._last = (self._last + data)[-_KEPT_BYTES:]

    @property
    def lines(self) -> int:
        return self._breaks + (self._last[-1:] not in (b"", b"\n"))

    def excerpt(self, head: int, tail: int) -> tuple[list[str], list[str]]:
        """The first and the last lines, fit to be shown. No line is in both."""
        first = _split(self._first)[:head]
        if len(first) == self.lines and self.size > _KEPT_BYTES:
            first[-1] += _split(self._last)[-1]  # the last line runs on past what was kept of the start
        wanted = min(tail, self.lines - len(first))
        last = _split(self._last)[-wanted:] if wanted else []
        return [_shown(line) for line in first], [_shown(line) for line in last]

    def last_words(self) -> str:
        return next((shown for line in reversed(_split(self._last)) if (shown := _shown(line).strip())), "")


def _split(data: bytes) -> list[bytes]:
    return data.removesuffix(b"\n").split(b"\n") if data else []


def _shown(line: bytes) -> str:
    # Of a progress bar, only the last state.
    text = printable(line.rstrip(b"\r").rsplit(b"\r", 1)[-1].decode("utf-8", "replace"))
    half = _LONGEST_LINE // 2
    return text if len(text) <= _LONGEST_LINE else f"{text[:half]} … {text[-half:]}"

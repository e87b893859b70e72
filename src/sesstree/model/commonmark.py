"""What the Markdown parser says about code blocks, and the comments that a page does not show."""

from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from sesstree.model.text import printable

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_OPEN, _CLOSE = "<!--", "-->"
_ZERO_WIDTH = "\ufeff\u200b"


class Line(Struct, gc=False):
    shown: str
    hidden: str | None = None  # a comment, or this line's part of one
    is_code: bool = False


def blocks(text: str) -> "list[Token]":
    return _parser().parse(text)


def lines(text: str) -> list[Line]:
    """A comment begins a line or ends one. In the middle of a sentence it is text."""
    found = [Line(printable(line).lstrip(_ZERO_WIDTH)) for line in text.split("\n")]
    for token in _closed_fences("\n".join(line.shown for line in found)):
        for line in found[slice(*token.map or (0, 0))]:
            line.is_code = True
    last_close = max((number for number, line in enumerate(found) if _CLOSE in line.shown), default=-1)
    is_open = False
    for line in found[: last_close + 1]:
        if is_open or (not line.is_code and line.shown.lstrip().startswith(_OPEN)):
            comment, close, line.shown = line.shown.partition(_CLOSE)
            line.hidden, is_open = comment + close, not close
        elif not line.is_code and ends_in_comment(line.shown):
            line.shown, _, comment = line.shown.rpartition(f" {_OPEN}")
            line.hidden = _OPEN + comment
    return found


def ends_in_comment(line: str) -> bool:
    _, opening, comment = line.rstrip().rpartition(f" {_OPEN}")
    return bool(opening) and comment.endswith(_CLOSE) and comment.count(_CLOSE) == 1


def comments(some: list[Line]) -> list[str]:
    hidden = "\n".join(line.hidden for line in some if line.hidden is not None)
    return [part.lstrip() + _CLOSE for part in hidden.split(_CLOSE)[:-1]]


def as_comment(text: str) -> str:
    return f"{_OPEN} {text.replace(_CLOSE, '-- >')} {_CLOSE}"


def close_fence(text: str) -> str:
    """An unclosed code block would swallow whatever is written below it."""
    last = blocks(f"{text}\n\n.")[-1]
    return f"{text}\n{last.markup}" if last.type == "fence" else text


def _closed_fences(text: str) -> "list[Token]":
    """One that is never closed is a slip, and hides no section below it."""
    if "```" not in text and "~~~" not in text:
        return []
    return [token for token in blocks(f"{text}\n\n.")[:-1] if token.type == "fence"]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    unwanted = ["inline", "text_join", "reference", "lheading"]
    return MarkdownIt("commonmark", {"html": False}).disable(unwanted)

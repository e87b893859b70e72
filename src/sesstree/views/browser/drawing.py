"""Lines as Textual draws them. No text goes through a markup parser."""

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from sesstree.model.text import printable
from sesstree.views.lines import Line, Styled


def _styled(line: Line) -> list[Styled]:
    return [
        (printable(span), "") if isinstance(span, str) else (printable(span[0]), span[1]) for span in line
    ]


def text(line: Line) -> Text:
    return Text.assemble(*_styled(line))


def strip(line: Line) -> Strip:
    return Strip(Segment(words, Style.parse(style or "none")) for words, style in _styled(line))

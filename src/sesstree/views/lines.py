"""Styled lines. Text and style are kept apart, so users' text is never read as markup."""

from collections.abc import Iterable, Sequence

from sesstree.model.text import printable

Styled = tuple[str, str]  # text and a rich style
Span = str | Styled
Line = Sequence[Span]

_NARROW_GLYPHS = dict.fromkeys(map(ord, "○●◆✓✕·├└─│→…"))


def plain(line: Line) -> str:
    return printable("".join(span if isinstance(span, str) else span[0] for span in line))


def coloured(line: Line) -> str:
    from rich.color import ColorSystem
    from rich.style import Style

    return "".join(
        printable(span)
        if isinstance(span, str)
        else Style.parse(span[1] or "none").render(printable(span[0]), color_system=ColorSystem.STANDARD)
        for span in line
    )


def _is_narrow(text: str) -> bool:
    """Every character takes one cell. Most logs are like this, and need not load rich's tables."""
    return text.isascii() or text.translate(_NARROW_GLYPHS).isascii()


def _cut(text: str, cells: int) -> str:
    if _is_narrow(text):
        return text[:cells]
    from rich.cells import set_cell_size

    return set_cell_size(text, cells)


def width(text: str) -> int:
    if _is_narrow(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def pad(text: str, cells: int) -> str:
    return text + " " * (cells - width(text))


def crop(line: Line, cells: int) -> Line:
    if width(plain(line)) <= cells:
        return line
    cropped: list[Span] = []
    for span in line:
        text, style = (span, "") if isinstance(span, str) else span
        if width(text) >= cells:
            return [*cropped, (_cut(text, max(cells - 1, 0)) + "…", style)]
        cropped.append(span)
        cells -= width(text)
    return cropped


def table(rows: Iterable[Line], gap: int = 2) -> list[Line]:
    """Align the rows' spans in columns."""
    cells = [[(span, "") if isinstance(span, str) else span for span in row] for row in rows]
    columns = max(map(len, cells), default=0)
    widths = [max((width(row[n][0]) for row in cells if len(row) > n + 1), default=0) for n in range(columns)]
    return [
        [
            (pad(text, widths[n] + gap) if n + 1 < len(row) and widths[n] else text, style)
            for n, (text, style) in enumerate(row)
        ]
        for row in cells
    ]

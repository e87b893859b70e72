"""Stretches of text, and their replacement."""

from collections.abc import Iterable

PLACEHOLDER = "[redacted]"
Span = tuple[int, int]


def united(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch or overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def blank(text: str, spans: Iterable[Span], keep_lines: bool = False) -> str:
    parts, position = [], 0
    for start, end in united(spans):
        parts += [
            text[position:start],
            PLACEHOLDER,
            "\n" * text.count("\n", start, end) if keep_lines else "",
        ]
        position = end
    return "".join([*parts, text[position:]])

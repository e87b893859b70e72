"""The items of a section: each list item, paragraph or code block, as one line."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from sesstree.model import commonmark
from sesstree.model.markdown import Section
from sesstree.model.text import one_line, printable

Form = Literal["listed", "paragraph", "heading", "quote", "code"]

_FORMS: dict[tuple[str, int], Form] = {
    ("list_item_open", 1): "listed",
    ("paragraph_open", 0): "paragraph",
    ("blockquote_open", 0): "quote",
    ("heading_open", 0): "heading",
    ("fence", 0): "code",
    ("code_block", 0): "code",
}
_BULLET = re.compile(r"\s*(?:[-*+•◦▪–—]|\d{1,9}[.)])(?:\s+|$)(?:\[ \]\s+)?")
# Bullets from a word processor, and those with no ordinary space after them.
_LOOSE_BULLET = re.compile(r"^(\s*)(?:[•◦▪]\s*|[–—]\s|[-*+]\xa0|-(?=[A-Z][a-z]))")
_LEAD_IN = re.compile(r".*:\**|\*\*[^*]{0,30}[^*.!?]\*\*")


class Item(Struct):
    text: str
    form: Form
    start: int
    end: int  # past its last line
    section: Section

    @property
    def is_lead_in(self) -> bool:
        """It introduces the items below it."""
        return self.form == "heading" or (self.form == "paragraph" and bool(_LEAD_IN.fullmatch(self.text)))


def of(section: Section) -> list[Item]:
    lines = _evened([line.shown for line in section.lines])
    tokens = commonmark.blocks("\n".join(lines))
    bulleted = {token.map[0] for token in tokens if token.map and token.type == "list_item_open"}
    found = []
    for token in tokens:
        if not token.map or not (form := _FORMS.get((token.type, token.level))):
            continue
        first, last = token.map
        while last > first + 1 and not lines[last - 1].strip():
            last -= 1
        if form == "paragraph" and last == first + 2 and set(lines[last - 1].strip()) == {"="}:
            form = "heading"
        for start, end in _statements(lines, first, last) if form == "paragraph" else [(first, last)]:
            if text := _text(form, token.content, lines[start:end], start, bulleted):
                found.append(Item(text, form, section.start + start, section.start + end, section))
    return found


def replace(text: str, replacements: list[tuple[Item, str]]) -> str:
    """Put a line of text in each item's place, or take the item out. Its bullet and comments stay."""
    lines = text.split("\n")
    done, copied = [], 0
    for item, new in sorted(replacements, key=lambda pair: pair[0].start):
        done += [*lines[copied : item.start], *_rewritten(item, lines[item.start], new)]
        copied = item.end
    return "\n".join([*done, *lines[copied:]])


def _rewritten(item: Item, first_line: str, new: str) -> list[str]:
    own = item.section.lines[item.start - item.section.start : item.end - item.section.start]
    shown = own[0].shown
    if new and item.form not in ("listed", "paragraph"):  # as a paragraph it would run into its neighbours
        new = f"\n{new}\n"
    # An item can share its line with its section's title, as in "**Goal:** ship it".
    is_by_title = item.start == item.section.start and item.section.level
    title = printable(first_line).rpartition(shown.strip())[0] if is_by_title else ""
    bullet = _BULLET.match(shown) or _LOOSE_BULLET.match(shown)
    lead = bullet[0] if bullet and item.form == "listed" else ""
    line = title + lead + new if new else title.rstrip()
    hidden = [each.hidden for each in own if each.hidden is not None]
    if line and own[0].hidden and commonmark.ends_in_comment(first_line):
        return [f"{line} {hidden[0]}", *hidden[1:]]
    above = 1 if own[0].hidden else 0
    return [*hidden[:above], *([line] if line else []), *hidden[above:]]


def _evened(lines: list[str]) -> list[str]:
    """Stray indentation must not turn a list into code, nor a typed bullet into prose."""
    lines = [line.expandtabs(4) for line in lines]
    margin = next((len(line) - len(line.lstrip()) for line in lines if line.strip()), 0)
    return [_LOOSE_BULLET.sub(r"\1- ", line[:margin].lstrip() + line[margin:]) for line in lines]


def _statements(lines: list[str], first: int, last: int) -> Iterator[tuple[int, int]]:
    """Sentences that begin alike, each on its line ("Tried…", "Tried…"), are a list without bullets."""

    def opening(number: int) -> list[str]:
        return lines[number].lstrip(" ~").split(maxsplit=1)[:1]

    start, word = first, opening(first)
    for number in range(first + 1, last):
        if lines[number - 1].rstrip().endswith((".", "!", ")", "~")) and opening(number) == word:
            yield start, number
            start = number
    yield start, last


def _text(form: Form, code: str, lines: list[str], start: int, bulleted: set[int]) -> str:
    if form == "code":
        return "; ".join(filter(None, map(one_line, code.split("\n"))))
    if form == "heading":
        return one_line(lines[0].strip("#: ")) + ":"
    parts: list[str] = []
    for number, line in enumerate(lines, start):
        line = line.lstrip("> ") if form == "quote" else line
        # Only the parser can tell a bullet from a wrapped line that begins with "401." or a minus.
        if number in bulleted and (bullet := _BULLET.match(line)):
            line = line[bullet.end() :]
            if parts and parts[-1][-1] not in ".:;!?":
                parts[-1] += ";"
        if line := one_line(line):
            parts.append(line)
    return " ".join(parts)

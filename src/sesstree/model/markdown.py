"""Sections and list items of Markdown as people and models really write it."""

import re
from collections.abc import Collection
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct

from sesstree.model.text import one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_HASHES = re.compile(r"\s*(#{1,6})(?!#)(\s*)(\S.*)")
_BOLD = re.compile(r" {0,3}(?:\d+[.)] +)?(\*\*|__)([^*_]{1,60})\1\s*(:?)\s*(.*)")
_LABEL = re.compile(r" {0,3}([^\W\d_][\w ]{0,40}):\s*(.*)")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})\s*")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d{1,9}[.)])(?:\s+|$)(?:\[[ xX]\]\s+)?")
_BELOW_ALL_HEADINGS = 7


class Section(Struct):
    """Lines are counted from 0, and `end` is past the last."""

    title: str  # as written
    key: str  # for comparing
    start: int
    end: int
    lines: list[str]  # one for each from `start` to `end`, less the heading and comments

    @property
    def text(self) -> str:
        return "\n".join(line.rstrip() for line in self.lines).strip("\n")


class Item(Struct):
    """A list item, paragraph or code block, as one line."""

    text: str
    start: int
    end: int


def title_key(title: str) -> str:
    """Equal for "Open questions", "2. OPEN QUESTIONS:" and "**Open Question**"."""
    words = re.sub(r"\([^()]*\)|[\W\d_]+", " ", title).casefold()
    return one_line(words).removesuffix("s")


def sections(text: str, known: Collection[str]) -> list[Section]:
    """Split at the titles whose keys are `known`, in any style, and at other headings of equal rank.

    The first section has no title and holds what stands above them all.
    """
    lines, fenced = _visible_lines(text)
    has_headings = any(
        (found := _HASHES.fullmatch(line)) and title_key(found[3]) in known
        for number, line in enumerate(lines)
        if number not in fenced
    )
    found_sections = [Section("", "", 0, 0, [])]
    rank = _BELOW_ALL_HEADINGS
    seen = set()
    for number, line in enumerate(lines):
        underlined = number + 1 < len(lines) and bool(_UNDERLINE.fullmatch(lines[number + 1]))
        heading = None if number in fenced else _heading(line, underlined, labels=not has_headings)
        if heading:
            level, title, rest = heading
            key = title_key(title)
            is_label = level == _BELOW_ALL_HEADINGS
            is_repeat = is_label and key in seen
            if not is_repeat if key in known else not is_label and level <= rank:
                found_sections.append(Section(title.strip("*_: #"), key, number, number, []))
                seen.add(key)
                rank, line = (level if key in known or len(seen) > 1 else _BELOW_ALL_HEADINGS), rest
                if underlined:
                    lines[number + 1] = ""
        found_sections[-1].lines.append(line)
        found_sections[-1].end = number + 1
    return found_sections


def items(section: Section) -> list[Item]:
    # Stray indentation must not turn a list into code, nor a typed bullet into prose.
    margin = min((len(line) - len(line.lstrip()) for line in section.lines if line.strip()), default=0)
    lines = [re.sub(r"^(\s*)•", r"\1-", line[margin:]) for line in section.lines]
    found = []
    for token in _blocks("\n".join(lines)):
        whole = token.type == "list_item_open" and token.level == 1
        loose = token.type in ("paragraph_open", "heading_open", "fence", "code_block") and token.level == 0
        if token.map and (whole or loose or (token.type == "blockquote_open" and token.level == 0)):
            start, end = token.map
            while end > start + 1 and not lines[end - 1].strip():
                end -= 1
            if text := _flatten(token.content.split("\n") if token.type == "fence" else lines[start:end]):
                found.append(Item(text, section.start + start, section.start + end))
    return found


def unwrap(text: str) -> str:
    """Take off a code fence that holds a whole reply, with at most some chat around it."""
    lines = text.strip().split("\n")
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith(("```", "~~~"))]
    if len(fences) < 2 or lines[fences[0]].strip("`~ ").lower() not in ("", "md", "markdown", "text"):
        return text
    outside = lines[: fences[0]] + lines[fences[-1] + 1 :]
    if any(_heading(line, False, labels=False) or title_key(line[:8]) == "summary" for line in outside):
        return text
    return "\n".join(lines[fences[0] + 1 : fences[-1]])


def close_fence(text: str) -> str:
    """An unclosed code block would swallow whatever is written below it."""
    tokens = _blocks(text + "\n\n.")
    last = tokens[-1]
    return f"{text}\n{last.markup}" if last.type == "fence" else text


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join", "reference"])


def _blocks(text: str) -> "list[Token]":
    return _parser().parse(text)


def _visible_lines(text: str) -> tuple[list[str], set[int]]:
    """The lines with comments that begin a line blanked, and the numbers of those in code fences."""
    fences = [token.map for token in _blocks(text) if token.type == "fence" and token.map]
    fenced = {number for start, end in fences for number in range(start, end)}
    lines = text.split("\n")
    last_closing = max((number for number, line in enumerate(lines) if "-->" in line), default=-1)
    in_comment = False
    for number, line in enumerate(lines[: last_closing + 1]):
        if in_comment or (number not in fenced and line.lstrip().startswith("<!--")):
            _, closing, lines[number] = line.partition("-->")
            in_comment = not closing
    return lines, fenced


def _heading(line: str, underlined: bool, labels: bool) -> tuple[int, str, str] | None:
    """The level, the title and any text that follows on the line."""
    if found := _HASHES.fullmatch(line):
        title, _, rest = found[3].partition(": ")
        if rest and len(title.split()) <= 2 and len(found[1]) > 1:
            return len(found[1]), title, rest
        return len(found[1]) if found[2] else _BELOW_ALL_HEADINGS, found[3].strip(), ""
    if found := _BOLD.fullmatch(line):
        if not found[4] or (labels and (found[3] or found[2].rstrip().endswith(":"))):
            return _BELOW_ALL_HEADINGS, found[2], found[4]
    elif (found := _LABEL.fullmatch(line)) and labels:
        return _BELOW_ALL_HEADINGS, found[1], found[2]
    elif underlined and line.strip() and not _BULLET.match(line):
        return _BELOW_ALL_HEADINGS, line.strip(), ""
    return None


def _flatten(lines: list[str]) -> str:
    parts: list[str] = []
    for line in lines:
        bullet = _BULLET.match(line)
        if bullet and parts and parts[-1] and parts[-1][-1] not in ".:;!?":
            parts[-1] += ";"
        parts.append(one_line(line[bullet.end() :] if bullet else line))
    return one_line(" ".join(parts))

"""The sections of Markdown as people and models really write it."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from msgspec import Struct

from sesstree.model import commonmark
from sesstree.model.commonmark import Line
from sesstree.model.text import one_line

# Below the six levels of `#` come the other ways in which people mark a title.
UNDERLINED, BOLD, LABEL = 7, 8, 9

_NUMBER = r"(?:\d{1,3}[.)]\s+)?"
_HASHES = re.compile(r"(\s*)(#{1,6})(?!#)(\s*)(\S.*)")
_BOLD = re.compile(rf"\s*{_NUMBER}(\*\*|__)([^*_]{{1,60}})\1\s*([:：]?)\s*(.*)")
_LABEL = re.compile(r" {0,3}([^\W\d_][\w ]{0,40})[:：](?:\s+(.*))?")
_UNDERLINE = re.compile(r" {0,3}(={2,}|-{2,})\s*")
_TITLE_AND_TEXT = re.compile(r"([^:]{1,60}):(?:\*\*)?\s+(\S.*)")
_ASIDE = re.compile(r"\([^()]*\)")
_EMPTIED = ("state", "next")  # sess replaces what they hold, which must not change where they end
_SYNONYMS = {
    "lessons learned": "lesson",
    "lessons learnt": "lesson",
    "next step": "next",
    "current state": "state",
}


class Heading(Struct, frozen=True):
    level: int
    title: str
    rest: str = ""  # text on the title's own line, as in "**Goal:** ship it"
    is_clear: bool = True  # it looks like a heading whatever it says

    @property
    def key(self) -> str:
        return title_key(self.title)


class Section(Struct):
    """Lines are counted from 0."""

    title: str  # as written
    key: str  # for comparing
    level: int
    start: int
    lines: list[Line]  # from the title's line on, without the title

    @property
    def end(self) -> int:
        return self.start + len(self.lines)

    @property
    def text(self) -> str:
        return "\n".join(line.shown.rstrip() for line in self.lines).strip("\n")

    @property
    def comments(self) -> list[str]:
        return commonmark.comments(self.lines)

    @property
    def qualifier(self) -> str:
        """What "Cause (suspected)" says beyond "Cause"."""
        return " ".join(_ASIDE.findall(self.title))


@lru_cache(1000)
def title_key(title: str) -> str:
    """Equal for "Open questions", "2. OPEN QUESTIONS:" and "**Open Question** (few)"."""
    letters = unicodedata.normalize("NFKC", _ASIDE.sub(" ", title)).casefold()
    words = one_line(re.sub(r"[\W_]+", " ", letters)).lstrip("0123456789 ").removesuffix("s")
    return _SYNONYMS.get(words, words)


def marked(title: str, level: int) -> str:
    """A title in the style of its neighbours."""
    if level < UNDERLINED:
        return f"{'#' * level} {title}"
    return {UNDERLINED: f"{title}\n{'-' * len(title)}", BOLD: f"**{title}**", LABEL: f"{title}:"}[level]


def sections(text: str, known: Collection[str], likely: Collection[str] = ()) -> list[Section]:
    """Split at the titles whose keys are `known`, in any style, and at other headings of their level.

    A `likely` title may also be a sub-heading, so at a lower level it only ends a list of lessons.
    The first section has no title, and holds what stands above them all.
    """
    lines = commonmark.lines(text)
    known = {*known, *likely}
    headings = _headings(lines, known)
    if (page_title := _page_title(headings, known, lines)) is not None:
        del headings[page_title]
    outline = _Outline(headings.values(), known, likely)
    found = [Section("", "", 0, 0, [])]
    for number, line in enumerate(lines):
        heading = headings.get(number)
        if outline.begins_section(line.shown, heading) and heading:
            title = heading.title.strip("*_:： ").removesuffix(" " + "#" * heading.level)
            found.append(Section(title, title_key(title), heading.level, number, []))
            line.shown = heading.rest
            if _is_underlined(lines, number) and not heading.rest:
                lines[number + 1].shown = ""
        found[-1].lines.append(line)
    return found


class _Outline:
    """Goes down a page, and tells the headings that begin a section from sub-headings and look-alikes."""

    def __init__(self, headings: Iterable[Heading], known: Collection[str], likely: Collection[str]) -> None:
        self._known, self._likely = known, likely
        titles = [heading for heading in headings if heading.key in known]
        self._highest = {each.key: each.level for each in sorted(titles, key=lambda each: -each.level)}
        # The level at which this page writes its sections.
        self._level = next((each.level for each in titles if each.level == self._highest[each.key]), 2)
        self._open: str | None = None
        self._has_text = False

    def begins_section(self, line: str, heading: Heading | None) -> bool:
        is_known = heading is not None and heading.key in self._known
        if not heading or not (self._is_known_section if is_known else self._is_other_section)(heading):
            self._has_text |= self._open is not None and bool(line.strip("=- \t"))
            return False
        self._open, self._has_text = heading.key, bool(heading.rest)
        if is_known and heading.level < UNDERLINED:
            self._level = heading.level
        return True

    def _is_other_section(self, heading: Heading) -> bool:
        # Right below a title, a bold line is that section's first words.
        is_opening = heading.level >= UNDERLINED and not self._has_text and self._open not in _EMPTIED
        return heading.is_clear and heading.level <= self._level and not is_opening

    def _is_known_section(self, heading: Heading) -> bool:
        if heading.level <= max(self._level, 2):
            return True
        if heading.level > self._highest[heading.key]:
            return False  # the section of that name is elsewhere
        if self._open is None:
            return True
        if self._open == "lesson" and heading.level < LABEL and heading.key != "summary":
            return True  # or its text would be taken for lessons
        is_in_passing = self._level < UNDERLINED and (bool(heading.rest) or heading.key == "summary")
        if is_in_passing or heading.key in self._likely:
            return False
        return self._open in self._known or heading.key == "lesson"


def _page_title(headings: dict[int, Heading], known: Collection[str], lines: list[Line]) -> int | None:
    """The line of one that looks like a section, as "# Decision: use SQLite" does right above "## Summary"."""
    named = [number for number, heading in headings.items() if heading.key in known]
    if len(named) < 2 or any(line.shown.strip() for line in lines[named[0] + 1 : named[1]]):
        return None
    first, second = headings[named[0]], headings[named[1]]
    return named[0] if first.level == 1 < second.level and second.key in ("summary", first.key) else None


def _headings(lines: list[Line], known: Collection[str]) -> dict[int, Heading]:
    found = {}
    for number, line in enumerate(lines):
        if line.is_code or not (text := line.shown.rstrip()):
            continue
        heading = _hashed(text, known) or _bold(text) or _label(text)
        if not heading and _is_underlined(lines, number) and text.lstrip()[0].isalpha():
            heading = Heading(UNDERLINED, text.strip(), is_clear=not _is_sentence(text))
        if heading:
            found[number] = heading
    return found


def _hashed(line: str, known: Collection[str]) -> Heading | None:
    if not (found := _HASHES.fullmatch(line)):
        return None
    indent, hashes, space, title = found.groups()
    # "#12 is fixed" is no heading, and nor is a comment in indented code.
    is_indented = len(indent.expandtabs(4)) > 3
    if is_indented and len(hashes) == 1:
        return None
    is_clear = bool(space) and not is_indented
    both = _TITLE_AND_TEXT.fullmatch(title)
    if both and title_key(both[1]) in known and title_key(title) not in known:
        return Heading(len(hashes), both[1], both[2], is_clear)
    return Heading(len(hashes), title, "", is_clear)


def _bold(line: str) -> Heading | None:
    if not (found := _BOLD.fullmatch(line)):
        return None
    _, title, colon, rest = found.groups()
    if rest and not colon and not title.rstrip().endswith((":", "：")):
        return None
    return Heading(BOLD, title, rest, not rest and not _is_sentence(title))


def _label(line: str) -> Heading | None:
    found = _LABEL.fullmatch(line)
    return Heading(LABEL, found[1], found[2] or "", is_clear=False) if found else None


def _is_underlined(lines: list[Line], number: int) -> bool:
    return number + 1 < len(lines) and bool(_UNDERLINE.fullmatch(lines[number + 1].shown))


def _is_sentence(text: str) -> bool:
    return text.rstrip().endswith((".", "!", "?"))

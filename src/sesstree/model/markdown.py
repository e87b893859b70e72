"""The sections of Markdown as people and models really write it."""

import re
import unicodedata
from collections.abc import Collection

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


def title_key(title: str) -> str:
    """Equal for "Open questions", "2. OPEN QUESTIONS:" and "**Open Question** (few)"."""
    letters = unicodedata.normalize("NFKC", _ASIDE.sub(" ", title)).casefold()
    words = one_line(re.sub(r"[\W_]+", " ", letters)).lstrip("0123456789 ").removesuffix("s")
    return _SYNONYMS.get(words, words)


def marked(title: str, level: int) -> str:
    """A title in the style of its neighbours."""
    if level < UNDERLINED:
        return f"{'#' * level} {title}"
    return {BOLD: f"**{title}**", LABEL: f"{title}:"}.get(level, f"## {title}")


def sections(text: str, known: Collection[str]) -> list[Section]:
    """Split at the titles whose keys are `known`, in any style, and at other headings of their level.

    The first section has no title, and holds what stands above them all.
    """
    lines = commonmark.lines(text)
    starts = _section_headings(_headings(lines, known), known, lines)
    found = [Section("", "", 0, 0, [])]
    for number, line in enumerate(lines):
        if heading := starts.get(number):
            title = heading.title.strip("*_:： ").removesuffix(" " + "#" * heading.level)
            found.append(Section(title, title_key(title), heading.level, number, []))
            line.shown = heading.rest
            if _is_underlined(lines, number) and not heading.rest:
                lines[number + 1].shown = ""
        found[-1].lines.append(line)
    return found


def _section_headings(
    headings: dict[int, Heading], known: Collection[str], lines: list[Line]
) -> dict[int, Heading]:
    """Those that begin a section. The others are sub-headings, or text that only looks like a title."""
    keys = {number: title_key(heading.title) for number, heading in headings.items()}
    named = [number for number in headings if keys[number] in known]
    if len(named) > 1 and headings[named[0]].level == 1 < headings[named[1]].level:
        first, second = named[:2]
        is_bare = not any(line.shown.strip() for line in lines[first + 1 : second])
        if is_bare and (keys[first] == keys[second] or headings[second].level < UNDERLINED):
            del named[0], headings[first]  # the page's title, as in "# Decision: use SQLite"
    highest: dict[str, int] = {}
    for number in named:
        highest[keys[number]] = min(headings[number].level, highest.get(keys[number], LABEL))

    level = next((headings[n].level for n in named if headings[n].level == highest[keys[n]]), 2)
    current, current_start = "", -1
    chosen = {}
    for number, heading in headings.items():
        key = keys[number]
        if key not in known:
            is_section = heading.is_clear and heading.level <= level
            if is_section and heading.level >= UNDERLINED:
                # Right below a title, a bold line is that section's first words.
                above = range(number - 1, current_start, -1)
                is_section = bool(chosen) and (
                    bool(chosen[current_start].rest) or any(_is_prose(lines[n]) for n in above)
                )
        elif heading.level <= max(level, 2):
            is_section = True
        elif heading.level > highest[key] or (heading.rest and heading.level > UNDERLINED > level):
            is_section = False
        elif key == "summary":
            is_section = not chosen or level >= UNDERLINED
        else:
            is_section = current in known or key == "lesson" or not chosen
        if is_section:
            chosen[number] = heading
            current, current_start = key, number
            level = heading.level if key in known and heading.level < UNDERLINED else level
    return chosen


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


def _is_prose(line: Line) -> bool:
    return bool(line.shown.strip()) and not _UNDERLINE.fullmatch(line.shown)

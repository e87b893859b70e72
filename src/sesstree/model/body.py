"""The Markdown of a branch's file: its notes and, from `## Summary` on, its conclusion."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from sesstree.model import markdown, pointer
from sesstree.model.branch import SECTION_TITLES, Claim, ClaimKind, Conclusion, digest
from sesstree.model.markdown import Item, Section, title_key
from sesstree.model.text import one_line, shorten

KINDS: dict[str, ClaimKind] = {title_key(title): kind for kind, title in SECTION_TITLES.items()}
KINDS |= {"next step": "next", "lessons learned": "lesson", "current state": "state"}
_KNOWN = {*KINDS, "summary"}
_STRUCK = re.compile(r"~~(.+)~~(?:\s*\(withdrawn:?\s*(.*)\))?\.?")
_NOTHING = re.compile(
    r"\W*(none( (yet|recorded|found|so far))?|n/?a|nothing|no lessons|tbd)?\W*", re.IGNORECASE
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)[.!?][)\"'*`]*(?=\s)|[。！？]")
_HEADLINE_LIMIT = 300


def claim(kind: ClaimKind, text: str, owner: str = "") -> Claim:
    """A note's id depends on its branch; a lesson's on its words alone."""
    struck = _STRUCK.fullmatch(text)
    words = struck[1] if struck else text
    essence = unicodedata.normalize("NFKC", pointer.without_lines(words)).casefold()
    key = digest(one_line(essence).rstrip("."), *(() if kind == "lesson" else (owner, kind)))
    pointers = tuple(map(str, pointer.find(words)))
    return Claim(kind, key, words, pointers, (struck[2] or "") if struck else None)


def claim_items(section: Section) -> list[Item]:
    found = [item for item in markdown.items(section) if not _NOTHING.fullmatch(item.text)]
    if KINDS.get(section.key) == "lesson":
        return [item for item in found if not item.text.endswith(":")]  # a list's lead-in
    return found


def loose_lessons(text: str) -> list[tuple[Claim, Item]]:
    """The lessons of a file that holds nothing else."""
    parts = markdown.sections(text, _KNOWN)
    return [(claim("lesson", item.text), item) for part in parts for item in claim_items(part)]


class Body:
    """`typed` says that sess wrote the conclusion; until then a stray Summary takes no notes with it."""

    def __init__(self, text: str, owner: str, typed: bool) -> None:
        self._lines = text.split("\n")
        self._owner = owner
        parts = markdown.sections(text, _KNOWN)
        summary = next((place for place, part in enumerate(parts) if part.key == "summary"), len(parts))
        self._notes, self._conclusion = parts[:summary], parts[summary:]
        if not typed:
            self._notes += [part for part in self._conclusion if KINDS.get(part.key, "lesson") != "lesson"]
            self._conclusion = [part for part in self._conclusion if part not in self._notes]

    @property
    def has_note_sections(self) -> bool:
        return any(part.key in KINDS for part in self._notes)

    def notes(self) -> tuple[Claim, ...]:
        return tuple(note for note, _ in self._claims(self._notes))

    def conclusion(self) -> Conclusion | None:
        if not self._conclusion or not self._conclusion[0].text.strip():
            return None
        lessons = self._lessons()
        struck = {
            n for lesson, item in lessons if lesson.withdrawn is not None for n in range(item.start, item.end)
        }
        parts = []
        for part in self._conclusion:
            kept = [line.rstrip() for n, line in enumerate(part.lines, part.start) if n not in struck]
            if text := "\n".join(kept).strip("\n"):
                parts.append(f"## {part.title}\n\n{text}")
        whole = "\n\n".join(parts)
        paragraphs = markdown.items(self._conclusion[0])
        return Conclusion(
            text=whole,
            summary=" ".join(item.text for item in paragraphs),
            headline=first_sentence(paragraphs[0].text if paragraphs else ""),
            lessons=tuple(lesson for lesson, _ in lessons),
            pointers=tuple(map(str, pointer.find(whole))),
        )

    def with_conclusion(self, text: str) -> str:
        dropped = {number for part in self._conclusion for number in range(part.start, part.end)}
        kept = "\n".join(line for number, line in enumerate(self._lines) if number not in dropped).strip()
        return f"\n{kept}\n\n{text}\n" if kept else f"\n{text}\n"

    def with_notes(self, kind: ClaimKind, texts: Iterable[str]) -> str:
        new = [f"- {text}" for text in texts]
        lines = self._lines
        order = list(SECTION_TITLES)
        if section := next((part for part in reversed(self._notes) if KINDS.get(part.key) == kind), None):
            at = section.end
            while at > section.start + 1 and not lines[at - 1].strip():
                at -= 1
            new = new if markdown.items(section) and lines[at - 1].startswith("- ") else ["", *new]
        else:
            later = [
                p for p in self._notes if p.key in KINDS and order.index(KINDS[p.key]) > order.index(kind)
            ]
            at = min((part.start for part in later + self._conclusion), default=len(lines))
            gap = [""] if at == 0 or lines[at - 1].strip() else []
            new = [*gap, f"## {SECTION_TITLES[kind]}", "", *new]
        gap = [""] if at == len(lines) or lines[at].strip() else []
        return "\n".join([*lines[:at], *new, *gap, *lines[at:]])

    def without_notes(self, unwanted: Callable[[Claim], bool]) -> str:
        return replace_items(
            self._lines, [(item, "") for note, item in self._claims(self._notes) if unwanted(note)]
        )

    def with_withdrawn(self, key: str, why: str) -> str:
        return strike(self._lines, self._claims(self._notes) + self._lessons(), key, why)

    def _lessons(self) -> list[tuple[Claim, Item]]:
        return self._claims([part for part in self._conclusion if KINDS.get(part.key) == "lesson"])

    def _claims(self, parts: list[Section]) -> list[tuple[Claim, Item]]:
        return [
            (claim(KINDS[part.key], item.text, self._owner), item)
            for part in parts
            if part.key in KINDS
            for item in claim_items(part)
        ]


def struck_through(text: str, why: str) -> str:
    return f"~~{text}~~ (withdrawn: {why})"


def strike(lines: list[str], claims: list[tuple[Claim, Item]], key: str, why: str) -> str:
    hits = [(found, item) for found, item in claims if found.key == key and found.withdrawn is None]
    return replace_items(lines, [(item, struck_through(found.text, why)) for found, item in hits])


def replace_items(lines: list[str], replacements: list[tuple[Item, str]]) -> str:
    lines = list(lines)
    for item, text in sorted(replacements, key=lambda pair: -pair[0].start):
        # An item can share its line with its section's title, as in "**Goal:** ship it".
        title, found, _ = lines[item.start].rpartition(item.text[:12])
        is_title = found and title.strip(" -*+•.)0123456789[]x")
        lines[item.start : item.end] = [
            *([title.rstrip()] if is_title else []),
            *([f"- {text}"] if text else []),
        ]
    return "\n".join(lines)


def first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return shorten(text[: end.end()] if end else text, _HEADLINE_LIMIT)

"""The Markdown of a branch's file: its notes and, from `## Summary` on, its conclusion."""

from collections.abc import Callable, Collection, Iterable, Mapping

from sesstree.model import commonmark, facts, items, markdown, pointer
from sesstree.model.branch import SECTION_TITLES, Claim, ClaimKind, Conclusion
from sesstree.model.claims import KINDS, claim, claim_items, strike
from sesstree.model.items import Item
from sesstree.model.markdown import Section
from sesstree.model.text import first_sentence

# The keys of the built-in types' other sections, so that a hand edit may write their titles in any style.
LIKELY_KEYS = frozenset(
    ("cause", "evidence", "fix", "open question", "reason", "rejected", "consequence",
     "method", "result", "interpretation", "change", "verification", "remaining", "finding", "unconfirmed",
     "checked", "fact")
)  # fmt: skip
_USUAL_KEYS = {"summary", *KINDS, *LIKELY_KEYS}
_ORDER = list(SECTION_TITLES)


class Body:
    """`typed` says that sess wrote the conclusion; until then a stray Summary takes no notes with it."""

    def __init__(self, text: str, owner: str, typed: bool, moved: Mapping[str, str] = {}) -> None:
        self._text, self._lines = text, text.split("\n")
        self._owner, self._typed, self._moved = owner, typed, moved
        self._notes = markdown.sections(text, {*KINDS, "summary"})
        self._conclusion: list[Section] = []
        start = next((part.start for part in self._notes if part.key == "summary"), None)
        if start is None:
            return
        # Each half has titles of its own, and perhaps its own style.
        self._notes = markdown.sections("\n".join([*self._lines[:start], "## Summary"]), {*KINDS, "summary"})[
            :-1
        ]
        below = "\n" * start + "\n".join(self._lines[start:])
        known = {"summary", "lesson"} if typed else {"summary", *KINDS}
        for part in markdown.sections(below, known, LIKELY_KEYS)[1:]:
            is_note = not typed and KINDS.get(part.key, "lesson") != "lesson"
            (self._notes if is_note else self._conclusion).append(part)

    @property
    def has_note_sections(self) -> bool:
        return any(part.key in KINDS for part in self._notes)

    def notes(self) -> tuple[Claim, ...]:
        return tuple(note for note, _ in self._claims(self._notes))

    def conclusion(self) -> Conclusion | None:
        said = items.of(self._conclusion[0]) if self._conclusion else []
        if not said:
            return None
        lessons = self._lessons()
        withdrawn = [item for lesson, item in lessons if lesson.withdrawn is not None]
        struck = {number for item in withdrawn for number in range(item.start, item.end)}
        parts = []
        for part in self._conclusion:
            kept = [line.shown.rstrip() for n, line in enumerate(part.lines, part.start) if n not in struck]
            text = "\n".join(kept).strip("\n")
            if text or _title_says_something(part):
                parts.append(f"## {part.title}\n\n{text}".rstrip())
        whole = "\n\n".join(parts)
        opening = [item.text for item in said if item.form != "heading"] or [said[0].text]
        return Conclusion(
            text=whole,
            summary=" ".join(item.text for item in said),
            headline=first_sentence(" ".join(opening[: 2 if opening[0].endswith(":") else 1])),
            lessons=tuple(lesson for lesson, _ in lessons),
            pointers=tuple(map(str, pointer.find(whole))),
        )

    def with_conclusion(self, text: str, replaced: Collection[str] = (), aside: Iterable[str] = ()) -> str:
        """Of an earlier conclusion, the sections whose keys are `replaced` go.

        Comments and all other sections were added by hand. They move above the new one, as does `aside`.
        """
        old = {number for part in self._conclusion for number in range(part.start, part.end)}
        above = "\n".join(line for number, line in enumerate(self._lines) if number not in old).strip("\n")
        parts = markdown.sections(text, {"summary"})
        repeated = {part.text for part in parts} | {comment for part in parts for comment in part.comments}
        kept = [each for part in self._conclusion for each in self._leftovers(part, repeated, replaced)]
        kept += self._not_yet_here(aside)
        return "\n" + "\n\n".join(filter(str.strip, [above, *kept, text])) + "\n"

    def _leftovers(self, part: Section, repeated: set[str], replaced: Collection[str]) -> list[str]:
        comments = [comment for comment in part.comments if comment not in repeated]
        title, text = part.title, part.text
        if facts.is_section(text):
            title, text = "Notes", facts.added_by_hand(text)
        if (self._typed and part.key in replaced) or (text and text in repeated):
            return comments
        if not text and not _title_says_something(part):
            return comments
        title = f"Earlier summary {part.qualifier}" if part.key == "summary" else title
        return [f"## {title.strip()}\n\n{commonmark.close_fence(text)}".rstrip(), *comments]

    def with_notes(self, kind: ClaimKind, texts: Iterable[str]) -> str:
        lines = self._lines
        if section := next((part for part in reversed(self._notes) if KINDS.get(part.key) == kind), None):
            at = section.end
            while at > section.start + 1 and not lines[at - 1].strip():
                at -= 1
            follows_list = lines[at - 1].startswith("- ")
            new = [] if follows_list else [""]
        else:
            titled = [part for part in self._notes if part.key in KINDS]
            later = [part for part in titled if _ORDER.index(KINDS[part.key]) > _ORDER.index(kind)]
            at = min((part.start for part in later + self._conclusion), default=len(lines))
            level = next((part.level for part in titled + self._conclusion), 2)
            gap = [""] if at == 0 or lines[at - 1].strip() else []
            new = [*gap, markdown.marked(SECTION_TITLES[kind], level), ""]
        new += [f"- {text}" for text in texts]
        gap = [""] if at == len(lines) or lines[at].strip() else []
        return "\n".join([*lines[:at], *new, *gap, *lines[at:]])

    def with_comments(self, comments: Iterable[str]) -> str:
        return "".join(f"\n{comment}\n" for comment in self._not_yet_here(comments)) + self._text

    def without_notes(self, unwanted: Callable[[Claim], bool]) -> str:
        return items.replace(
            self._text, [(item, "") for note, item in self._claims(self._notes) if unwanted(note)]
        )

    def with_withdrawn(self, key: str, why: str) -> str:
        return strike(self._text, self._claims(self._notes) + self._lessons(), key, why)

    def _not_yet_here(self, comments: Iterable[str]) -> list[str]:
        present = {comment for part in self._notes + self._conclusion for comment in part.comments}
        return [comment for comment in comments if comment not in present]

    def _lessons(self) -> list[tuple[Claim, Item]]:
        return self._claims([part for part in self._conclusion if part.key == "lesson"])

    def _claims(self, parts: list[Section]) -> list[tuple[Claim, Item]]:
        return [
            (claim(KINDS[part.key], item.text, self._owner, self._moved), item)
            for part in parts
            if part.key in KINDS
            for item in claim_items(part)
        ]


def _title_says_something(section: Section) -> bool:
    """As "Do not deploy on Friday" and "Fix (none needed)" do, with nothing below them."""
    return section.key not in _USUAL_KEYS or bool(section.qualifier)

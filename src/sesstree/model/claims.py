"""Reading notes and lessons from items, and striking them through."""

import re
import unicodedata
from collections.abc import Mapping

from sesstree.model import items, markdown, pointer
from sesstree.model.branch import SECTION_TITLES, Claim, ClaimKind, digest
from sesstree.model.items import Item
from sesstree.model.markdown import Section, title_key
from sesstree.model.text import one_line

KINDS: dict[str, ClaimKind] = {title_key(title): kind for kind, title in SECTION_TITLES.items()}
_WITHDRAWN = "~~ (withdrawn:"
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")  # editors curl quotes unasked
_NOTHING = re.compile(r"(none( (yet|recorded|found|so far))?|n/?a|nothing|no lessons|tbd)?", re.IGNORECASE)


def claim(kind: ClaimKind, text: str, owner: str = "", moved: Mapping[str, str] = {}) -> Claim:
    """A note's id depends on its branch; a lesson's on its words alone.

    `moved` says where pointers first led, so that an id outlasts `check --fix`.
    """
    words, why = unstruck(text)
    pointers = tuple(map(str, pointer.find(words)))
    essence = unicodedata.normalize("NFKC", pointer.without_lines(words)).casefold().translate(_STRAIGHT)
    places = [moved.get(place, place) for place in pointers]
    key = digest(one_line(essence).rstrip("."), *places, *(() if kind == "lesson" else (owner, kind)))
    return Claim(kind, key, words, pointers, why)


def claim_items(section: Section) -> list[Item]:
    """A lead-in is no lesson. Among notes it stays, since "Never touch:" gives the next ones their sense."""
    is_lessons = KINDS.get(section.key) == "lesson"
    return [
        item for item in items.of(section) if says_something(item) and not (is_lessons and item.is_lead_in)
    ]


def says_something(item: Item) -> bool:
    return not _NOTHING.fullmatch(item.text.strip("-–—*_.…()[]: "))


def loose_lessons(text: str, moved: Mapping[str, str] = {}) -> list[tuple[Claim, Item]]:
    """The lessons of a file that holds nothing else."""
    found = [item for section in markdown.sections(text, {"lesson"}) for item in claim_items(section)]
    return [(claim("lesson", item.text, moved=moved), item) for item in found if not item.is_lead_in]


def struck_through(text: str, why: str) -> str:
    return f"~~{text}{_WITHDRAWN} {why})"


def unstruck(text: str) -> tuple[str, str | None]:
    """The words, and why they were withdrawn if they are struck through."""
    if not text.startswith("~~"):
        return text, None
    inside = text[2:].removesuffix(".")
    words, found, why = inside.partition(_WITHDRAWN)
    if found:
        return words, why.removesuffix(")").strip()
    words, found, rest = inside.partition("~~")
    is_whole = words and found and (not rest or (rest.lstrip().startswith("(") and rest.endswith(")")))
    return (words, rest.strip(" ()")) if is_whole else (text, None)


def strike(text: str, claims: list[tuple[Claim, Item]], key: str, why: str) -> str:
    hits = [(found, item) for found, item in claims if found.key == key and found.withdrawn is None]
    return items.replace(text, [(item, struck_through(found.text, why)) for found, item in hits])

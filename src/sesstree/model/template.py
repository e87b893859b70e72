"""A type of conclusion: its sections, and whether a text fits them."""

import re
import textwrap
from collections import defaultdict

from msgspec import Struct

from sesstree.model import commonmark, facts, items, markdown
from sesstree.model.branch import LESSON_LIMIT
from sesstree.model.claims import says_something, unstruck
from sesstree.model.markdown import Section, title_key
from sesstree.model.text import shorten

TEXT_LIMIT = 100_000

_HINT = "sess: "  # begins the comments of a blank draft, which are the only ones that are dropped
_OUTER_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*(?:md|markdown|text)?\s*", re.IGNORECASE)
_FAREWELL = re.compile(r"\n\n((?:Let me know|Would you like|Shall I|I hope|Hope this)\b.*)\s*\Z")


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    says: str = ""
    required: bool = False
    evidence: bool = False  # commands quoted here are held against those that were run

    @property
    def key(self) -> str:
        return title_key(self.title)


class Template(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    sections: list[Part]
    description: str = ""
    guidance: str = ""
    builtin: bool = False


SUMMARY = Part("Summary", "The result, in one sentence that can stand alone. Then at most three more.", True)
LESSONS = Part("Lessons", 'Dead ends, one a line: "Tried X; it failed because Y."')


class Written(Struct):
    key: str
    title: str
    text: str
    comments: list[str]

    def __str__(self) -> str:
        return "\n\n".join(filter(None, [f"## {self.title}", self.text, *self.comments]))


class Draft(Struct):
    """A text brought into the template's form."""

    sections: list[Written] = []  # in the template's order; then any others
    faults: list[str] = []
    outside: str = ""  # what stood in no section: a title, a greeting
    comments: list[str] = []  # those in no section, or in an empty one

    @property
    def text(self) -> str:
        return "\n\n".join(map(str, self.sections))

    @property
    def aside(self) -> list[str]:
        """All that is no part of the conclusion, as comments."""
        return [commonmark.as_comment(self.outside), *self.comments] if self.outside else self.comments


def with_fixed_parts(parts: list[Part]) -> list[Part]:
    """Every type opens with a required Summary and has Lessons."""
    by_key = {part.key: part for part in parts}
    summary = Part(SUMMARY.title, by_key.pop("summary", SUMMARY).says or SUMMARY.says, True)
    by_key.setdefault("lesson", LESSONS)
    return [summary, *by_key.values()]


def blank(template: Template, heading: str) -> str:
    """For a person to fill in."""
    lines = [commonmark.as_comment(f"{_HINT}{heading}\n\n{template.guidance}")]
    for part in template.sections:
        hint = commonmark.as_comment(f"{_HINT}{'Required. ' * part.required}{part.says}")
        lines.append(f"## {part.title}\n{hint}\n")
    return "\n\n".join(lines) + "\n"


def fit(template: Template, text: str) -> Draft:
    """All faults are reported together, so that one retry can mend them."""
    if len(text) > TEXT_LIMIT:
        return Draft(faults=[f"it has {len(text):,} characters; the limit is {TEXT_LIMIT:,}"])
    parts = {part.key: part for part in template.sections}
    text, chat = _without_chat(textwrap.dedent(text))
    top, *found = markdown.sections(text, parts)

    draft = Draft(comments=_comments(top))
    outside = [top.text]
    while found and found[0].key not in parts and (found[0].level == 1 or not found[0].text):
        title = found.pop(0)
        outside += [title.title, title.text]
        draft.comments += _comments(title)
    draft.outside = "\n\n".join(filter(None, [*outside, chat]))

    by_key = defaultdict(list)
    for section in found:
        by_key[section.key].append(section)
    for key, part in parts.items():
        _add_part(draft, part, by_key[key])
    for section in (section for section in found if section.key not in parts):
        _add_other(draft, section)
    return draft


def _without_chat(text: str) -> tuple[str, str]:
    """Take off a code fence that holds the whole reply, or a closing offer of further help."""
    lines = text.split("\n")
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith(("```", "~~~"))]
    is_wrapped = all(section.key != "summary" for section in markdown.sections(text, {"summary"}))
    if is_wrapped and len(fences) > 1 and _OUTER_FENCE.fullmatch(lines[fences[0]]):
        first, last = fences[0], fences[-1]
        return "\n".join(lines[first + 1 : last]), "\n".join(lines[:first] + lines[last + 1 :]).strip()
    farewell = _FAREWELL.search(text)
    return (text[: farewell.start()], farewell[1]) if farewell else (text, "")


def _add_part(draft: Draft, part: Part, sections: list[Section]) -> None:
    """A section that was written twice is joined, unless its titles differ."""
    by_title = defaultdict(list)
    for section in sections:
        by_title[f"{part.title} {section.qualifier}".strip()].append(section)
    for title, same in by_title.items():
        comments = [comment for section in same for comment in _comments(section)]
        if part.key == "lesson":
            text = _lessons(same, draft.faults)
        else:
            text = "\n\n".join(commonmark.close_fence(each.text) for each in same if each.text)
        if text or title != part.title:
            draft.sections.append(Written(part.key, title, text, comments))
        else:
            draft.comments += comments
    if part.required and not any(each.text for each in draft.sections if each.key == part.key):
        draft.faults.append(f"`## {part.title}` is {'empty' if sections else 'missing'}")


def _add_other(draft: Draft, section: Section) -> None:
    """Facts are computed anew each time."""
    if not facts.is_section(section.text):
        text = commonmark.close_fence(section.text)
        draft.sections.append(Written(section.key, section.title, text, _comments(section)))
    elif added := facts.added_by_hand(section.text):
        draft.sections.append(Written("note", "Notes", commonmark.close_fence(added), _comments(section)))
    else:
        draft.comments += _comments(section)


def _lessons(sections: list[Section], faults: list[str]) -> str:
    found = [item for section in sections for item in items.of(section) if says_something(item)]
    lines = []
    for item in found:
        words, _ = unstruck(item.text)
        if not item.is_lead_in and len(words) > LESSON_LIMIT:
            faults.append(
                f'the lesson "{shorten(words, 40)}" has {len(words)} characters; the limit is {LESSON_LIMIT}'
            )
        lines.append(f"\n{item.text}\n" if item.is_lead_in else f"- {item.text}")
    return "\n".join(dict.fromkeys(lines)).strip()


def _comments(section: Section) -> list[str]:
    return [comment for comment in section.comments if not comment.startswith(f"<!-- {_HINT}")]

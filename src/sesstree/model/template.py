"""A type of conclusion: its sections, and whether a text fits them."""

from msgspec import Struct

from sesstree.model import markdown
from sesstree.model.body import KINDS, claim_items
from sesstree.model.branch import LESSON_LIMIT
from sesstree.model.facts import FACTS_LEAD
from sesstree.model.markdown import Section, title_key
from sesstree.model.text import one_line, shorten

TEXT_LIMIT = 100_000


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    says: str = ""
    required: bool = False
    evidence: bool = False  # commands quoted here are held against those that were run


class Template(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    sections: list[Part]
    description: str = ""
    guidance: str = ""
    builtin: bool = False


SUMMARY = Part("Summary", "The result, in one sentence that can stand alone. Then at most three more.", True)
LESSONS = Part("Lessons", 'Dead ends, one a line: "Tried X; it failed because Y."')


class Draft(Struct):
    """A text brought into the template's form."""

    sections: dict[str, str]  # by title, in the template's order; then any others
    faults: list[str]

    @property
    def text(self) -> str:
        return "\n\n".join(f"## {title}\n\n{text}" for title, text in self.sections.items())


def with_fixed_parts(parts: list[Part]) -> list[Part]:
    """Every type opens with a required Summary and has Lessons."""
    by_key = {title_key(part.title): part for part in parts}
    summary = Part(SUMMARY.title, by_key.pop("summary", SUMMARY).says or SUMMARY.says, True)
    by_key.setdefault("lesson", LESSONS)
    return [summary, *by_key.values()]


def blank(template: Template, heading: str) -> str:
    """For a person to fill in. Comments are dropped."""
    lines = [f"<!-- {heading}\n\n{template.guidance}\n-->"]
    for part in template.sections:
        lines.append(f"## {part.title}\n<!-- {'Required. ' * part.required}{part.says} -->\n")
    return "\n\n".join(lines) + "\n"


def fit(template: Template, text: str) -> Draft:
    """All faults are reported together, so that one retry can mend them."""
    if len(text) > TEXT_LIMIT:
        return Draft({}, [f"it has {len(text):,} characters; the limit is {TEXT_LIMIT:,}"])
    parts = {title_key(part.title): part for part in template.sections}
    aliases = {alias: key for key in parts for alias in KINDS if KINDS[alias] == KINDS.get(key)}
    written: dict[str, list[Section]] = {}
    # What stands above the first known section is a title or small talk.
    found = markdown.sections(markdown.unwrap(text), {*parts, *aliases})
    for section in found:
        key = section.key if section.key in parts else aliases.get(section.key, section.key)
        is_heading = not written and key not in parts and (not key or section is found[1])
        if not is_heading and not section.text.startswith(FACTS_LEAD):
            written.setdefault(key, []).append(section)

    draft = Draft({}, [])
    for key in dict.fromkeys([*parts, *written]):
        sections = written.get(key, [])
        if key == "lesson":
            lessons = list(dict.fromkeys(item.text for section in sections for item in claim_items(section)))
            draft.faults += [fault for lesson in lessons if (fault := lesson_fault(lesson))]
            content = "\n".join(f"- {lesson}" for lesson in lessons)
        else:
            content = "\n\n".join(section.text for section in sections).strip()
        if content:
            draft.sections[parts[key].title if key in parts else sections[0].title] = markdown.close_fence(
                content
            )
        elif key in parts and parts[key].required:
            draft.faults.append(f"`## {parts[key].title}` is {'empty' if sections else 'missing'}")
    return draft


def lesson_fault(lesson: str) -> str | None:
    length = len(one_line(lesson.partition("~~ (withdrawn")[0].removeprefix("~~")))
    if length <= LESSON_LIMIT:
        return None
    return f'the lesson "{shorten(lesson, 40)}" has {length} characters; the limit is {LESSON_LIMIT}'

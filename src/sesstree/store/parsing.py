"""Turning the store's files into the model. Loaded only when a file is not in the cache."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import structs

from sesstree.errors import Damage
from sesstree.model import yaml_text
from sesstree.model.branch import Branch, LessonFile, digest
from sesstree.model.document import Document, decode
from sesstree.model.settings import FORMAT, Settings
from sesstree.model.text import one_line
from sesstree.model.yaml_text import line_of

if TYPE_CHECKING:
    from sesstree.model.template import Template

T = TypeVar("T")

_FROM_THE_BODY = ("name", "body", "notes", "conclusion", "earlier", "lessons")
_BRANCH_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
# A name is written into commands that people and agents are told to run.
_UNSAFE_NAME = re.compile(r"^[-~]|[$`;&|<>(){}\\\"'*?!]")
_AMOUNT = re.compile(r"(\d{1,3}(?:[,_ ]\d{3}){1,3}|\d{1,12})|(\d{1,9}(?:\.\d{1,3})?) ?k")
_BOOLEANS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_EXPECTED = {
    "status": "it must be open, concluded, merged or abandoned",
    "yellow": "it must be tokens, such as 50000, or a share, such as 40%",
    "red": "it must be tokens, such as 100000, or a share, such as 70%",
}


class NewerFormat(Exception):
    pass


def branch(name: str, data: bytes, known: Branch | None = None) -> Branch | None:
    """None for a stray file. The Markdown is not read again if it is that of `known`."""
    document = Document(data)
    if not document.text.strip():
        raise Damage(1, "it is empty")
    found = _front_matter(name, document)
    if known and _markdown_of(known) == _markdown_of(found):
        return structs.replace(found, notes=known.notes, conclusion=known.conclusion, earlier=known.earlier)

    from sesstree.model.body import Body

    body = Body(document.body, found.id, bool(found.type), found.moved)
    if not document.fields.keys() & {"id", "parent", "status"} and not body.has_note_sections:
        if body.conclusion():
            raise Damage(1, "it has a conclusion but no front matter")
        return None
    if _UNSAFE_NAME.search(name):
        raise Damage(1, "its name holds characters that a shell would obey; rename it")
    earlier = {
        merge.into: conclusion
        for merge in found.merged
        if merge.text and (conclusion := Body(merge.text, found.id, True, found.moved).conclusion())
    }
    return structs.replace(found, notes=body.notes(), conclusion=body.conclusion(), earlier=earlier)


def _front_matter(name: str, document: Document) -> Branch:
    fields = {"id": "b" + digest(name)[:10], **_given(document), "name": name, "body": document.body}
    for key, value in fields.items():
        if not isinstance(value, str) or key in _FROM_THE_BODY:
            continue
        fields[key] = value = one_line(value)
        if key in ("status", "type", "agent"):
            fields[key] = value.lower()
        elif key == "worktree":
            fields[key] = _boolean(value)
        elif key == "retracted" and _boolean(value) == "false":
            fields[key] = ""
    found = _convert(fields, Branch, document.text)
    if not _BRANCH_ID.fullmatch(found.id):
        raise Damage(line_of("id", document.text), "its id can hold only letters, digits and dashes")
    return found


def _given(document: Document) -> dict[str, Any]:
    return {key: value for key, value in document.fields.items() if key not in _FROM_THE_BODY}


def _markdown_of(branch: Branch) -> tuple[object, ...]:
    earlier = [(merge.into, merge.text) for merge in branch.merged if merge.text]
    return branch.id, branch.body, bool(branch.type), branch.moved, earlier


def lesson_file(name: str, data: bytes) -> LessonFile:
    from sesstree.model.claims import loose_lessons

    document = Document(data)
    found = _convert({**_given(document), "name": name}, LessonFile, document.text)
    lessons = tuple(lesson for lesson, _ in loose_lessons(document.body, found.moved))
    return structs.replace(found, lessons=lessons)


def template(name: str, data: bytes, builtin: bool) -> "Template":
    from sesstree.model.template import Template, with_fixed_parts
    from sesstree.model.text import printable

    document = Document(data)
    listed, line = document.fields.get("sections"), line_of("sections", document.text)
    if not isinstance(listed, list):
        raise Damage(line, "its front matter must list `sections:`")
    given = {
        "name": name,
        "sections": [_part(part) for part in listed],
        "guidance": printable(document.body).strip(),
        "builtin": builtin,
    }
    found = _convert({**document.fields, **given}, Template, document.text)
    seen = set()
    for part in found.sections:
        if not part.key or part.key in seen:
            raise Damage(
                line, f"the section '{part.title}' {'is listed twice' if part.key else 'needs a title'}"
            )
        seen.add(part.key)
    sections = with_fixed_parts(found.sections)
    return structs.replace(found, sections=sections, description=one_line(found.description))


def _part(part: object) -> object:
    """A section of a template: its title alone, or its keys in any case."""
    keys = {"title": part} if isinstance(part, str) else part
    if not isinstance(keys, dict):
        return part
    texts = {key.lower(): one_line(value) if isinstance(value, str) else value for key, value in keys.items()}
    return texts | {key: _boolean(str(texts[key])) for key in ("required", "evidence") if key in texts}


def _boolean(text: str) -> str:
    return _BOOLEANS.get(text.lower(), text.lower())


def config(data: bytes) -> dict[str, Any]:
    """The settings that the file sets, checked."""
    text = decode(data)
    fields = yaml_text.load(text)
    version = re.fullmatch(r"([0-9]{1,9})(\.0)?", str(fields.pop("format", FORMAT)).strip())
    if not version:
        raise Damage(line_of("format", text), f"`format` must be a number, such as {FORMAT}")
    if int(version[1]) > FORMAT:
        raise NewerFormat(version[1])
    for key, value in fields.items():
        if key not in Settings.__struct_fields__:
            known = ", ".join(Settings.__struct_fields__)
            raise Damage(line_of(key, text), f"there is no setting `{key}`; there are {known}")
        if isinstance(value, str):
            word = one_line(value).lower()
            fields[key] = _amount(word, key, text) if key in ("budget", "restate_every") else word
    checked = _convert(fields, Settings, text)
    return {key: getattr(checked, key) for key in fields}


def _amount(word: str, key: str, text: str) -> int:
    """2000, 2,000 or 2k. 2.000 could be either two or two thousand."""
    if not (found := _AMOUNT.fullmatch(word)):
        raise Damage(line_of(key, text), f"`{key}` is not valid: it must be tokens, such as 2000 or 2k")
    return int(re.sub(r"\D", "", found[1])) if found[1] else round(float(found[2]) * 1000)


def _convert(fields: Mapping[str, Any], kind: type[T], text: str) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        key = found[1] if (found := re.search(r"at `\$\.(\w+)", str(error))) else ""
        expected = _EXPECTED.get(key) or str(error).partition(" - at ")[0].replace("Expected", "expected")
        if unknown := re.search(r"unknown field `(.*?)`", expected):
            raise Damage(line_of(unknown[1], text), f"it has the unknown key `{unknown[1]}`") from None
        raise Damage(line_of(key, text), f"`{key}` is not valid: {expected}") from None

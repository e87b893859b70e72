"""Turning the store's files into the model. Loaded only when a file is not in the cache."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import structs

from sesstree.errors import Damage
from sesstree.model.branch import Branch, LessonFile, digest
from sesstree.model.document import Document, decode, line_of, load_yaml
from sesstree.model.settings import FORMAT, Settings
from sesstree.model.text import one_line, printable

if TYPE_CHECKING:
    from sesstree.model.template import Template

T = TypeVar("T")

_FROM_THE_BODY = ("name", "body", "notes", "conclusion", "earlier", "lessons")
_BRANCH_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


class NewerFormat(Exception):
    pass


def branch(name: str, data: bytes, known: Branch | None = None) -> Branch | None:
    """None for a stray file. The Markdown is not read again if it is that of `known`."""
    document = Document(data)
    if not document.text.strip():
        raise Damage(1, "it is empty")
    fields = {key: value for key, value in document.fields.items() if key not in _FROM_THE_BODY}
    is_ours = bool(fields.keys() & {"id", "parent", "status"})
    fields = {"id": "b" + digest(name)[:10], **fields, "name": name}
    for key in ("status", "type", "agent", "worktree"):
        if isinstance(value := fields.get(key), str):
            word = value.strip().lower()
            fields[key] = _boolean(word) if key == "worktree" else word
    for key in ("question", "retracted"):
        if isinstance(value := fields.get(key), str):
            fields[key] = one_line(printable(value))
    found = _convert(fields, Branch, document.text)
    if not _BRANCH_ID.fullmatch(found.id):
        raise Damage(line_of("id", document.text), "its id can hold only letters, digits and dashes")
    found = structs.replace(found, body=document.body)
    if known and _markdown_of(known) == _markdown_of(found):
        return structs.replace(found, notes=known.notes, conclusion=known.conclusion, earlier=known.earlier)

    from sesstree.model.body import Body

    body = Body(printable(document.body), found.id, typed=bool(found.type))
    if not is_ours and not body.has_note_sections:
        if body.conclusion():
            raise Damage(1, "it has a conclusion but no front matter")
        return None
    earlier = {
        merge.into: conclusion
        for merge in found.merged
        if merge.text and (conclusion := Body(printable(merge.text), found.id, typed=True).conclusion())
    }
    return structs.replace(found, notes=body.notes(), conclusion=body.conclusion(), earlier=earlier)


def _markdown_of(branch: Branch) -> tuple[object, ...]:
    return branch.id, branch.body, bool(branch.type), [(m.into, m.text) for m in branch.merged if m.text]


def lesson_file(name: str, data: bytes) -> LessonFile:
    from sesstree.model.body import loose_lessons

    document = Document(data)
    fields = {key: value for key, value in document.fields.items() if key not in _FROM_THE_BODY}
    lessons = tuple(lesson for lesson, _ in loose_lessons(printable(document.body)))
    return structs.replace(_convert({**fields, "name": name}, LessonFile, document.text), lessons=lessons)


def template(name: str, data: bytes, builtin: bool) -> "Template":
    from sesstree.model.template import Template, with_fixed_parts

    document = Document(data)
    listed = document.fields.get("sections")
    if not isinstance(listed, list):
        raise Damage(line_of("sections", document.text), "its front matter must list `sections:`")
    parts = [{"title": part} if isinstance(part, str) else part for part in listed]
    for place, part in enumerate(parts):
        if isinstance(part, dict):
            texts = {key.lower(): one_line(printable(str(value))) for key, value in part.items()}
            parts[place] = {
                key: _boolean(text) if key in ("required", "evidence") else text
                for key, text in texts.items()
            }
    given = {
        "name": name,
        "sections": parts,
        "guidance": printable(document.body).strip(),
        "builtin": builtin,
    }
    found = _convert({**document.fields, **given}, Template, document.text)
    return structs.replace(
        found, sections=with_fixed_parts(found.sections), description=one_line(found.description)
    )


def _boolean(text: str) -> str:
    return {"yes": "true", "no": "false", "on": "true", "off": "false"}.get(text.lower(), text.lower())


def config(data: bytes) -> dict[str, Any]:
    """The settings that the file sets, checked."""
    text = decode(data)
    fields = load_yaml(text)
    version = str(fields.pop("format", FORMAT)).strip()
    if not version.isdecimal():
        raise Damage(line_of("format", text), f"`format` must be a number, such as {FORMAT}")
    if int(version) > FORMAT:
        raise NewerFormat(version)
    for key, value in fields.items():
        if key not in Settings.__struct_fields__:
            known = ", ".join(Settings.__struct_fields__)
            raise Damage(line_of(key, text), f"there is no setting `{key}`; there are {known}")
        if key in ("budget", "restate_every") and isinstance(value, str):
            fields[key] = re.sub(r"(?<=\d)[,_ ](?=\d{3}\b)", "", value.strip().lower()).replace("k", "000")
        elif key in ("agent", "type") and isinstance(value, str):
            fields[key] = value.strip().lower()
    checked = _convert(fields, Settings, text)
    return {key: getattr(checked, key) for key in fields}


def _convert(fields: Mapping[str, Any], kind: type[T], text: str) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        key = found[1] if (found := re.search(r"at `\$\.(\w+)", str(error))) else ""
        expected = {
            "status": "it must be open, concluded, merged or abandoned",
            "yellow": "it must be tokens, such as 50000, or a share, such as 40%",
            "red": "it must be tokens, such as 100000, or a share, such as 70%",
        }.get(key) or str(error).partition(" - at ")[0].replace("Expected", "expected")
        if unknown := re.search(r"unknown field `(.*?)`", expected):
            raise Damage(line_of(unknown[1], text), f"it has the unknown key `{unknown[1]}`") from None
        raise Damage(line_of(key, text), f"`{key}` is not valid: {expected}") from None

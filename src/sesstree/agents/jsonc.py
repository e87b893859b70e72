"""JSON with comments, as the settings of Gemini CLI and OpenCode may be."""

import json
import re
from contextlib import suppress
from pathlib import Path

from sesstree import files
from sesstree.agents.records import Record

_STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*"|(^\ufeff|//[^\r\n]*|/\*.*?\*/)', re.S)
_STRING_OR_TRAILING_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[]}])')
_MEMBER = re.compile(r'\s*,?\s*("(?:\\.|[^"\\])*")\s*:\s*')
_COMMA = re.compile(r"\s*,")


def read(path: Path) -> str:
    return (files.read(path) or b"").decode("utf-8", "surrogateescape")


def load(path: Path, *, trailing_commas: bool = False) -> Record:
    """Empty for a file that is missing or broken, which the agent reports itself."""
    with suppress(OSError, ValueError):
        text = plain(read(path)) if path.is_file() else ""
        values = json.loads(_STRING_OR_TRAILING_COMMA.sub(r"\1", text) if trailing_commas else text)
        if isinstance(values, dict):
            return values
    return {}


def plain(text: str) -> str:
    """The JSON alone, with every character where it was."""
    return _STRING_OR_COMMENT.sub(lambda found: " " * len(found[1]) if found[1] else found[0], text)


def with_member(text: str, key: str, value: object) -> str:
    """Set one member of the outer object, or remove it for None. The text around it stays."""
    bare = plain(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    written = json.dumps(value, indent=2).replace("\n", f"{newline}  ")
    opening = end = bare.index("{") + 1
    while member := _MEMBER.match(bare, end):
        before, end = end, json.JSONDecoder().raw_decode(bare, member.end())[1]
        if json.loads(member[1]) != key:
            continue
        if value is not None:
            return text[: member.end()] + written + text[end:]
        # Only blanks in front go with the member: a comment there needs its line's end.
        start = before if text[before : member.start(1)].isspace() else member.start(1)
        if comma := _COMMA.match(bare, end):
            return text[:start] + text[end : comma.end() - 1] + text[comma.end() :]
        if comma := _COMMA.match(bare, before):
            return text[: comma.end() - 1] + text[comma.end() : start] + text[end:]
        return text[:start] + text[end:]
    return f'{text[:opening]}{newline}  "{key}": {written}{"," if end > opening else ""}{text[opening:]}'

"""Changing a JSON file by splicing its text, so that taking an addition out again restores every byte."""

import json
import re
from typing import Any, NamedTuple

_BLANKS = re.compile(r"[ \t\r\n]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    """Of an object or an array."""

    key: str | None
    value: Any
    lead: str  # all between the bracket or comma and the value: blanks, and the key
    text: str
    trail: str  # the blanks after it


def updated(text: str, new: dict[str, Any]) -> str:
    """`text`, which holds a JSON object or nothing, changed to hold `new`."""
    if "{" not in text:
        text += "{}\n"
    start = text.index("{")
    old, end = _decode(text, start)
    indent = re.search(r"\n([ \t]+)", text)
    splicer = _Splicer(indent[1] if indent else "  ", "\r\n" if "\r\n" in text else "\n")
    return text[:start] + splicer.splice(text[start:end], old, new, 0) + text[end:]


class _Splicer(NamedTuple):
    indent: str
    newline: str

    def splice(self, text: str, old: Any, new: Any, depth: int) -> str:
        if old == new:
            return text
        if not old or not new or type(old) is not type(new) or not isinstance(old, dict | list):
            return self._written(new, depth)
        members = _members(text)
        # The blanks before the closing bracket stay there, whichever member comes last.
        closing = members[-1].trail + text[-1]
        members[-1] = members[-1]._replace(trail="")
        pieces = (
            self._object(members, new, depth + 1)
            if isinstance(new, dict)
            else self._array(members, new, depth + 1)
        )
        return text[0] + ",".join(pieces) + closing

    def _object(self, members: list[_Member], new: dict[str, Any], depth: int) -> list[str]:
        kept = [self._changed(member, new[member.key], depth) for member in members if member.key in new]
        known = {member.key for member in members}
        return kept + [
            f"{self._line(depth)}{self._written(key, depth)}: {self._written(value, depth)}"
            for key, value in new.items()
            if key not in known
        ]

    def _array(self, members: list[_Member], new: list[Any], depth: int) -> list[str]:
        if len(members) == len(new):
            return [self._changed(member, value, depth) for member, value in zip(members, new, strict=True)]
        pieces = []
        for value in new:
            if same := next((member for member in members if member.value == value), None):
                members.remove(same)
                pieces.append(self._changed(same, value, depth))
            else:
                pieces.append(self._line(depth) + self._written(value, depth))
        return pieces

    def _changed(self, member: _Member, value: Any, depth: int) -> str:
        return member.lead + self.splice(member.text, member.value, value, depth) + member.trail

    def _written(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self.indent, ensure_ascii=False).replace("\n", self._line(depth))

    def _line(self, depth: int) -> str:
        return self.newline + self.indent * depth


def _members(text: str) -> list[_Member]:
    """`text` is a valid object or array, and not empty."""
    members = []
    place = 1
    while place < len(text):
        key, start = None, _after_blanks(text, place)
        if text[0] == "{":
            key, start = _decode(text, start)
            start = _after_blanks(text, text.index(":", start) + 1)
        value, end = _decode(text, start)
        separator = _after_blanks(text, end)
        members.append(_Member(key, value, text[place:start], text[start:end], text[end:separator]))
        place = separator + 1
    return members


def _after_blanks(text: str, place: int) -> int:
    blanks = _BLANKS.match(text, place)
    return blanks.end() if blanks else place

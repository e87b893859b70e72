"""A file that people edit: YAML front matter above Markdown. An edit leaves every other line as it was."""

import re
from collections.abc import Mapping
from typing import Any

import yaml

from sesstree.errors import Damage

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 8
_NULLS = ("", "~", "null")
_FRONT = re.compile(r"(\s*(?:#[^\n]*\n\s*)?---[ \t]*\n)(.*?\n|)([ \t]*---[ \t]*(?:\n|\Z))", re.DOTALL)
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_YAML_LINE = re.compile("[^\n\x85\u2028\u2029]*[\n\x85\u2028\u2029]")


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Damage(data.count(b"\n", 0, error.start) + 1, "it is not saved as UTF-8") from None
    if "\0" in text:
        raise Damage(1, "it is not saved as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if (conflict := _CONFLICT.search(text)) and text.find("\n>>>>>>> ", conflict.end()) > 0:
        raise Damage(text.count("\n", 0, conflict.start()) + 1, "it has git conflict markers")
    return text


def load_yaml(text: str, first_line: int = 1) -> dict[str, Any]:
    """Every scalar stays a string, so `no` and `2027-01-04` mean what they say and tags do nothing."""
    mapping = _compose(text, first_line)
    return _value(mapping, first_line) if mapping else {}


def line_of(key: str, text: str) -> int:
    found = re.search(rf"^[ \t-]*{re.escape(key)}\s*:", text, re.MULTILINE | re.IGNORECASE)
    return text.count("\n", 0, found.start()) + 1 if found else 1


class Document:
    def __init__(self, data: bytes) -> None:
        self._encoding = "utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8"
        self._newline = "\r\n" if b"\r\n" in data else "\n"
        self.text = decode(data)
        found = _FRONT.match(self.text)
        if not found and _OPENING.match(self.text):
            raise Damage(1, "its front matter has no closing ---")
        self._opening, self._front, self._closing = found.groups() if found else ("", "", "")
        self.body = self.text[found.end() :] if found else self.text
        self.fields = load_yaml(self._front, self._opening.count("\n") + 1)

    def update(self, fields: Mapping[str, object]) -> None:
        """Set top-level keys; None, "" and empty collections remove theirs."""
        for key, value in fields.items():
            self._front = _set_key(self._front, key, value)
        self._opening, self._closing = self._opening or "---\n", self._closing.rstrip("\n") or "---"
        self._closing += "\n"

    def encode(self) -> bytes:
        text = self._opening + self._front + self._closing + self.body
        return text.replace("\n", self._newline).encode(self._encoding)


def _compose(text: str, first_line: int) -> yaml.MappingNode | None:
    try:
        depth = 0
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or depth > _MAX_DEPTH:
                fault = "is nested too deeply" if depth > _MAX_DEPTH else "uses an alias (*name)"
                raise Damage(
                    first_line + (event.start_mark.line if event.start_mark else 0), f"its YAML {fault}"
                )
        node = yaml.compose(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise Damage(line, f"its YAML is not valid ({error.problem})") from None
    except yaml.YAMLError:
        raise Damage(first_line, "its YAML holds a control character") from None
    if node is None or isinstance(node, yaml.MappingNode):
        return node
    raise Damage(first_line, "its YAML is not a list of `key: value` lines")


def _value(node: yaml.Node, first_line: int, top: bool = True) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in _NULLS else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, first_line, False) for item in node.value]
    mapping = {}
    for key, item in node.value:
        name = _key_name(key) if top else str(key.value)
        if name in mapping:
            raise Damage(first_line + key.start_mark.line, f"it sets `{name}` twice")
        mapping[name] = _value(item, first_line, False)
    return {name: value for name, value in mapping.items() if value is not None}


def _key_name(key: yaml.Node) -> str:
    return str(key.value).strip().lower().replace("-", "_")


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def _dump(mapping: Mapping[str, object]) -> list[str]:
    text = yaml.dump(mapping, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 30)
    # A line of dashes inside a block would end the front matter.
    if re.search(r"^\s*(---|\.\.\.)\s*$", text, re.MULTILINE):
        text = yaml.safe_dump(mapping, allow_unicode=True, sort_keys=False, width=1 << 30, default_style='"')
    return _YAML_LINE.findall(text)


def _set_key(front: str, key: str, value: object) -> str:
    mapping = _compose(front, 1)
    if mapping and mapping.flow_style:
        return _set_key("".join(_dump(load_yaml(front))) if mapping.value else "", key, value)
    pairs = mapping.value if mapping else []
    lines: list[str] = _YAML_LINE.findall(front)
    indent = " " * (pairs[0][0].start_mark.column if pairs else 0)
    new = [indent + line for line in _dump({key: value})] if value else []
    for place, (name, old) in enumerate(pairs):
        if _key_name(name) != key:
            continue
        start = name.start_mark.line
        end = pairs[place + 1][0].start_mark.line if place + 1 < len(pairs) else len(lines)
        while end > start + 1 and lines[end - 1].removeprefix(indent)[0] in "#\n":
            end -= 1
        if len(new) == 1 and old.end_mark.line == start:
            new = [new[0].rstrip("\n") + lines[start][old.end_mark.column :]]  # keeps a comment
        return "".join(lines[:start] + new + lines[end:])
    return "".join(lines + new)

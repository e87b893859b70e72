"""YAML that people edit: read as plain strings, and changed one key at a time."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from sesstree.errors import Damage
from sesstree.model.text import printable

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 8
_NULLS = ("", "~", "null", "Null", "NULL")
_LINE = re.compile("[^\n\x85\u2028\u2029]*[\n\x85\u2028\u2029]")  # YAML's own idea of a line
_FENCE = re.compile(r"^[ \t]*(---|\.\.\.)[ \t]*$", re.MULTILINE)
_LINE_START = re.compile(r"^[ \xa0-]*(?:[\w-]+:\xa0)?", re.MULTILINE)
_NO_WRAPPING = 1 << 30


def load(text: str, first_line: int = 1) -> dict[str, Any]:
    """Every scalar stays a string, so `no` and `2027-01-04` mean what they say and tags do nothing."""
    mapping = _compose(text, first_line)
    return _value(mapping, first_line, is_top=True) if mapping else {}


def line_of(key: str, text: str) -> int:
    spelled = re.escape(key).replace("_", "[-_ ]")
    found = re.search(rf"^[ \t-]*{spelled}[ \t]*:", text, re.MULTILINE | re.IGNORECASE)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def with_key(text: str, key: str, value: object) -> str:
    """Set a top-level key, or remove it if `value` is empty. Comments stay, also those within the value."""
    wanted = {name: old for name, old in load(text).items() if name != key}
    wanted |= load("".join(_dump({key: value}))) if value else {}
    with suppress(Damage):
        if load(edited := _with_lines_replaced(text, key, value)) == wanted:
            return edited
    # A layout whose keys do not each begin a line, such as `{a: 1, b: 2}`, is written anew.
    comments = [f"{comment}\n" for comment in _comments(text).values()]
    return "".join(comments + (_dump(wanted) if wanted else []))


def _with_lines_replaced(text: str, key: str, value: object) -> str:
    mapping = _compose(text, 1)
    lines: list[str] = _LINE.findall(text)
    pairs = mapping.value if mapping else []
    indent = " " * (pairs[0][0].start_mark.column if pairs else 0)
    new = [indent + line for line in _dump({key: value})] if value else []
    names = [_key_name(name) for name, _ in pairs]
    if key not in names:
        return "".join(lines + new)

    place = names.index(key)
    starts = [name.start_mark.line for name, _ in pairs] + [len(lines)]
    start, end = starts[place : place + 2]
    comments_by_line = _comments(text)
    while end > start + 1 and lines[end - 1].strip() in ("", comments_by_line.get(end - 1)):
        end -= 1
    if load("".join(lines[start:end])) == load("".join(new)):
        return text
    within = [comments_by_line[number] for number in range(start, end) if number in comments_by_line]
    if new and start in comments_by_line and (len(new) == 1 or not isinstance(value, str)):
        new[0] = f"{new[0].rstrip()}  {within.pop(0)}\n"
    return "".join([*lines[:start], *(f"{indent}{comment}\n" for comment in within), *new, *lines[end:]])


def _comments(text: str) -> dict[int, str]:
    """By line. The parser skips them, so they are what follows a line's last token."""
    lines: list[str] = _LINE.findall(text)
    taken: dict[int, int] = {}
    for token in yaml.scan(_with_plain_spaces(text), _LOADER):
        assert token.start_mark and token.end_mark
        first, last = token.start_mark.line, token.end_mark.line
        taken |= {number: len(lines[number]) for number in range(first, last)}
        taken[last] = token.end_mark.column
    rests = ((number, line[taken.get(number, 0) :].strip()) for number, line in enumerate(lines))
    return {number: rest for number, rest in rests if rest.startswith("#")}


def _compose(text: str, first_line: int) -> yaml.MappingNode | None:
    text = _with_plain_spaces(text)
    try:
        _refuse_bombs(text, first_line)
        node = yaml.compose(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise Damage(line, f"its YAML is not valid ({error.problem})") from None
    except (yaml.YAMLError, UnicodeError):
        raise Damage(first_line, "its YAML holds a control character") from None
    if node is None or isinstance(node, yaml.MappingNode):
        return node
    if isinstance(node, yaml.ScalarNode) and not node.value:
        return None
    raise Damage(first_line, "its YAML is not a list of `key: value` lines")


def _with_plain_spaces(text: str) -> str:
    """Text that is pasted from a web page has no-break spaces, which YAML takes for letters."""
    return _LINE_START.sub(lambda start: start[0].replace("\xa0", " "), text)


def _refuse_bombs(text: str, first_line: int) -> None:
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = first_line + (event.start_mark.line if event.start_mark else 0)
        if isinstance(event, yaml.AliasEvent):
            raise Damage(line, "its YAML uses an alias (*name)")
        if depth > _MAX_DEPTH:
            raise Damage(line, "its YAML is nested too deeply")


def _value(node: yaml.Node, first_line: int, is_top: bool = False) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value in _NULLS else printable(node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, first_line) for item in node.value]
    mapping = {}
    for key, item in node.value:
        line = first_line + key.start_mark.line
        if not isinstance(key, yaml.ScalarNode):
            raise Damage(line, "its YAML has a key that is not a word")
        name = _key_name(key) if is_top else printable(key.value)
        if name in mapping:
            raise Damage(line, f"it sets `{name}` twice")
        mapping[name] = _value(item, first_line)
    return {name: value for name, value in mapping.items() if value is not None}


def _key_name(key: yaml.Node) -> str:
    return re.sub("[- ]", "_", printable(key.value).strip().lower())


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def _dump(mapping: Mapping[str, object]) -> list[str]:
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": _NO_WRAPPING}
    text = yaml.dump(mapping, Dumper=_Dumper, **options)
    if _FENCE.search(text):  # it would end the front matter
        text = yaml.safe_dump(mapping, default_style='"', **options)
    return _LINE.findall(text)

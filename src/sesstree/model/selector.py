"""The part of a file that an argument of `sess pack` names."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from shlex import quote
from urllib.parse import unquote

from sesstree.errors import SessError
from sesstree.model.outline import Section
from sesstree.model.text import count


def split(argument: str, exists: Callable[[str], bool]) -> tuple[str, str]:
    """The path, and the `:from-to`, `::symbol` or `#heading` after it. A name may itself hold `:` or `#`."""
    for cut in reversed([*(mark.start() for mark in re.finditer("[:#]", argument)), len(argument)]):
        if cut and exists(argument[:cut]):
            return argument[:cut], argument[cut:]
    raise SessError(
        f"there is no file or folder '{argument}'",
        'name a path, path:from-to, path::symbol or path#heading, or let `sess pack "TASK"` choose',
    )


def select(path: str, selector: str, length: int, outline: Sequence[Section]) -> list[Section]:
    if selector.startswith("::"):
        name = selector[2:].replace("::", ".")
        found = [section for section in outline if section.name == name]
        found = found or [section for section in outline if section.name.endswith(f".{name}")]
        return found or _refuse(path, "::", "symbol", name, outline)
    if selector.startswith("#"):
        found = [section for section in outline if _bare(section.name) == _bare(unquote(selector))]
        return found or _refuse(path, "#", "heading", selector[1:], outline)
    lines = re.fullmatch(r":(\d{1,9})(?:-(\d{1,9}))?", selector)
    if not lines or not 1 <= int(lines[1]) <= min(int(lines[2] or lines[1]), length):
        raise SessError(
            f"'{selector[1:]}' is no range of lines in {path}, which has {count(length, 'line')}",
            f"name one such as {quote(f'{path}:1-{max(length, 1)}')}",
        )
    return [Section(int(lines[1]), min(int(lines[2] or lines[1]), length))]


def _bare(heading: str) -> str:
    """The same for a heading as written and for its anchor in a link."""
    return re.sub(r"[\W_]", "", heading.casefold())


def _refuse(path: str, mark: str, kind: str, name: str, outline: Sequence[Section]) -> list[Section]:
    near = get_close_matches(name, [section.name for section in outline], n=3, cutoff=0)
    choices = [*(path + mark + other for other in near), path]
    raise SessError(f"{path} has no {kind} '{name}'", f"try {' or '.join(map(quote, choices))}")

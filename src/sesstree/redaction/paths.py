"""Taking this machine's folders out of paths."""

import re
from collections.abc import Sequence
from functools import cache

# Not in the middle of a longer path or a URL. An escaped newline, as in JSON, ends a word too.
_STARTS = r"(?:file://|(?<![\w.~/\\-])|(?<=\\[nt])|(?<=\s-[A-Z]))"
# Not at the start of a longer name. A full stop may end the sentence.
_ENDS = r"(?![\w@+~-]|\.+[\w-])"
_SEPARATOR = r"(?:/|\\\\?)"


def relative_paths(text: str, roots: Sequence[str], home: str) -> str:
    folders = {folder.rstrip("/\\"): "" for folder in roots}
    folders.setdefault(home.rstrip("/\\"), "~")
    # Longest first: a worktree may lie inside the project, and the project inside the home.
    for folder in sorted(folders, key=len, reverse=True):
        names = tuple(re.split(r"[/\\]", folder))
        if len(names) > 1 and names[-1] in text:
            text = _replace(text, names, folders[folder])
    return text


def _replace(text: str, names: tuple[str, ...], short: str) -> str:
    return _pattern(names).sub(lambda found: short + found[1] if short else "" if found[1] else ".", text)


@cache
def _pattern(names: tuple[str, ...]) -> re.Pattern[str]:
    # After a POSIX folder a backslash is an escape, not a separator.
    separator = _SEPARATOR if names[0] or not names[1] else "/"
    folder = separator.join(map(re.escape, names))
    return re.compile(rf"{_STARTS}{folder}{_ENDS}({separator}(?=[^\s/\\`'\"),:;])|)")

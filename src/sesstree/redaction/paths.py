"""Taking this machine's folders out of paths."""

import re
from collections.abc import Sequence

# Not inside a longer path or a URL. It may follow an escaped newline, as in JSON, or a flag like -I.
_STARTS = r"(?<![\w.~/\\-])|(?<=\\[nt])|(?<=\s-[A-Z])"
# Not at the start of a longer name. A full stop may end the sentence.
_ENDS = r"(?![\w@+~-]|\.+[\w-])"


def relative_paths(text: str, roots: Sequence[str], home: str) -> str:
    folders = {folder.rstrip("/\\"): "" for folder in roots}
    folders.setdefault(home.rstrip("/\\"), "~")
    # Longest first: a worktree may lie inside the project, and the project inside the home.
    for folder in sorted(folders, key=len, reverse=True):
        if "\\" in folder:
            spellings = [(folder.replace("\\", separator), separator) for separator in ("\\", "\\\\", "/")]
        else:
            spellings = [(f"file://{folder}", "/"), (folder, "/")] if "/" in folder else []
        for spelling, separator in spellings:
            if spelling in text:
                text = _replace(text, spelling, separator, folders[folder])
    return text


def _replace(text: str, folder: str, separator: str, short: str) -> str:
    starts_path = re.compile(_STARTS).match

    def shortened(found: re.Match[str]) -> str:
        if not starts_path(text, found.start()):
            return found[0]
        return short + found[1] if short else "" if found[1] else "."

    more = rf"{re.escape(separator)}(?=[^\s/\\`'\"),:;])"
    return re.sub(rf"{re.escape(folder)}{_ENDS}({more}|)", shortened, text)

"""Our marked block in .git/info/exclude, which hides files from git without a change to commit."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sesstree import files
from sesstree.repo.layout import common_folder

BEGIN = "# >>> sess"
END = "# <<< sess"
# Only lines like ours, between a pair of markers. A stray marker is a comment like any other.
_BLOCK = rf"(?m)^{BEGIN}[ \r]*\n((?:[^#\n].*\n|\n|#(?! >>> sess| <<< sess).*\n)*){END}[ \r]*(?:\n|\Z)"
_SPECIAL = r"([\\*?\[]| $)"


def ignore_locally(root: Path, paths: Iterable[str]) -> None:
    """Add `paths`, relative to the top of any checkout, to those already in the block."""
    _set_patterns(root, ["/" + re.sub(_SPECIAL, r"\\\1", path) for path in paths if path.isprintable()])


def stop_ignoring(root: Path) -> None:
    _set_patterns(root, None)


def ignored_locally(root: Path) -> list[str]:
    path = _exclude_file(root)
    text = os.fsdecode((path and files.read(path)) or b"")
    return [re.sub(r"\\(.)", r"\1", line[1:]) for line in _block_lines(text) if _is_ours(line)]


def _exclude_file(root: Path) -> Path | None:
    common = common_folder(root)
    return common and (common / "info" / "exclude").resolve()


def _block_lines(text: str) -> list[str]:
    return [line for block in re.findall(_BLOCK, text) for line in block.splitlines()]


def _is_ours(line: str) -> bool:
    return line.startswith("/")


def _set_patterns(root: Path, added: list[str] | None) -> None:
    if not (path := _exclude_file(root)):
        return
    with suppress(OSError):  # agents' sandboxes make .git read-only
        old = os.fsdecode(files.read(path) or b"")
        inside = _block_lines(old)
        if added is None:
            new = re.sub(
                _BLOCK,
                lambda block: "".join(line for line in block[1].splitlines(True) if not _is_ours(line)),
                old,
            )
        elif set(added) <= set(inside):
            return
        else:
            outside = re.sub(_BLOCK, "", old)
            if outside and not outside.endswith("\n"):
                outside += "\n"
            new = outside + "\n".join([BEGIN, *dict.fromkeys([*inside, *added]), END, ""])
        if new != old:
            files.replace(path, os.fsencode(new))

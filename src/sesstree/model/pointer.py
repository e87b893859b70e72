"""Pointers at code, `path:line` or `path:from-to`, and finding them in prose."""

import re
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

PLACEHOLDER = "<pointer>"
LONGEST_PATH = 1024

# A line, or a range, or a compiler's line and column. No further digit or word may follow.
_LINES = re.compile(r":([1-9][0-9]{0,8})(?:[-–]([1-9][0-9]{0,8})|:[0-9]+)?(?![0-9A-Za-z_]|[-–./:][0-9]|/\w)")
# The path is read backwards from its colon, which keeps the search linear. Brackets count only
# where web frameworks put them in routes: app/(shop)/[id]/page.tsx, [slug].vue.
_REVERSED_PATH = r"(?:[\w\u0300-\u036f./\\@+~$-]|(?<=[./])\]{1,2}[\w.-]+\[{1,2}|(?<=/)\)[\w.-]+\((?=/))+"
_URL_BEFORE = r"://[^\s<>()\[\]`\"'，。；]*\Z"
# Chinese and Japanese put no space between a word and a path.
_UNSPACED_PROSE = r"[^/.]*[\u3040-\u30ff\u3400-\u9fff](?=[A-Za-z])"

_BARE_FILES = frozenset(
    """authors brewfile build caddyfile changelog codeowners containerfile copying dockerfile gemfile
    gnumakefile gradlew jenkinsfile justfile license makefile notice pipfile podfile procfile rakefile readme
    tiltfile vagrantfile workspace""".split()  # noqa: SIM905
)
_LOWER_CASE_FILES = frozenset(("makefile", "justfile", "dockerfile", "gradlew"))
# Endings of host names that no common kind of source file shares.
_DOMAINS = frozenset(
    """ai app au biz ca cloud cluster cn co com corp de dev edu eu example fr gov home host info internal
    invalid io jp lan local localdomain localhost me net nl org ru svc tech test tv uk us xyz""".split()  # noqa: SIM905
)
_SOURCE_FOLDERS = frozenset(("bin", "sbin", "script", "scripts", "hooks", "src", "tools", "debian"))
_COMMANDS = frozenset(
    "at bat cat code emacs git in less nano node nvim open pytest python python3 see vi vim".split()  # noqa: SIM905
)


class Pointer(Struct, frozen=True):
    path: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last != self.first else "")


def parse(text: str) -> Pointer | None:
    """Read a text that is meant as one pointer, whatever its file is called."""
    path, _, lines = text.strip().rpartition(":")
    found = _LINES.fullmatch(f":{lines}")
    if not found or not path or "://" in path or not path.isprintable():
        return None
    return _pointer(path, found)


def find(text: str) -> list[Pointer]:
    return list(dict.fromkeys(pointer for _, _, pointer in _scan(text)))


def rewrite(text: str, moves: Mapping[str, str]) -> str:
    """Replace each pointer that `moves` has a new place for, so that `find` reads the new one back."""

    def moved(start: int, end: int, pointer: Pointer) -> str:
        now = moves.get(str(pointer))
        if now is None:
            return text[start:end]
        return f"`{now}`" if " " in now and not _is_quoted(text, start, end) else now

    return _replace(text, moved)


def first_places(known: Mapping[str, str], moves: Mapping[str, str]) -> dict[str, str]:
    """Where each pointer first led, by where it leads after `moves`."""
    stayed = {place: first for place, first in known.items() if place not in moves}
    found = stayed | {now: known.get(place, place) for place, now in moves.items()}
    return {place: first for place, first in found.items() if place != first}


def without_lines(text: str) -> str:
    """The text as it reads wherever its pointers lead."""
    bare = _replace(text, lambda *_: PLACEHOLDER)
    # A move to a path with spaces adds backticks.
    return bare.replace(f"`{PLACEHOLDER}`", PLACEHOLDER)


def _replace(text: str, replacement: Callable[[int, int, Pointer], str]) -> str:
    pieces, done = [], 0
    for start, end, pointer in _scan(text):
        pieces += [text[done:start], replacement(start, end, pointer)]
        done = end
    return "".join([*pieces, text[done:]])


def _pointer(path: str, lines: re.Match[str]) -> Pointer | None:
    first, last = int(lines[1]), int(lines[2] or lines[1])
    path = path.replace("\\", "/").removeprefix("./")
    return Pointer(path, first, last) if path and first <= last else None


def _is_quoted(text: str, start: int, end: int) -> bool:
    return text[start - 1 : start] == "`" == text[end : end + 1]


def _scan(text: str) -> Iterator[tuple[int, int, Pointer]]:
    seen = backticks = 0
    for lines in _LINES.finditer(text):
        before = text[max(seen, lines.start() - LONGEST_PATH) : lines.start()]
        if (line_start := text.rfind("\n", seen, lines.start())) >= 0:
            seen, backticks = line_start, 0
        backticks += text.count("`", seen, lines.start())
        seen = lines.end()
        path = _path_ending(before)
        if backticks % 2 and text.startswith("`", seen):
            path = _widened(path, before)
        if _is_file(path) and (pointer := _pointer(path, lines)):
            yield lines.start() - len(path), seen, pointer


def _path_ending(before: str) -> str:
    found = re.match(_REVERSED_PATH, before[::-1])
    if not found or found.end() == LONGEST_PATH or ("://" in before and re.search(_URL_BEFORE, before)):
        return ""
    path = found[0][::-1]
    if not path.isascii() and not before.endswith(f"`{path}") and (prose := re.match(_UNSPACED_PROSE, path)):
        path = path[prose.end() :]
    return path.rpartition("...")[2] if "[..." not in path else path


def _widened(path: str, before: str) -> str:
    """A code span is one path, spaces and all, unless it reads as a command or a message."""
    _, backtick, span = before.rpartition("`")
    if not path or not backtick or span != span.strip() or re.search(r"[:=|<>\"*?;\t]| -\S| \.{0,2}/", span):
        return path
    first_word, space, _ = span.partition(" ")
    return span if space and first_word not in _COMMANDS and not re.search(r"\.\w+$", first_word) else path


def _is_file(path: str) -> bool:
    *folders, name = path.replace("\\", "/").split("/")
    if path.startswith("//") or (folders and _is_host(folders[0])):
        return False
    stem, dot, ending = name.rpartition(".")
    known = name.partition(".")[0]
    if known in _LOWER_CASE_FILES or (known.lower() in _BARE_FILES and known[0].isupper()):
        return True
    if not dot:
        # Without a telling folder, library/redis:7 is an image.
        return bool(name and folders) and (folders[0][:1] == "." or not _SOURCE_FOLDERS.isdisjoint(folders))
    if not re.fullmatch(r"[A-Za-z][\w+-]*", ending, re.ASCII):
        return False
    return bool(folders) or not stem or not _is_host(name)


def _is_host(name: str) -> bool:
    stem, _, ending = name.lower().rpartition(".")
    return bool(stem) and stem[0] != "." and ending in _DOMAINS

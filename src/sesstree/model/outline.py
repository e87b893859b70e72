"""The structure of a file: its symbols, its headings, and blocks that can be read on their own."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec

_LONGEST_BLOCK = 50
_DEFINERS = (
    "def|defp|defmodule|class|function|func|fn|fun|sub|struct|enum|interface|trait|impl|module|namespace"
    "|object|record|type|union|const|let|var|val"
)
_DEFINITION = re.compile(
    # After a keyword (and a Go receiver), or a signature that opens a body, as in C and Java.
    rf"(?:[a-z()]+ ){{0,4}}?(?:(?:{_DEFINERS})\*? +(?:\((?:\w+ )?\*?(\w+)[^()]*\) *|self\.)?)+([\w$]+)"
    r"|(?!(?:if|else|for|while|switch|catch|return|await|new|throw)\b)"
    r"(?:[\w<>\[\],:*&?]+ +){0,6}[*&]*(?:\w+::)?([\w$]+) ?\((?:[^;'\"]*\)[^;=()]*\{.*|[^;()'\"]*\)?)$"
)
_PREAMBLE = ("@", "#", "//", "/*", "*")
_CLOSER = re.compile(r"[{})\]]|end\b|where\b")


class Section(msgspec.Struct, frozen=True):
    """Lines `first` to `last`, counted from 1."""

    first: int
    last: int
    name: str = ""


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".mdx"))


def sections(path: str, lines: Sequence[str]) -> list[Section]:
    """Headings or definitions in order, outer before inner. A nested definition is named `Outer.inner`."""
    if is_markdown(path):
        return _headings(lines)
    if path.endswith((".py", ".pyi")):
        try:
            with warnings.catch_warnings(action="ignore"):
                return list(_python(ast.parse("\n".join(lines)).body, ""))
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            pass  # half-written, or for a newer Python
    return _indented(lines)


def blocks(length: int, outline: Sequence[Section]) -> list[Section]:
    """A file of `length` lines, cut between definitions or headings, into pieces of a screenful at most."""
    names = {1: ""}
    covered = 0
    for section in outline:
        # A constant or a field says too little on its own.
        if section.first > covered and section.last > section.first:
            names[section.first] = section.name
            if section.last - section.first < _LONGEST_BLOCK:
                covered = section.last
    return [
        Section(first, min(first + _LONGEST_BLOCK, end) - 1, names[start])
        for start, end in pairwise([*names, length + 1])
        for first in range(start, end, _LONGEST_BLOCK)
    ]


def _headings(lines: Sequence[str]) -> list[Section]:
    from markdown_it import MarkdownIt

    # The line that closes front matter would make a heading of it.
    skipped = lines.index("---", 1) + 1 if lines and lines[0] == "---" and "---" in lines[1:] else 0
    tokens = MarkdownIt().disable("inline").parse("\n".join(lines[skipped:]))
    found: list[Section] = []
    next_at_level = dict.fromkeys(range(1, 7), len(lines))
    for opening, title in reversed(list(pairwise(tokens))):
        if opening.type == "heading_open" and opening.map:
            level, before = int(opening.tag[1]), skipped + opening.map[0]
            found.append(Section(before + 1, next_at_level[level], title.content))
            next_at_level |= dict.fromkeys(range(level, 7), before)
    return found[::-1]


def _python(body: Sequence[ast.AST], outer: str) -> Iterator[Section]:
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min(part.lineno for part in (node, *node.decorator_list))
            yield Section(first, node.end_lineno or first, outer + node.name)
            if isinstance(node, ast.ClassDef):
                yield from _python(node.body, f"{outer}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name):
                yield Section(node.lineno, node.end_lineno or node.lineno, outer + target.id)
        elif isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
            yield from _python(list(ast.iter_child_nodes(node)), outer)


def _indented(lines: Sequence[str]) -> list[Section]:
    """In any formatted language, a definition lasts while lines are indented further or close it."""
    found: list[Section] = []
    unfinished: list[tuple[int, int, str]] = []  # indentation, first line, name
    previous, preamble = 0, 0
    for number, line in enumerate([*lines, "."], start=1):
        if not (code := line.strip()):
            preamble = 0
            continue
        depth = len(line) - len(line.lstrip())
        while unfinished and depth < unfinished[-1][0] + (not _CLOSER.match(code)):
            _, first, name = unfinished.pop()
            found.append(Section(first, previous, name))
        if len(code) < 300 and (match := _DEFINITION.match(code)) and len(unfinished) < 8:
            owner = match[1] or (unfinished[-1][2] if unfinished else "")
            outer = f"{owner}." if owner else ""
            unfinished.append((depth, preamble or number, outer + (match[2] or match[3])))
        previous, preamble = number, (preamble or number) if code.startswith(_PREAMBLE) else 0
    return sorted(found, key=lambda section: (section.first, -section.last))

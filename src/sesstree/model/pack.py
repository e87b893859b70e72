"""Fitting a task and its material into a budget, as one XML block."""

import re
from collections.abc import Iterable, Sequence
from html import escape

import msgspec

from sesstree.errors import SessError
from sesstree.model.outline import is_markdown
from sesstree.model.text import estimate_tokens, one_line, printable, shorten

DEFAULT_BUDGET = 3000
# The most that each may take of the budget, unless the code leaves room.
_POINTERS_SHARE, _GIT_SHARE = 0.15, 0.15
_OWN_TAG = re.compile(r"\]\]>|</?\s?(?:pack|task|constraints|code|spec|pointers|git)\b", re.IGNORECASE)


class Piece(msgspec.Struct, frozen=True):
    """Lines `first` to `last` of a file, already redacted."""

    path: str
    first: int
    last: int
    name: str
    text: str

    @property
    def pointer(self) -> str:
        return f"{self.path}:{self.first}-{self.last}"


class Fitted(msgspec.Struct):
    text: str
    included: list[str]  # as pointers
    left_out: list[str]


def fit(
    task: str, constraints: Sequence[str], pieces: Sequence[Piece], git: Sequence[str], budget: int
) -> Fitted:
    """`pieces` and the lines of `git` come most relevant first. Task and constraints are never dropped."""
    opening = ["<pack>", _element("task", task)]
    if constraints:
        opening.append(_element("constraints", "\n".join(f"- {one_line(line)}" for line in constraints)))
    needed = _cost([*opening, _element("pointers", "", unlisted=str(len(pieces))), "</pack>"])
    if needed > budget:
        raise SessError(
            f"the task and constraints alone take {needed:,} tokens of a budget of {budget:,}",
            f"allow more with `--budget {needed + DEFAULT_BUDGET}`",
        )
    git = _leading(git, min(int(budget * _GIT_SHARE), budget - needed) - _cost([_element("git", "<\n")]))
    closing = [*([_element("git", "\n".join(git))] if git else []), "</pack>"]
    room = budget - _cost([*opening, *closing])

    chosen, rest = list(pieces), list[Piece]()
    if _cost(map(_excerpt, _joined(chosen))) > room:
        chosen, rest = _choose(pieces, room - max(int(budget * _POINTERS_SHARE), 20))
    # Files in order of relevance, and each from top to bottom.
    order = {path: place for place, path in enumerate(dict.fromkeys(piece.path for piece in pieces))}
    included = sorted(_joined(chosen), key=lambda p: (is_markdown(p.path), order[p.path], p.first))
    body, left_out = [_excerpt(piece) for piece in included], _joined(rest)
    if left_out:
        body.append(_pointers(left_out, room - _cost(body)))
    text = "\n".join([*opening, *body, *closing]) + "\n"
    return Fitted(text, [piece.pointer for piece in included], [piece.pointer for piece in left_out])


def _choose(pieces: Sequence[Piece], room: int) -> tuple[list[Piece], list[Piece]]:
    chosen, rest = [], []
    for piece in pieces:
        # Priced as if escaped, since a neighbour that it is joined to may need that.
        cost = _cost([_excerpt(piece)]) + (len(escape(piece.text, quote=False)) - len(piece.text) + 3) // 4
        if cost <= room:
            chosen.append(piece)
            room -= cost
        else:
            rest.append(piece)
    return chosen, rest


def _joined(pieces: Sequence[Piece]) -> list[Piece]:
    """Neighbours made one, named after their most relevant parts, and still most relevant first."""
    runs: list[list[tuple[int, Piece]]] = []
    for rank, piece in sorted(enumerate(pieces), key=lambda entry: (entry[1].path, entry[1].first)):
        if runs and (runs[-1][-1][1].path, runs[-1][-1][1].last + 1) == (piece.path, piece.first):
            runs[-1].append((rank, piece))
        else:
            runs.append([(rank, piece)])
    return [
        msgspec.structs.replace(
            run[0][1],
            last=run[-1][1].last,
            name=", ".join(list(dict.fromkeys(piece.name for _, piece in sorted(run) if piece.name))[:3]),
            text="\n".join(piece.text for _, piece in run),
        )
        for run in sorted(runs, key=min)
    ]


def _excerpt(piece: Piece) -> str:
    tag = "spec" if is_markdown(piece.path) else "code"
    return _element(tag, piece.text.rstrip() + "\n", path=piece.path, lines=f"{piece.first}-{piece.last}")


def _pointers(pieces: Sequence[Piece], room: int) -> str:
    lines = [one_line(f"{piece.pointer} {shorten(piece.name, 60)}") for piece in pieces]
    listed = _leading(lines, room - _cost([_element("pointers", "<\n", unlisted=str(len(lines)))]))
    unlisted = {"unlisted": str(len(lines) - len(listed))} if len(listed) < len(lines) else {}
    return _element("pointers", "\n".join(listed), **unlisted)


def _leading(lines: Sequence[str], room: int) -> Sequence[str]:
    for kept, line in enumerate(lines):
        if (room := room - _cost([escape(line, quote=False)])) < 0:
            return lines[:kept]
    return lines


def _cost(parts: Iterable[str]) -> int:
    return sum(estimate_tokens(part + "\n") for part in parts)


def _element(tag: str, text: str, **attributes: str) -> str:
    """CDATA keeps code as it was written. Text that could pass for the pack's own markup is escaped."""
    text = _allowed(text)
    if "\n" in text:
        text = "\n" + text.removesuffix("\n") + "\n"
    if _OWN_TAG.search(text):
        text = escape(text, quote=False)
    elif "<" in text or "&" in text:
        text = f"<![CDATA[{text}]]>"
    labels = "".join(f' {name}="{escape(_allowed(value))}"' for name, value in attributes.items())
    return f"<{tag}{labels}>{text}</{tag}>"


def _allowed(text: str) -> str:
    return printable(text).replace("\ufffe", "").replace("\uffff", "")

"""The tree as rows, for the log and the browser alike. It reads without colour: every state is spelt out."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from sesstree.actions.overview import Entry, Overview, SessionEntry
from sesstree.actions.sessions import short_id
from sesstree.model.gauge import compact
from sesstree.model.text import age, count, one_line, printable
from sesstree.views import lines
from sesstree.views.lines import Line, Span, Styled

CLOSED_SHOWN = 8  # under each parent; older closed work is folded
_DEEPEST_INDENT = 8
_FEW_ROWS = 20
_NAME_SLACK = 4
_NAME_CELLS = 32  # a longer name pushes its own row to the right, and no other

GLYPHS = {
    "here": "@",
    "thread": "○",
    "open": "●",
    "concluded": "◆",
    "merged": "✓",
    "abandoned": "✕",
    "session": "·",
}
STYLES = {"open": "cyan", "concluded": "yellow", "merged": "green", "abandoned": "red", "withdrawn": "red"}
_ASCII = str.maketrans(
    {
        "○": "o",
        "●": "*",
        "◆": "+",
        "✓": "v",
        "✕": "x",
        "·": ".",
        "├": "|",
        "└": "`",
        "─": "-",
        "│": "|",
        "→": ">",
        "…": "~",
    }
)


class Folded(Struct, frozen=True):
    number: int
    parent: str | None


Node = Entry | SessionEntry | Folded


class Row(Struct, frozen=True):
    guide: str  # the lines that join it to its parent
    node: Node
    depth: int


def rows(overview: Overview, *, fold: bool) -> list[Row]:
    """Depth first. A session that is in no branch hangs under the branch or session that it was forked from."""
    below: dict[str | None, list[Node]] = defaultdict(list)
    for entry in overview.branches:
        below[entry.parent].append(entry)
    known = {session.id: session for session in overview.sessions or ()}
    for session in known.values():
        if not session.branch:
            above = known.get(session.parent or "")
            below[(above.branch or f"/{above.id}") if above else None].append(session)
    active = _with_open_work(overview.branches)
    found = []
    stack = [(node, "", "", 0) for node in reversed(_fold(below[None], active) if fold else below[None])]
    while stack:
        node, guide, indent, depth = stack.pop()
        if depth > _DEEPEST_INDENT:  # the indent stops growing, so the depth is spelt out
            guide = f"{depth}…".ljust(4) + guide[4 - 2 * _DEEPEST_INDENT :]
        found.append(Row(guide, node, depth))
        children = (
            []
            if isinstance(node, Folded)
            else below.get(node.name if isinstance(node, Entry) else f"/{node.id}", [])
        )
        indent = indent[-2 * _DEEPEST_INDENT :]
        for place, child in enumerate(reversed(_fold(children, active) if fold else children)):
            joint, onward = ("├─", "│ ") if place else ("└─", "  ")
            stack.append((child, indent + joint, indent + onward, depth + 1))
    return found


def _with_open_work(entries: Sequence[Entry]) -> set[str]:
    parents = {entry.name: entry.parent for entry in entries}
    active = set()
    for entry in entries:
        name = entry.name if entry.here or entry.live or not entry.closed else None
        while name and name not in active:
            active.add(name)
            name = parents[name]
    return active


def _fold(nodes: list[Node], active: set[str]) -> list[Node]:
    closed = [node for node in nodes if isinstance(node, Entry) and node.name not in active]
    old = {entry.name for entry in sorted(closed, key=lambda entry: entry.changed)[:-CLOSED_SHOWN]}
    if len(old) < 2:
        return nodes
    return [
        Folded(len(old), closed[0].parent),
        *(node for node in nodes if not (isinstance(node, Entry) and node.name in old)),
    ]


def state(entry: Entry) -> str:
    if entry.retracted:
        return "withdrawn"
    if entry.parent is None and entry.status in ("open", "concluded"):
        return "closed" if entry.closed else ""
    return entry.status


def size(entry: Entry) -> str:
    if entry.kept is None:
        return compact(entry.tokens) if entry.tokens else ""
    if entry.explored and entry.kept:
        return f"{compact(entry.explored)} → ~{compact(entry.kept)}"
    return f"~{compact(entry.kept)}" if entry.kept else ""


def label(entry: Entry) -> str:
    return "to merge" if entry.waiting else state(entry)


def glyph(entry: Entry) -> str:
    return GLYPHS["thread" if entry.parent is None and entry.status == "open" else entry.status]


def folded(node: Folded) -> str:
    return f"… {count(node.number, 'older closed branch', 'older closed branches')}"


def _cells(node: Entry | SessionEntry) -> tuple[Styled, Styled, list[Styled], Styled]:
    """Its glyph, its name, the columns of its state, and its summary."""
    live = ("live" if node.live else "", "bold green")
    here = (GLYPHS["here"], "bold magenta")
    if isinstance(node, SessionEntry):
        return (
            here if node.here else (GLYPHS["session"], "dim"),
            (short_id(node.id), "bold" if node.here else "dim"),
            [(node.agent, "dim"), live, (age(node.updated), "dim")],
            (node.title, ""),
        )
    style = STYLES.get(state(node), "")
    return (
        here if node.here else (glyph(node), style),
        (node.name, "bold" if node.here or not node.parent else ""),
        [(label(node), style), live, (size(node), "dim")],
        (node.summary, "strike dim" if node.retracted else "dim" if node.status == "open" else ""),
    )


def table(shown: Sequence[Row], *, name_cells: int = _NAME_CELLS, fold_hint: str = "") -> list[Line]:
    """A line for each row. It begins with four spans: guide, glyph, a space and name."""
    cells = [None if isinstance(row.node, Folded) else _cells(row.node) for row in shown]
    heads = [
        len(row.guide) + 2 + lines.width(own[1][0]) for row, own in zip(shown, cells, strict=True) if own
    ]
    stop = _name_column(heads, name_cells)
    widths = [max((len(own[2][place][0]) for own in cells if own), default=0) for place in range(3)]
    found: list[Line] = []
    for row, own in zip(shown, cells, strict=True):
        if not own:
            assert isinstance(row.node, Folded)
            found.append([(f"{row.guide}{folded(row.node)}{fold_hint}", "dim")])
            continue
        mark, name, columns, (summary, style) = own
        line: list[Span] = [(row.guide, "dim"), mark, " ", name]
        at, column = lines.width(lines.plain(line)), stop + 2
        last = (one_line(printable(summary)), style)
        for span, width in zip((*columns, last), (*widths, 0), strict=True):
            if span[0]:
                gap = max(column - at, 2)
                line += [" " * gap, span]
                at += gap + len(span[0])
            column += width and width + 2
        found.append(line)
    return found


def _name_column(widths: Sequence[int], limit: int) -> int:
    """A few rows that are much wider than the rest run over, or they would leave no room for summaries."""
    usual = sorted(widths)[-1 - len(widths) // 5] if len(widths) > _FEW_ROWS else limit
    return max((width for width in widths if width <= min(usual + _NAME_SLACK, limit)), default=0)


def log(overview: Overview, *, fold: bool, ascii_only: bool = False) -> list[Line]:
    found = table(rows(overview, fold=fold), fold_hint=": sess log --all")
    return [list(map(_in_ascii, line)) for line in found] if ascii_only else found


def _in_ascii(span: Span) -> Span:
    return span if isinstance(span, str) else (span[0].translate(_ASCII), span[1])

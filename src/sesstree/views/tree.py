"""The tree as rows, for the log and the browser alike. It reads without colour: every state is spelt out."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from sesstree.actions.overview import Entry, Overview, SessionEntry
from sesstree.actions.sessions import short_id
from sesstree.model.gauge import compact
from sesstree.model.text import age, count, one_line
from sesstree.views import lines
from sesstree.views.lines import Line

CLOSED_SHOWN = 8  # under each parent; older closed work is folded
_DEEPEST_INDENT = 12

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


Node = Entry | SessionEntry | Folded


class Row(Struct, frozen=True):
    guide: str  # the lines that join it to its parent
    node: Node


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
    stack = [(node, "", "") for node in reversed(_fold(below[None], active) if fold else below[None])]
    while stack:
        node, guide, indent = stack.pop()
        found.append(Row(guide, node))
        children = (
            []
            if isinstance(node, Folded)
            else below.get(node.name if isinstance(node, Entry) else f"/{node.id}", [])
        )
        indent = indent[-2 * _DEEPEST_INDENT :]
        for place, child in enumerate(reversed(_fold(children, active) if fold else children)):
            stack.append((child, indent + ("├─" if place else "└─"), indent + ("│ " if place else "  ")))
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
    return [Folded(len(old)), *(node for node in nodes if not (isinstance(node, Entry) and node.name in old))]


def state(entry: Entry) -> str:
    if entry.retracted:
        return "withdrawn"
    if entry.parent is None and entry.status in ("open", "concluded"):
        return "closed" if entry.closed else ""
    return entry.status


def size(entry: Entry) -> str:
    if entry.kept is None:
        return compact(entry.tokens) if entry.tokens else ""
    if entry.explored:
        return f"{compact(entry.explored)} → ~{compact(entry.kept)}"
    return f"~{compact(entry.kept)}" if entry.kept else ""


def cells(row: Row) -> Line:
    """Name, state, marks, size and summary."""
    node = row.node
    if isinstance(node, Folded):
        return [
            (
                f"{row.guide}… {count(node.number, 'older closed branch', 'older closed branches')}: sess log --all",
                "dim",
            )
        ]
    live = ("live" if node.live else "", "bold green")
    if isinstance(node, SessionEntry):
        name = f"{row.guide}{GLYPHS['here' if node.here else 'session']} {short_id(node.id)}"
        return [
            (name, "bold" if node.here else "dim"),
            (node.agent, "dim"),
            live,
            (age(node.updated), "dim"),
            one_line(node.title),
        ]
    glyph = (
        "here" if node.here else "thread" if node.parent is None and node.status == "open" else node.status
    )
    style = STYLES.get(state(node), "")
    return [
        (f"{row.guide}{GLYPHS[glyph]} {node.name}", "bold" if node.here or not node.parent else ""),
        ("to merge" if node.waiting else state(node), style),
        live,
        (size(node), "dim"),
        (node.summary, "strike dim" if node.retracted else "dim" if node.status == "open" else ""),
    ]


def log(overview: Overview, *, fold: bool, ascii_only: bool = False) -> list[Line]:
    table = [cells(row) for row in rows(overview, fold=fold)]
    if ascii_only:
        table = [
            [(span[0].translate(_ASCII), span[1]) if place < 4 else span for place, span in enumerate(row)]
            for row in table
        ]
    return lines.table(table)

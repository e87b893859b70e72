"""The tree for sharing: a Mermaid diagram, and one self-contained page. Neither has any transcript."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from sesstree.actions.overview import Entry, overview
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.text import count, shorten
from sesstree.views import show, tree
from sesstree.views.tree import Folded, Row

# Mermaid draws nothing past these, its default maxTextSize and maxEdges.
_MERMAID_CHARACTERS = 50_000
_MERMAID_EDGES = 500
_MERMAID_SUMMARY = 100
# Besides punctuation, Mermaid acts on `direction TB` and on `www.` even between quotes.
_MERMAID_SYNTAX = re.compile(r"[^\w ,.?'/()-]|_|(?<=direction) |(?<=www)\.", re.IGNORECASE)
_STROKES = {
    "open": "#0891b2",
    "concluded": "#ca8a04",
    "merged": "#16a34a",
    "abandoned": "#dc2626",
    "withdrawn": "#dc2626",
}

_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<nav id="tree">
<h1>{title}</h1>
<p class="tally">{tally}</p>
{outline}
</nav>
<main>
{articles}
</main>
</body>
</html>"""


def mermaid(project: Project) -> str:
    """A tree that is too large to be drawn loses its summaries first, then its older closed branches."""
    seen = overview(project)
    project.remarks += [f"damaged: {problem}" for problem in seen.problems]
    for fold, summaries in ((False, True), (False, False), (True, False)):
        rows = tree.rows(seen, fold=fold)
        if sum(row.depth > 0 for row in rows) < _MERMAID_EDGES:
            diagram = _diagram(project, rows, summaries)
            if len(diagram) < _MERMAID_CHARACTERS:
                return diagram
    raise SessError("the tree is too large for Mermaid to draw", "use `sess log --format html`")


def _diagram(project: Project, rows: Sequence[Row], summaries: bool) -> str:
    lines = ["flowchart LR"]
    line_of_descent: list[int] = []
    for number, row in enumerate(rows):
        node, kind = row.node, ""
        if isinstance(node, Folded):
            label = tree.folded(node)
        else:
            assert isinstance(node, Entry)
            kind = tree.state(node)
            label = (
                f"<b>{tree.glyph(node)} {_entities(project.clean(node.name))}</b> {tree.label(node)}".rstrip()
            )
            if summaries and node.summary:
                label += f"<br/>{_entities(shorten(project.clean(node.summary), _MERMAID_SUMMARY))}"
        line_of_descent[row.depth :] = [number]
        edge = f"n{line_of_descent[-2]} {'-.->' if kind == 'abandoned' else '-->'} " if row.depth else ""
        lines.append(f'  {edge}n{number}("{label}"){f":::{kind}" if kind in _STROKES else ""}')
    used = {tree.state(row.node) for row in rows if isinstance(row.node, Entry)}
    lines += [
        f"  classDef {kind} fill:{colour}22,stroke:{colour}"
        for kind, colour in _STROKES.items()
        if kind in used
    ]
    return "\n".join(lines)


def _entities(text: str) -> str:
    return _MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", text)


def html(project: Project) -> str:
    seen = overview(project)
    project.remarks += [f"damaged: {problem}" for problem in seen.problems]
    entries = [(row.node, row.depth) for row in tree.rows(seen, fold=False) if isinstance(row.node, Entry)]
    states = [tree.label(entry) for entry, _ in entries]
    tally = [f"{states.count(state)} {state}" for state in dict.fromkeys(states) if state]
    return _PAGE.format(
        title="Branches and conclusions",
        style=Path(__file__).with_name("export.css").read_text("utf-8"),
        tally=" · ".join([count(len(entries), "branch", "branches"), *tally]),
        outline=_outline(project, entries),
        articles="\n".join(_article(project, entry, number) for number, (entry, _) in enumerate(entries)),
    )


def _outline(project: Project, entries: Sequence[tuple[Entry, int]]) -> str:
    """Nested lists. Each entry comes with its depth."""
    parts = []
    above = -1
    for number, (entry, depth) in enumerate(entries):
        parts.append("<ul>" if depth > above else "</li>" + "</ul></li>" * (above - depth))
        parts.append(
            f'\n<li><a href="#b{number}" class="{tree.state(entry)}"><i>{tree.glyph(entry)}</i>'
            f"<b>{escape(project.clean(entry.name))}</b> <em>{tree.label(entry)}</em> "
            f"<small>{tree.size(entry) if entry.kept else ''}</small>"
            f"<span>{escape(shorten(project.clean(entry.summary), 200))}</span></a>"
        )
        above = depth
    return "".join(parts) + "</li></ul>" * (above + 1)


def _article(project: Project, entry: Entry, number: int) -> str:
    branches = project.snapshot.tree
    body = show.parser().render(project.clean(show.page(branches, branches.named(entry.name))))
    return f'<article id="b{number}" class="{tree.state(entry)}"><a href="#tree">↑ tree</a>\n{body}</article>'

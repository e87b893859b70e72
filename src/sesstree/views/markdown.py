"""Markdown for the terminal."""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from rich.markdown import Markdown
from rich.table import Column, Table

from sesstree.model.text import printable


def rendered(text: str) -> Markdown:
    """Tags such as `<script>` or `List<T>` are shown as written; rich would drop them."""
    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    markdown.parsed = parser.parse(printable(text))
    return markdown


def side_by_side(pages: Sequence[str]) -> Table:
    table = Table.grid(*(Column(ratio=1) for _ in pages), padding=(0, 3), expand=True)
    table.add_row(*map(rendered, pages))
    return table

"""Markdown for the terminal."""

from rich.markdown import Markdown
from markdown_it import MarkdownIt

from sesstree.model.text import printable


def rendered(text: str) -> Markdown:
    """Tags such as `<script>` or `List<T>` are shown as written; rich would drop them."""
    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    markdown.parsed = parser.parse(printable(text))
    return markdown

"""Markdown for the terminal."""

from collections.abc import Sequence
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, ListItem, Markdown, MarkdownElement
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Column, Table
from rich.theme import Theme

from sesstree.model.text import printable
from sesstree.views.show import parser

# No backgrounds, so that it reads on light and dark terminals alike.
_THEME = Theme(
    {
        "markdown.h1": "bold magenta",
        "markdown.h2": "bold blue",
        "markdown.h3": "bold",
        "markdown.h4": "italic",
        "markdown.code": "cyan",
        "markdown.code_block": "none",
        "markdown.block_quote": "italic",
        "markdown.item.bullet": "dim",
    }
)


class _Heading(Heading):
    new_line = False  # it stays with the text that it heads

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _Item(ListItem):
    new_line = False  # or a gap would part a list from its heading


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = Syntax(self.text.plain.rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)
        yield Padding(code, (0, 0, 0, 2))


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _Heading,
        "list_item_open": _Item,
        "fence": _Code,
        "code_block": _Code,
    }

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with console.use_theme(_THEME):
            return list(super().__rich_console__(console, options))


def rendered(text: str) -> Markdown:
    markdown = _Markdown("")
    markdown.parsed = parser().parse(printable(text))
    return markdown


def side_by_side(pages: Sequence[str]) -> Table:
    table = Table.grid(*(Column(ratio=1, overflow="fold") for _ in pages), padding=(0, 3), expand=True)
    table.add_row(*map(rendered, pages))
    return table

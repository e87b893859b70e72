"""The pane that shows the tree. Only the rows in view are drawn."""

from collections.abc import Sequence

from rich.style import Style
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from sesstree.actions.overview import SessionEntry
from sesstree.model.text import one_line
from sesstree.views import lines, tree
from sesstree.views.browser import drawing
from sesstree.views.browser.state import key
from sesstree.views.lines import Line
from sesstree.views.tree import Node, Row

_STATE_CELLS = 11  # "  abandoned"
_LIVE_CELLS = 6
_NAME_CELLS = 36
_NAME_SPANS = 4
_ROOM_FOR_IDS = 70  # in a narrower pane, a session goes by its title alone
_SCRAP_CELLS = 12  # less of a summary than this says nothing


class Outline(ScrollView, can_focus=True):
    class Moved(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Row] = []
        self.cursor = 0
        self._matches: set[str] = set()
        self._table: list[Line] | None = None

    @property
    def node(self) -> Node | None:
        return self.rows[self.cursor].node if self.rows else None

    def show(self, rows: Sequence[Row], matches: set[str], wanted: str | None) -> None:
        """The cursor goes to the row whose key is `wanted`; without that, to the first match, else it stays."""
        keys = [key(row.node) for row in rows]
        before, reshaped = self.cursor, len(rows) != len(self.rows)
        self.rows, self._matches, self._table = rows, matches, None
        self.virtual_size = Size(0, len(rows))
        if wanted in keys:
            self.cursor = keys.index(wanted)
        else:
            nearest = max(min(before, len(rows) - 1), 0)
            self.cursor = next((place for place, each in enumerate(keys) if each in matches), nearest)
        if self.cursor != before or reshaped:
            self.call_after_refresh(self._reveal)
        self.refresh()

    def step(self, number: int) -> None:
        self.cursor = max(min(self.cursor + number, len(self.rows) - 1), 0)
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    def edge(self, end: bool) -> None:
        self.step(len(self.rows) if end else -len(self.rows))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.step(offset.y + self.scroll_offset.y - self.cursor)

    def on_resize(self) -> None:
        self._table = None
        self._reveal()

    def render_line(self, y: int) -> Strip:
        place, width = y + self.scroll_offset.y, self.scrollable_content_region.width
        if place >= len(self.rows):
            return Strip.blank(width, self.rich_style)
        self._table = self._table or self._laid_out(width - 1)
        line = _fitted(self._table[place], width - 1)
        if place == self.cursor:
            # Reversed, since no one background suits every terminal.
            line = [(lines.pad(f" {lines.plain(line)}", width), "reverse cyan")]
        elif self._matches and key(self.rows[place].node) not in self._matches:
            line = [(f" {lines.plain(line)}", "dim")]
        else:
            line = [" ", *line]
        return drawing.strip(line).adjust_cell_length(width, Style()).apply_style(self.rich_style)

    def _laid_out(self, width: int) -> list[Line]:
        any_live = any(getattr(row.node, "live", False) for row in self.rows)
        name_cells = max(min(width - _STATE_CELLS - _LIVE_CELLS * any_live, _NAME_CELLS), width // 2)
        table = tree.table(self.rows, name_cells=name_cells)
        if width >= _ROOM_FOR_IDS:
            return table
        return [
            [*line[: _NAME_SPANS - 1], one_line(row.node.title)]
            if isinstance(row.node, SessionEntry) and row.node.title
            else line
            for row, line in zip(self.rows, table, strict=True)
        ]

    def _reveal(self) -> None:
        around = Region(0, max(self.cursor - 2, 0), 1, 5)
        self.scroll_to_region(around, animate=False, immediate=True, x_axis=False)
        self.vertical_scrollbar.position = self.scroll_y  # Textual leaves it behind while it is hidden


def _fitted(line: Line, width: int) -> Line:
    """A column of which only a scrap would show is left out. After the name, gaps and columns alternate."""
    for end in range(_NAME_SPANS, len(line), 2):
        room = width - lines.width(lines.plain(line[: end + 1]))
        if room < min(lines.width(lines.plain([line[end + 1]])), _SCRAP_CELLS):
            return lines.crop(line[:end], width)
    return lines.crop(line, width)

"""The pane that shows a page. Its place is a block and a line in it, so only what is in view is ever laid out."""

from functools import lru_cache

from rich.console import Console, RenderableType
from rich.style import Style
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from sesstree.views import lines
from sesstree.views.browser import drawing
from sesstree.views.browser.pages import Block, Page
from sesstree.views.markdown import rendered

Place = tuple[int, int]

_WIDEST = 110  # cells; longer lines are hard to read
_WHEEL_LINES = 3
_CONSOLE = Console(markup=False, emoji=False, highlight=False)


@lru_cache(maxsize=512)
def _laid_out(block: Block, width: int) -> list[Strip]:
    if block.kind == "gap":
        return [Strip([])]
    if block.kind == "turn":
        return [
            drawing.strip([(f"{block.text} ", "bold blue"), ("─" * (width - len(block.text) - 1), "dim")])
        ]
    if block.kind in ("tool", "failure"):
        return [
            drawing.strip(lines.crop([(f"  {block.text}", "dim" if block.kind == "tool" else "red")], width))
        ]
    if block.kind == "prompt":
        bar = drawing.strip([("▎ ", "magenta")])
        return [Strip.join([bar, line]) for line in _wrapped(drawing.text([(block.text, "bold")]), width - 2)]
    if block.kind == "markdown":
        return _wrapped(rendered(block.text), width)
    return _wrapped(drawing.text([(block.text, "dim" if block.kind == "remark" else "")]), width)


def _wrapped(content: RenderableType, width: int) -> list[Strip]:
    found = _CONSOLE.render_lines(
        content, _CONSOLE.options.update_width(width), pad=False, style=Style(bold=False)
    )
    return [Strip(line) for line in found] or [Strip([])]


class Reader(Widget, can_focus=True):
    def __init__(self) -> None:
        super().__init__()
        self.page = Page([])
        self._top: Place = (0, 0)
        self._follows_end = False
        self._view: list[Strip] | None = None

    def show(self, page: Page, *, keep_place: bool = False) -> None:
        if not keep_place:
            self._top, self._follows_end = (0, 0), page.from_end
        self.page = page
        self.border_subtitle = drawing.text([page.caption])
        self._redraw()

    def step(self, number: int) -> None:
        self._go(self._moved(self._place(), number))

    def edge(self, end: bool) -> None:
        self._go(self._last() if end else (0, 0))

    def jump(self, step: int) -> None:
        """To the next or the previous turn."""
        blocks, (block, line) = self.page.blocks, self._place()
        places = range(block + 1, len(blocks)) if step > 0 else range(block - (not line), -1, -1)
        if (found := next((place for place in places if blocks[place].kind == "turn"), None)) is not None:
            self._go((found, 0))

    def on_mouse_scroll_down(self, _: events.MouseScrollDown) -> None:
        self.step(_WHEEL_LINES)

    def on_mouse_scroll_up(self, _: events.MouseScrollUp) -> None:
        self.step(-_WHEEL_LINES)

    def on_resize(self) -> None:
        self._redraw()

    def render_line(self, y: int) -> Strip:
        if self._view is None:
            self._view = self._draw()
        return self._view[y] if y < len(self._view) else Strip.blank(self.size.width, self.rich_style)

    def _redraw(self) -> None:
        self._view = None
        self.refresh()

    def _go(self, place: Place) -> None:
        self._top = place
        self._follows_end = self.page.from_end and place >= self._last()
        self._redraw()

    def _lines(self, block: int) -> list[Strip]:
        return _laid_out(self.page.blocks[block], max(min(self.size.width - 2, _WIDEST), 8))

    def _last(self) -> Place:
        """The place at which the page's last line is at the bottom."""
        return self._moved((len(self.page.blocks), 0), -self.size.height)

    def _place(self) -> Place:
        last = self._last()
        return last if self._follows_end else min(self._moved(self._top, 0), last)

    def _moved(self, place: Place, number: int) -> Place:
        block, line = place[0], place[1] + number
        while line < 0 and block > 0:
            block -= 1
            line += len(self._lines(block))
        while block < len(self.page.blocks) and line >= len(self._lines(block)):
            line -= len(self._lines(block))
            block += 1
        return block, max(line, 0)

    def _draw(self) -> list[Strip]:
        (width, height), top = self.size, self._place()
        view: list[Strip] = []
        for block in range(top[0], len(self.page.blocks)):
            view += self._lines(block)[top[1] if block == top[0] else 0 :]
            if len(view) >= height:
                break
        thumb = self._thumb(top)
        bars = [drawing.strip([("┃" if y in thumb else " ", "dim")]) for y in range(height)]
        return [
            Strip.join([line.adjust_cell_length(width - 1, Style()), bar]).apply_style(self.rich_style)
            for line, bar in zip(view, bars, strict=False)
        ]

    def _thumb(self, top: Place) -> range:
        if (last := self._last()) == (0, 0):
            return range(0)
        here, end = (block + line / len(self._lines(block)) for block, line in (top, last))
        length = max(round(self.size.height * (1 - end / len(self.page.blocks))), 1)
        start = round((self.size.height - length) * here / end)
        return range(start, start + length)

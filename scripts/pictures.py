"""Draw the README's pictures of the log and the browser, from the demo: python scripts/pictures.py [FOLDER]"""

import asyncio
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from sesstree.actions.demo import Stage, script
from sesstree.actions.project import Project
from sesstree.views.browser.app import Browser

Screen = Sequence[Sequence[Segment]]

CELL, LINE, MARGIN = 8.4, 19, 18
FONTS = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
_COLOURS = ["5c6478", "f47f87", "7fd08f", "e8c16d", "7cb0f8", "c9a2f7", "67cfe0", "dfe3ea"]
_PALETTE = [tuple(bytes.fromhex(colour)) for colour in _COLOURS]
THEME = TerminalTheme((0x16, 0x1A, 0x22), _PALETTE[-1], _PALETTE)
# Few fonts make these meet from one line to the next, so they are drawn. Each goes from its cell's middle.
ARMS = {"─": "we", "│": "ns", "┃": "ns", "├": "nse", "└": "ne", "╭": "se", "╮": "sw", "╰": "ne", "╯": "nw"}
_ARM = {"w": f"h-{CELL / 2}", "e": f"h{CELL / 2}", "n": f"v-{LINE / 2}", "s": f"v{LINE / 2}"}


def svg(screen: Screen, title: str) -> str:
    """Rich's own export would load a font from another host."""
    width = round(max(map(Segment.get_line_length, screen)) * CELL + 2 * MARGIN)
    height = len(screen) * LINE + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' font-family="{FONTS}" font-size="14" shape-rendering="crispEdges" role="img">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="10" shape-rendering="auto" fill="{THEME.background_color.hex}"/>',
    ]
    for row, line in enumerate(screen):
        column = 0
        for segment in Segment.simplify(line):
            parts += _shapes(segment, MARGIN + column * CELL, MARGIN + row * LINE)
            column += segment.cell_length
    return "\n".join([*parts, "</svg>\n"])


def _shapes(segment: Segment, x: float, y: float) -> Iterator[str]:
    style = segment.style or Style()
    ink = style.color.get_truecolor(THEME).hex if style.color else THEME.foreground_color.hex
    faint = ' opacity=".6"' if style.dim else ""
    if style.reverse:
        yield f'<rect x="{x:.1f}" y="{y}" width="{segment.cell_length * CELL:.1f}" height="{LINE}" fill="{ink}"/>'
        ink = THEME.background_color.hex
    strokes = "".join(
        f"M{x + (cell_len(segment.text[:place]) + 0.5) * CELL:.1f} {y + LINE / 2}{_ARM[arm]}"
        for place, character in enumerate(segment.text)
        for arm in ARMS.get(character, "")
    )
    if strokes:
        yield f'<path d="{strokes}" stroke="{ink}"{faint}/>'
    rest = segment.text.translate(dict.fromkeys(map(ord, ARMS), " "))
    weight = ' font-weight="bold"' if style.bold else ""
    # SVG makes one space of several, so each stretch between those has a place of its own.
    for words in re.finditer(r"[^ ]+(?: [^ ]+)*", rest):
        yield (
            f'<text x="{x + cell_len(rest[: words.start()]) * CELL:.1f}" y="{y + 14}"'
            f' textLength="{cell_len(words[0]) * CELL:.1f}" fill="{ink}"{weight}{faint}>'
            f"{escape(words[0], quote=False)}</text>"
        )


def from_ansi(output: str) -> Screen:
    console = Console()
    return [list(Text.from_ansi(line).render(console)) for line in output.rstrip("\n").split("\n")]


async def browser(stage: Stage) -> Screen:
    app = Browser(Project(stage.project, stage.env))
    async with app.run_test(size=(132, 24)) as pilot:
        await pilot.press("down")
        await pilot.pause()
        return [list(strip) for strip in app.screen._compositor.render_strips()]


def main(folder: Path) -> None:
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as scratch:
        stage = Stage(Path(scratch).resolve(), os.environ, "always")
        log = [step.text for step in script(stage) if step.command == ("sess", "log")][-1]
        pictures = {
            "log": svg(from_ansi(f"\x1b[2m$ \x1b[0m\x1b[1msess log\x1b[0m\n{log}"), "sess log"),
            "browse": svg(asyncio.run(browser(stage)), "sess browse"),
        }
    folder.mkdir(parents=True, exist_ok=True)
    for name, picture in pictures.items():
        (folder / f"{name}.svg").write_text(picture, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "docs/images")

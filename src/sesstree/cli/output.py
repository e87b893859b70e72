"""The one printer: results on stdout, remarks on stderr."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, TextIO

import msgspec

from sesstree.errors import SessError
from sesstree.views import lines
from sesstree.views.lines import Line

if TYPE_CHECKING:
    from rich.console import Console

Colour = Literal["auto", "always", "never"]
colour: Colour = "auto"


def is_coloured(stream: TextIO) -> bool:
    if colour != "auto":
        return colour == "always"
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def columns() -> int | None:
    """The terminal's width; None on a pipe, where nothing is cut."""
    return os.get_terminal_size(sys.stdout.fileno()).columns or None if sys.stdout.isatty() else None


def _write(stream: TextIO, rows: Iterable[Line | str], cells: int | None = None) -> None:
    render = lines.coloured if is_coloured(stream) else lines.plain
    spans = ([row] if isinstance(row, str) else row for row in rows)
    stream.write(
        "".join(render(lines.crop(row, cells) if cells else row).rstrip(" ") + "\n" for row in spans)
    )
    stream.flush()


def say(*rows: Line | str) -> None:
    _write(sys.stdout, rows)


def say_cropped(rows: Iterable[Line]) -> None:
    """For listings, where a wrapped line would break the shape."""
    _write(sys.stdout, rows, columns())


def remark(*rows: Line | str) -> None:
    _write(sys.stderr, rows)


def say_json(value: object) -> None:
    sys.stdout.write(msgspec.json.format(msgspec.json.encode(value, enc_hook=str)).decode() + "\n")
    sys.stdout.flush()


def say_markdown(text: str) -> None:
    if not sys.stdout.isatty():
        return say(text)
    from sesstree.views.markdown import rendered

    return console().print(rendered(text))


def refuse(error: SessError) -> None:
    remark([("error: ", "bold red"), error.message])
    if error.hint:
        remark([("hint: ", "bold"), error.hint])


def console(*, stderr: bool = False) -> "Console":
    """For what rich draws itself. Markup is off: users' text stays text."""
    from rich.console import Console

    wanted = is_coloured(sys.stderr if stderr else sys.stdout)
    return Console(
        stderr=stderr,
        markup=False,
        emoji=False,
        highlight=False,
        force_terminal=True if wanted else None,
        color_system="auto" if wanted else None,
        no_color=not wanted,
    )


@contextmanager
def waiting() -> Iterator[Callable[[str], None]]:
    """A spinner with the elapsed time, on a terminal. It appears once it is told what is being waited for."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    parts = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    progress = Progress(*parts, console=console(stderr=True), transient=True)
    task = progress.add_task("", total=None)

    def announce(what: str) -> None:
        progress.update(task, description=what)
        progress.start()

    try:
        yield announce
    finally:
        if progress.live.is_started:
            progress.stop()


def report_damage(problems: Iterable[object]) -> None:
    for problem in problems:
        remark([("damaged: ", "red"), str(problem)])

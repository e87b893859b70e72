import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

from sesstree.actions import search as action
from sesstree.actions.indexing import Progress
from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.model.text import count
from sesstree.views import search as view

if TYPE_CHECKING:
    from rich import progress

_BAR_AFTER_SECONDS = 0.5


def search(
    words: Annotated[
        list[str], typer.Argument(metavar="WORDS", help="All must occur. Double quotes inside make a phrase.")
    ],
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="Show this many hits; 0 is all.")] = 10,
    json: Json = False,
) -> None:
    """Find words in conclusions, lessons, notes and conversations.

    \b
      sess search token expiry
      sess search '"connection reset"' --limit 30
    """
    project = options.project()
    with _bar() as progress:
        found = action.search(project, " ".join(words), limit, progress)
    if json:
        output.say_json(found)
    elif found.hits:
        output.say_cropped(view.hits(found, output.columns()))
        output.remark(*view.ways_on(found))
    else:
        output.remark(
            f"Nothing found in the notes and {count(found.sessions, 'session')}. Tool output is not searched."
        )
    output.report_damage(project.snapshot.tree.problems)


@contextmanager
def _bar() -> Iterator[Progress]:
    """On a terminal, once indexing has taken long enough to be noticed."""
    due = time.monotonic() + _BAR_AFTER_SECONDS
    with ExitStack() as stack:

        @cache
        def started() -> "tuple[progress.Progress, progress.TaskID]":
            from rich import progress

            parts = "Indexing sessions", progress.BarColumn(), progress.MofNCompleteColumn()
            bar = progress.Progress(*parts, console=output.console(stderr=True), transient=True)
            return stack.enter_context(bar), bar.add_task("")

        def show(done: int, total: int) -> None:
            if time.monotonic() > due and sys.stderr.isatty():
                bar, task = started()
                bar.update(task, completed=done, total=total, refresh=not bar.tasks[0].completed)

        yield show

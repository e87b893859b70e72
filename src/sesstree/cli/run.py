import os
import shlex
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from sesstree.actions import run as action
from sesstree.cli import output
from sesstree.cli.options import Json
from sesstree.model.text import count, shorten

if TYPE_CHECKING:
    from sesstree.views.lines import Line


def run(
    command: Annotated[list[str], typer.Argument(metavar="COMMAND...", help="Run as given, with no shell.")],
    head: Annotated[
        int, typer.Option(min=0, metavar="N", help="Lines to show from the start on failure.")
    ] = action.HEAD,
    tail: Annotated[
        int, typer.Option(min=0, metavar="N", help="Lines to show from the end on failure.")
    ] = action.TAIL,
    json: Json = False,
) -> None:
    """Run a command, and show its output only if it fails.

    \b
      sess run -- pytest -q
      sess run --tail 60 -- sh -c 'make && make test'
    """
    try:
        outcome = action.run(command, head, tail)
    except action.CannotStart as error:
        output.refuse(error)
        raise typer.Exit(error.status) from None
    if json:
        output.say_json(outcome)
    else:
        output.say(*_report(outcome))
    if outcome.log_error:
        output.remark(f"warning: the log is incomplete: {outcome.log_error}")
    if outcome.signal:
        _die_of(outcome.signal)
    raise typer.Exit(outcome.status)


def _report(outcome: action.Outcome) -> "list[Line | str]":
    command = shorten(shlex.join(outcome.command), 80)
    facts = f": {command} ({outcome.seconds:.1f} s, {count(outcome.lines, 'line')} in {outcome.log})"
    if not outcome.status:
        return [[("ok", "green"), facts, f": {shorten(outcome.last_line, 120)}" if outcome.last_line else ""]]
    verdict = f"failed with status {outcome.status}"
    if outcome.signal:
        verdict = f"killed by {next((s.name for s in signal.Signals if s == outcome.signal), outcome.signal)}"
    gap: list[Line] = [[(f"… {count(outcome.omitted, 'line')} …", "dim")]] if outcome.omitted else []
    return [*outcome.head, *gap, *outcome.tail, [(verdict, "bold red"), facts]]


def _die_of(number: int) -> None:
    """A shell stops a script or a loop at Ctrl-C only if the command really died of it."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the command's core is the one worth having
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)

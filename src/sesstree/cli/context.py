from typing import Annotated

import typer

from sesstree.actions import context as action
from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.views import context as view


def context(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME or FILE]",
            help="A branch, the start of a session's id, or a transcript; by default the session you are in.",
            autocompletion=options.complete_branch,
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Show what fills a session's window, and what to do about it.

    \b
      sess context
      sess context debug-auth --json
    """
    found = action.report(options.project(), source)
    if json:
        return output.say_json(found)
    *report, command = view.report(found, output.columns())
    output.say_cropped(report)
    return output.say(command)

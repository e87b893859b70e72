import shlex
import sys
from typing import Annotated

import typer

from sesstree.actions import demo as action
from sesstree.cli import options, output


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the temporary project, to look around in it.")
    ] = False,
) -> None:
    """Watch the whole loop, with no agent, key or network.

    \b
      sess demo
    """
    output.say(
        [("The conversation below is a bundled sample: no agent or model runs.", "bold")],
        "The commands are the real ones, in a temporary project.",
    )
    colour = "always" if output.is_coloured(sys.stdout) else "never"
    for step in action.play(options.project().env, keep=keep, colour=colour):
        if step.command:
            output.say([("$ ", "dim"), (shlex.join(step.command), "bold")])
            sys.stdout.write(step.text)  # already cleaned and coloured by the command itself
        else:
            output.say("", [(f"# {step.text}", "cyan")])

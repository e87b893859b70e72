import sys
from typing import Annotated

import typer

from sesstree.actions import brief as action
from sesstree.actions import choose
from sesstree.cli import options, output
from sesstree.cli.options import BranchName, Json
from sesstree.model.brief import Format, render
from sesstree.model.text import estimate_tokens


def brief(
    name: BranchName = None,
    budget: Annotated[
        int | None, typer.Option(min=1, metavar="TOKENS", help="The most it may take; by default 2,000.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", "-a", help="Leave nothing out.")] = False,
    form: Annotated[Format, typer.Option("--format", help="xml labels every item.")] = "markdown",
    json: Json = False,
) -> None:
    """Print what a fresh session needs to carry on.

    \b
      sess brief --budget 400
    """
    project = options.project()
    options.at_most_one({"--budget": budget, "--all": everything})
    branch = choose.thread(project, name, "sess brief {}")
    made = action.make(project, branch, sys.maxsize if everything else budget, form)
    text = render(made, form)
    if json:
        items = [
            {"kind": item.kind, "id": item.id or None, "text": item.text, "stale": item.stale or None}
            for item in made.items
        ]
        return output.say_json(
            {
                "name": made.branch,
                "text": text,
                "tokens": estimate_tokens(text),
                "items": items,
                "left_out": made.left_out,
            }
        )
    output.say(*([(line, "bold")] if line.startswith("#") else line for line in text.split("\n")))
    if not everything and estimate_tokens(text) > (budget or project.settings.budget):
        output.remark(f"It takes ~{estimate_tokens(text):,} tokens: goal and constraints are never left out.")
    return output.report_damage(project.snapshot.tree.problems)

import os
from typing import Annotated, Literal

import typer

from sesstree.actions.overview import overview
from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.views import tree


def log(
    everything: Annotated[
        bool, typer.Option("--all", "-a", help="Unfold, and add the sessions that sess did not make.")
    ] = False,
    form: Annotated[
        Literal["text", "ascii", "mermaid", "html"],
        typer.Option("--format", help="mermaid and html are for sharing."),
    ] = "text",
    json: Json = False,
) -> None:
    """Show the tree of branches.

    \b
      sess log --all
      sess log --format html > tree.html
    """
    project = options.project()
    if form in ("mermaid", "html") and not json:
        from sesstree.views import exports

        return output.say(exports.mermaid(project) if form == "mermaid" else exports.html(project))
    seen = overview(project, all_sessions=everything)
    if json:
        listed = {"sessions": seen.sessions} if everything else {}
        return output.say_json({"branches": seen.branches, **listed, "problems": seen.problems})
    rows = tree.log(
        seen, fold=not everything, ascii_only=form == "ascii" or os.environ.get("TERM") == "linux"
    )
    output.say_cropped(rows)
    if not rows and not seen.problems:
        others = "" if everything else "; `sess log --all` shows the project's conversations"
        output.remark(f"No branches yet. `sess fork NAME` makes one{others}.")
    return output.report_damage(seen.problems)

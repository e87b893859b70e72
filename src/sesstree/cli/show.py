from typing import Annotated

import typer

from sesstree.actions import show as action
from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.model.gauge import compact
from sesstree.model.text import shorten
from sesstree.views import lines
from sesstree.views.show import page

_NARROWEST_COLUMN = 38


def show(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="By default the branch you are on.",
            autocompletion=options.complete_branch,
        ),
    ] = None,
    turns: Annotated[
        bool, typer.Option("--turns", help="List the prompts of a branch's or session's conversation.")
    ] = False,
    json: Json = False,
) -> None:
    """Show a conclusion, or several side by side.

    \b
      sess show try-redis try-sqlite
      sess show main --turns
    """
    project = options.project()
    if turns:
        if names and len(names) > 1:
            raise typer.BadParameter("--turns takes one name")
        return _turns(names[0] if names else None, json)
    tree = project.snapshot.tree
    branches = [action.meant(project, name) for name in names] if names else [action.meant(project, None)]
    pages = [page(tree, branch) for branch in branches]
    if json:
        shown = [
            {
                "name": branch.name,
                "parent": parent.name if (parent := tree.parent(branch)) else None,
                "status": branch.status,
                "type": branch.type or None,
                "question": branch.question or None,
                "summary": branch.conclusion and branch.conclusion.summary,
                "retracted": bool(branch.retracted),
                "file": branch.file,
                "text": text,
            }
            for branch, text in zip(branches, pages, strict=True)
        ]
        return output.say_json({"branches": shown})
    if len(pages) == 1 or (output.columns() or 0) < _NARROWEST_COLUMN * len(pages):
        return output.say_markdown("\n\n".join(pages))
    from sesstree.views.markdown import side_by_side

    return output.console().print(side_by_side(pages))


def _turns(name: str | None, json: bool) -> None:
    found = action.turns(options.project(), name)
    if json:
        return output.say_json({"turns": found})
    return output.say_cropped(
        lines.table(
            [
                (f"{each.turn:>3}", "cyan"),
                (compact(each.tokens) if each.tokens else "", "dim"),
                ("compacted" if each.compacted else "inherited" if each.inherited else "", "dim"),
                shorten(each.prompt, 160),
            ]
            for each in found
        )
    )

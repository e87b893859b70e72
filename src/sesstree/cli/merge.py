from collections.abc import Sequence
from typing import Annotated

import typer

from sesstree.actions import merge as action
from sesstree.actions.merge import Merged, Request
from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.model.branch import Branch
from sesstree.model.text import count
from sesstree.views import results


def merge(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...",
            help="By default the branch that waits.",
            autocompletion=options.complete_branch,
        ),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", "-a", help="Every conclusion that waits.")] = False,
    into: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Another target than the parent.", autocompletion=options.complete_branch
        ),
    ] = None,
    lessons_only: Annotated[bool, typer.Option("--lessons-only", help="Send the lessons alone.")] = False,
    supersedes: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD",
            help="Withdraw that branch's conclusion. Repeatable.",
            autocompletion=options.complete_branch,
        ),
    ] = None,
    code: Annotated[bool, typer.Option("--code", help="Bring its worktree's changes over too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Only show what would be sent.")] = False,
    json: Json = False,
) -> None:
    """Add a conclusion to the parent's brief, and deliver it.

    \b
      sess merge
      sess merge clock-theory --supersedes lock-theory
    """
    options.at_most_one({"NAME": names, "--all": everything})
    branches = action.meant(options.project(), names or [], everything)
    report = run_merge(branches, Request(into, lessons_only, supersedes or [], code, dry_run), quiet=json)
    if json:
        output.say_json(report)


def run_merge(branches: Sequence[Branch], request: Request, *, quiet: bool) -> dict[str, object]:
    merged, deliveries = action.merge(options.project(), branches, request)
    for result in [] if quiet else merged:
        if request.dry_run:
            _say_preview(result)
            continue
        target = result.target.name
        outcome = deliveries[target]
        is_last = result is [each for each in merged if each.target.name == target][-1]
        news = f"Merged {result.branch.name} into {target}{', replacing its earlier conclusion' * result.replaces}."
        is_sending = is_last and (
            outcome.block or any(each.is_new for each in merged if each.target.name == target)
        )
        if result.files:
            output.say(f"Brought over {count(len(result.files), 'file')}: {results.listing(result.files)}.")
        news = news if result.is_new else f"{result.branch.name} is already merged into {target}."
        output.say(
            f"{news} {results.delivery(target, outcome)}" if is_sending else news,
            *filter(None, [outcome.block if is_last else ""]),
        )
    if request.supersedes and not quiet and not request.dry_run:
        output.say(f"Withdrew the conclusion of {', '.join(request.supersedes)}.")
    return {
        "merged": [
            {
                "name": result.branch.name,
                "into": result.target.name,
                "new": result.is_new,
                "replaces": result.replaces,
                "files": result.files,
                **({"block": result.block, "tokens": result.tokens} if request.dry_run else {}),
            }
            for result in merged
        ],
        "deliveries": deliveries,
    }


def _say_preview(result: Merged) -> None:
    output.say(*filter(None, [result.block]))
    size = f"{len(result.block):,} characters, ~{result.tokens:,} tokens," if result.block else "nothing"
    files = f" and change {results.listing(result.files)}" if result.files else ""
    output.remark(f"Merging {result.branch.name} would send {size} to {result.target.name}{files}.")

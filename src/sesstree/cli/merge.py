from collections.abc import Sequence
from typing import Annotated

import typer

from sesstree.actions import merge as action
from sesstree.actions.deliver import Delivery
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
    if code and not names and not everything:
        names = _with_code_left()
    branches = action.meant(options.project(), names or [], everything)
    report = run_merge(branches, Request(into, lessons_only, supersedes or [], code, dry_run), quiet=json)
    if json:
        output.say_json(report)


def _with_code_left() -> list[str]:
    """With no conclusion waiting, `--code` means a branch that was merged without it."""
    from sesstree.actions import choose, overview

    project = options.project()
    tree, own = project.snapshot.tree, choose.inside(project)
    if any(branch.is_waiting for branch in tree):
        return []
    reach = [own, *tree.descendants(own)] if own else tree
    left = [branch for branch in reach if overview.has_code_left(project, branch)]
    return [choose.among(project, left, "sess merge {} --code").name] if left else []


def run_merge(branches: Sequence[Branch], request: Request, *, quiet: bool) -> dict[str, object]:
    merged, deliveries = action.merge(options.project(), branches, request)
    if request.dry_run and not quiet:
        for result in merged:
            _say_preview(result)
    elif not quiet:
        for target, outcome in deliveries.items():
            _say_merged([result for result in merged if result.target.name == target], outcome)
        if request.supersedes:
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


def _say_merged(merged: Sequence[Merged], outcome: Delivery) -> None:
    """The merges into one target, and then what became of them."""
    target, news = merged[0].target.name, []
    for result in merged:
        if result.files:
            news.append(f"Brought over {count(len(result.files), 'file')}: {results.listing(result.files)}.")
        if result.is_new and result.branch.status == "abandoned":
            news.append(f"Merged the lessons of {result.branch.name} into {target}.")
        elif result.is_new:
            replacing = ", replacing its earlier conclusion" if result.replaces else ""
            news.append(f"Merged {result.branch.name} into {target}{replacing}.")
        else:
            news.append(f"{result.branch.name} is already merged into {target}.")
    if outcome.block or any(result.is_new for result in merged):
        news[-1] += f" {results.delivery(target, outcome)}"
    output.say(*news, *filter(None, [outcome.block]))


def _say_preview(result: Merged) -> None:
    output.say(*filter(None, [result.block]))
    size = f"{len(result.block):,} characters, ~{result.tokens:,} tokens," if result.block else "nothing"
    files = f" and change {results.listing(result.files)}" if result.files else ""
    output.remark(f"Merging {result.branch.name} would send {size} to {result.target.name}{files}.")

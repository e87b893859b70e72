from typing import Annotated

import typer

from sesstree.actions import abandon as action
from sesstree.actions import choose
from sesstree.cli import options, output
from sesstree.cli.options import BranchName, Json
from sesstree.model.branch import Branch
from sesstree.views import results


def abandon(
    name: BranchName = None,
    lesson: Annotated[
        list[str] | None,
        typer.Option("--lesson", "-l", metavar="TEXT", help='"Tried X; it failed because Y." Repeatable.'),
    ] = None,
    json: Json = False,
) -> None:
    """Close a dead end, keeping only its lessons.

    With no lesson, a terminal is asked for one.

    \b
      sess abandon try-redis --lesson "Tried Redis for the cache; it failed because CI has no server."
    """
    project = options.project()
    branch = action.meant(project, name)
    if not lesson and not json and options.can_ask() and _leaves_nothing(branch):
        question = f'What did {branch.name} teach? "Tried X; it failed because Y." (Enter for nothing)\n'
        typed = typer.prompt(question, "", show_default=False, prompt_suffix="> ", err=True).strip()
        lesson = [typed] if typed else []
    done = action.abandon(project, branch, lesson or [])
    target = done.target.name if done.target else None
    if json:
        lessons = [{"id": each.id, "text": each.text} for each in done.lessons]
        return output.say_json(
            {
                "name": done.branch.name,
                "into": target,
                "lessons": lessons,
                "delivery": done.delivery,
                "edits": done.edits,
                "worktree": done.worktree,
            }
        )
    is_foreign = project.inside and choose.inside(project) != done.branch
    output.say(f"Abandoned {done.branch.name}.", *([] if is_foreign else results.lessons(done.lessons)))
    if done.delivery and target:
        output.say(
            f"What it learnt goes to {target}. {results.delivery(target, done.delivery)}",
            *filter(None, [done.delivery.block]),
        )
    elif target:
        output.remark(
            f'It leaves no lesson. To add one: `sess lesson "Tried X; it failed because Y." -b {branch.name}`'
        )
    if done.edits:
        output.say(f"Its edits are still in the checkout: {results.listing(done.edits, 20)}.")
    if done.worktree:
        output.remark(f"Its worktree is still at {done.worktree}.")
    return None


def _leaves_nothing(branch: Branch) -> bool:
    return not branch.is_closed and not options.project().snapshot.tree.lessons(branch)

from typing import Annotated

import typer
from msgspec import structs

from sesstree.actions import notes, sessions
from sesstree.cli import options, output
from sesstree.cli.options import Json, OnBranch
from sesstree.model.branch import Branch, NoteKind
from sesstree.views import lines


def note(
    kind: Annotated[
        NoteKind,
        typer.Argument(
            metavar="KIND",
            case_sensitive=False,
            help="goal, constraint, decision, state, next, or verify (a command worth running).",
        ),
    ],
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="One sentence or a few.")],
    branch: OnBranch = None,
    json: Json = False,
) -> None:
    """Record a goal, constraint, decision, state or next step.

    \b
      sess note constraint "Never log tokens."
      sess note verify "pytest tests/auth -q"
    """
    _say(notes.note(options.project(), kind, " ".join(text), branch), json)


def lesson(
    text: Annotated[
        list[str] | None, typer.Argument(metavar="[TEXT]", help='"Tried X; it failed because Y."')
    ] = None,
    for_project: Annotated[bool, typer.Option("--project", "-p", help="For every thread's brief.")] = False,
    branch: OnBranch = None,
    json: Json = False,
) -> None:
    """Record a lesson, or list them.

    \b
      sess lesson "Tried Redis for the cache; it failed because CI has no server."
    """
    options.at_most_one({"--project": for_project, "--branch": branch})
    project = options.project()
    if text:
        return _say(notes.lesson(project, " ".join(text), branch, for_project=for_project), json)
    found = notes.lessons(project, branch, for_project=for_project)
    output.report_damage(project.snapshot.tree.problems)
    if json:
        return output.say_json({"lessons": found})
    if not found:
        output.remark('No lessons yet. Record one with `sess lesson "Tried X; it failed because Y."`')
    return output.say(
        *lines.table(
            [
                (each.id, "cyan"),
                (each.branch or "(project)", "dim"),
                (f"{each.text} (withdrawn: {each.why})", "dim") if each.retracted else each.text,
            ]
            for each in found
        )
    )


def _say(recorded: notes.Recorded, json: bool) -> None:
    claim, name = recorded.claim, recorded.branch.name if recorded.branch else None
    if json:
        shown = {"id": claim.id, "text": claim.text, "branch": name}
        listed = {"lessons": [{**shown, "retracted": False}]} if claim.kind == "lesson" else {}
        output.say_json({**shown, "kind": claim.kind, "new": recorded.is_new, **listed})
    else:
        verb = "Recorded" if recorded.is_new else "Already recorded:"
        output.say(f"{verb} {claim.kind} {claim.id} {f'on {name}' if name else 'for the whole project'}.")
    if recorded.is_new and recorded.branch:
        output.remark(*_who_lacks_it(recorded.branch, claim.kind))


def _who_lacks_it(branch: Branch, kind: str) -> list[str]:
    """Only a merge is pushed to a session; a note waits in the brief."""
    project = options.project()
    if branch.is_closed:
        parent = project.snapshot.tree.parent(branch)
        is_dead_end = branch.status == "abandoned" and not branch.conclusion
        if kind == "lesson" and is_dead_end and parent and not parent.is_closed:
            return [f"`sess merge {branch.name}` sends it to {parent.name}."]
        return []
    bound = project.snapshot.current(branch)
    if bound and not project.inside_agent and bound.session in sessions.live(project, [bound.agent]):
        return ["It is in the brief. The running session sees it after a compaction, or on `!sess brief`."]
    return []


def retract(
    wanted: Annotated[
        str,
        typer.Argument(
            metavar="ID",
            help="A lesson's or note's id, or a branch's name.",
            autocompletion=options.complete_branch,
        ),
    ],
    why: Annotated[str, typer.Option(metavar="TEXT", help="What turned out to be true instead.")],
    json: Json = False,
) -> None:
    """Withdraw a lesson, note or conclusion, and correct the sessions.

    \b
      sess retract b71f15 --why "CI has had a Redis service since March."
    """
    from sesstree.actions.retract import retract as withdraw

    project = options.project()
    done = withdraw(project, wanted, why)
    done = structs.replace(done, text=project.clean(done.text))  # it may have been edited by hand
    if json:
        return output.say_json(done)
    what = f"the conclusion of {done.id}" if done.kind == "conclusion" else f"{done.kind} {done.id}"
    return output.say(
        f"Withdrew {what}: {done.text}",
        "Every session that holds it is corrected with its next prompt.",
        *done.blocks,
    )

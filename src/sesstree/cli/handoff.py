from typing import Annotated

import typer

from sesstree.actions import adopt, launch, sessions, writers
from sesstree.actions import handoff as action
from sesstree.cli import opening, options, output, writing
from sesstree.cli.options import AgentName, BranchName, Json, Pane
from sesstree.model.branch import Branch
from sesstree.model.text import count
from sesstree.views import results

_NOUNS = {"state": "note on the state", "next": "next step", "verify": "command to verify"}
_PLURALS = {"state": "notes on the state", "verify": "commands to verify"}


def handoff(
    name: BranchName = None,
    fresh: writing.Fresh = False,
    file: writing.File = None,
    edit: writing.Edit = False,
    offline: writing.Offline = False,
    instructions: writing.Instructions = False,
    agent: AgentName = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Start the fresh session without a review.")
    ] = False,
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Only prepare it; `sess switch` or /clear goes on.")
    ] = False,
    pane: Pane = False,
    json: Json = False,
) -> None:
    """Update the brief from the session, and go on in a fresh one.

    Goals, constraints and decisions are only ever added; state and next step are replaced. Arguments after `--`
    go to the agent.

    \b
      sess handoff
      sess handoff --offline --agent codex
    """
    writer, text = writing.chosen(fresh, file, edit, offline)
    project = options.project()
    if pane:
        launch.require_tmux(project)
    branch = action.meant(project, name)
    if not project.inside and not branch.is_closed:
        _mind_later_session(branch, asks=options.can_ask() and not (yes or json or instructions))
    job = action.job(project, branch, agent)
    if instructions:
        return output.say_json({"instructions": job.request}) if json else output.say(job.request)
    done = writing.run(action.handoff, job, writer, text, json)
    branch = done.branch
    options.flush_remarks()
    if json:
        output.say_json(
            {"name": branch.name, "file": branch.file, "added": done.added, "unverified": done.doubts}
        )
    else:
        added = [
            count(number, _NOUNS.get(kind, kind), _PLURALS.get(kind, ""))
            for kind, number in done.added.items()
        ]
        output.say(f"Updated {branch.file}: {', '.join(added) or 'nothing new'}.")
        output.remark(*results.doubts(done.doubts))
    stays = detach or json or not opening.is_possible() or not project.default_agent()
    if pane or (not stays and (yes or _review(branch.id))):
        from sesstree.cli.switch import enter

        return enter(project.snapshot.tree.named(branch.name), agent, detach=False, pane=pane)
    way = f"`sess switch {branch.name}`"
    way += ", or /clear in its session," if done.has_session and not agent else ""
    return output.remark(f"Review that file if you like. {way} goes on in a fresh session.")


def _mind_later_session(branch: Branch, *, asks: bool) -> None:
    project = options.project()
    if not (later := adopt.successor(project, branch)):
        return
    output.remark(f"A later session is in no branch: {sessions.describe(project, later)}")
    if asks and typer.confirm(f"Did {branch.name} go on there, as after /clear?", None, err=True):
        adopt.adopt(project, branch.name, later.id)
    elif not asks:
        command = f"sess adopt {branch.name} --session {sessions.short_id(later.id)}"
        output.remark(f"It is left out. If {branch.name} went on there, run `{command}` and hand off again.")


def _review(branch_id: str) -> bool:
    from sesstree.actions import brief
    from sesstree.model.brief import render

    project = options.project()
    while branch := project.snapshot.tree.by_id.get(branch_id):
        output.say_markdown(render(brief.make(project, branch)))
        answer = typer.prompt(
            "\nStart the fresh session? y = yes, e = edit first, n = later", "y", err=True
        ).lower()[:1]
        if answer in ("y", "n"):
            return bool(answer == "y")
        if answer == "e":
            writers.edit(project, project.root / branch.file)
            project.refresh()
    return True  # the file no longer reads, which opening it reports

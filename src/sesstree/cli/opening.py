"""Opening a session, or saying how to get there."""

import sys

import typer

from sesstree.actions import launch
from sesstree.cli import options, output
from sesstree.model.branch import Branch
from sesstree.model.transcript import Session


def is_possible() -> bool:
    return options.can_ask() and sys.stdout.isatty()


def is_wanted(question: str, *, default: bool) -> bool:
    """An agent takes the whole screen, so what must be read first needs a pause."""
    options.flush_remarks()
    return typer.confirm(question, default, err=True)


def go(branch: Branch, session: Session, *, detach: bool, pane: bool) -> None:
    project = options.project()
    options.flush_remarks()
    if pane:
        launch.in_pane(project, session, options.passed_on)
        output.remark("It is open in a new pane.")
    elif detach or not is_possible():
        where = " in another terminal" if project.inside_agent else ""
        output.remark(f"Open it{where} with `sess switch {branch.name}`.")
    else:
        status = launch.here(project, branch, session, options.passed_on)
        now = project.snapshot.tree.by_id.get(branch.id)
        if now and not now.is_thread and not now.is_closed:
            output.remark(
                f"Next: `sess {'merge' if now.is_waiting else 'conclude'}`, or `sess switch` to go back in."
            )
        raise typer.Exit(status)

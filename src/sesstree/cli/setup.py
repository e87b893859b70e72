from typing import Annotated

import typer

from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.errors import SessError
from sesstree.views import lines


def init(
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            metavar="AGENT",
            help="By default those that this project uses. Repeatable.",
            autocompletion=options.complete_agent,
        ),
    ] = None,
    statusline: Annotated[
        bool, typer.Option("--statusline", help="Show our status line beside your own.")
    ] = False,
    agents_md: Annotated[
        bool, typer.Option("--agents-md", help="Add a paragraph to AGENTS.md, for other agents.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Undo the set-up. The conclusions stay.")] = False,
    json: Json = False,
) -> None:
    """Set up the hook, skills and status line. The first fork does it too.

    \b
      sess init --agent claude --agent codex
    """
    from sesstree.actions import setup

    options.at_most_one({"--remove": remove, "--agent": agents})
    options.at_most_one({"--remove": remove, "--statusline or --agents-md": statusline or agents_md})
    project = options.project()
    changes = (
        setup.remove(project)
        if remove
        else setup.init(project, agents or [], status_line=statusline, agents_md=agents_md)
    )
    if json:
        return output.say_json({"changes": changes})
    done = [f"{'Removed' if remove else 'Wrote'} {change}" for change in setup.listed(project, changes)]
    return output.say(*done or ["Nothing was set up here." if remove else "Everything is set up already."])


def doctor(json: Json = False) -> None:
    """Check the agents, their set-up and the store.

    It exits 1 if something that this project relies on does not work.

    \b
      sess doctor
    """
    from sesstree.actions.doctor import diagnose
    from sesstree.views.doctor import report

    diagnosis = diagnose(options.project())
    if json:
        output.say_json(diagnosis)
    else:
        output.say(*report(diagnosis))
    raise typer.Exit(1 if diagnosis.problems else 0)


def templates(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[TYPE]", help="Print this one's file.", autocompletion=options.complete_type),
    ] = None,
    json: Json = False,
) -> None:
    """List the types of conclusion.

    \b
      sess templates decision > cc-branches/templates/adr.md
    """
    from sesstree.store import templates as stored

    store = options.project().store
    if name and not json:
        return output.say(stored.paths(store)[stored.load(store, name).name].read_text("utf-8-sig").rstrip())
    found = [stored.load(store, name)] if name else []
    for each in [] if name else stored.paths(store):
        try:
            found.append(stored.load(store, each))
        except SessError as error:
            output.report_damage([error.message.removeprefix("cannot read ")])
    if json:
        return output.say_json({"templates": found})
    return output.say(
        *lines.table(
            [(each.name, "bold"), ("" if each.builtin else "project", "cyan"), each.description]
            for each in found
        )
    )

from typing import Annotated

import typer

from sesstree.actions import choose, launch
from sesstree.actions import fork as action
from sesstree.cli import opening, options, output
from sesstree.cli.options import AgentName, Detach, Json, Pane
from sesstree.model.text import shorten

Pack = Annotated[
    list[str] | None,
    typer.Option(
        "--pack",
        metavar="PATH",
        help="Open on a pack of this file, range or folder; `.` picks what is relevant. Repeatable.",
    ),
]


def _turn(text: str) -> int:
    if text != "pick" and not (text.isdecimal() and int(text)):
        raise typer.BadParameter("give a turn's number, counted from 1, or `pick`")
    return action.PICK if text == "pick" else int(text)


def fork(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A short name for the branch.")],
    question: Annotated[
        str | None, typer.Argument(metavar="[QUESTION]", help="What it is to find out.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="NAME",
            help="A branch, or the start of a session's id.",
            autocompletion=options.complete_branch,
        ),
    ] = None,
    at: Annotated[
        int | None,
        typer.Option(
            parser=_turn, metavar="TURN", help="Keep the history through this turn only; `pick` lists them."
        ),
    ] = None,
    since: Annotated[
        int | None,
        typer.Option(
            parser=_turn,
            metavar="TURN",
            help="The detour began at this turn: the session becomes the branch, and its parent goes back.",
        ),
    ] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Give it the brief instead of the history.")] = False,
    pack: Pack = None,
    worktree: Annotated[bool, typer.Option("--worktree", "-w", help="Give it its own git worktree.")] = False,
    agent: AgentName = None,
    detach: Detach = False,
    pane: Pane = False,
    json: Json = False,
) -> None:
    """Take a detour: fork the conversation into a branch, and open it.

    It makes no model call. Arguments after `--` go to the agent.

    \b
      sess fork debug-auth "Why does login return 401 after an hour?"
      sess fork build-trouble --since 14
      sess fork second-look --fresh --agent codex
    """
    is_fresh = fresh or pack is not None
    options.at_most_one({"--at": at is not None, "--since": since is not None, "--fresh": is_fresh})
    options.at_most_one({"--since": since is not None, "--worktree": worktree})
    options.at_most_one({"--since": since is not None, "--agent": agent})
    # The detour skill is allowed `fork --detach`, so that must never start an agent.
    options.at_most_one({"--detach": detach, "--pane": pane})
    project = options.project()
    if pane:
        launch.require_tmux(project)
    made = action.fork(
        project, action.Request(name, question, source, at, since, is_fresh, worktree, agent, _paths(pack))
    )
    branch, parent = made.branch, made.parent
    choose.remember(project, parent if made.parent_session else branch)
    options.flush_remarks()
    if json:
        output.say_json(
            {
                "name": branch.name,
                "parent": parent.name,
                "agent": branch.agent or None,
                "session": made.session and made.session.id,
                "turn": branch.fork_turn,
                "worktree": made.worktree,
                "recalled": made.recalled,
            }
        )
    elif made.parent_session:
        output.say(
            f"That session is now the branch {branch.name}. "
            f"{parent.name} goes on from before turn {(branch.fork_turn or 0) + 1}."
        )
    else:
        how = (
            f" at turn {branch.fork_turn}"
            if branch.fork_turn
            else ", in a fresh session on its brief"
            if made.session
            else ""
        )
        output.say(
            f"Forked {branch.name} from {parent.name}{how}.",
            *([f"Its worktree is {made.worktree}."] if made.worktree else []),
        )
    for memory in made.recalled:
        label = memory.id if memory.id == memory.branch else f"lesson {memory.id}"
        output.remark([(f"Seen before, in {label}: ", "yellow"), shorten(memory.text, 200)])
    if made.parent_session:
        output.remark(
            f"When it is done, `sess conclude {branch.name} --merge` brings its result to {parent.name}."
        )
        opening.go(parent, made.parent_session, detach=detach or json, pane=pane)
    elif made.session:
        detach = detach or json
        if made.recalled and not (detach or pane) and opening.is_possible():
            detach = not opening.is_wanted(f"Open {branch.name}?", default=True)
        opening.go(branch, made.session, detach=detach, pane=pane)
    else:
        output.remark(
            f"No supported agent is installed. Work anywhere, then run `sess conclude {branch.name}`."
        )


def start(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A short name for the thread.")],
    goal: Annotated[str | None, typer.Argument(metavar="[GOAL]", help="What it is to achieve.")] = None,
    pack: Pack = None,
    agent: AgentName = None,
    detach: Detach = False,
    pane: Pane = False,
    json: Json = False,
) -> None:
    """Begin another thread, in a fresh session.

    Arguments after `--` go to the agent.

    \b
      sess start billing "Move invoices to the new API" --pack src/billing
    """
    from sesstree.actions.start import start as begin

    project = options.project()
    if pane:
        launch.require_tmux(project)
    thread, session = begin(project, name, goal, agent, _paths(pack))
    choose.remember(project, thread)
    if json:
        output.say_json(
            {"name": thread.name, "agent": thread.agent or None, "session": session and session.id}
        )
    else:
        output.say(f"Started the thread {thread.name} ({thread.file}).")
    if session:
        opening.go(thread, session, detach=detach or json, pane=pane)


def _paths(pack: list[str] | None) -> list[str] | None:
    return [] if pack == ["."] else pack

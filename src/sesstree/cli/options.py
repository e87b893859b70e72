"""What commands share: the project, and options that mean the same everywhere."""

import os
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from sesstree import agents
from sesstree.actions.project import Project
from sesstree.cli import output
from sesstree.errors import SessError

# What followed `--` on the command line.
passed_on: list[str] = []


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def can_ask() -> bool:
    return is_interactive() and not project().inside_agent


@cache
def project() -> Project:
    return Project(Path.cwd(), os.environ, terminal=_terminal(), picker=_pick if is_interactive() else None)


def flush_remarks() -> None:
    if project.cache_info().currsize:
        output.remark(*dict.fromkeys(project().remarks))
        project().remarks.clear()


def _terminal() -> str:
    """Terminal devices are reused, so the name also has the id of the shell's session."""
    if os.name != "posix":
        return os.environ.get("WT_SESSION", "")
    device = next((os.ttyname(handle) for handle in range(3) if os.isatty(handle)), "")
    return f"{device.strip('/').replace('/', '-')}-{os.getsid(0)}" if device else ""


def _pick(question: str, choices: Sequence[str]) -> int:
    output.remark([(question, "bold")])
    for number, text in enumerate(choices, 1):
        output.remark([(f"{number:>3}  ", "cyan"), text])
    while True:
        answer: int = typer.prompt("Number", type=int, err=True)
        if 1 <= answer <= len(choices):
            return answer - 1


def complete_branch(incomplete: str) -> list[tuple[str, str]]:
    try:
        return [(b.name, b.status) for b in project().snapshot.tree if b.name.startswith(incomplete)]
    except SessError:
        return []


def complete_type(incomplete: str) -> list[str]:
    from sesstree.store import templates

    return [name for name in templates.paths(project().store) if name.startswith(incomplete)]


def complete_agent(incomplete: str) -> list[str]:
    return [name for name in agents.NAMES if name.startswith(incomplete)]


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
BranchName = Annotated[
    str | None,
    typer.Argument(
        metavar="[NAME]", help="The branch; by default the one you are on.", autocompletion=complete_branch
    ),
]
OnBranch = Annotated[
    str | None,
    typer.Option(
        "--branch",
        "-b",
        metavar="NAME",
        help="The branch; by default the one you are on.",
        autocompletion=complete_branch,
    ),
]
AgentName = Annotated[
    str | None,
    typer.Option(
        "--agent", metavar="AGENT", help=f"One of {', '.join(agents.NAMES)}.", autocompletion=complete_agent
    ),
]
Detach = Annotated[
    bool, typer.Option("--detach", "-d", help="Do not open the session; say how to get there.")
]
Pane = Annotated[bool, typer.Option("--pane", help="Open the session in a new tmux pane.")]


def at_most_one(flags: Mapping[str, object]) -> None:
    given = [flag for flag, value in flags.items() if value]
    if len(given) > 1:
        raise typer.BadParameter(f"{given[0]} and {given[1]} cannot be used together")

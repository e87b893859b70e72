"""Opening a session in the agent's terminal interface."""

import shlex
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from msgspec import structs

from sesstree.actions import choose, sessions
from sesstree.actions.project import Project
from sesstree.agents.base import Launch
from sesstree.errors import SessError
from sesstree.model.branch import Branch
from sesstree.model.transcript import Session


def _launch(project: Project, session: Session, arguments: Sequence[str]) -> Launch:
    here = structs.replace(session, cwd=str(sessions.folder(project, session.cwd)))
    return project.agent(session.agent).resume(here, arguments)


def command_line(project: Project, session: Session, arguments: Sequence[str]) -> str:
    launch = _launch(project, session, arguments)
    move = "" if launch.cwd == str(project.cwd) else f"cd {shlex.quote(launch.cwd)} && "
    return move + shlex.join([project.agent(session.agent).command, *launch.argv[1:]])


def here(project: Project, branch: Branch, session: Session, arguments: Sequence[str]) -> int:
    """Returns the agent's exit status."""
    launch = _launch(project, session, arguments)
    choose.remember(project, branch)
    status = attached(launch.argv, cwd=launch.cwd, env={**project.child_env, "PWD": launch.cwd})
    sessions.keep(project, session)
    project.refresh()
    return status


def attached(argv: Sequence[str], *, cwd: str | None = None, env: dict[str, str] | None = None) -> int:
    """Run a program that takes over the terminal. Ctrl-C is its business."""
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.run(argv, cwd=cwd, env=env).returncode
    finally:
        signal.signal(signal.SIGINT, previous)
    return 128 - status if status < 0 else status


def require_tmux(project: Project) -> None:
    if not project.env.get("TMUX"):
        raise SessError("--pane works only inside tmux", "start `tmux` first, or leave out --pane")


def in_pane(project: Project, session: Session, arguments: Sequence[str]) -> None:
    launch = _launch(project, session, arguments)
    # A pane gets the environment of the tmux server, which may have been started inside an agent.
    unset = [word for agent in project.agents for name in agent.session_variables for word in ("-u", name)]
    command = f"cd {shlex.quote(launch.cwd)} && exec {shlex.join(['env', *unset, *launch.argv])}"
    own = {name: value for name, value in project.child_env.items() if not name.startswith(("TMUX", "TERM"))}
    # Through stdin, since arguments are visible to other users and variables may hold keys.
    words = ["split-window", "-h", *(word for pair in own.items() for word in ("-e", "=".join(pair)))]
    with suppress(KeyError):
        words += ["-t", project.env["TMUX_PANE"]]
    script = " ".join(map(_tmux_quoted, [*words, "sh", "-c", command]))
    done = subprocess.run(
        ["tmux", "source-file", "-"], input=script, capture_output=True, text=True, errors="surrogateescape"
    )
    if done.returncode:
        raise SessError(
            f"tmux could not open a pane: {(done.stderr or done.stdout).strip()}",
            "open it with `sess switch`",
        )


def _tmux_quoted(word: str) -> str:
    return "'" + word.replace("'", "'\"'\"'").replace("\n", "'\"\\n\"'") + "'"

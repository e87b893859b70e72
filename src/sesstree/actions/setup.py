"""Setting sess up in the agents, and taking it out again."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from sesstree import files
from sesstree.actions import sessions
from sesstree.actions.project import Project
from sesstree.agents.base import Agent, Change, Readiness, Site
from sesstree.errors import SessError
from sesstree.store import layout

# While this file exists, nothing is set up unasked.
_REMOVED = f"{layout.LOCAL}/removed"


def site(project: Project, folder: Path) -> Site:
    started_as = Path(sys.argv[0]).resolve()
    installed = Path(sysconfig.get_path("scripts"), "sess") if started_as.stem != "sess" else started_as
    executable = os.path.realpath(installed)
    on_path = shutil.which("sess", path=project.env.get("PATH"))
    is_on_path = on_path and os.path.realpath(on_path) == executable
    return Site(
        project.checkout_of(folder), folder, executable, "sess" if is_on_path else shlex.quote(executable)
    )


def ensure(project: Project, agent: Agent, folder: Path) -> Readiness:
    """Set the agent up if it is not, and say what was written. A failure costs only the hook."""
    where = site(project, folder)
    try:
        readiness = agent.readiness(where)
        if readiness.state != "missing" or project.store.path(_REMOVED).exists():
            return readiness
        if changes := _install(agent, where, status_line=False):
            project.remarks.append(
                f"Set up {agent.title}: {'; '.join(listed(project, changes))}. `sess init --remove` undoes it."
            )
        readiness = agent.readiness(where)
        project.remarks += [readiness.advice] if readiness.state == "needs-consent" else []
        return readiness
    except (SessError, OSError) as error:
        project.remarks.append(f"Could not set up {agent.title}: {error}")
        return Readiness("missing", error.hint if isinstance(error, SessError) else "run `sess init`")


def init(project: Project, names: Sequence[str], *, status_line: bool, agents_md: bool) -> list[Change]:
    """By default for the agents that have sessions here, else for the default agent."""
    from sesstree.agents import instructions

    used = dict.fromkeys(session.agent for session in ([] if names else sessions.everything(project)))
    chosen = [project.agent(name) for name in names or used if names or project.agent(name).executable()]
    changes = (
        [] if layout.CONFIG in project.snapshot.contents else [Change(project.store.path(), "the store")]
    )
    with project.change("init") as change:
        change.summary = "create the store"
    project.store.path(_REMOVED).unlink(missing_ok=True)
    here = site(project, project.cwd)
    for agent in chosen or filter(None, [project.default_agent()]):
        changes += _install(agent, here, status_line=status_line)
        project.remarks += filter(None, [agent.readiness(here).advice])
    if agents_md:
        changes += instructions.add(here)
    elif not chosen and not project.default_agent():
        project.remarks.append("No supported agent is installed. For any other, run `sess init --agents-md`.")
    return changes


def remove(project: Project) -> list[Change]:
    """The conclusions stay."""
    from sesstree.agents import instructions
    from sesstree.repo import exclude

    bound = [sessions.folder(project, binding.cwd) for binding in project.snapshot.all_bindings.values()]
    changes = []
    for folder in dict.fromkeys([project.cwd, *project.checkouts, *bound]):
        for agent in project.agents:
            changes += agent.uninstall(site(project, folder))
        changes += instructions.remove(site(project, folder))
    exclude.stop_ignoring(project.root)
    if project.store.exists:
        project.store.prepare_local()
        files.replace(project.store.path(_REMOVED), b"", private=True)
    return changes


def _install(agent: Agent, where: Site, *, status_line: bool) -> list[Change]:
    from sesstree.repo import exclude

    changes = agent.install(where) + (agent.add_status_line(where) if status_line else [])
    made = [change.path for change in changes if change.created and change.path.is_relative_to(where.root)]
    if made:
        exclude.ignore_locally(where.root, [path.relative_to(where.root).as_posix() for path in made])
    return changes


def listed(project: Project, changes: Sequence[Change]) -> list[str]:
    """Such as "hooks and status line in .claude/settings.local.json"."""
    places: dict[str, dict[str, None]] = {}
    for change in changes:
        path = change.path.parents[1] if change.what == "skills" else change.path
        places.setdefault(os.path.relpath(path, project.root), {})[change.what] = None
    return [f"{' and '.join(what)} in {place}" for place, what in places.items()]

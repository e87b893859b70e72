"""Setting sess up in the agents, and taking it out again."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from sesstree import files
from sesstree.actions import sessions
from sesstree.actions.project import Project
from sesstree.agents.base import Agent, Change, Readiness, Site
from sesstree.errors import SessError
from sesstree.model.branch import digest
from sesstree.store import layout

# While this file exists, nothing is set up unasked.
_REMOVED = f"{layout.LOCAL}/removed"
# Exists while an agent is first set up. It outlives a set-up that was cut short.
_UNFINISHED = f"{layout.LOCAL}/setting-up-{{}}"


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
        is_needed = readiness.state == "missing" or _unfinished(project, agent, where).exists()
        if not is_needed or project.store.path(_REMOVED).exists():
            return readiness
        if changes := _install(project, agent, where, status_line=False):
            project.remarks.append(
                f"Set up {agent.title}: {'; '.join(listed(project, changes))}. `sess init --remove` undoes it."
            )
        readiness = agent.readiness(where)
        if readiness.state == "needs-consent":
            project.remarks.append(f"{agent.title} does not run the hook yet: {readiness.advice}.")
        return readiness
    except (SessError, OSError) as error:
        project.remarks.append(f"Could not set up {agent.title}: {error}")
        return Readiness("missing", error.hint if isinstance(error, SessError) else "run `sess init`")


def init(project: Project, names: Sequence[str], *, status_line: bool, agents_md: bool) -> list[Change]:
    """By default for the agents that have sessions here, else for the default agent."""
    from sesstree.agents import instructions

    chosen = [project.agent(name) for name in names] or _agents_in_use(project)
    changes = []
    if layout.CONFIG not in project.snapshot.contents:
        changes.append(Change(project.store.path(), "the store"))
    with project.change("init") as change:
        change.summary = "create the store"
    project.store.path(_REMOVED).unlink(missing_ok=True)
    here = site(project, project.cwd)
    for agent in chosen:
        changes += _install(project, agent, here, status_line=status_line)
        if advice := agent.readiness(here).advice:
            project.remarks.append(f"{agent.title}: {advice}.")
    if agents_md:
        changes += instructions.add(here)
    elif not chosen:
        project.remarks.append("No supported agent is installed. For any other, run `sess init --agents-md`.")
    return changes


def _agents_in_use(project: Project) -> list[Agent]:
    names = dict.fromkeys(session.agent for session in sessions.everything(project))
    installed = [agent for agent in map(project.agent, names) if agent.executable()]
    return installed or list(filter(None, [project.default_agent()]))


def remove(project: Project) -> list[Change]:
    """The conclusions stay. A file that cannot be edited does not keep the others from being cleaned."""
    from sesstree.agents import instructions
    from sesstree.repo import exclude
    from sesstree.repo.layout import owning_checkout

    bound = [sessions.folder(project, binding.cwd) for binding in project.snapshot.all_bindings.values()]
    if project.store.exists:
        project.store.prepare_local()
        files.replace(project.store.path(_REMOVED), b"", private=True)
    changes, refusals = [], []
    folders = dict.fromkeys([project.cwd, *project.checkouts, *bound])
    for folder in folders:
        for uninstall in (*(agent.uninstall for agent in project.agents), instructions.remove):
            try:
                changes += uninstall(site(project, folder))
            except SessError as error:
                refusals.append(error)
    if refusals:
        raise SessError(refusals[0].message, "repair that file, then run `sess init --remove` again")
    for folder in folders:
        exclude.stop_ignoring(owning_checkout(project.checkout_of(folder), folder / layout.STORE))
    return changes


def _unfinished(project: Project, agent: Agent, where: Site) -> Path:
    return project.store.path(_UNFINISHED.format(digest(agent.name, str(where.folder))))


def _install(project: Project, agent: Agent, where: Site, *, status_line: bool) -> list[Change]:
    """Under the lock, since each file is read, changed and written back."""
    unfinished = _unfinished(project, agent, where)
    with project.store.locked():
        try:
            if unfinished.exists():
                # Begin again: only the run that creates a file knows that it is ours to hide from git.
                agent.uninstall(where)
            elif agent.readiness(where).state == "missing":
                files.replace(unfinished, b"", private=True)
            changes = agent.install(where) + (agent.add_status_line(where) if status_line else [])
        except SessError:
            unfinished.unlink(missing_ok=True)
            raise
        except OSError as error:
            raise SessError(
                f"cannot set up {agent.title}: {error}", "fix that, then run `sess init`"
            ) from None
        _hide_from_git(where.root, [each.path for each in changes if each.created])
        unfinished.unlink(missing_ok=True)
    return changes


def _hide_from_git(root: Path, paths: Sequence[Path]) -> None:
    """Each in the repository that holds it, which may be a submodule."""
    from sesstree.repo import exclude
    from sesstree.repo.layout import owning_checkout

    inside = [path for path in paths if path.is_relative_to(root)]
    for owner, owned in groupby(inside, key=lambda path: owning_checkout(root, path)):
        exclude.ignore_locally(owner, [path.relative_to(owner).as_posix() for path in owned])


def listed(project: Project, changes: Sequence[Change]) -> list[str]:
    """Such as "hooks and status line in .claude/settings.local.json"."""
    places: dict[str, dict[str, None]] = {}
    for change in changes:
        shelves = [folder for folder in change.path.parents if folder.name == change.what == "skills"]
        path = shelves[0] if shelves else change.path
        places.setdefault(os.path.relpath(path, project.root), {})[change.what] = None
    return [f"{' and '.join(what)} in {place}" for place, what in places.items()]

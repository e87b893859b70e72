"""The agents' sessions, as the tree sees them."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch, now
from sesstree.model.delivery import Opening
from sesstree.model.transcript import Event, Session
from sesstree.store import keepsakes
from sesstree.store.snapshot import Binding


class Work(Struct):
    """A branch's conversation, over all its sessions."""

    inherited: list[Event] = []
    own: list[Event] = []
    tokens: int = 0  # that its own turns added
    session: Session | None = None  # in which the work goes on


def binding(session: Session, branch: Branch, *, inherited: int = 0, opening: Opening = "") -> Binding:
    return Binding(session.id, session.agent, branch.id, now(), session.path, session.cwd, inherited, opening)


def locate(project: Project, bound: Binding) -> Session | None:
    """The session, put back from the private copy if the agent has deleted it."""
    agent = project.agent(bound.agent)
    if session := agent.find(bound.session):
        keep(project, session)
        return session
    copy = keepsakes.path(project.env, bound.agent, bound.session)
    if not agent.expires or not copy.is_file():
        return None
    session = agent.restore(bound.session, copy, folder(project, bound.cwd))
    project.remarks.append(
        f"{agent.title} had deleted this session. It is restored from the copy that sess keeps."
    )
    copy.unlink()
    keep(project, session)
    return session


def keep(project: Project, session: Session) -> None:
    if project.agent(session.agent).expires:
        keepsakes.keep(session.path, keepsakes.path(project.env, session.agent, session.id))


def forget(project: Project, bindings: Iterable[Binding]) -> None:
    for bound in bindings:
        keepsakes.path(project.env, bound.agent, bound.session).unlink(missing_ok=True)


def folder(project: Project, cwd: str) -> Path:
    """Where a session works; the project's root if that folder is gone or the project has moved."""
    is_here = cwd and Path(cwd).is_dir() and any(Path(cwd).is_relative_to(each) for each in project.checkouts)
    return Path(cwd) if is_here else project.root


def checkout(project: Project, branch: Branch) -> Path:
    """The checkout in which the branch's work is done."""
    for level in reversed(project.snapshot.tree.lineage(branch)):
        if (own := project.snapshot.checkout(level)) and Path(own.path).is_dir():
            return Path(own.path)
        if bound := project.snapshot.current(level):
            return project.checkout_of(bound.cwd)
    return project.checkout


def everything(project: Project) -> list[Session]:
    """Every session of the project and its worktrees, oldest first."""
    found = []
    for agent in project.agents:
        try:
            found += agent.sessions(project.checkouts)
        except SessError as error:
            project.remarks.append(f"Left out the sessions of {agent.title}: {error.message}")
    return sorted(found, key=lambda session: session.updated)


def live(project: Project, names: Iterable[str]) -> set[str]:
    return {session_id for name in set(names) for session_id in project.agent(name).live(project.checkouts)}


def by_prefix(project: Project, prefix: str) -> Session | None:
    matches = [session for session in everything(project) if session.id.startswith(prefix)] if prefix else []
    if len(matches) > 1:
        listed = ", ".join(session.id for session in matches[:5])
        raise SessError(f"'{prefix}' begins several sessions' ids: {listed}", "give more of the id")
    return matches[0] if matches else None


def work(project: Project, branch: Branch) -> Work:
    from sesstree.model import facts

    found = Work()
    for bound in project.snapshot.bindings(branch):
        found.session = locate(project, bound)
        if not found.session:
            continue
        events = project.agent(bound.agent).read(found.session).events
        prompts = [place for place, event in enumerate(events) if event.kind == "prompt"]
        start = prompts[bound.inherited] if bound.inherited < len(prompts) else len(events)
        # After a rewind past the fork, the branch's own work begins earlier: where it was told its role.
        told = (
            n
            for n, event in enumerate(events[:start])
            if event.text.startswith(f'<sess-branch source="{branch.name}"')
        )
        if (place := next(told, None)) is not None and any(place < prompt < start for prompt in prompts):
            start = place
        seen = {event.id for event in found.own if event.id}
        own = [event for event in events[start:] if event.id not in seen]
        found.inherited += events[:start]
        found.own += own
        found.tokens += facts.growth(events[:start], own)
    return found


def describe(project: Project, session: Session) -> str:
    """One line by which a person can tell a session from its neighbours."""
    from sesstree.model.text import age, shorten

    branch = project.snapshot.branch_of(session.id)
    name = f"{branch.name}: " if branch else ""
    title = shorten(session.title, 50) or "untitled"
    return f"{short_id(session.id)}  {name}{title} ({session.agent}, {age(session.updated)})"


def short_id(session_id: str) -> str:
    """Some agents begin their ids with the time, so the first eight characters would not do."""
    is_random = len(session_id) == 36 and session_id[14] == "4"
    return session_id[: 8 if is_random else 18]

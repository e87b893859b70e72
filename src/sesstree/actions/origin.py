"""Which conversation a fork or a handoff starts from."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from sesstree import agents
from sesstree.actions import choose, sessions
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch
from sesstree.model.transcript import Session


class Origin(Struct, frozen=True):
    branch: Branch | None  # None: it belongs to no branch yet
    session: Session | None


def find(project: Project, source: str | None, command: str) -> Origin:
    """`source` is a branch's name or the start of a session's id. `command` has {} for one of those."""
    if source:
        return _named(project, source)
    if project.inside:
        agent, session_id = project.inside
        return _of_session(project, agent.find(session_id), choose.inside(project))
    # Inside an agent that cannot say which session this is, it is one of that agent's, whatever else runs.
    callers = {agent.name for agent in project.agents if agent.inside()}
    if callers and (own := [each for each in sessions.everything(project) if each.agent in callers][::-1]):
        question = "This session cannot be told from the agent's others. Which is it?"
        return _among(project, own, question, command)

    running = [
        session
        for name in agents.NAMES
        for session_id in dict.fromkeys(project.agent(name).live(project.checkouts))
        if (session := project.agent(name).find(session_id))
    ]
    if choices := _no_detours(project, running):
        return _among(project, choices, "Several sessions are running here. Which one?", command)

    tree = project.snapshot.tree
    if (last := choose.last_opened(project)) and not tree.lineage(last)[0].is_closed:
        return of_branch(project, tree.lineage(last)[0])
    everything = sessions.everything(project)
    # One that nobody has typed in may be another fork's, made a moment ago and not bound yet.
    used = (
        session
        for session in reversed(_no_detours(project, everything, everything))
        if session.id in project.snapshot.all_bindings or project.agent(session.agent).first_prompt(session)
    )
    if recent := next(used, None):
        # A thread that was handed off goes on in a later session, not in this one.
        branch = project.snapshot.branch_of(recent.id)
        found = of_branch(project, branch) if branch else _of_session(project, recent)
        if branch and found.session:
            project.remarks.append(
                f"Using the most recent session: {sessions.describe(project, found.session)}"
            )
        return found
    if threads := [branch for branch in tree if branch.is_thread and not branch.is_closed]:
        return of_branch(project, choose.among(project, threads, command))
    tree.refuse_damaged("main")
    return Origin(None, None)


def of_branch(project: Project, branch: Branch) -> Origin:
    bound = project.snapshot.current(branch)
    return Origin(branch, sessions.locate(project, bound) if bound else None)


def _among(project: Project, choices: Sequence[Session], question: str, command: str) -> Origin:
    hint = f"name one: `{command.format(sessions.short_id(choices[0].id))}`"
    chosen = choose.one_of(project, choices, partial(sessions.describe, project), question, hint)
    return _of_session(project, chosen)


def _named(project: Project, source: str) -> Origin:
    tree = project.snapshot.tree
    if not tree.find(source) and (session := sessions.by_prefix(project, source)):
        return _of_session(project, session)
    return of_branch(project, tree.named(source))


def _of_session(project: Project, session: Session | None, branch: Branch | None = None) -> Origin:
    snapshot = project.snapshot
    branch = branch or (snapshot.branch_of(session.id) if session else None)
    if session and not branch and session.id in snapshot.all_bindings and snapshot.tree.problems:
        raise SessError(f"cannot read {snapshot.tree.problems[0]}", "repair that file, then run `sess check`")
    return Origin(branch, session)


def _no_detours(
    project: Project, candidates: Sequence[Session], known: Sequence[Session] | None = None
) -> list[Session]:
    """A detour is a session of a branch, or a fork made with the agent's own command."""
    snapshot = project.snapshot
    if known is None and any(session.id not in snapshot.all_bindings for session in candidates):
        known = sessions.everything(project)
    forks = {session.id for session in known or () if session.parent}
    return [
        session
        for session in candidates
        if (
            branch.is_thread and not branch.is_closed
            if (branch := snapshot.branch_of(session.id))
            else session.id not in forks
        )
    ]

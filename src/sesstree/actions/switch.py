"""Going back to a branch."""

from msgspec import Struct

from sesstree.actions import choose, deliver, fresh, sessions
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch
from sesstree.model.transcript import Session


class Switch(Struct, frozen=True):
    branch: Branch
    session: Session
    is_new: bool
    is_running: bool


def meant(project: Project, name: str | None) -> Branch:
    nothing = SessError("there is no open branch", "make one with `sess fork NAME`, or see `sess log --all`")
    return choose.branch(project, name, lambda branch: not branch.is_closed, "sess switch {}", nothing)


def switch(project: Project, branch: Branch, agent_name: str | None = None) -> Switch:
    """Find the branch's session, or make one on its brief. A closed branch is reopened."""
    bound = project.snapshot.current(branch)
    old = sessions.locate(project, bound) if bound else None
    takes_over = bound and (bound.handed_to or (agent_name not in (None, bound.agent)))
    session = None if takes_over else old
    is_new = not session
    with project.unless_stored() as on_failure:
        if not session:
            agent = fresh.agent_for(
                project, agent_name, (bound.handed_to or bound.agent) if bound else None, branch.agent
            )
            if not agent:
                raise SessError(
                    f"'{branch.name}' has no session, and no supported agent is installed",
                    f"give `sess brief {branch.name}` to the agent that you use",
                )
            recent = project.agent(old.agent).read(old).events if old and old.agent != agent.name else []
            cwd = sessions.folder(project, bound.cwd) if bound else sessions.checkout(project, branch)
            session = fresh.session(project, agent, project.snapshot.tree, branch, cwd, recent=recent)
            on_failure.callback(agent.discard, session)
            if not takes_over:
                why = "Its transcript is gone" if bound else "It has no session on this machine"
                project.remarks.append(f"{why}, so {branch.name} starts on its brief.")
        if is_new or branch.is_closed:
            with project.change("switch") as change:
                change.summary = f"{'reopen' if branch.is_closed else 'begin a session on'} {branch.name}"
                if branch.is_closed:
                    change.edit(change.fresh(branch), status="open")
                    project.remarks.append(
                        f"Reopened {branch.name}; what it has merged still stands. `sess undo` closes it again."
                    )
                if is_new:
                    change.bind(sessions.binding(session, branch))
                branch = change.fresh(branch)
    deliver.prepare(project, session, is_behind=not is_new)
    return Switch(branch, session, is_new, session.id in sessions.live(project, [session.agent]))

"""Beginning another thread."""

from collections.abc import Sequence

from msgspec import structs

from sesstree.actions import fresh, sessions, setup, threads
from sesstree.actions.project import Project
from sesstree.model.branch import Branch
from sesstree.model.transcript import Session
from sesstree.model.tree import Tree


def start(
    project: Project, name: str, goal: str | None, agent_name: str | None, paths: Sequence[str] | None
) -> tuple[Branch, Session | None]:
    tree = project.snapshot.tree
    goal = threads.sentence(project, goal, "a goal")
    agent = fresh.agent_for(project, agent_name)
    thread = threads.new_thread(threads.usable_name(tree, name), goal, agent.name if agent else "")
    session = None
    with project.unless_stored() as on_failure:
        if agent:
            packed = ""
            if paths is not None:
                from sesstree.actions.pack import pack

                packed = pack(project, goal or thread.name, paths, branch=thread).text
            session = fresh.session(
                project, agent, Tree([thread], tree.lesson_files), thread, project.cwd, pack=packed
            )
            on_failure.callback(agent.discard, session)
        with project.change("start") as change:
            change.summary = f"start {thread.name}"
            thread = threads.add(
                project, change, structs.replace(thread, session=session.id if session else "")
            )
            if session:
                change.bind(sessions.binding(session, thread))
    if agent and session:
        sessions.keep(project, session)
        setup.ensure(project, agent, project.cwd)
    return thread, session

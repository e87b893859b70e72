"""Making threads and branches in the store."""

from msgspec import structs

from sesstree.actions import sessions
from sesstree.actions.names import checked_name
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch, new_id, now
from sesstree.model.text import one_line
from sesstree.model.transcript import Session
from sesstree.model.tree import Tree
from sesstree.store.change import Change

QUESTION_LIMIT = 2000
DEPTH_LIMIT = 100
_GOAL_LIMIT = 600


def sentence(project: Project, text: str | None, what: str, limit: int = QUESTION_LIMIT) -> str:
    """Text from the command line, as it is stored."""
    if len(line := one_line(text or "")) > limit:
        hint = "shorten it, and point at code or a file for the detail"
        raise SessError(f"{what} can have {limit:,} characters, and this has {len(line):,}", hint)
    return one_line(project.clean(text or ""))  # with its line ends, by which some secrets are known


def usable_name(tree: Tree, wish: str) -> str:
    """A closed branch gives its name up; an open one does not."""
    name = checked_name(wish)
    tree.refuse_damaged(name)
    if (holder := tree.find(name)) and not holder.is_closed:
        raise SessError(
            f"there is already a branch named '{name}'",
            f"open it with `sess switch {name}`, or choose another name",
        )
    return name


def require_room_below(tree: Tree, parent: Branch) -> None:
    """A merge carries all that is below it, so the cost of a chain grows with the square of its length."""
    lineage = tree.lineage(parent)
    if len(lineage) > DEPTH_LIMIT:
        raise SessError(
            f"branches can be nested {DEPTH_LIMIT} deep, and '{parent.name}' is at that depth",
            f"fork from higher up: `sess fork NAME --from {lineage[0].name}`",
        )


def vacate(project: Project, change: Change, name: str) -> None:
    if holder := change.tree.find(usable_name(change.tree, name)):
        retired = change.tree.free_name(name)
        change.rename(holder, retired)
        project.remarks.append(f"The closed branch {name} is now called {retired}.")


def add(project: Project, change: Change, branch: Branch) -> Branch:
    vacate(project, change, branch.name)
    change.add(branch, branch.body)
    return change.fresh(branch)


def new_thread(name: str, goal: str, agent: str = "", session: str = "") -> Branch:
    from sesstree.model.body import Body

    titles = ("Constraints", "Decisions", "State", "Next")
    body = "\n## Goal\n" + (f"\n- {goal}\n" if goal else "") + "".join(f"\n## {title}\n" for title in titles)
    thread = Branch(name, new_id(), agent=agent, created=now(), session=session, body=body)
    return structs.replace(thread, notes=Body(body, thread.id, typed=False).notes())


def thread_for(project: Project, session: Session | None, taken: str = "") -> Branch:
    """The thread that a session would become, with its first prompt as the goal. It is not stored yet."""
    from sesstree.model import facts

    tree = project.snapshot.tree
    goal = project.agent(session.agent).first_prompt(session) if session else ""
    goal = facts.quote(goal, _GOAL_LIMIT, project.clean)
    title = " ".join(project.clean(session.title if session else "").split()[:4])
    name = tree.free_name("main", [taken])
    if name != "main":
        name = tree.free_name(title or "thread", [taken])
    return new_thread(name, goal, session.agent, session.id) if session else new_thread(name, goal)


def settle(project: Project, change: Change, planned: Branch, session: Session | None) -> Branch:
    """The stored branch for `planned`. Another process may have made one for the same session meanwhile."""
    tree = change.tree
    if planned.id in tree.by_id or planned.id in project.snapshot.tree.by_id:
        return change.fresh(planned)
    rival = change.snapshot.branch_of(session.id) if session else tree.find(planned.name)
    if rival:
        return rival
    thread = add(project, change, structs.replace(planned, name=tree.free_name(planned.name)))
    if session:
        change.bind(sessions.binding(session, thread))
        sessions.keep(project, session)
        project.remarks.append(
            f"Session {sessions.describe(project, session)} is now the thread {thread.name}."
        )
    return thread

"""Forking a detour off a conversation."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from msgspec import Struct, structs

from sesstree.actions import deliver, fresh, origin, sessions, setup, threads
from sesstree.actions.origin import Origin
from sesstree.actions.project import Project
from sesstree.agents.base import Agent
from sesstree.errors import SessError
from sesstree.model import blocks
from sesstree.model.branch import Branch, new_id, now
from sesstree.model.recall import Memory, recall
from sesstree.model.text import count, shorten
from sesstree.model.transcript import Session
from sesstree.model.tree import Tree
from sesstree.repo import state
from sesstree.store.snapshot import Binding, Checkout

PICK = 0  # as a turn: let the user choose it from the prompts


class Request(Struct, frozen=True):
    name: str
    question: str | None = None
    source: str | None = None
    at: int | None = None
    since: int | None = None
    fresh: bool = False
    worktree: bool = False
    agent: str | None = None
    pack: Sequence[str] | None = None  # paths; an empty list lets the pack choose


class Fork(Struct, frozen=True):
    branch: Branch
    parent: Branch
    session: Session | None
    worktree: str | None
    recalled: list[Memory]
    parent_session: Session | None = None  # with `since`: the copy in which the parent goes on


def fork(project: Project, request: Request) -> Fork:
    """The sessions are made first and the store is changed last, so a failure leaves nothing behind."""
    tree = project.snapshot.tree
    name = threads.usable_name(tree, request.name)
    question = threads.sentence(project, request.question, "a question")
    source = origin.find(project, request.source, f"sess fork {name} --from {{}}")
    parent = source.branch or threads.thread_for(project, source.session, taken=name)
    if parent.is_closed:
        project.remarks.append(
            f"{parent.name} is closed. `sess switch {parent.name}` reopens it for a merge."
        )
    own_agent = source.session and source.session.agent
    agent = project.agent(own_agent) if own_agent and request.agent in (None, own_agent) else None
    agent = agent or fresh.agent_for(project, request.agent, parent.agent)
    through = _last_turn_kept(project, source, request)
    cwd = (
        sessions.folder(project, source.session.cwd) if source.session else sessions.checkout(project, parent)
    )
    head = state.head(project.checkout_of(cwd))
    branch = Branch(name, new_id(), parent.id, question=question, created=now(), worktree=request.worktree)
    branch = structs.replace(branch, agent=agent.name if agent else "", commit=head.commit if head else "")

    with ExitStack() as on_failure:
        checkout = _worktree(project, cwd, name, on_failure) if request.worktree else None
        home = _same_place(project, cwd, Path(checkout.path)) if checkout else cwd
        planned = Tree(
            [*(each for each in tree if each.name != name), *([] if source.branch else [parent]), branch],
            tree.lesson_files,
        )
        made, turns = _new_session(project, agent, planned, branch, source, request, through, home)
        if agent and made:
            on_failure.callback(agent.discard, made)
        own = source.session if request.since is not None else made
        branch = structs.replace(branch, fork_turn=turns or None, session=own.id if own else "")
        with project.change("fork") as change:
            parent = threads.settle(project, change, parent, source.session)
            branch = threads.add(project, change, structs.replace(branch, parent=parent.id))
            parent = change.fresh(parent)
            change.summary = f"fork {name} from {parent.name}"
            change.set_checkout(branch, checkout)
            for bound in _bindings(project, branch, parent, own, made, turns):
                change.bind(bound)
        on_failure.pop_all()

    for session in filter(None, (source.session, made)):
        sessions.keep(project, session)
        setup.ensure(project, project.agent(session.agent), sessions.folder(project, session.cwd))
    if own and own is not made:
        deliver.catch_up(project, project.snapshot.all_bindings[own.id])
    recalled = recall(tree, question or name)
    return Fork(
        branch, parent, own, checkout.path if checkout else None, recalled, made if own is not made else None
    )


def _new_session(
    project: Project,
    agent: Agent | None,
    planned: Tree,
    branch: Branch,
    source: Origin,
    request: Request,
    through: int | None,
    cwd: Path,
) -> tuple[Session | None, int]:
    """The session that the fork needs, and how many turns it inherits. With `since` it is the parent's."""
    if not agent:
        return None, 0
    parent, old = planned.by_id[branch.parent], source.session
    if request.since is not None and not through:
        return fresh.session(project, agent, planned, parent, cwd), 0
    if old and old.agent == agent.name and not request.fresh:
        title, seed = (
            (parent.name, "")
            if request.since is not None
            else (branch.name, deliver.seed(project, blocks.role(planned, branch)))
        )
        forked = agent.fork(old, through=through, cwd=cwd, title=title, seed=seed)
        return forked.session, forked.turns
    turns = project.agent(old.agent).read(old).turns()[:through] if old and not request.fresh else []
    packed = ""
    if request.pack is not None:
        from sesstree.actions.pack import pack

        packed = pack(project, branch.question or branch.name, request.pack, branch=source.branch).text
    recent = [event for turn in turns for event in turn.events]
    return fresh.session(project, agent, planned, branch, cwd, recent=recent, pack=packed), 0


def _bindings(
    project: Project, branch: Branch, parent: Branch, own: Session | None, made: Session | None, turns: int
) -> list[Binding]:
    if not own or not made:
        return []
    bindings = [sessions.binding(own, branch, inherited=turns, opening="role")]
    if own is not made:
        old = project.snapshot.all_bindings.get(own.id)
        bindings.append(sessions.binding(made, parent, inherited=min(old.inherited, turns) if old else 0))
    return bindings


def _last_turn_kept(project: Project, source: Origin, request: Request) -> int | None:
    turn = request.since if request.at is None else request.at
    if turn is None:
        return None
    if not source.session:
        raise SessError("there is no session whose turns could be counted", "leave out --at and --since")
    turns = project.agent(source.session.agent).read(source.session).turns()
    listing = (
        f"`sess show {source.branch.name if source.branch else sessions.short_id(source.session.id)} --turns`"
    )
    if turn == PICK and turns and project.picker and not project.inside_agent:
        question = (
            "Keep the history through which turn?" if request.since is None else "Where did the detour begin?"
        )
        turn = project.picker(question, [shorten(each.prompt, 70) for each in turns]) + 1
    if not 1 <= turn <= len(turns):
        fault = f"there is no turn {turn}" if turn != PICK else "a turn can be picked only on a terminal"
        raise SessError(f"{fault}: the session has {count(len(turns), 'turn')}", f"{listing} lists them")
    return turn if request.since is None else turn - 1


def _worktree(project: Project, cwd: Path, name: str, on_failure: ExitStack) -> Checkout:
    from sesstree.repo import worktrees

    made = worktrees.create(project.root, project.checkout_of(cwd), name)
    on_failure.callback(worktrees.remove, project.root, made)
    project.checkouts.append(Path(made.path))
    return Checkout(made.path, made.base)


def _same_place(project: Project, cwd: Path, worktree: Path) -> Path:
    twin = worktree / cwd.relative_to(project.checkout_of(cwd))
    return twin if twin.is_dir() else worktree

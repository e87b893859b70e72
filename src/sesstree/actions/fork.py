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
from sesstree.store.snapshot import Checkout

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


class _Plan(Struct, frozen=True):
    """What a request comes to, before anything is written."""

    request: Request
    source: Origin
    parent: Branch  # not stored yet if the source belongs to no branch
    branch: Branch
    agent: Agent | None
    through: int | None  # the last turn to keep
    cwd: Path

    @property
    def is_late(self) -> bool:
        """The source's session becomes the branch, and it is the parent that gets the new one."""
        return self.request.since is not None


def fork(project: Project, request: Request) -> Fork:
    """The sessions are made first and the store is changed last, so a failure leaves nothing behind."""
    plan = _plan(project, request)
    recalled = recall(project.snapshot.tree, plan.branch.question or plan.branch.name)
    with project.unless_stored() as take_back:
        checkout = _worktree(project, plan.cwd, plan.branch.name, take_back) if request.worktree else None
        home = _same_place(project, plan.cwd, Path(checkout.path)) if checkout else plan.cwd
        made, turns = _new_session(project, plan, home)
        if plan.agent and made:
            take_back.callback(plan.agent.discard, made)
        own, parents = (plan.source.session, made) if plan.is_late else (made, None)
        branch, parent = _store(project, plan, own, parents, turns, checkout)

    with project.aftermath("prepare its session"):
        for session in filter(None, (plan.source.session, made)):
            sessions.keep(project, session)
            setup.ensure(project, project.agent(session.agent), sessions.folder(project, session.cwd))
        if own and plan.is_late:
            deliver.catch_up(project, project.snapshot.all_bindings[own.id])
    return Fork(branch, parent, own, checkout.path if checkout else None, recalled, parents)


def _plan(project: Project, request: Request) -> _Plan:
    tree = project.snapshot.tree
    name = threads.usable_name(tree, request.name)
    question = threads.sentence(project, request.question, "a question")
    source = origin.find(project, request.source, f"sess fork {name} --from {{}}")
    _refuse_suspended(project, source)
    parent = source.branch or threads.thread_for(project, source.session, taken=name)
    threads.require_room_below(tree, parent)
    if source.session and request.agent in (None, source.session.agent):
        agent: Agent | None = project.agent(source.session.agent)
    else:
        agent = fresh.agent_for(project, request.agent, parent.agent)
    through = _last_turn_kept(project, source, request)
    cwd = (
        sessions.folder(project, source.session.cwd) if source.session else sessions.checkout(project, parent)
    )
    head = state.head(project.checkout_of(cwd))
    branch = Branch(
        name,
        new_id(),
        parent.id,
        question=question,
        agent=agent.name if agent else "",
        created=now(),
        commit=head.commit if head else "",
        worktree=request.worktree,
    )
    return _Plan(request, source, parent, branch, agent, through, cwd)


def _refuse_suspended(project: Project, source: Origin) -> None:
    """As a new thread the session would be lost to its own branch, which git may bring back."""
    if source.session and not source.branch and source.session.id in project.snapshot.all_bindings:
        short = sessions.short_id(source.session.id)
        raise SessError(
            f"the branch of session {short} is not in this checkout",
            f"bring its file back with git, or begin anew with `sess adopt NAME --session {short}`",
        )


def _planned_tree(tree: Tree, plan: _Plan) -> Tree:
    """As it will be. A closed branch that gives its name up may be an ancestor of the new one."""
    holder = tree.find(plan.branch.name)
    branches = [
        structs.replace(each, name=tree.free_name(plan.branch.name)) if each is holder else each
        for each in tree
    ]
    new = [plan.branch] if plan.source.branch else [plan.parent, plan.branch]
    return Tree([*branches, *new], tree.lesson_files)


def _new_session(project: Project, plan: _Plan, cwd: Path) -> tuple[Session | None, int]:
    """The session that the fork needs, and how many turns it inherits."""
    agent, branch, request = plan.agent, plan.branch, plan.request
    if not agent:
        return None, 0
    tree = _planned_tree(project.snapshot.tree, plan)
    parent = tree.by_id[branch.parent]
    if plan.is_late and not plan.through:
        return fresh.session(project, agent, tree, parent, cwd), 0

    old = None if request.fresh else plan.source.session
    if old and old.agent == agent.name:
        title = parent.name if plan.is_late else branch.name
        seed = "" if plan.is_late else deliver.seed(project, blocks.role(tree, branch))
        forked = agent.fork(old, through=plan.through, cwd=cwd, title=title, seed=seed)
        return forked.session, forked.turns

    turns = project.agent(old.agent).read(old).turns()[: plan.through] if old else []
    recent = [event for turn in turns for event in turn.events]
    packed = ""
    if request.pack is not None:
        from sesstree.actions.pack import pack

        packed = pack(project, branch.question or branch.name, request.pack, branch=plan.source.branch).text
    return fresh.session(project, agent, tree, branch, cwd, recent=recent, pack=packed), 0


def _store(
    project: Project,
    plan: _Plan,
    own: Session | None,
    parents: Session | None,
    turns: int,
    checkout: Checkout | None,
) -> tuple[Branch, Branch]:
    """Returns the branch and its parent. `parents` is the parent's new session, after a late fork."""
    with project.change("fork") as change:
        parent = threads.settle(project, change, plan.parent, plan.source.session)
        branch = structs.replace(
            plan.branch, parent=parent.id, fork_turn=turns or None, session=own.id if own else ""
        )
        branch = threads.add(project, change, branch)
        parent = change.fresh(parent)  # it has another name if the branch took its own
        change.summary = f"fork {branch.name} from {parent.name}"
        change.set_checkout(branch, checkout)
        if own:
            change.bind(sessions.binding(own, branch, inherited=turns, opening="role"))
        if own and parents:
            before = change.before.all_bindings.get(own.id)
            inherited = min(before.inherited, turns) if before else 0
            change.bind(sessions.binding(parents, parent, inherited=inherited))
    if parent.is_closed:
        project.remarks.append(
            f"{parent.name} is closed. `sess switch {parent.name}` reopens it for a merge."
        )
    return branch, parent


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


def _worktree(project: Project, cwd: Path, name: str, take_back: ExitStack) -> Checkout:
    from sesstree.repo import worktrees

    made = worktrees.create(project.root, project.checkout_of(cwd), name)
    take_back.callback(worktrees.remove, project.root, made)
    project.checkouts.append(Path(made.path))
    return Checkout(made.path, made.base)


def _same_place(project: Project, cwd: Path, worktree: Path) -> Path:
    twin = worktree / cwd.relative_to(project.checkout_of(cwd))
    return twin if twin.is_dir() else worktree

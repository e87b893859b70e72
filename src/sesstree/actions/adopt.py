"""Taking in sessions that sess did not make."""

from functools import partial

from msgspec import Struct, structs

from sesstree.actions import choose, deliver, sessions, threads
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch, new_id, now
from sesstree.model.transcript import Session, Turn


class Adoption(Struct, frozen=True):
    branch: Branch
    session: Session
    joined: bool  # the branch was there already


def strays(project: Project) -> list[Session]:
    """The sessions that belong to no branch, newest first."""
    return [
        session
        for session in reversed(sessions.everything(project))
        if session.id not in project.snapshot.all_bindings
    ]


def successor(project: Project, branch: Branch) -> Session | None:
    """A session in no branch that was used after the branch's own had ended, as after a plain /clear."""
    bound = project.snapshot.current(branch)
    own = project.agent(bound.agent).find(bound.session) if bound else None
    if not own or own.id in sessions.live(project, [own.agent]):
        return None
    later = (each for each in strays(project) if each.updated > own.updated and not each.parent)
    return next((each for each in later if project.agent(each.agent).first_prompt(each)), None)


def adopt(project: Project, name: str, session_id: str | None) -> Adoption:
    existing = project.snapshot.tree.find(name)
    session = _meant(project, name, existing, session_id)
    if owner := project.snapshot.branch_of(session.id):
        hint = f"see `sess log`, or rename it: `sess rename {owner.name} NEW`"
        raise SessError(f"that session already belongs to '{owner.name}'", hint)
    if not existing:
        return Adoption(
            as_branch(project, session, threads.usable_name(project.snapshot.tree, name)), session, False
        )
    with project.change("adopt") as change:
        change.summary = f"join a session to {existing.name}"
        inherited = (existing.fork_turn or 0) if session.id == existing.session else 0
        change.bind(sessions.binding(session, change.fresh(existing), inherited=inherited, opening="brief"))
    deliver.prepare(project, session)
    return Adoption(existing, session, True)


def restore_all(project: Project) -> list[Adoption]:
    """After .local/ is lost: bind each branch to the session that its file names, where that is on this machine."""
    known = {session.id: session for session in strays(project)}
    found = [
        Adoption(branch, known.pop(branch.session), True)
        for branch in reversed(list(project.snapshot.tree))
        if branch.session in known
    ]
    if not found:
        raise SessError(
            "no branch has lost its session", "to make a branch of a session, name it: `sess adopt NAME`"
        )
    with project.change("adopt") as change:
        change.summary = "restore the sessions' bindings"
        for each in found:
            change.bind(
                sessions.binding(
                    each.session, each.branch, inherited=each.branch.fork_turn or 0, opening="brief"
                )
            )
    for each in found:
        deliver.prepare(project, each.session)
    return found[::-1]


def _meant(project: Project, name: str, existing: Branch | None, session_id: str | None) -> Session:
    if session_id:
        if session := sessions.by_prefix(project, session_id):
            return session
        raise SessError(
            f"no session of this project has the id '{session_id}'", "`sess log --all` lists them"
        )
    if project.inside:
        agent, own_id = project.inside
        # Right after /clear there is no transcript yet.
        listed = (session for session in sessions.everything(project) if session.id == own_id)
        return next(listed, None) or Session(agent.name, own_id, "", str(project.cwd))
    choices = strays(project)
    original = [session for session in choices if existing and session.id == existing.session]
    titled = [session for session in choices if session.title.casefold() == name.casefold()]
    choices = (
        original or titled or [session for session in choices if session.parent and not existing] or choices
    )
    if not choices:
        raise SessError("every session of this project is in the tree already", "see `sess log --all`")
    return pick(project, choices, f"sess adopt {name} --session {{}}")


def pick(project: Project, choices: list[Session], command: str) -> Session:
    hint = f"name one: `{command.format(sessions.short_id(choices[0].id))}`"
    return choose.one_of(project, choices, partial(sessions.describe, project), "Which session?", hint)


def as_branch(project: Project, session: Session, name: str | None = None) -> Branch:
    """A native fork becomes a branch of its parent, and ancestors that belong to no branch are adopted too."""
    known = {each.id: each for each in sessions.everything(project)}
    chain = [session]
    while (
        not project.snapshot.branch_of(chain[0].id)
        and (above := known.get(chain[0].parent or ""))
        and above not in chain
    ):
        chain.insert(0, above)
    root = project.snapshot.branch_of(chain[0].id) or threads.thread_for(project, chain[0], taken=name or "")
    histories = [project.agent(each.agent).read(each).turns() if len(chain) > 1 else [] for each in chain]
    with project.change("adopt") as change:
        if len(chain) == 1 and name:
            threads.vacate(project, change, name)
            root = structs.replace(root, name=name)
        branch = threads.settle(project, change, root, chain[0])
        for fork, turns, above_turns in zip(chain[1:], histories[1:], histories, strict=False):
            shared = _shared_turns(turns, above_turns)
            # It gets no question: that goes to the parent with the report, and no prompt of a branch may.
            first = turns[shared].prompt[:2000] if shared < len(turns) else ""
            title = fork.title if fork.title != known[fork.parent or ""].title else first
            wish = " ".join(project.clean(title).split()[:4]) or "fork"
            own_name = name if name and fork is session else change.tree.free_name(wish, [name or ""])
            made = Branch(
                own_name,
                new_id(),
                branch.id,
                agent=fork.agent,
                created=now(),
                fork_turn=shared or None,
                session=fork.id,
            )
            branch = threads.add(project, change, made)
            change.bind(sessions.binding(fork, branch, inherited=shared, opening="role"))
        change.summary = f"adopt {branch.name}"
    for each in chain:
        deliver.prepare(project, each)
    return branch


def _shared_turns(turns: list[Turn], above: list[Turn]) -> int:
    """Most agents keep ids in a fork. For the others, equal turns in equal places will do."""
    ids = {turn.events[0].id for turn in above} - {""}
    by_id = max((turn.number for turn in turns if turn.events[0].id in ids), default=0)
    differing = (
        own.number - 1 for own, theirs in zip(turns, above, strict=False) if own.prompt != theirs.prompt
    )
    return by_id or next(differing, min(len(turns), len(above)))

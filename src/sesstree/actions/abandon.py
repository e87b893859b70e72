"""Closing a dead end."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from sesstree.actions import choose, merge, notes, sessions
from sesstree.actions.deliver import Delivery
from sesstree.actions.project import Project
from sesstree.actions.sessions import Work
from sesstree.errors import SessError
from sesstree.model import facts
from sesstree.model.branch import LESSON_LIMIT, Branch, Claim, Merge, now
from sesstree.repo import state
from sesstree.store.change import Change


class Abandoned(Struct, frozen=True):
    branch: Branch
    target: Branch | None
    lessons: list[Claim]
    delivery: Delivery | None  # None if there was nothing to send
    edits: list[str]  # its changes that are still in the checkout
    worktree: str | None


def meant(project: Project, name: str | None) -> Branch:
    nothing = SessError("there is no open branch to abandon", "`sess log` shows the branches")
    return choose.branch(
        project, name, lambda each: not each.is_closed and not each.is_thread, "sess abandon {}", nothing
    )


def abandon(project: Project, branch: Branch, lessons: Sequence[str]) -> Abandoned:
    """Its lessons go to its parent or, so that they are not lost, to the nearest ancestor that is open."""
    texts = [notes.checked(project, text, "a lesson", LESSON_LIMIT) for text in lessons]
    work = sessions.work(project, branch)
    with project.change("abandon") as change:
        branch = change.fresh(branch)
        if branch.is_closed:
            hint = f'add a lesson with `sess lesson "TEXT" --branch {branch.name}`, or see `sess undo --list`'
            raise SessError(f"'{branch.name}' is already {branch.status}", hint)
        change.summary = f"abandon {branch.name}"
        notes.write(project, change, branch, "lesson", texts)
        change.edit(branch, status="abandoned", explored=work.tokens)
        branch = change.fresh(branch)
        target = change.tree.open_ancestor(branch) or change.tree.parent(branch)
        has_news = bool(target and _hand_up(change, branch, target))
        branch = change.fresh(branch)
    own = project.snapshot.checkout(branch)
    return Abandoned(
        branch,
        target,
        lessons=[held.claim for held in project.snapshot.tree.lessons(branch)],
        delivery=merge.notify(project, target) if target and has_news else None,
        edits=[] if own else _edits_left(project, branch, work),
        worktree=own.path if own else None,
    )


def _hand_up(change: Change, branch: Branch, target: Branch) -> bool:
    """Record a merge of its lessons; a conclusion that was merged before still stands. Is anything new?"""
    tree = change.tree
    earlier = branch.merge_into(target.id)
    wanted = structs.replace(earlier, at=now()) if earlier else Merge(target.id, "", now(), lessons_only=True)
    record = merge.revised(tree, branch, wanted)
    if record == earlier:
        return False
    change.edit(branch, merged=merge.with_record(branch, record))
    carried = tree.with_nested([tree.finding(branch, record)])
    return any(found.conclusion or found.lessons for found in carried)


def _edits_left(project: Project, branch: Branch, work: Work) -> list[str]:
    checkout = sessions.checkout(project, branch)
    base = Path(work.session.cwd) if work.session else checkout
    paths = [base / name for name in facts.of(work.own).edited]
    edited = [path.relative_to(checkout).as_posix() for path in paths if path.is_relative_to(checkout)]
    if edited and state.head(checkout):
        changed = state.uncommitted(checkout)
        return [name for name in edited if name in changed]
    return [name for name in edited if (checkout / name).exists()]

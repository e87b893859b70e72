"""Taking operations back. An undo is itself an operation, so it can be taken back too."""

import os
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from sesstree.actions import retract, sessions, tidy
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Claim
from sesstree.model.delivery import describe
from sesstree.model.tree import Finding, Tree
from sesstree.store import layout
from sesstree.store.change import Change
from sesstree.store.journal import Journal, Operation
from sesstree.store.snapshot import Snapshot

# Creating the store, and what the hook records, are not the user's to undo.
_BOOKKEEPING = ("init", "continue")


class Entry(Struct, frozen=True):
    number: int
    kind: str
    summary: str
    at: str
    undone: bool


class Undone(Struct, frozen=True):
    number: int
    summary: str
    withdrew: bool  # claims that sessions may already hold
    blocks: list[str]


def history(project: Project) -> list[Entry]:
    """Newest first."""
    _ = project.snapshot  # refuses a journal that came with a clone
    entries, cancelled = [], set()
    for operation in project.store.journal.newest_first():
        is_undone = operation.number in cancelled
        if operation.kind not in _BOOKKEEPING:
            entries.append(
                Entry(operation.number, operation.kind, operation.summary, operation.at, is_undone)
            )
        if operation.undoes and not is_undone:
            cancelled.add(operation.undoes)
    return entries


def undo(project: Project, *, redo: bool = False) -> Undone:
    verb = "redo" if redo else "undo"
    with project.change(verb) as change:
        operation = _next(project.store.journal, redo)
        summary = operation.summary.removeprefix("undo ")
        change.summary, change.undoes = f"{verb} {summary}", operation.number
        _reverse(change, operation, f"cannot {verb} '{summary}'")
        withdrew = not redo and _record_withdrawals(change)
    _follow_worktrees(project, change.before, change.snapshot)
    with project.aftermath("update its copies of transcripts"):
        _follow_sessions(project, change.before, change.snapshot)
    return Undone(operation.undoes or operation.number, summary, withdrew, retract.correct(project))


def _reverse(change: Change, operation: Operation, refusal: str) -> None:
    for edit in operation.edits:
        if edit.path == layout.CONFIG:  # the store itself stays
            continue
        is_changed = change.before.contents.get(edit.path) != edit.new
        if is_changed and not edit.path.startswith(layout.LOCAL):
            raise SessError(
                f"{refusal}: {layout.STORE}/{edit.path} has been changed since",
                "edit that file by hand, or take a claim back with `sess retract`",
            )
        change.put(edit.path, edit.old)


def _follow_worktrees(project: Project, before: Snapshot, after: Snapshot) -> None:
    for branch in before.tree:
        if branch.id not in after.tree.by_id:
            tidy.release_worktree(project, before, branch)
        elif before.checkout(branch) != after.checkout(branch):
            project.remarks.append("Undo and redo do not touch the code that was brought over.")
    for branch in after.tree:
        if branch.id not in before.tree.by_id:
            tidy.restore_worktree(project, branch)


def _follow_sessions(project: Project, before: Snapshot, after: Snapshot) -> None:
    """A private copy goes and comes with its binding, unless it is the last of that transcript."""
    unbound = [bound for key, bound in before.all_bindings.items() if key not in after.all_bindings]
    sessions.forget(project, [bound for bound in unbound if os.path.isfile(bound.path)])
    for key, bound in after.all_bindings.items():
        if key not in before.all_bindings:
            sessions.locate(project, bound)


def _next(journal: Journal, redo: bool) -> Operation:
    """The newest operation that stands; for a redo, the newest undo with no new work after it."""
    cancelled = set()
    for operation in journal.newest_first():
        if operation.number in cancelled or operation.kind in _BOOKKEEPING:
            continue
        if operation.undoes and not (redo and operation.kind == "undo"):
            cancelled.add(operation.undoes)
        elif redo == (operation.kind == "undo"):
            return operation
        else:
            break
    raise _nothing("redo" if redo else "undo")


def _nothing(verb: str) -> SessError:
    return SessError(f"there is nothing to {verb}", "`sess undo --list` shows the operations")


def _record_withdrawals(change: Change) -> bool:
    """A missing file is no retraction, so what an undo takes away is written down."""
    remaining = {(key, place) for key, place, _ in _claims(change.tree)}
    gone = {key: what for key, place, what in _claims(change.before.tree) if (key, place) not in remaining}
    if gone:
        described = {key: _describe(what) for key, what in gone.items()}
        change.put(layout.UNDONE, msgspec.json.encode(change.before.undone | described))
    return bool(gone)


def _claims(tree: Tree) -> Iterator[tuple[str, str, Claim | Finding]]:
    """Each with its key, once for the id of every branch in which it stands."""
    for held in tree.all_claims:
        yield held.claim.key, held.branch.id if held.branch else "", held.claim
    for target in tree:
        for finding in tree.with_nested(tree.merges_into(target)):
            yield finding.key, target.id, finding
            yield from ((held.claim.key, target.id, held.claim) for held in finding.lessons)


def _describe(what: Claim | Finding) -> str:
    """As a correction names it."""
    if isinstance(what, Claim):
        return describe(what.kind, what.text)
    if what.conclusion:
        return describe(f"conclusion of '{what.branch.name}'", what.conclusion.headline)
    return f"The report from '{what.branch.name}'."

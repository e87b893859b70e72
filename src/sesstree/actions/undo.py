"""Taking operations back. An undo is itself an operation, so it can be taken back too."""

import msgspec
from msgspec import Struct

from sesstree.actions import deliver, sessions, tidy
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model import blocks
from sesstree.model.delivery import describe
from sesstree.model.tree import Tree
from sesstree.store import layout
from sesstree.store.change import Change
from sesstree.store.journal import Journal, Operation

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
    journal = project.store.journal
    _ = project.snapshot  # refuses a journal that came with a clone
    entries, cancelled = [], set()
    for operation in map(journal.load, reversed(journal.numbers())):
        if operation.kind not in _BOOKKEEPING:
            entries.append(
                Entry(
                    operation.number,
                    operation.kind,
                    operation.summary,
                    operation.at,
                    operation.number in cancelled,
                )
            )
        if operation.undoes and operation.number not in cancelled:
            cancelled.add(operation.undoes)
    return entries


def undo(project: Project, *, redo: bool = False) -> Undone:
    verb = "redo" if redo else "undo"
    if not project.snapshot.contents:
        raise _nothing(verb)
    with project.change(verb) as change:
        operation = _next(project.store.journal, redo)
        summary = operation.summary.removeprefix("undo ")
        change.summary, change.undoes = f"{verb} {summary}", operation.number
        for edit in operation.edits:
            if edit.path in (layout.CONFIG, layout.UNDONE):
                continue
            if not edit.path.startswith(layout.LOCAL) and change.before.contents.get(edit.path) != edit.new:
                raise SessError(
                    f"cannot {verb} '{summary}': {layout.STORE}/{edit.path} has been changed since",
                    "edit that file by hand, or take a claim back with `sess retract`",
                )
            change.put(edit.path, edit.old)
        withdrew = _record_withdrawals(change)
    before, after = change.before, change.snapshot
    for branch in before.tree:
        if branch.id not in after.tree.by_id:
            tidy.release_worktree(project, before, branch)
        elif before.checkout(branch) != after.checkout(branch):
            project.remarks.append("The code that was brought over is still in the checkout.")
    sessions.forget(
        project, [bound for key, bound in before.all_bindings.items() if key not in after.all_bindings]
    )
    return Undone(operation.undoes or operation.number, summary, withdrew, deliver.correct(project))


def _next(journal: Journal, redo: bool) -> Operation:
    """The newest operation that stands; for a redo, the newest undo with no new work after it."""
    cancelled = set()
    for operation in map(journal.load, reversed(journal.numbers())):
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
    before, after = _claims(change.before.tree), _claims(change.tree)
    gone = {key: text for (key, _), text in (pair for pair in before.items() if pair[0] not in after)}
    if gone:
        change.put(layout.UNDONE, msgspec.json.encode({**change.before.undone, **gone}))
    return bool(gone)


def _claims(tree: Tree) -> dict[tuple[str, str], str]:
    """By key and the place where it stands, each as a correction would name it."""
    found = {
        (held.claim.key, held.branch.id if held.branch else ""): describe(held.claim.kind, held.claim.text)
        for held in tree.all_claims
    }
    for target in tree:
        for finding in tree.with_nested(tree.merges_into(target)):
            name = finding.branch.name
            what = (
                describe(f"conclusion of '{name}'", finding.conclusion.headline)
                if finding.conclusion
                else f"The report from '{name}'."
            )
            texts = [what, *(describe("lesson", held.claim.text) for held in finding.lessons)]
            found |= {(key, target.id): text for key, text in zip(blocks.keys([finding]), texts, strict=True)}
    return found

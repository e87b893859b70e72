"""Withdrawing a claim."""

from msgspec import Struct, structs

from sesstree.actions import deliver
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch, Claim
from sesstree.model.text import shorten
from sesstree.model.tree import Tree
from sesstree.store.change import Change, body_of

_WHY_LIMIT = 500
_SHORTEST_PREFIX = 4


class Retracted(Struct, frozen=True):
    id: str
    kind: str
    text: str
    why: str
    blocks: list[str]  # for the session that the command runs in


def retract(project: Project, wanted: str, why: str) -> Retracted:
    """`wanted` is the id of a lesson or note, or the name of a branch, for its conclusion."""
    from sesstree.actions import notes

    why = notes.checked(project, why, "a reason", _WHY_LIMIT)
    _find(project.snapshot.tree, wanted)
    with project.change("retract") as change:
        found = _find(change.tree, wanted)
        if isinstance(found, Branch):
            label, kind, text = found.name, "conclusion", withdraw_conclusion(change, found, why)
        else:
            _withdraw_claim(change, found, why)
            label, kind, text = found.id, found.kind, found.text
        change.summary = f"retract {kind} {label}"
    return Retracted(label, kind, text, why, correct(project))


def correct(project: Project) -> list[str]:
    """Once a withdrawal is stored it is owed, so a failure here only delays it."""
    with project.aftermath("send the correction yet"):
        return deliver.correct(project)
    return []


def _find(tree: Tree, wanted: str) -> Branch | Claim:
    if branch := tree.find(wanted):
        return branch
    prefix = wanted.strip("[] ").lower()
    claims = {held.claim.key: held.claim for held in tree.all_claims if held.claim.key.startswith(prefix)}
    if len(prefix) < _SHORTEST_PREFIX or not claims:
        tree.refuse_damaged(wanted)
        raise SessError(
            f"'{wanted}' is no id of a lesson or note, and no branch", "`sess brief --all` shows the ids"
        )
    if len(claims) > 1:
        listed = "".join(f"\n  {key}  {shorten(claim.text, 60)}" for key, claim in claims.items())
        raise SessError(f"'{wanted}' begins several ids:{listed}", "give the whole id")
    [claim] = claims.values()
    if struck := tree.withdrawn.get(claim.key):
        raise SessError(f"{claim.id} is already withdrawn: {struck.withdrawn}", "see `sess undo --list`")
    return claim


def withdraw_conclusion(change: Change, branch: Branch, why: str) -> str:
    """Where a newer conclusion waits, it is the merged one that is withdrawn. Returns its headline."""
    standing = [merge for merge in branch.merged if merge.into in branch.earlier and not merge.retracted]
    if standing:
        merges = [
            structs.replace(each, retracted=why) if each in standing else each for each in branch.merged
        ]
        change.edit(branch, merged=merges)
        return branch.earlier[standing[0].into].headline
    if not branch.conclusion or branch.retracted:
        fault = "is already withdrawn" if branch.retracted else "has no conclusion"
        raise SessError(f"'{branch.name}' {fault}", f"see `sess show {branch.name}`")
    change.edit(branch, retracted=why)
    return branch.conclusion.headline


def _withdraw_claim(change: Change, claim: Claim, why: str) -> None:
    """It is struck through wherever it stands."""
    from sesstree.model import claims

    sources = {
        held.source.file: held.source for held in change.tree.all_claims if held.claim.key == claim.key
    }
    for source in sources.values():
        if isinstance(source, Branch):
            struck = body_of(source).with_withdrawn(claim.key, why)
        else:
            text = change.text(source)
            struck = claims.strike(text, claims.loose_lessons(text, source.moved), claim.key, why)
        change.edit(source, struck)
    holder = next(iter(sources.values()))
    if claim.key not in change.tree.withdrawn and isinstance(holder, Branch):
        # It stands only in an earlier conclusion that was merged.
        line = claims.struck_through(claim.text, why)
        change.edit_body(holder, lambda found: found.with_notes("lesson", [line]))
    if claim.key not in change.tree.withdrawn:
        raise SessError(
            f"cannot mark {claim.id} as withdrawn in {holder.file}",
            "strike it through there by hand: `- ~~its text~~ (withdrawn: why)`",
        )

"""Merging conclusions into their parents."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby

from msgspec import Struct, structs

from sesstree.actions import choose, deliver, pointers, retract, sessions
from sesstree.actions.deliver import Delivery
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model import blocks
from sesstree.model.branch import Branch, Merge, digest, now
from sesstree.model.text import estimate_tokens
from sesstree.model.tree import Tree
from sesstree.store.change import Change
from sesstree.store.snapshot import Checkout

_LISTED = 8
_UNFINISHED = "The code is in the checkout, but the merge is not stored. The same command finishes it."


class Request(Struct, frozen=True):
    into: str | None = None
    lessons_only: bool = False
    supersedes: Sequence[str] = ()
    code: bool = False
    dry_run: bool = False


class Merged(Struct):
    branch: Branch
    target: Branch
    is_new: bool  # False if the target had exactly this already
    replaces: bool = False
    block: str = ""  # on a dry run
    tokens: int = 0
    files: list[str] = []  # brought over from its worktree


def meant(project: Project, names: Sequence[str], everything: bool) -> list[Branch]:
    tree = project.snapshot.tree
    if names:
        return list({branch.id: branch for branch in map(tree.named, names)}.values())
    own = choose.inside(project)
    waiting = [branch for branch in tree if branch.is_waiting]
    children = [branch for branch in waiting if own and tree.parent(branch) == own]
    if everything and waiting:
        return waiting
    if own and children and not own.is_waiting:
        return [choose.among(project, children, "sess merge {}")]
    unfinished = [branch.name for branch in tree if branch.status == "open" and not branch.is_thread]
    hint = (
        f"conclude one first: `sess conclude {unfinished[-1]}`"
        if unfinished
        else "`sess log` shows the branches"
    )
    nothing = SessError("no conclusion is waiting to be merged", hint)
    if everything:
        raise nothing
    return [choose.branch(project, None, lambda branch: branch.is_waiting, "sess merge {}", nothing)]


def merge(
    project: Project, branches: Sequence[Branch], request: Request
) -> tuple[list[Merged], dict[str, Delivery]]:
    """Returns what was merged, and by target's name what became of it."""
    if request.code and len(branches) > 1:
        raise SessError(
            "--code takes one branch at a time", f"begin with `sess merge {branches[0].name} --code`"
        )
    operation = nullcontext(project.store.rehearse()) if request.dry_run else project.change("merge")
    with project.unless_stored() as on_failure, operation as change:
        results = _record_all(project, change, branches, request)
        for old in request.supersedes:
            _supersede(change, change.tree.named(old), [result.branch for result in results])
        if request.code:
            change.check()
            results[0].files = _bring_code(project, change, results[0], request.dry_run)
            if results[0].files:
                on_failure.callback(project.remarks.append, _UNFINISHED)
        change.summary = _summary(results)
    if request.dry_run:
        for result in results:
            _preview(project, change.tree, result)
        return results, {}
    targets = {result.target.id: change.fresh(result.target) for result in results}
    deliveries = {target.name: notify(project, target) for target in targets.values()}
    if request.supersedes:
        retract.correct(project)
    return results, deliveries


def notify(project: Project, target: Branch) -> Delivery:
    """Once a merge is stored it is owed, so a failure here only delays it."""
    with project.aftermath(f"reach the session of {target.name} yet"):
        return deliver.notify(project, target)
    return Delivery("queued")


def _summary(results: Sequence[Merged]) -> str:
    pairs = [f"{result.branch.name} into {result.target.name}" for result in results[:_LISTED]]
    more = f" and {len(results) - _LISTED} more" if len(results) > _LISTED else ""
    return f"merge {', '.join(pairs)}{more}"


def target_of(tree: Tree, branch: Branch, into: str | None) -> Branch:
    target = tree.named(into) if into else tree.parent(branch)
    if not target:
        what = "is a thread, with no parent" if branch.is_thread else "has lost its parent"
        raise SessError(f"'{branch.name}' {what}", f"name a target: `sess merge {branch.name} --into NAME`")
    if branch in tree.lineage(target):
        raise SessError(f"cannot merge '{branch.name}' into itself or a branch below it", "see `sess log`")
    if target.is_closed:
        above = tree.open_ancestor(target)
        instead = (
            f"use `sess merge {branch.name} --into {above.name}`, or "
            if above
            else "use --into with an open branch, or "
        )
        raise SessError(
            f"cannot merge into '{target.name}': it is closed",
            f"{instead}reopen it with `sess switch {target.name}`",
        )
    return target


def revised(tree: Tree, branch: Branch, merge: Merge) -> Merge:
    """`merge` with a revision that covers all that travels. If the target has just that, its old record.

    A revision is a digest, then a count of those before it: going back to earlier words is news too.
    """
    finding = tree.finding(branch, merge)
    carried = blocks.keys(tree.with_nested([finding]))[1:]
    contents = digest(finding.conclusion.text if finding.conclusion else "", str(merge.code), *carried)
    if not (earlier := branch.merge_into(merge.into)):
        return structs.replace(merge, revision=contents)
    earlier_contents, _, number = earlier.revision.partition(".")
    if earlier_contents == contents and earlier.retracted == merge.retracted:
        return structs.replace(merge, revision=earlier.revision, at=earlier.at)
    return structs.replace(merge, revision=f"{contents}.{int(number) + 1 if number.isdecimal() else 1}")


def with_record(branch: Branch, record: Merge) -> tuple[Merge, ...]:
    """A branch has one record for each target."""
    return (*(merge for merge in branch.merged if merge.into != record.into), record)


def _record_all(
    project: Project, change: Change, branches: Sequence[Branch], request: Request
) -> list[Merged]:
    """The deepest first, so that what they bring travels on with their parents."""
    current = [change.fresh(branch) for branch in branches]
    depths = {branch.id: len(change.tree.lineage(branch)) for branch in current}
    current.sort(key=lambda branch: -depths[branch.id])
    results = []
    for _, level in groupby(current, key=lambda branch: depths[branch.id]):
        tree = change.tree  # branches of one depth carry nothing of each other, so one tree serves them all
        results += [_record(change, tree, branch, request) for branch in level]
    for result in results:
        result.branch = change.fresh(result.branch)
        if result.is_new:
            project.remarks += _left_behind(change.tree, result)
    return results


def _record(change: Change, tree: Tree, branch: Branch, request: Request) -> Merged:
    target = target_of(tree, branch, request.into)
    _require_conclusion(branch)
    is_abandoned = branch.status == "abandoned"
    earlier = branch.merge_into(target.id)
    lessons_only = request.lessons_only or is_abandoned
    if lessons_only and earlier and tree.finding(branch, earlier).conclusion:
        # It would leave the brief, and no session that has read it would be told.
        raise SessError(
            f"a conclusion of '{branch.name}' already stands in {target.name}, so its lessons cannot go alone",
            f"withdraw it first: `sess retract {branch.name} --why TEXT`",
        )
    has_code = request.code or bool(earlier and earlier.code)
    wanted = Merge(target.id, "", now(), lessons_only, has_code)
    # Without `earlier`, it is the branch's newest conclusion that travels.
    record = revised(tree, structs.replace(branch, earlier={}), wanted)
    status = "abandoned" if is_abandoned else "concluded" if branch.is_thread else "merged"
    if record != earlier or status != branch.status:
        change.edit(branch, status=status, merged=with_record(branch, record))
    is_new = not earlier or earlier.revision != record.revision
    return Merged(branch, target, is_new, replaces=is_new and bool(earlier))


def _require_conclusion(branch: Branch) -> None:
    if not branch.conclusion and branch.status != "abandoned":
        raise SessError(
            f"cannot merge '{branch.name}': it has no conclusion yet",
            f"write one with `sess conclude {branch.name}`",
        )
    if branch.retracted:
        raise SessError(
            f"the conclusion of '{branch.name}' was withdrawn: {branch.retracted}",
            f"write another with `sess conclude {branch.name}`",
        )


def _left_behind(tree: Tree, result: Merged) -> Iterator[str]:
    branch, target = result.branch, result.target
    if unfinished := ", ".join(child.name for child in tree.children(branch) if not child.is_closed):
        yield f"Still open below {branch.name}: {unfinished}. Merge those with `--into {target.name}`."
    if branch.worktree and not any(merge.code for merge in branch.merged if merge.into == target.id):
        yield f"Its code stays in its worktree. `sess merge {branch.name} --code` brings it over."


def _supersede(change: Change, old: Branch, successors: Sequence[Branch]) -> None:
    if old.id in {branch.id for branch in successors}:
        raise SessError(
            f"'{old.name}' cannot supersede itself", "merging it again replaces its earlier conclusion"
        )
    retract.withdraw_conclusion(
        change, old, f"superseded by {', '.join(branch.name for branch in successors)}"
    )


def _bring_code(project: Project, change: Change, result: Merged, dry_run: bool) -> list[str]:
    """Last, when nothing else can be refused. If sess is killed here, the same command finishes the job."""
    from sesstree.repo import worktrees

    branch = result.branch
    if not (own := change.snapshot.checkout(branch)):
        raise SessError(
            f"'{branch.name}' has no worktree on this machine",
            f"merge it without --code: `sess merge {branch.name}`",
        )
    plan = worktrees.plan(worktrees.Worktree(own.path, own.base), sessions.checkout(project, result.target))
    if plan.left_out:
        project.remarks.append(
            f"Changes inside {', '.join(plan.left_out)} stay in {own.path}: git keeps them apart."
        )
    if not dry_run:
        change.set_checkout(branch, Checkout(own.path, worktrees.apply(plan).base))
    return plan.files


def _preview(project: Project, tree: Tree, result: Merged) -> None:
    branch = tree.by_id[result.branch.id]
    record = branch.merge_into(result.target.id)
    check = pointers.stale_check(project, sessions.checkout(project, result.target))
    if not result.is_new or not record:
        return
    if report := blocks.report(tree, tree.finding(branch, record), check, replaces=result.replaces):
        result.block = deliver.preview(project, report)
        result.tokens = estimate_tokens(result.block)

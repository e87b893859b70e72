"""Merging conclusions into their parents."""

from collections.abc import Sequence
from contextlib import ExitStack

from msgspec import Struct, structs

from sesstree.actions import choose, deliver, pointers, sessions
from sesstree.actions.deliver import Delivery
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model import blocks
from sesstree.model.branch import Branch, Merge, digest, now
from sesstree.model.text import estimate_tokens
from sesstree.model.tree import Tree
from sesstree.store.change import Change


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
    tree = project.snapshot.tree
    # The deepest first, so that what they bring travels on with their parents.
    ordered = sorted(branches, key=lambda branch: -len(tree.lineage(branch)))
    if request.code and len(ordered) > 1:
        raise SessError(
            "--code takes one branch at a time", f"begin with `sess merge {ordered[0].name} --code`"
        )
    with ExitStack() as stack:
        change = project.store.rehearse() if request.dry_run else stack.enter_context(project.change("merge"))
        results = [_record(project, change, change.fresh(branch), request) for branch in ordered]
        for old in request.supersedes:
            _supersede(change, change.tree.named(old), [result.branch for result in results])
        if request.code:
            results[0].files = _bring_code(project, change, results[0], request.dry_run)
        change.summary = "merge " + ", ".join(
            f"{result.branch.name} into {result.target.name}" for result in results
        )
    if request.dry_run:
        for result in results:
            _preview(project, change.tree, result)
        return results, {}
    targets = {result.target.id: change.fresh(result.target) for result in results}
    deliveries = {target.name: deliver.notify(project, target) for target in targets.values()}
    if request.supersedes:
        deliver.correct(project)
    return results, deliveries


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


def with_merge(
    tree: Tree, branch: Branch, target: Branch, *, lessons_only: bool, code: bool = False
) -> Merge:
    """The record of merging the branch as it is now. Its revision covers all that would travel."""
    merge = Merge(target.id, "", now(), lessons_only, code)
    finding = tree.finding(structs.replace(branch, earlier={}), merge)
    carried = blocks.keys(tree.with_nested([finding]))[1:]
    text = finding.conclusion.text if finding.conclusion else ""
    return structs.replace(merge, revision=digest(text, str(code), *carried))


def _record(project: Project, change: Change, branch: Branch, request: Request) -> Merged:
    target = target_of(change.tree, branch, request.into)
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
    earlier = branch.merge_into(target.id)
    lessons_only = request.lessons_only or branch.status == "abandoned"
    new = with_merge(
        change.tree,
        branch,
        target,
        lessons_only=lessons_only,
        code=request.code or bool(earlier and earlier.code),
    )
    is_new = not earlier or earlier.revision != new.revision or bool(earlier.retracted)
    if (
        earlier and earlier.retracted
    ):  # the same words, but a session that was told of the retraction needs them again
        new = structs.replace(new, revision=digest(new.revision, new.at))
    record = new if is_new or not earlier else structs.replace(earlier, text="")
    status = "abandoned" if branch.status == "abandoned" else "concluded" if branch.is_thread else "merged"
    merges = (*(merge for merge in branch.merged if merge.into != target.id), record)
    if (status, set(merges)) != (branch.status, set(branch.merged)):
        change.edit(branch, status=status, merged=merges)
    if is_new and (
        unfinished := [child.name for child in change.tree.children(branch) if not child.is_closed]
    ):
        project.remarks.append(
            f"Still open below {branch.name}: {', '.join(unfinished)}. Merge those with `--into {target.name}`."
        )
    if is_new and branch.worktree and not new.code:
        project.remarks.append(
            f"Its code stays in its worktree. `sess merge {branch.name} --code` brings it over."
        )
    return Merged(change.fresh(branch), target, is_new, replaces=is_new and bool(earlier))


def _supersede(change: Change, old: Branch, successors: Sequence[Branch]) -> None:
    from sesstree.actions.retract import withdraw_conclusion

    if old.id in {branch.id for branch in successors}:
        raise SessError(
            f"'{old.name}' cannot supersede itself", "merging it again replaces its earlier conclusion"
        )
    withdraw_conclusion(change, old, f"superseded by {', '.join(branch.name for branch in successors)}")


def _bring_code(project: Project, change: Change, result: Merged, dry_run: bool) -> list[str]:
    """Last, when nothing else can be refused. If sess is killed here, the same command finishes the job."""
    from sesstree.repo import worktrees
    from sesstree.store.snapshot import Checkout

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
    if (
        result.is_new
        and record
        and (report := blocks.report(tree, tree.finding(branch, record), check, replaces=result.replaces))
    ):
        result.block = deliver.preview(project, report)
        result.tokens = estimate_tokens(result.block)

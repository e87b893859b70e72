"""Renaming and removing branches."""

from collections.abc import Sequence
from pathlib import Path

from sesstree.actions import sessions, threads
from sesstree.actions.names import checked_name
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch
from sesstree.model.text import shorten
from sesstree.model.tree import Tree
from sesstree.store.snapshot import Snapshot


def rename(project: Project, branch: Branch, wish: str) -> Branch:
    name = checked_name(wish)
    if name == branch.name:
        return branch
    with project.change("rename") as change:
        change.summary = f"rename {branch.name} to {name}"
        if change.tree.find(name) != change.fresh(branch):
            threads.vacate(project, change, name)
        change.rename(change.fresh(branch), name)
        return change.fresh(branch)


def remove(project: Project, branches: Sequence[Branch], *, recursive: bool) -> list[Branch]:
    """The agents' own transcripts stay, and so does a worktree that holds work."""
    with project.change("rm") as change:
        before = change.before
        doomed = _with_descendants(before.tree, [change.fresh(each) for each in branches], recursive)
        change.summary = shorten(f"remove {', '.join(branch.name for branch in doomed.values())}", 200)
        for branch in doomed.values():
            change.remove(branch)
            change.set_checkout(branch, None)
            for bound in before.bindings(branch):
                change.unbind(bound)
        for file in before.tree.lesson_files:
            if file.branch in doomed:
                change.remove(file)
    for branch in doomed.values():
        with project.aftermath(f"delete its copy of the transcript of {branch.name}"):
            sessions.forget(project, before.bindings(branch))
        release_worktree(project, before, branch)
    return list(doomed.values())


def _with_descendants(tree: Tree, branches: Sequence[Branch], allowed: bool) -> dict[str, Branch]:
    found = {branch.id: branch for branch in branches}
    queue = list(found.values())
    for branch in queue:
        below = [child for child in tree.children(branch) if child.id not in found]
        if below and not allowed:
            raise SessError(
                f"'{branch.name}' has branches below it: {', '.join(child.name for child in below[:5])}",
                f"remove them too with `sess rm {branch.name} --recursive`",
            )
        found.update((child.id, child) for child in below)
        queue += below
    return found


def release_worktree(project: Project, before: Snapshot, branch: Branch) -> None:
    if not (own := before.checkout(branch)):
        return
    from sesstree.repo import worktrees

    if any(Path(bound.cwd).is_relative_to(own.path) for bound in project.snapshot.all_bindings.values()):
        project.remarks.append(f"Kept the worktree {own.path}: another branch works in it.")
        return
    with project.aftermath(f"remove the worktree {own.path}"):
        if not worktrees.remove(project.root, worktrees.Worktree(own.path, own.base)):
            project.remarks.append(f"Kept the worktree {own.path}: it holds changes.")


def restore_worktree(project: Project, branch: Branch) -> None:
    """For a branch that is back. Its worktree was removed only if it held nothing but its base."""
    if not (own := project.snapshot.checkout(branch)) or Path(own.path).exists():
        return
    from sesstree.repo import worktrees

    with project.aftermath(f"bring back the worktree {own.path}"):
        worktrees.restore(project.root, worktrees.Worktree(own.path, own.base))

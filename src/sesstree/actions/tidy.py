"""Renaming and removing branches."""

from collections.abc import Sequence

from sesstree.actions import sessions, threads
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch, checked_name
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
        tree, snapshot = change.tree, change.snapshot
        doomed = {branch.id: change.fresh(branch) for branch in branches}
        for branch in list(doomed.values()):
            below = {each.id: each for each in tree.descendants(branch) if each.id not in doomed}
            if below and not recursive:
                names = ", ".join(each.name for each in list(below.values())[:5])
                raise SessError(
                    f"'{branch.name}' has branches below it: {names}",
                    f"remove them too with `sess rm {branch.name} --recursive`",
                )
            doomed |= below
        change.summary = f"remove {', '.join(branch.name for branch in doomed.values())}"
        for branch in doomed.values():
            change.remove(branch)
            change.set_checkout(branch, None)
            for bound in snapshot.bindings(branch):
                change.unbind(bound)
        for file in tree.lesson_files:
            if file.branch in doomed:
                change.remove(file)
    for branch in doomed.values():
        sessions.forget(project, snapshot.bindings(branch))
        release_worktree(project, snapshot, branch)
    return list(doomed.values())


def release_worktree(project: Project, snapshot: Snapshot, branch: Branch) -> None:
    if not (own := snapshot.checkout(branch)):
        return
    from sesstree.repo import worktrees

    is_in_use = any(bound.cwd.startswith(own.path) for bound in project.snapshot.all_bindings.values())
    if is_in_use or not worktrees.remove(project.root, worktrees.Worktree(own.path, own.base)):
        why = "another branch works in it" if is_in_use else "it holds changes"
        project.remarks.append(f"Kept the worktree {own.path}: {why}.")

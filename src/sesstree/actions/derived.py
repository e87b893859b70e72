"""Files that follow from the store and can be deleted at any time."""

from collections import Counter
from contextlib import suppress
from typing import Any

from sesstree import files
from sesstree.actions.project import Project
from sesstree.model import brief
from sesstree.store import layout, progress

# Every change writes these again, and each repeats the project's lessons.
BRIEF_FILES = 50


def write_briefs(project: Project) -> None:
    """One file for each of the newest open threads, for people and for agents that have no adapter."""
    tree, wanted = project.snapshot.tree, set()
    project.store.prepare_ignored(layout.BRIEFS)
    for thread in [branch for branch in tree.children(None) if not branch.is_closed][-BRIEF_FILES:]:
        made = brief.assemble(tree, thread, brief.gather(tree, thread), project.settings.budget, lambda _: {})
        path = project.store.path(layout.BRIEFS, f"{thread.name}.md")
        wanted.add(path)
        data = f"{project.clean(brief.render(made))}\n".encode()
        if path.is_symlink() or files.read(path) != data:
            files.replace(path, data, sync=False)
    for path in set(project.store.path(layout.BRIEFS).glob("*.md")) - wanted:
        path.unlink()


def glance(project: Project) -> dict[str, Any]:
    """What the hook and the status line show, in a form that needs nothing but json to read."""
    stamp = layout.stamp(project.store.folder, project.env)
    snapshot, settings = project.snapshot, project.settings
    tree = snapshot.tree
    waiting = Counter(parent.id for branch in tree if branch.is_waiting and (parent := tree.parent(branch)))
    branches = {
        branch.id: [
            branch.name,
            parent.name if (parent := tree.parent(branch)) else "",
            branch.status,
            waiting[branch.id],
        ]
        for branch in tree
        if snapshot.bindings(branch)
    }
    found = {
        "stamp": stamp,
        "yellow": settings.yellow,
        "red": settings.red,
        "restate_every": settings.restate_every,
        "branches": branches,
    }
    if snapshot.contents:
        with suppress(OSError):
            progress.save_json(str(project.store.path(layout.GLANCE)), found)
    return found

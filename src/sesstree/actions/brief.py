"""The brief, with stale claims flagged against the checkout."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from sesstree.actions import pointers
from sesstree.actions.project import Project
from sesstree.model import brief
from sesstree.model.branch import Branch
from sesstree.model.brief import Brief, Format, Item
from sesstree.model.text import count
from sesstree.model.tree import Tree

_LISTED_CHANGES = 8


def make(project: Project, branch: Branch, budget: int | None = None, form: Format = "markdown") -> Brief:
    tree = project.snapshot.tree
    return _assemble(project, tree, branch, brief.gather(tree, branch), project.checkout, budget, form)


def for_session(project: Project, tree: Tree, branch: Branch, checkout: Path, items: Sequence[Item]) -> str:
    """A session also gets git's real state, which no note can be trusted for."""
    from sesstree.repo import state

    lines = []
    if found := state.state(checkout):
        changed = [line.strip() for line in found.changed if "cc-branches/" not in line]
        some = ", ".join(changed[:_LISTED_CHANGES]) + (", …" if len(changed) > _LISTED_CHANGES else "")
        listed = f"{count(len(changed), 'file')} uncommitted: {some}"
        where = f"On {found.branch or 'a detached HEAD'}, at {found.recent[0] if found.recent else 'no commit yet'}"
        lines = [where, listed if changed else "Nothing is uncommitted."]
    whole = [*items, *(Item("git", line) for line in lines)]
    return brief.render(_assemble(project, tree, branch, whole, checkout, None, "markdown"))


def _assemble(
    project: Project,
    tree: Tree,
    branch: Branch,
    items: Sequence[Item],
    checkout: Path,
    budget: int | None,
    form: Format,
) -> Brief:
    check = pointers.stale_check(project, checkout)
    made = brief.assemble(tree, branch, items, budget or project.settings.budget, check, form)
    # Items are single lines. Cleaning them at once is faster, unless a key spans several of them.
    texts = project.clean("\n".join(item.text for item in made.items)).split("\n")
    if len(texts) != len(made.items):
        texts = [project.clean(item.text) for item in made.items]
    return structs.replace(
        made, items=[structs.replace(item, text=text) for item, text in zip(made.items, texts, strict=True)]
    )

"""A branch as a page of Markdown."""

import re
from functools import cache
from typing import TYPE_CHECKING

from sesstree.model.branch import SECTION_TITLES, Branch, Claim
from sesstree.model.tree import Tree

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")  # as in __init__, but not in snake_case


@cache
def parser() -> "MarkdownIt":
    """Tags, entities, links and images stay as written: nothing is hidden, fetched or made clickable."""
    from markdown_it import MarkdownIt

    as_written = ["entity", "link", "image", "autolink", "reference"]
    return MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable(as_written)


def page(tree: Tree, branch: Branch) -> str:
    parent = tree.parent(branch)
    targets = [tree.by_id[merge.into].name for merge in branch.merged if merge.into in tree.by_id]
    where = (
        f"forked from {parent.name}" + (f" at turn {branch.fork_turn}" if branch.fork_turn else "")
        if parent
        else "thread"
    )
    status = f"merged into {', '.join(targets)}" if branch.status == "merged" and targets else branch.status
    parts = [
        "# " + _EMPHASIS.sub(r"\\_", branch.name),
        " · ".join(filter(None, [status, branch.type, where, branch.commit])),
        branch.question,
    ]
    if branch.retracted:
        parts.append(f"**Withdrawn:** {branch.retracted}")
    concluded = branch.conclusion.lessons if branch.conclusion else ()
    claims = [
        held.claim
        for held in tree.claims(branch)
        if held.claim.withdrawn is not None or held.claim not in concluded
    ]
    for kind, title in SECTION_TITLES.items():
        if lines := [_line(tree, claim) for claim in claims if claim.kind == kind]:
            parts.append(
                "\n".join([f"## {'Further lessons' if kind == 'lesson' and concluded else title}\n", *lines])
            )
    if branch.conclusion:
        # Further lessons read best after the conclusion; notes, before it.
        parts.insert(len(parts) - parts[-1].startswith("## Further"), branch.conclusion.text)
    return "\n\n".join(filter(None, parts))


def _line(tree: Tree, claim: Claim) -> str:
    struck = tree.withdrawn.get(claim.key)
    return f"- ~~{claim.text}~~ (withdrawn: {struck.withdrawn})" if struck else f"- {claim.text} [{claim.id}]"

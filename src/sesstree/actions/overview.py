"""The tree with what is known of its sessions: for the log, the status and the browser."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from sesstree import agents
from sesstree.actions import choose, sessions
from sesstree.actions.project import Project
from sesstree.model import gauge
from sesstree.model.branch import Branch, Status
from sesstree.model.text import estimate_tokens
from sesstree.model.tree import Tree
from sesstree.store import layout, progress
from sesstree.store.snapshot import Binding

_LARGE_WINDOW = 1_000_000


class Entry(Struct, frozen=True, gc=False):
    name: str
    parent: str | None
    status: Status
    agent: str | None
    sessions: list[str]
    type: str | None
    question: str | None
    summary: str  # the line that stands for it: its finding, else its lesson, question or goal
    tokens: int | None  # in its session's context now; for a branch that is still open
    explored: int | None
    kept: int | None  # estimated
    merged_into: list[str]
    retracted: bool
    closed: bool
    waiting: bool
    live: bool
    here: bool
    changed: str  # when it was made, concluded or merged, whichever is last
    file: str


class SessionEntry(Struct, frozen=True, gc=False):
    id: str
    parent: str | None
    agent: str
    branch: str | None
    title: str
    updated: float
    live: bool
    here: bool


class Overview(Struct, frozen=True):
    branches: list[Entry]
    problems: list[str]
    sessions: list[SessionEntry] | None = None


def overview(project: Project, *, all_sessions: bool = False) -> Overview:
    snapshot = project.snapshot
    tree = snapshot.tree
    found = sessions.everything(project) if all_sessions else []
    used = [*(bound.agent for bound in snapshot.all_bindings.values()), *(session.agent for session in found)]
    live, here = sessions.live(project, used), choose.here(project)
    tokens = context_sizes(
        project, [bound for branch in tree if not branch.is_closed and (bound := snapshot.current(branch))]
    )
    entries = []
    for branch in tree:
        bindings, parent = snapshot.bindings(branch), tree.parent(branch)
        entries.append(
            Entry(
                name=branch.name,
                parent=parent.name if parent else None,
                status=branch.status,
                agent=bindings[-1].agent if bindings else branch.agent or None,
                sessions=[bound.session for bound in bindings],
                type=branch.type or None,
                question=branch.question or None,
                summary=_summary(tree, branch),
                tokens=tokens.get(bindings[-1].session) if bindings else None,
                explored=branch.explored,
                kept=kept(tree, branch),
                merged_into=[
                    tree.by_id[merge.into].name for merge in branch.merged if merge.into in tree.by_id
                ],
                retracted=bool(branch.retracted),
                closed=branch.is_closed,
                waiting=branch.is_waiting,
                live=any(bound.session in live for bound in bindings),
                here=branch is here,
                changed=max(branch.created, branch.concluded, *(merge.at for merge in branch.merged)),
                file=branch.file,
            )
        )
    own_id = project.inside and project.inside[1]
    listed = [
        SessionEntry(
            s.id,
            s.parent,
            s.agent,
            owner.name if (owner := snapshot.branch_of(s.id)) else None,
            s.title,
            s.updated,
            s.id in live,
            s.id == own_id,
        )
        for s in found
    ]
    return Overview(entries, list(map(str, tree.problems)), listed if all_sessions else None)


def _summary(tree: Tree, branch: Branch) -> str:
    if branch.status == "abandoned" and (lessons := tree.lessons(branch)):
        return lessons[-1].claim.text
    if branch.conclusion and branch.status in ("concluded", "merged"):
        return branch.conclusion.headline
    return branch.question or next((note.text for note in branch.live_notes("goal")), "")


def kept(tree: Tree, branch: Branch) -> int | None:
    """The tokens that cross to the parent."""
    if branch.status == "open":
        return None
    if (
        branch.conclusion
        and branch.status != "abandoned"
        and not (branch.status == "merged" and all(m.lessons_only for m in branch.merged))
    ):
        return estimate_tokens(branch.conclusion.text)
    return sum(estimate_tokens(held.claim.text) for held in tree.lessons(branch))


def has_code_left(project: Project, branch: Branch) -> bool:
    """Was it merged without the changes in its worktree, while its parent can still take them?"""
    parent = project.snapshot.tree.parent(branch)
    return bool(
        branch.status == "merged"
        and parent
        and not parent.is_closed
        and project.snapshot.checkout(branch)
        and not any(merge.code for merge in branch.merged)
    )


def reported_window(project: Project, session_id: str) -> int | None:
    """The size of the window, as the agent last told it to the status line."""
    return progress.load_json(str(project.store.path(layout.window(session_id)))).get("tokens")


def assumed_window(peak: int) -> int:
    return gauge.DEFAULT_WINDOW if peak <= gauge.DEFAULT_WINDOW else _LARGE_WINDOW


def context_sizes(project: Project, bindings: Sequence[Binding]) -> dict[str, int | None]:
    """By session. The end of a transcript file is read again only when the file has changed."""
    cache = str(project.store.path(layout.CACHE, "tokens.json"))
    old, new = progress.load_json(cache) if bindings else {}, {}
    for bound in bindings:
        path = (
            bound.path
            if os.path.isfile(bound.path)
            else getattr(project.agent(bound.agent).find(bound.session), "path", "")
        )
        if not path:
            continue
        stat = os.stat(path)
        version, known = [stat.st_size, stat.st_mtime_ns], old.get(bound.session, [])
        is_current = known[:2] == version and path.endswith(".jsonl")
        new[bound.session] = (
            known if is_current else [*version, agents.peek(bound.agent).context_tokens(bound.session, path)]
        )
    if any(old.get(session) != known for session, known in new.items()):
        with suppress(OSError):
            progress.save_json(cache, {**old, **new})
    return {session: known[2] for session, known in new.items()}

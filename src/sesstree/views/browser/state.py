"""What the browser shows of the disk, and how it notices that this has changed."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from msgspec import structs

from sesstree.actions.overview import Entry, Overview, SessionEntry, overview
from sesstree.actions.project import Project
from sesstree.model.branch import Branch
from sesstree.store import layout
from sesstree.views import tree
from sesstree.views.tree import Folded, Node, Row

# Sessions start, grow and end without a trace in the store, so all is read again now and then:
_SHORTEST_REST_SECONDS = 5
_REST_PER_SECOND_OF_WORK = 300


def anew(project: Project) -> Project:
    """A Project remembers what it has read, and serves one thread. A person is at this terminal, not an agent."""
    return Project(project.cwd, project.child_env, terminal=project.terminal, picker=project.picker)


def key(node: Node) -> str:
    if isinstance(node, Folded):
        return f"/folded/{node.parent}"
    return node.name if isinstance(node, Entry) else f"/{node.id}"


class State:
    """One reading of the store and the sessions."""

    def __init__(self, project: Project, everything: bool) -> None:
        began = time.thread_time()
        self.project = anew(project)
        self.everything = everything
        self._files = set(_versions(self.project))  # first, so that a change during the reading is noticed
        self.overview = overview(self.project, all_sessions=everything)
        self.tree = self.project.snapshot.tree
        rest = max(_SHORTEST_REST_SECONDS, (time.thread_time() - began) * _REST_PER_SECOND_OF_WORK)
        self._expires = time.monotonic() + min(rest, 30)

    def is_stale(self) -> bool:
        return time.monotonic() > self._expires or set(_versions(self.project)) != self._files

    def differs_from(self, other: "State") -> bool:
        return self._files != other._files

    def branch(self, node: Node | None) -> Branch | None:
        return self.tree.find(node.name) if isinstance(node, Entry) else None

    def rows(self, query: str) -> tuple[list[Row], set[str]]:
        """The rows that have every word of the query, with their ancestors; and the keys of the former."""
        if not (words := query.casefold().split()):
            return tree.rows(self.overview, fold=not self.everything), set()
        matches, kept = set(), set()
        ancestors: list[str] = []
        for row, text in self._searchable:
            ancestors[row.depth :] = [key(row.node)]
            if all(word in text for word in words):
                matches.add(ancestors[-1])
                kept.update(ancestors)
        return tree.rows(_only(self.overview, kept), fold=False), matches

    @cached_property
    def _searchable(self) -> list[tuple[Row, str]]:
        return [(row, self._text(row.node).casefold()) for row in tree.rows(self.overview, fold=False)]

    def _text(self, node: Node) -> str:
        if isinstance(node, SessionEntry):
            return f"{node.id} {node.agent} {node.title} {'live' * node.live}"
        branch = self.branch(node)
        assert branch and isinstance(node, Entry)
        claims = (held.claim.text for held in self.tree.claims(branch))
        conclusion = branch.conclusion.text if branch.conclusion else ""
        return " ".join(
            [node.name, tree.label(node), "live" * node.live, branch.question, conclusion, *claims]
        )


def _only(seen: Overview, kept: set[str]) -> Overview:
    return structs.replace(
        seen,
        branches=[entry for entry in seen.branches if key(entry) in kept],
        sessions=[session for session in seen.sessions or () if session.branch or key(session) in kept],
    )


def _versions(project: Project) -> Iterator[tuple[str, int, int]]:
    """Every file's own time: an editor that saves in place leaves its folder's time as it was."""
    for folder in ("", layout.LESSONS, layout.BINDINGS):
        with suppress(OSError), os.scandir(project.store.path(folder)) as entries:
            for entry in entries:
                with suppress(OSError):
                    stat = entry.stat(follow_symlinks=False)
                    if not entry.is_dir(follow_symlinks=False):
                        yield entry.name, stat.st_mtime_ns, stat.st_size

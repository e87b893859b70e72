"""Recovering which session was forked from which.

Every kind of fork keeps the uuids of the records that it copies. Most also mark them with an ancestor.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import msgspec

from sesstree.agents import jsonl, wire
from sesstree.agents.claude.history import BUFFER
from sesstree.agents.claude.records import Record


class Entry(msgspec.Struct, array_like=True, gc=False):
    """What is known of one transcript."""

    id: str
    path: str
    size: int = 0
    updated: float = 0
    offset: int = 0  # read up to here
    head_done: bool = False
    cwd: str = ""
    prompt: str = ""
    custom_title: str = ""
    ai_title: str = ""
    subagent: bool = False
    root: str = ""  # the first record's uuid, which a family of forks shares
    started: str = ""
    compacted: bool = False  # it begins at a compaction, so its root lies in the middle of its parent
    mark: str | None = None  # the nearest ancestor that it names
    certain: bool = False  # sess wrote that mark
    placed: bool = False  # `parent` has been worked out; what a fork inherited never changes
    parent: str | None = None


class _Link(msgspec.Struct, gc=False):
    uuid: str | None = None
    timestamp: Any = None


_LINK = msgspec.json.Decoder(_Link)


def mark(record: Record, session_id: str) -> str | None:
    """The session that a record says it was copied from. Early versions did not even rewrite its id."""
    for named in ((record.forked_from or {}).get("sessionId"), record.request_session_id, record.session_id):
        if isinstance(named, str) and named != session_id and wire.is_session_id(named):
            return named
    return None


def resolve(entries: dict[str, Entry]) -> None:
    """Set the parent of every entry that is not yet placed."""
    for entry in sorted(
        (entry for entry in entries.values() if not entry.placed), key=lambda entry: entry.started
    ):
        if entry.compacted and not entry.mark:
            _join_family(entry, entries)
    families = defaultdict(list)
    for entry in entries.values():
        families[entry.root].append(entry)
    for family in families.values():
        if all(entry.placed for entry in family):
            continue
        sources = _sources(family) if _marks_fall_short(family) else {}
        for entry in family:
            if not (entry.placed and entry.parent):
                entry.parent, entry.placed = _parent(entry, sources.get(entry.id), entries), True
    _break_cycles(entries)


def _join_family(entry: Entry, entries: dict[str, Entry]) -> None:
    needle = entry.root.encode()
    earlier = [other for other in entries.values() if other.started < entry.started]
    for other in sorted(earlier, key=lambda other: other.started, reverse=True):
        with suppress(OSError), open(other.path, "rb", BUFFER) as file:
            links = (jsonl.decode(line, _LINK) for line in file if needle in line)
            if any(link and link.uuid == entry.root for link in links):
                entry.root = other.root
                return


def _marks_fall_short(family: list[Entry]) -> bool:
    """The agent's mark names the last ancestor that replied, so it skips an unused fork made by sess."""
    if sum(not entry.mark for entry in family) > 1:
        return True
    skippable = {entry.mark for entry in family if entry.certain}
    return any(not entry.placed and not entry.certain and entry.mark in skippable for entry in family)


def _sources(family: list[Entry]) -> dict[str, str]:
    """For each member, the one that first held the last of its shared records.

    Where no mark tells two apart, the original is the one that went on first from where they part.
    """
    links = {entry.id: _links(entry.path) for entry in family}

    def precedence(entry: Entry) -> tuple[bool, bool, list[tuple[str, str]]]:
        orphaned = bool(entry.mark) and entry.mark not in links
        return orphaned, not entry.certain, links[entry.id]

    owners: dict[str, str] = {}
    for entry in sorted(family, key=precedence):
        inherited = {uuid for _, uuid in links.get(entry.mark or "", ())}
        for _, uuid in links[entry.id]:
            if uuid not in inherited:
                owners.setdefault(uuid, entry.id)
    return {
        member: owners[uuid]
        for member, held in links.items()
        for _, uuid in held
        if owners.get(uuid, member) != member
    }


def _links(path: str) -> list[tuple[str, str]]:
    with suppress(OSError), open(path, "rb", BUFFER) as file:
        return [(str(link.timestamp), link.uuid) for link in jsonl.records(file, _LINK, []) if link.uuid]
    return []


def _parent(entry: Entry, source: str | None, entries: dict[str, Entry]) -> str | None:
    if not entry.mark:
        return source
    if source and not entry.certain and entry.mark in entries and entries[source].mark == entry.mark:
        return source if entries[source].certain else entry.mark
    return entry.mark


def _break_cycles(entries: dict[str, Entry]) -> None:
    reached_from: dict[str, str] = {}
    for start in entries.values():
        entry: Entry | None = start
        while entry and entry.id not in reached_from:
            reached_from[entry.id] = start.id
            if reached_from.get(entry.parent or "") == start.id:
                entry.parent = None
            entry = entries.get(entry.parent or "")

"""Listing sessions from the two ends of their files, with a cache that spares reading anything twice."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from sesstree import files
from sesstree.agents import jsonl, wire
from sesstree.agents.claude import lineage, places, records
from sesstree.agents.claude.lineage import Entry
from sesstree.agents.claude.records import Record
from sesstree.model.text import shorten
from sesstree.model.transcript import Session

# The agent repeats a session's titles as it goes on, for its own list reads no further back either.
_TAIL = 1 << 16
_TITLE_LENGTH = 80


def find(config: Path, session_id: str) -> Session | None:
    if not wire.is_session_id(session_id):
        return None
    paths = [os.path.join(project, f"{session_id}.jsonl") for project in places.projects(config)]
    with suppress(OSError, ValueError):
        return describe(max(filter(os.path.isfile, paths), key=os.path.getmtime))
    return None


def describe(path: str) -> Session:
    entry = Entry(Path(path).stem, path, updated=os.path.getmtime(path))
    return _session(_refresh(entry, whole_head=False), None)


def sessions(config: Path, folders: Sequence[Path], cache: Path) -> list[Session]:
    saved = {project: _load(cache, project) for project in places.projects(config, folders)}
    listed = {project: _list(project, known) for project, known in saved.items()}
    newest = sorted(
        (entry for entries in listed.values() for entry in entries), key=lambda entry: entry.updated
    )
    entries = {entry.id: entry for entry in newest if entry.root and not entry.subagent}
    lineage.resolve(entries)
    for project, found in listed.items():
        if found != saved[project]:
            with suppress(OSError):
                data = msgspec.msgpack.encode(found)
                files.replace(_cache_file(cache, project), data, private=True, sync=False)
    ours = {cwd for cwd in {entry.cwd for entry in entries.values()} if places.is_within(cwd, folders)}
    return [_session(entry, entry.parent) for entry in entries.values() if entry.cwd in ours]


def _session(entry: Entry, parent: str | None) -> Session:
    title = entry.custom_title or entry.ai_title or entry.prompt
    return Session("claude", entry.id, entry.path, entry.cwd, title, entry.updated, parent)


def _cache_file(cache: Path, project: str) -> Path:
    return cache / "claude-sessions-1" / os.path.basename(project)


def _load(cache: Path, project: str) -> list[Entry]:
    try:
        return msgspec.msgpack.decode(_cache_file(cache, project).read_bytes(), type=list[Entry])
    except (OSError, ValueError):
        return []


def _list(project: str, known: list[Entry]) -> list[Entry]:
    by_path = {entry.path: entry for entry in known}
    entries = []
    for name in sorted(os.listdir(project)) if os.path.isdir(project) else []:
        session_id, _, extension = name.rpartition(".")
        if extension != "jsonl" or not wire.is_session_id(session_id):
            continue
        with suppress(OSError):  # deleted meanwhile, or not ours to read
            status = os.stat(path := os.path.join(project, name))
            old = by_path.get(path)
            if old and (old.size, old.updated) == (status.st_size, status.st_mtime):
                entries.append(msgspec.structs.replace(old))
            else:
                entry = old if old and old.size < status.st_size else Entry(session_id, path)
                entries.append(
                    _refresh(msgspec.structs.replace(entry, updated=status.st_mtime), whole_head=True)
                )
    return entries


def _refresh(entry: Entry, *, whole_head: bool) -> Entry:
    with open(entry.path, "rb", _TAIL) as file:
        if not entry.head_done:
            _read_head(entry, file, whole_head)
        entry.size = file.seek(0, os.SEEK_END)
        start = file.seek(max(entry.offset, entry.size - _TAIL))
        tail = file.read(entry.size - start)
    tail = tail[: tail.rfind(b"\n") + 1]
    for kind in (b'"custom-title"', b'"ai-title"'):
        if (place := tail.rfind(kind)) >= 0:
            line = tail[tail.rfind(b"\n", 0, place) + 1 : tail.find(b"\n", place)]
            _note_titles(entry, jsonl.decode(line, records.DECODER) or Record())
    if entry.head_done:
        entry.offset = start + len(tail)
    return entry


def _read_head(entry: Entry, file: BinaryIO, whole: bool) -> None:
    """Read on to the session's first reply of its own: a fork's marks are on what comes before."""
    file.seek(entry.offset)
    for line in file:
        record = jsonl.decode(line, records.DECODER)
        if not record and not line.endswith(b"\n"):
            return
        entry.offset += len(line)
        if not record:
            continue
        _note_titles(entry, record)
        mark = lineage.mark(record, entry.id)
        if record.type == records.ORIGIN and record.session_id == entry.id:
            entry.mark, entry.certain = mark, True
        if not record.uuid:
            continue
        role = records.role(record)
        if not entry.root:
            entry.root, entry.started = record.uuid, str(record.timestamp or "")
        entry.subagent = bool(record.is_sidechain) and (entry.subagent or entry.root == record.uuid)
        entry.compacted |= role == "boundary" and not entry.prompt
        entry.cwd = entry.cwd or record.cwd or ""
        if role == "prompt" and not entry.prompt:
            entry.prompt = shorten(records.prompt_text(record), _TITLE_LENGTH)
        if mark and not entry.certain:
            entry.mark, entry.placed = mark, False
        own_reply = record.type == "assistant" and not mark and records.message(record).model != "<synthetic>"
        if entry.prompt and (own_reply or entry.certain or not whole):
            entry.head_done = True
            return


def _note_titles(entry: Entry, record: Record) -> None:
    entry.custom_title = record.custom_title or entry.custom_title
    entry.ai_title = record.ai_title or entry.ai_title

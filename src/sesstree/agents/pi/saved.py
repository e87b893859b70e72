"""Finding and writing pi's session files."""

import itertools
import json
import os
import re
import time
import uuid
from collections.abc import Iterable
from pathlib import Path

from sesstree import files
from sesstree.agents import jsonl, presence
from sesstree.agents.pi import history
from sesstree.agents.records import DECODER, Record, string
from sesstree.agents.wire import is_session_id
from sesstree.model.text import shorten
from sesstree.model.transcript import Session

_NAME = b'\n{"type":"session_info"'
_FIGURES = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
# Until a file holds a reply, pi takes it for unwritten, and appends a second copy of it with the first
# reply. This empty one is a root of its own, so it is in no history.
_PLACEHOLDER = {
    "role": "assistant",
    "content": [],
    "stopReason": "stop",
    "usage": {**_FIGURES, "totalTokens": 0, "cost": {**_FIGURES, "total": 0}},
}


def describe(path: Path, *, with_parent: bool = False) -> Session | None:
    try:
        with path.open("rb") as file:
            header = jsonl.decode(file.readline(), DECODER) or {}
            if header.get("type") != "session" or not is_session_id(key := string(header, "id")):
                return None
            prompt = _first_prompt(itertools.islice(file, 40))
        title, updated = _name(path) or shorten(prompt, 80), path.stat().st_mtime
    except OSError:
        return None
    parent = _header(Path(string(header, "parentSession"))) if with_parent else {}
    return Session("pi", key, str(path), string(header, "cwd"), title, updated, string(parent, "id") or None)


def works_in(path: Path, folders: list[Path]) -> bool:
    return presence.within(string(_header(path), "cwd"), folders)


def _header(path: Path) -> Record:
    if not os.path.isfile(path):
        return {}
    with path.open("rb") as file:
        return jsonl.decode(file.readline(1 << 16), DECODER) or {}


def _first_prompt(lines: Iterable[bytes]) -> str:
    entries = (entry for entry in jsonl.records(lines, DECODER, []) if history.role(entry) == "user")
    return next((event.text for entry in entries for event in history.events_of(entry, {})), "")


def _name(path: Path) -> str:
    """The last name that the session was given, which may be anywhere in the file."""
    import mmap

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (place := data.rfind(_NAME)) < 0:
            return ""
        data.seek(place + 1)
        return string(jsonl.decode(data.readline(), DECODER), "name")


def inheritance(home: Path, session: Session, through: int | None) -> tuple[list[Record], int]:
    """The entries through a turn, without a turn that is still running, and how many turns they are."""
    entries = history.load(Path(session.path)).entries
    starts = [place for place, entry in enumerate(entries) if history.role(entry) == "user"]
    turns = len(starts) if through is None else min(through, len(starts))
    if starts and turns == len(starts):
        last = next(entry for entry in reversed(entries) if history.role(entry) in ("user", "assistant"))
        unfinished = string(last["message"], "stopReason") in ("", "toolUse")
        if unfinished and presence.may_be_working(home, session, os.path.getmtime(session.path)):
            turns -= 1
    return entries[: starts[turns]] if turns < len(starts) else entries, turns


def write(folder: Path, cwd: Path, entries: list[Record], *, title: str, seed: str, parent: str) -> Session:
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())

    def new(kind: str, **fields: object) -> Record:
        return {"type": kind, "id": os.urandom(4).hex(), "parentId": None, "timestamp": now, **fields}

    key = str(uuid.uuid4())
    header = {"type": "session", "version": 3, "id": key, "timestamp": now, "cwd": str(cwd.resolve())}
    records = [header | {"parentSession": parent} if parent else header]
    if not any(history.role(entry) == "assistant" for entry in entries):
        records.append(new("message", message=_PLACEHOLDER))
    chain = [*entries, new("session_info", name=title)]
    if seed:
        chain.append(new("custom_message", customType="sess", content=seed, display=False))
    # Linked anew, because reading may have bridged a gap that pi would stop at.
    parents = [None, *(entry.get("id") for entry in chain)]
    records += [{**entry, "parentId": parent_id} for entry, parent_id in zip(chain, parents, strict=False)]
    path = folder / f"{re.sub('[:.]', '-', now)}_{key}.jsonl"
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    files.replace(path, "".join(lines).encode(), private=True)
    return Session("pi", key, str(path), str(cwd.resolve()), title, time.time())

"""Describing, copying and writing Gemini CLI's session files."""

import itertools
import json
import os
import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from sesstree import files
from sesstree.agents import jsonl, presence, tail
from sesstree.agents.gemini import events, history, projects
from sesstree.agents.records import DECODER, Record, string
from sesstree.agents.wire import is_session_id
from sesstree.model.text import shorten
from sesstree.model.transcript import Event, Session

_IMPORTED = re.compile(r"Imported session from .*-(\w{8})\.jsonl?")
_HEAD_LINES = 40  # a first prompt is within them
_TAIL_LINES = 6  # a title is written once a session has ended


def best(paths: list[Path], session_id: str) -> Session | None:
    found = [session for session, _ in _described(paths) if session.id == session_id]
    return found[-1] if found else None


def listing(paths: list[Path]) -> list[Session]:
    described = _described(paths)
    latest = {session.id: (session, parent) for session, parent in described if session.title}
    by_prefix = {key[:8]: key for key in latest}
    return [
        replace(session, parent=by_prefix.get(parent) if len(parent) == 8 else parent or None)
        for session, parent in latest.values()
    ]


def resumed_since(home: Path, record: presence.Presence) -> list[str]:
    """The sessions in the record's folder that were resumed after it was written, and have had no reply."""
    paths = projects.files_within(home, [Path(record.cwd)])
    resumed = [path for path in paths if os.path.getmtime(path) > record.written and _just_resumed(path)]
    return [session.id for session, _ in _described(resumed) if session.cwd == record.cwd]


def _just_resumed(path: Path) -> bool:
    for line in tail.lines_backwards(str(path)):
        if line.startswith(b'{"$set":{"sessionId"'):
            return True
        if b'"type":"gemini"' in line:
            break
    return False


def inheritance(home: Path, session: Session, through: int | None) -> tuple[list[Record], int]:
    """The messages through a turn, without a turn that is still running, and how many turns they are."""
    messages = history.load(Path(session.path)).messages
    groups = events.by_message(messages)
    starts = [place for place, group in enumerate(groups) if group and group[0].kind == "prompt"]
    turns = len(starts) if through is None else min(through, len(starts))
    if starts and turns == len(starts):
        last = [event for group in groups[starts[-1] :] for event in group if _is_progress(event)][-1]
        if last.kind in ("prompt", "tool") and presence.may_be_working(
            home, session, os.path.getmtime(session.path)
        ):
            turns -= 1
    kept = messages[: starts[turns]] if turns < len(starts) else messages
    return kept, turns


def _is_progress(event: Event) -> bool:
    """Whether it belongs to the exchange with the model, unlike a shell command of the user's."""
    return event.kind not in ("context", "thinking") and not (event.tool and event.tool.name == "shell")


def seeded(seed: str) -> list[Record]:
    message = user_message(f"<{events.SEED_TAG}>\n{seed}\n</{events.SEED_TAG}>")
    # The terminal does not draw a message whose display text begins so.
    return [{**message, "displayContent": "<hook_context>"}] if seed else []


def write(home: Path, cwd: Path, messages: list[Record], header: Record) -> Session:
    """Save `messages` as a session that works in `cwd`. It gets a new id unless `header` has one."""
    cwd = cwd.resolve()
    header = {
        "sessionId": str(uuid.uuid4()),
        "startTime": timestamp(),
        "kind": "main",
        **header,
        "projectHash": projects.digest(cwd),
        "lastUpdated": timestamp(),  # Gemini CLI expires sessions by this
    }
    window = max(history.summaries(messages), default=0)
    records = [header, *({history.COMPACTED_KEY: old} for old in messages[:window]), *messages[window:]]
    name = f"session-{time.strftime('%Y-%m-%dT%H-%M', time.gmtime())}-{header['sessionId'][:8]}.jsonl"
    path = projects.claim(home, cwd) / "chats" / name
    lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    files.replace(path, "".join(lines).encode(), private=True)
    return Session("gemini", header["sessionId"], str(path), str(cwd), string(header, "summary"), time.time())


def user_message(text: str) -> Record:
    return {"id": str(uuid.uuid4()), "timestamp": timestamp(), "type": "user", "content": [{"text": text}]}


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())


def _described(paths: list[Path]) -> list[tuple[Session, str]]:
    """Each session with its parent's id, or its start. Of files that share an id, the best is last."""
    found = [entry for path in paths for entry in _describe(path)]
    return sorted(found, key=lambda entry: (bool(entry[0].title), entry[0].updated))


def _describe(path: Path) -> Iterator[tuple[Session, str]]:
    try:
        updated = path.stat().st_mtime
        head = history.load(path) if path.suffix == ".json" else _head(path)
    except OSError:
        return
    key = string(head.header, "sessionId")
    if not is_session_id(key) or head.header.get("kind") == "subagent":
        return
    title = string(head.header, "summary") or shorten(_first_prompt(head), 80)
    imported = _IMPORTED.fullmatch(history.text_of(head.messages[0])) if head.messages else None
    parent = string(head.header, history.PARENT_KEY) or (imported[1] if imported else "")
    yield Session("gemini", key, str(path), projects.owner(path.parents[1]), title, updated), parent


def _head(path: Path) -> history.History:
    """The history as far as its first prompt, with the title."""
    head = history.History()
    with path.open("rb") as file:
        for record in jsonl.records(itertools.islice(file, _HEAD_LINES), DECODER, []):
            head.apply(record)
            if _first_prompt(head):
                break
    for line in itertools.islice(tail.lines_backwards(str(path)), _TAIL_LINES):
        if line.startswith(b'{"$set":{"summary"'):
            head.apply(jsonl.decode(line, DECODER) or {})
            break
    return head


def _first_prompt(head: history.History) -> str:
    found = (event for message in head.messages for event in events.other_events(message))
    return next((event.text or "(attachment)" for event in found if event.kind == "prompt"), "")

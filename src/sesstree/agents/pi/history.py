"""A session file holds a tree of entries. The history is the path from its root to the last entry."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from sesstree.agents import jsonl
from sesstree.agents.pi.peek import tokens_of
from sesstree.agents.records import DECODER, Record, member, objects, string
from sesstree.model.transcript import Event, Outcome, Tool, ToolKind, Transcript

_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]+">\n(.*?)\n</skill>(?:\n\n(.+))?', re.S)
_KINDS: dict[str, ToolKind] = {"bash": "shell", "read": "read", "edit": "edit", "write": "edit"}


class History(Struct):
    header: Record
    entries: list[Record]
    name: str
    warnings: list[str]


def load(path: Path) -> History:
    history = History({}, [], "", [])
    entries: list[Record] = []
    with path.open("rb") as file:
        for entry in jsonl.records(file, DECODER, history.warnings):
            if entry.get("type") == "session":
                history.header = history.header or entry
            elif string(entry, "type"):
                entries.append(entry)
            if entry.get("type") == "session_info":
                history.name = string(entry, "name")
    if "version" not in history.header:
        _number(entries)
    history.entries = _path(entries, history.warnings)
    return history


def _number(entries: list[Record]) -> None:
    """The first format was a plain list, counted from its header."""
    for place, entry in enumerate(entries, 1):
        entry.setdefault("id", str(place))
        if "firstKeptEntryIndex" in entry:
            entry["firstKeptEntryId"] = str(entry.pop("firstKeptEntryIndex"))


def _path(entries: list[Record], warnings: list[str]) -> list[Record]:
    """Parents come before their children, so going only backwards also ends a cycle."""
    places: dict[str, int] = {}
    for place, entry in enumerate(entries):
        places.setdefault(string(entry, "id"), place)
    path, gaps = [], 0
    place = len(entries) - 1
    while place >= 0:
        path.append(entry := entries[place])
        if entry.get("parentId", "") is None:
            break
        parent = places.get(string(entry, "parentId") or "?", place)
        gaps += "parentId" in entry and parent >= place
        place = min(parent, place - 1)
    if gaps:
        warnings.append("an entry's parent is missing, so the entry before it in the file stands in")
    return path[::-1]


def text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(string(block, "text") for block in objects(content) if block.get("type") == "text")


def role(entry: Record) -> str:
    return string(entry.get("message"), "role")


def transcript(history: History) -> Transcript:
    messages = (entry["message"] for entry in history.entries if role(entry) == "toolResult")
    results = {string(message, "toolCallId"): message for message in messages}
    events: list[Event] = []
    starts: dict[str, int] = {}
    tokens = None
    for entry in history.entries:
        starts[string(entry, "id")] = len(events)
        if entry.get("type") == "compaction":
            # What follows the first kept entry stays in the window, and so does the context in it.
            start = starts.get(string(entry, "firstKeptEntryId"), len(events))
            kept = sorted(events[start:], key=lambda event: event.kind == "context")
            summary = Event("compaction", string(entry, "summary"), string(entry, "id"))
            kept.insert(sum(event.kind != "context" for event in kept), summary)
            events[start:] = kept
            tokens = None
        else:
            events += events_of(entry, results)
            tokens = tokens_of(entry.get("message")) or tokens
    cwd = string(history.header, "cwd")
    return Transcript(events, tokens=tokens, title=history.name, cwd=cwd, warnings=history.warnings)


def events_of(entry: Record, results: dict[str, Record]) -> Iterator[Event]:
    key, message = string(entry, "id"), member(entry, "message")
    match role(entry) or entry.get("type"):
        case "user":
            text = text_of(message.get("content"))
            if skill := _SKILL.fullmatch(text):
                yield Event("prompt", f"/skill:{skill[1]} {skill[3] or ''}".strip(), key)
                yield Event("context", skill[2])
            else:
                yield Event("prompt", text, key)
        case "assistant":
            yield from _reply_events(message, key, results)
        case "bashExecution" if not message.get("excludeFromContext"):
            outcome: Outcome = "failed" if message.get("exitCode") else "ok"
            outcome = "unfinished" if message.get("cancelled") else outcome
            tool = Tool("bash", "shell", string(message, "command"), outcome=outcome)
            yield Event("tool", string(message, "output"), key, tool)
        case "custom_message" | "custom" | "hookMessage" if text := text_of(
            (message or entry).get("content")
        ):
            yield Event("context", text, key)
        case "branch_summary":
            yield Event("context", string(entry, "summary"), key)


def _reply_events(message: Record, key: str, results: dict[str, Record]) -> Iterator[Event]:
    tokens, blocks = tokens_of(message), objects(message.get("content"))
    for block in blocks:
        if thought := string(block, "thinking"):
            yield Event("thinking", thought, tokens=tokens)
    if (text := text_of(message.get("content"))).strip():
        yield Event("reply", text, key, tokens=tokens)
    for block in blocks:
        if block.get("type") == "toolCall":
            result = results.get(string(block, "id"), {})
            output = text_of(result.get("content"))
            yield Event("tool", output, string(block, "id"), _tool(block, result, output), tokens)
    if message.get("stopReason") == "aborted":
        yield Event("interruption", "", key)
    elif message.get("stopReason") == "error":
        yield Event("error", string(message, "errorMessage"), key)


def _tool(call: Record, result: Record, output: str) -> Tool:
    name, arguments = string(call, "name"), member(call, "arguments")
    kind = _KINDS.get(name, "other")
    target = string(arguments, "command" if kind == "shell" else "path") if kind != "other" else ""
    span = [arguments.get("offset"), arguments.get("limit")]
    outcome: Outcome = "ok" if result else "unfinished"
    if result.get("isError"):
        outcome = "unfinished" if output.endswith(("Command aborted", "Operation aborted")) else "failed"
    size = len(json.dumps(arguments, ensure_ascii=False))
    return Tool(name, kind, target, str(span) if kind == "read" and any(span) else "", outcome, size)

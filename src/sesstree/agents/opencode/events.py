"""OpenCode's messages as a transcript."""

import re
from collections.abc import Iterator

import msgspec

from sesstree.agents.opencode import peek
from sesstree.agents.opencode.history import History, Message, Part, ToolState
from sesstree.model.transcript import Event, Outcome, Tool, ToolKind, Transcript

_TOOL_KINDS: dict[str, ToolKind] = {
    "bash": "shell",
    "read": "read",
    **dict.fromkeys(("edit", "multiedit", "write", "patch", "apply_patch"), "edit"),
}
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_REFUSALS = ("The user rejected permission", "The user has specified a rule")


def transcript(history: History) -> Transcript:
    events: dict[str, list[Event]] = {}  # by message
    kept_from: dict[str, str] = {}  # by the message that asked for a compaction
    tokens = None
    for message in history.messages:
        info = message.info
        events[message.id] = []
        kept_from[message.id] = next((part.tail_start_id for part in message.parts if part.tail_start_id), "")
        if info.summary is not True:
            events[message.id] = _identified(message)
            tokens = peek.total(info.tokens) or tokens
        elif info.finish and not info.error:
            summary = "\n".join(part.text for part in message.parts if part.type == "text")
            # The model reads the summary first, and then the latest turns as they were.
            first_kept = events.get(kept_from.get(info.parent_id, ""), events[message.id])
            earlier = sum(event.kind == "compaction" for event in first_kept)
            first_kept.insert(earlier, Event("compaction", summary, f"{info.time.created:.0f}"))
            tokens = None
    flat = [event for group in events.values() for event in group]
    return Transcript(flat, tokens, title=history.title, cwd=history.cwd, warnings=history.warnings)


def _identified(message: Message) -> list[Event]:
    """A fork renews every id but keeps the times, so those identify an event."""
    listed = list(_said(message) if message.info.role == "user" else _answered(message))
    for place, event in enumerate(listed):
        event.id = f"{message.info.time.created:.0f}:{message.info.role}:{place}"
    return listed


def _said(message: Message) -> Iterator[Event]:
    if message.is_prompt:
        # A mentioned file is named in the text already.
        written = [part for part in message.parts if part.typed and part.type != "file"]
        yield Event("prompt", "\n".join(part.typed for part in written or message.parts if part.typed))
    if not message.is_shell_escape:
        yield from (Event("context", p.text) for p in message.parts if p.synthetic and not p.ignored)


def _answered(message: Message) -> Iterator[Event]:
    info = message.info
    tokens = None
    if isinstance(info.tokens, dict):
        tokens = peek.total({**info.tokens, "output": 0, "reasoning": 0}) or None
    for part in message.parts:
        if part.type == "tool" and part.state:
            yield from _tool_events(part, part.state, tokens)
        elif part.type in ("text", "reasoning") and part.text.strip():
            yield Event("reply" if part.type == "text" else "thinking", part.text, tokens=tokens)
    if info.error and info.error.name == "MessageAbortedError":
        yield Event("interruption")
    elif info.error:
        yield Event("error", info.error.message)


def _tool_events(part: Part, state: ToolState, tokens: int | None) -> Iterator[Event]:
    """One event, or one for each file of a patch."""
    kind = _TOOL_KINDS.get(part.tool, "other")
    given = state.input
    target = given.get("command") if kind == "shell" else given.get("filePath") or given.get("path")
    targets = _PATCHED_FILE.findall(str(given.get("patchText", ""))) or [str(target or "")]
    is_ranged = kind == "read" and ("offset" in given or "limit" in given)
    span = f"{given.get('offset', '')}+{given.get('limit', '')}" if is_ranged else ""
    text, size = state.output or state.error, len(msgspec.json.encode(given))
    for name in targets:
        tool = Tool(part.tool, kind, name if kind != "other" else "", span, _outcome(state), size)
        yield Event("tool", text, tool=tool, tokens=tokens)
        text, size = "", 0


def _outcome(state: ToolState) -> Outcome:
    metadata = state.metadata or {}
    if state.status in ("pending", "running") or metadata.get("interrupted"):
        return "unfinished"
    if state.status == "error":
        return "refused" if state.error.startswith(_REFUSALS) else "failed"
    # A command that was killed or timed out has the exit code null.
    return "ok" if metadata.get("exit", 0) == 0 else "failed"

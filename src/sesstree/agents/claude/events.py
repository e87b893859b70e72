"""Turning the records of the active history into events."""

from itertools import takewhile
from typing import Any

import msgspec

from sesstree.agents.claude import records
from sesstree.agents.claude.history import History
from sesstree.agents.claude.records import Block, Record, Role
from sesstree.model.transcript import Event, Outcome, Tool, ToolKind, Transcript

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("Bash", "PowerShell"), "shell"),
    **dict.fromkeys(("Read", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
}
# Earlier versions mark a refusal only by its words.
_REFUSALS = (
    "The user doesn't want to",
    "Permission to use",
    "Permission for this",
    "Claude requested permissions",
    "PreToolUse:",
    "<tool_use_error>Blocked",
    "<tool_use_error>Cancelled",
    "<tool_use_error>Sibling tool call errored",
)
_STOPS = ("[Request interrupted by user", "[Tool call interrupted", "Tool call interrupted")


def transcript(history: History) -> Transcript:
    reader = _Reader(history)
    title = history.custom_title or history.ai_title
    return Transcript(
        reader.events, reader.tokens, None, title, history.cwd, history.warnings, unqueued=history.unqueued
    )


class _Reader:
    def __init__(self, history: History) -> None:
        self.events: list[Event] = []
        self.tokens: int | None = None
        self._compaction = Event("compaction")
        self._starts: dict[str, int] = {}  # of each record's events
        self._results = {
            block.tool_use_id: _result(node.record, block)
            for node in history.nodes
            if node.role == "result" and node.record
            for block in records.blocks(node.record)
        }
        for node in history.nodes:
            self._starts[node.uuid] = len(self.events)
            if node.record:
                self._add(node.uuid, node.role, node.record)

    def _add(self, uuid: str, role: Role, record: Record) -> None:
        if role in ("step", "answer"):
            self._add_reply(uuid, record)
        elif role in ("prompt", "queued"):
            self.events.append(Event("prompt", records.prompt_text(record), uuid))
            self._add_context("\n".join(filter(records.is_aside, _texts(record))), "")
        elif role == "result":
            self._add_context("\n".join(_texts(record)), uuid)
        elif role == "interruption":
            self.events.append(Event("interruption", "", uuid))
        elif role == "boundary":
            self._add_compaction(uuid, record.compact_metadata or {})
        elif role == "summary":
            self._compaction.text = records.typed(record)
        elif role == "shell":
            self._add_shell(uuid, records.typed(record))
        elif role == "context":
            self._add_context(_context_text(record), uuid)
        elif record.subtype == "local_command":
            self._add_context(records.plain(record.content), uuid)

    def _add_context(self, text: str, uuid: str) -> None:
        if text:
            self.events.append(Event("context", text, uuid))

    def _add_reply(self, uuid: str, record: Record) -> None:
        if record.is_api_error_message:
            self.events.append(Event("error", "\n".join(_texts(record)), uuid))
            return
        tokens = records.context_size(record)
        self.tokens = tokens or self.tokens
        blocks = records.blocks(record)
        self.events += [
            Event("thinking", block.thinking, "", None, tokens) for block in blocks if block.thinking
        ]
        if text := records.reply_text(record):
            self.events.append(Event("reply", text, uuid, None, tokens))
        for block in blocks:
            if block.type == "tool_use":
                text, outcome = self._results.get(block.id) or ("", "unfinished")
                self.events.append(Event("tool", text, block.id, _tool(block, outcome), tokens))

    def _add_shell(self, uuid: str, text: str) -> None:
        if text.startswith("<bash-input>"):
            command = records.tagged(text, "bash-input").strip()
            self.events.append(Event("tool", "", uuid, Tool("!", "shell", command, input_size=len(command))))
            return
        output = "\n".join(
            filter(None, (records.tagged(text, f"bash-{name}") for name in ("stdout", "stderr")))
        )
        call = next((event for event in reversed(self.events) if event.kind != "context"), None)
        if call and call.tool and call.tool.name == "!":
            call.text = output
        else:
            self._add_context(output, uuid)

    def _add_compaction(self, uuid: str, metadata: dict[str, Any]) -> None:
        """The last few messages stay in the window, so they go behind the event."""
        after = metadata.get("postTokens")
        self.tokens = after if isinstance(after, int) and after > 0 else None
        self._compaction = Event("compaction", "", uuid, None, self.tokens)
        segment = metadata.get("preservedSegment")
        head = str(segment.get("headUuid")) if isinstance(segment, dict) else ""
        place = self._starts.get(head, len(self.events))
        # A kept reply stays with its prompt, where its figure shows how full the window was.
        while place < len(self.events) and self.events[place].kind in ("reply", "thinking"):
            place += 1
        for event in self.events[place:]:
            event.tokens = None
        self.events.insert(place, self._compaction)
        for moved in takewhile(lambda record: self._starts[record] >= place, reversed(self._starts)):
            self._starts[moved] += 1


def _texts(record: Record) -> list[str]:
    return [block.text for block in records.blocks(record) if block.text]


def _context_text(record: Record) -> str:
    if not (attachment := record.attachment):
        return "\n".join(_texts(record))
    if attachment.type == "hook_additional_context":
        return records.plain(attachment.content)
    if record.rendered:
        return records.plain(record.rendered)
    # Of a hook's other output, only what these two events print reaches the model.
    printed = attachment.type == "hook_success" and attachment.hook_event in (
        "SessionStart",
        "UserPromptSubmit",
    )
    if attachment.type.startswith("hook_") and not printed:
        return ""
    return records.plain(attachment.content or attachment.prompt)


def _tool(call: Block, outcome: Outcome) -> Tool:
    arguments = call.input if isinstance(call.input, dict) else {}
    kind = _KINDS.get(call.name, "other")
    target = span = ""
    if kind == "shell":
        target = str(arguments.get("command", ""))
    elif kind != "other":
        target = str(arguments.get("file_path") or arguments.get("notebook_path") or "")
    if kind == "read":
        span = " ".join(
            f"{key} {arguments[key]}" for key in ("offset", "limit", "pages") if arguments.get(key)
        )
    return Tool(call.name, kind, target, span, outcome, len(msgspec.json.encode(arguments)))


def _result(record: Record, block: Block) -> tuple[str, Outcome]:
    text = records.plain(block.content)
    if not block.is_error:
        return text, "ok"
    if text.startswith(_STOPS):
        return text, "unfinished"
    return text, "refused" if record.tool_denial_kind or text.startswith(_REFUSALS) else "failed"

"""A session as OpenCode keeps it: messages, each with parts. The database and an export hold the same."""

from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from sesstree.agents import jsonl
from sesstree.model.text import count

# What OpenCode puts in the user's mouth before a `!command`.
_SHELL_ESCAPE = "The following tool was executed by the user"


class Times(Struct, frozen=True):
    created: float = 0
    completed: float | None = None


class Error(Struct):
    name: str = ""
    data: dict[str, Any] = {}

    @property
    def message(self) -> str:
        return str(self.data.get("message") or self.name)


class Info(Struct, rename={"parent_id": "parentID"}):
    role: str
    time: Times = Times()
    parent_id: str = ""  # of a reply: the message that it answers
    summary: Any = None  # True for the reply that a compaction wrote
    finish: str | None = None
    error: Error | None = None
    tokens: Any = None
    agent: str = ""
    model: Any = None


class ToolState(Struct):
    status: str = ""
    input: dict[str, Any] = {}
    output: str = ""
    error: str = ""
    metadata: dict[str, Any] | None = None


class Part(Struct):
    type: str
    text: str = ""
    synthetic: bool = False  # sent to the model, not shown to the user
    ignored: bool = False  # the reverse
    filename: str = ""
    prompt: str = ""  # of a command that runs as a subtask
    tool: str = ""
    state: ToolState | None = None
    auto: bool = False
    tail_start_id: str | None = None  # a compaction keeps the messages from this one on

    @property
    def typed(self) -> str:
        """What the user gave, if this is a part of their message."""
        if self.type == "file":
            return f"[{self.filename or 'file'}]"
        return "" if self.synthetic or self.ignored else self.text or self.prompt


class Message(Struct):
    id: str
    info: Info
    parts: list[Part]
    # The JSON as stored, for copies: those keep the fields that sess does not know.
    stored_info: bytes
    stored_parts: list[bytes]

    @property
    def is_prompt(self) -> bool:
        return self.info.role == "user" and any(part.typed for part in self.parts)

    @property
    def is_shell_escape(self) -> bool:
        return any(part.synthetic and part.text == _SHELL_ESCAPE for part in self.parts)

    @property
    def is_from_the_user(self) -> bool:
        compacts = any(part.type == "compaction" and not part.auto for part in self.parts)
        return self.is_prompt or self.is_shell_escape or compacts


class Revert(Struct, rename={"message_id": "messageID", "part_id": "partID"}):
    """Where `/undo` has got to. What follows is deleted with the next prompt."""

    message_id: str
    part_id: str | None = None


class Row(Struct):
    id: str
    data: bytes


class History(Struct):
    title: str
    cwd: str
    messages: list[Message]  # the active ones
    undone: Message | None  # the first message that `/undo` has taken back
    warnings: list[str]

    def settled(self) -> list[Message]:
        """The messages before what is still running or waiting to run."""
        end = len(self.messages)
        running = False
        for place in reversed(range(end)):
            message = self.messages[place]
            if message.is_from_the_user:
                end = place
                if running:
                    break
            elif message.info.role == "assistant" and not running:
                if message.info.time.completed or message.info.error:
                    break
                running = True
        return self.messages[:end]


_INFO = msgspec.json.Decoder(Info)
_PART = msgspec.json.Decoder(Part)
_REVERT = msgspec.json.Decoder(Revert)


def assemble(title: str, cwd: str, stored_revert: bytes, rows: Iterable[tuple[Row, list[Row]]]) -> History:
    """`rows` are the messages in order, each with its parts."""
    history = History(title, cwd, [], None, [])
    revert = jsonl.decode(stored_revert, _REVERT) or Revert("")
    damaged = 0
    for row, part_rows in rows:
        if not (info := jsonl.decode(row.data, _INFO)):
            damaged += 1
            continue
        message = Message(row.id, info, [], row.data, [])
        is_cut = row.id == revert.message_id
        for part_row in part_rows:
            if is_cut and revert.part_id in (None, part_row.id):
                break
            if part := jsonl.decode(part_row.data, _PART):
                message.parts.append(part)
                message.stored_parts.append(part_row.data)
            else:
                damaged += 1
        if message.parts or not is_cut:
            history.messages.append(message)
        if is_cut:
            history.undone = message
            break
    if damaged:
        history.warnings.append(f"could not read {count(damaged, 'record')}")
    return history

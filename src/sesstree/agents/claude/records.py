"""The lines of a transcript, and the part that each plays in the conversation."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.json import Decoder

# The record with which a fork made by sess names its parent. Claude Code ignores types that it does not know.
ORIGIN = "sess-origin"


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    content: Any = None
    prompt: Any = None
    command_mode: Any = None
    origin: Any = None
    hook_event: Any = None


class Record(Struct, gc=False, rename="camel"):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    logical_parent_uuid: str | None = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    origin: Any = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    rendered: Any = None
    content: Any = None
    compact_metadata: dict[str, Any] | None = None
    custom_title: str | None = None
    ai_title: str | None = None
    leaf_uuid: str | None = None
    explicit: bool | None = None
    forked_from: dict[str, Any] | None = None
    request_session_id: str | None = None
    tool_denial_kind: Any = None
    nested_session: Any = None
    session_kind: Any = None
    operation: Any = None


DECODER = Decoder(Record)

Role = Literal[
    "prompt",
    "queued",  # typed while the model worked, and given to it between two tool calls
    "step",  # the model's, with more to come
    "answer",  # the model's last word in a turn
    "result",
    "interruption",
    "boundary",  # of a compaction
    "summary",
    "shell",  # what the user ran with `!`, or its output
    "context",
    "other",
]

_NOT_TYPED = (
    "<command-name>",  # a built-in command; a skill's record begins with <command-message>
    "<local-command-",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    "<teammate-message",
)
# What the agent or an editor puts beside the user's words, as a block of its own.
_ASIDES = ("<system-reminder>", "<ide_opened_file>", "<ide_selection>")
_EMPTY = Message()


def message(record: Record) -> Message:
    return record.message if isinstance(record.message, Message) else _EMPTY


def blocks(record: Record) -> list[Block]:
    content = message(record).content
    return [Block("text", content)] if isinstance(content, str) else content or []


def _holds(record: Record, kind: str) -> bool:
    return kind in [block.type for block in blocks(record)]


def role(record: Record) -> Role:
    if record.type == "assistant":
        return "step" if message(record).stop_reason == "tool_use" or _holds(record, "tool_use") else "answer"
    if record.type == "user":
        return _user_role(record)
    if attachment := record.attachment:
        queued = attachment.type == "queued_command" and attachment.command_mode == "prompt"
        return "queued" if queued and _is_human(attachment.origin) else "context"
    return "boundary" if record.subtype == "compact_boundary" else "other"


def _user_role(record: Record) -> Role:
    if _holds(record, "tool_result"):
        return "result"
    if record.is_compact_summary:
        return "summary"
    text = typed(record)
    if text.startswith("[Request interrupted by user"):
        return "interruption"
    if record.is_meta:
        return "context"
    if text.startswith(("<bash-input>", "<bash-stdout>", "<bash-stderr>")):
        return "shell"
    return "prompt" if text and not text.startswith(_NOT_TYPED) and _is_human(record.origin) else "context"


def _is_human(origin: Any) -> bool:
    return not isinstance(origin, dict) or origin.get("kind") == "human"


def is_aside(text: str) -> bool:
    return text.startswith(_ASIDES) and text.rstrip().endswith(">")


def typed(record: Record) -> str:
    """The user's own part of a message."""
    if record.attachment:
        return plain(record.attachment.prompt)
    return "\n".join(block.text or f"[{block.type}]" for block in blocks(record) if not is_aside(block.text))


def prompt_text(record: Record) -> str:
    """A prompt as it was typed: a skill's call is recorded in tags."""
    text = typed(record)
    if text.startswith("<command-message>"):
        return f"/{tagged(text, 'command-name').lstrip('/')} {tagged(text, 'command-args')}".strip()
    return text


def reply_text(record: Record) -> str:
    """The model's prose. The agent also writes errors and fillers in the model's name."""
    if message(record).model == "<synthetic>" or record.is_api_error_message:
        return ""
    return "\n".join(block.text for block in blocks(record) if block.text.strip())


def tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0]


def plain(content: Any) -> str:
    """The text of a string, a block or a list of either."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, map(plain, content)))
    if isinstance(content, dict):
        inner = content.get("text") or content.get("content") or content.get("file")
        return "[image]" if content.get("type") == "image" else plain(inner)
    return ""


def context_size(record: Record) -> int | None:
    """What the request behind an assistant's record held."""
    reply = message(record)
    if not (usage := reply.usage) or reply.model == "<synthetic>":
        return None
    cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
    return (usage.input_tokens or 0) + cached or None

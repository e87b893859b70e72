"""The records of Codex's rollout files, in every format since the first."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from sesstree.agents import jsonl
from sesstree.agents.codex import peek
from sesstree.errors import SessError


class Item(Struct, gc=False):
    """Something that Codex showed to the user, such as a command that a script ran."""

    type: str = ""
    id: str = ""
    source: Any = None
    status: Any = None
    command: Any = None
    exit_code: int | None = None
    parsed_cmd: list[dict[str, Any]] = []
    changes: dict[str, msgspec.Raw] = {}
    content: Any = None


class Provenance(Struct, gc=False):
    content_item_kinds: list[str] | None = None


class Usage(Struct, gc=False):
    total_tokens: int


class Info(Struct, gc=False):
    last_token_usage: Usage | None = None
    model_context_window: int | None = None


class Payload(Struct, gc=False):
    """The fields that sess reads, of every type of record. The rest is skipped without being decoded."""

    type: str = ""
    id: str | None = None
    # Headers and turns
    cwd: str | None = None
    source: Any = None
    forked_from_id: str | None = None
    history_base: Any = None
    thread_settings: "Payload | None" = None
    model: str | None = None
    model_provider: str | None = None
    model_provider_id: str | None = None
    effort: str | None = None
    reasoning_effort: str | None = None
    turn_id: str | None = None
    num_turns: int = 0
    info: Info | None = None
    model_context_window: int | None = None
    error: Any = None
    item: Item | None = None
    # Messages
    role: str = ""
    content: Any = None
    summary: Any = None
    message: Any = None
    replacement_history: "list[Payload] | None" = None
    provenance: Provenance | None = msgspec.field(
        name="internal_chat_message_metadata_passthrough", default=None
    )
    # Calls
    call_id: str | None = None
    name: str = ""
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None


class Metadata(Struct, gc=False):
    compaction_output: bool = False


class Record(Payload, gc=False):
    """The first format has no envelope: there a record is its own payload."""

    payload: Payload | None = None
    metadata: Metadata | None = None
    timestamp: Any = None


_DECODER = msgspec.json.Decoder(Record)


def header(path: str) -> Payload | None:
    """The first record, or None if this is no rollout. Later headers are a parent's, replayed."""
    with open(path, "rb") as file:
        record = jsonl.decode(file.readline(), _DECODER)
    if record and record.type == "session_meta":
        return record.payload
    return record if record and record.id and record.timestamp and not record.type else None


def records(path: str, warnings: list[str]) -> Iterator[Record]:
    """The whole history of a file, with the parts that it only points at."""
    if path.endswith(".zst"):
        raise SessError(
            f"Codex has compressed {path}, and sess reads only plain transcripts",
            "run `codex features disable local_thread_store_compression`, then resume the session in Codex",
        )
    for base, end in reversed(list(peek.bases(path))):
        if base.endswith(".jsonl"):
            with open(base, "rb") as file:
                yield from jsonl.records(_until(file, end), _DECODER, warnings)
        else:
            warnings.append(
                f"the start of the history is in a file that is {'compressed' if base else 'gone'}"
            )
    with open(path, "rb") as file:
        yield from jsonl.records(file, _DECODER, warnings)


def _until(lines: Iterable[bytes], end: int) -> Iterator[bytes]:
    for line in lines:
        if (end := end - len(line)) < 0:
            return
        yield line


def text_of(content: object) -> str:
    """Content is a string, a part or a list of parts. Pictures have no text."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("content"))
    return content if isinstance(content, str) else ""

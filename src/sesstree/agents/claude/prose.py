"""The prompts and replies in the new part of a transcript. They are a twentieth of its bytes."""

import os
import re
from collections import deque
from typing import BinaryIO

from msgspec import Struct

from sesstree.agents import jsonl
from sesstree.agents.claude import records
from sesstree.agents.claude.records import Record
from sesstree.model.transcript import Passage

# Near the start of a line, each of these rules out prose. Inside a string, their quotes would be escaped.
_NO_PROSE = re.compile(rb'"type":"(?:t(?:ool_use"|ool_result"|hinking")|progress"|api-request|file-history)')
_START = 400


class Cursor(Struct, array_like=True):
    offset: int = 0
    turn: int = 0
    # What the next prompt may follow, if nothing is rewound: the last passage and the records after it.
    ends: list[str] = []


def advance(file: BinaryIO, cursor: Cursor) -> list[Passage] | None:
    """Move `cursor` to the file's end. None after a rewind, when the turns have to be counted again."""
    passages = []
    grew = cursor.offset <= file.seek(0, os.SEEK_END)
    if not grew:
        cursor.offset = 0
    file.seek(cursor.offset)
    line = b"\n"
    skipped: deque[bytes] = deque(maxlen=8)  # searched only if a prompt follows one of them
    for line in file:
        if _NO_PROSE.search(line, 0, _START):
            skipped.append(line)
            continue
        record = jsonl.decode(line, records.DECODER)
        if not record or not record.uuid or record.is_sidechain or not line.endswith(b"\n"):
            continue
        role = records.role(record)
        text = ""
        if role in ("prompt", "queued"):
            grew = grew and _follows(record, cursor, skipped)
            cursor.turn += 1
            text = records.prompt_text(record)
        elif role in ("step", "answer"):
            text = records.reply_text(record)
        elif role != "result":
            grew = grew and _follows(record, cursor, skipped)
        if text:
            cursor.ends.clear()
            skipped.clear()
            if cursor.turn:
                passages.append(Passage(record.uuid, cursor.turn, text, role in ("prompt", "queued")))
        cursor.ends.append(record.uuid)
    cursor.offset = file.tell() - (0 if line.endswith(b"\n") else len(line))
    return passages if grew else None


def _follows(record: Record, cursor: Cursor, skipped: deque[bytes]) -> bool:
    parent = record.parent_uuid or record.logical_parent_uuid
    if not parent:
        return not cursor.turn
    return (
        not cursor.turn
        or parent in cursor.ends
        or any(f'"uuid":"{parent}"'.encode() in line for line in skipped)
    )

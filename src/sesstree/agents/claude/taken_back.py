"""Turns that the user has taken back in a running copy. The transcript shows that only after the next prompt."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from sesstree.agents import jsonl, readings
from sesstree.agents.claude import records
from sesstree.agents.claude.history import History
from sesstree.agents.claude.running import Process


def cancelled(history: History, copies: Sequence[Process]) -> int | None:
    """Where the prompt is that Esc took back before it had a reply."""
    if (start := history.unanswered()) is None:
        return None
    from datetime import datetime

    try:
        asked = datetime.fromisoformat(history.last_prompt_time).timestamp() * 1000
    except ValueError:
        return None
    moved_on = [
        each.status == "idle" or each.prompted_at > asked for each in copies if each.started_at < asked
    ]
    return start if moved_on and all(moved_on) else None


def rewound(history: History, file: BinaryIO, copies: Sequence[Process], cache: Path) -> int | None:
    """Where the rewound turns begin: after the reply whose size the status line has gone back to."""
    reading = readings.last(cache, copies[0].session_id) if len(copies) == 1 else {}
    if "rewound_from" not in reading or reading["process"] != str(copies[0].pid):
        return None
    start, is_newest, is_replied = None, True, False
    for place, node in reversed(list(enumerate(history.nodes))):
        if node.role == "boundary":
            break
        if node.role in ("step", "answer"):
            file.seek(node.start)
            record = jsonl.decode(file.read(node.end - node.start), records.DECODER)
            if not record or not (tokens := records.context_size(record)):
                continue
            if is_newest and tokens != reading["rewound_from"]:
                return None  # the transcript has caught up
            if tokens == reading["tokens"]:
                return start
            start, is_newest, is_replied = None, False, True
        elif is_replied and node.role in ("prompt", "shell"):
            # Of several prompts that share a reply, only the last is certain to be gone.
            start, is_replied = place, node.role == "shell"
    return None if reading["tokens"] else start

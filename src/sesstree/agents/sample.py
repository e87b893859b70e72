"""Writing the demo's sample conversation where an agent would have, in Claude Code's format."""

import json
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from sesstree.agents.claude import places

AGENT = "claude"


class SampleTurn(Struct, frozen=True):
    prompt: str
    reply: str
    tokens: int
    command: str = ""
    output: str = ""
    failed: bool = False


def add_turns(home: Path, cwd: Path, session_id: str, turns: Sequence[SampleTurn]) -> None:
    path = places.transcript(home / ".claude", cwd, session_id)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(0)
        last = next(
            (found for line in reversed(file.readlines()) if (found := json.loads(line).get("uuid"))), None
        )
        for message in (message for turn in turns for message in _messages(turn)):
            record = {"parentUuid": last, "isSidechain": False, "type": message["role"], "message": message}
            last = str(uuid.uuid4())
            record |= {
                "uuid": last,
                "timestamp": datetime.now(UTC).isoformat(),
                "cwd": str(cwd),
                "sessionId": session_id,
            }
            file.write(json.dumps(record, separators=(",", ":")).encode() + b"\n")


def prompt_event(cwd: Path, session_id: str) -> str:
    """What the agent sends to the hook when the user submits a prompt."""
    return json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": session_id, "cwd": str(cwd)})


def context_of(answer: str) -> str:
    return str(json.loads(answer)["hookSpecificOutput"]["additionalContext"])


def _messages(turn: SampleTurn) -> Iterator[dict[str, Any]]:
    yield {"role": "user", "content": turn.prompt}
    if turn.command:
        call = f"toolu_{uuid.uuid4().hex}"
        yield _reply(
            turn, {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": turn.command}}
        )
        result = {"tool_use_id": call, "type": "tool_result", "content": turn.output, "is_error": turn.failed}
        yield {"role": "user", "content": [result]}
    yield _reply(turn, {"type": "text", "text": turn.reply})


def _reply(turn: SampleTurn, block: dict[str, Any]) -> dict[str, Any]:
    stop = "end_turn" if block["type"] == "text" else "tool_use"
    usage = {"input_tokens": turn.tokens, "output_tokens": 0}
    return {
        "role": "assistant",
        "id": uuid.uuid4().hex,
        "model": "sample",
        "content": [block],
        "stop_reason": stop,
        "usage": usage,
    }

"""One answer from the model, in a copy of a session that has no tools."""

import time
from pathlib import Path
from typing import Any

import msgspec

from sesstree.agents import process
from sesstree.agents.base import ModelError
from sesstree.agents.opencode.history import Error, Message
from sesstree.agents.opencode.server import Server

# OpenCode would go on retrying for minutes, or for as long as the provider says.
_ATTEMPTS = 2
_LONGEST_WAIT = 10  # seconds


def answer(server: Server, session_id: str, prompt: str, like: Message | None, cwd: Path) -> str:
    body: dict[str, object] = {"parts": [{"type": "text", "text": prompt}], "tools": {"*": False}}
    if like:
        body["agent"] = like.info.agent
    deadline = time.monotonic() + process.MODEL_SECONDS
    with server.events(cwd) as events:
        server.post(f"/session/{session_id}/prompt_async", body, cwd)
        for event in events:  # there is a heartbeat
            if time.monotonic() > deadline:
                raise ModelError("other", f"OpenCode did not answer in {process.MODEL_SECONDS} s")
            details = event.get("properties", {})
            if details.get("sessionID") == session_id and _is_over(details):
                break
    (reply,) = server.get(f"/session/{session_id}/message?limit=1", cwd)
    text = "\n".join(part["text"] for part in reply["parts"] if part["type"] == "text").strip()
    if reply["info"]["role"] != "assistant" or not text:
        raise ModelError("other", "its reply was empty")
    return text


def _is_over(details: dict[str, Any]) -> bool:
    if "error" in details:
        error = msgspec.convert(details["error"], Error)
        if error.name == "ContextOverflowError":
            raise process.model_error("too-long", error.message)
        status_code = 401 if error.name == "ProviderAuthError" else error.data.get("statusCode")
        raise process.model_error(
            process.classify(status_code, error.message), error.message.partition("\n")[0]
        )
    status = details.get("status", {})
    if status.get("type") == "retry":
        wait = status["next"] / 1000 - time.time()
        if status["attempt"] >= _ATTEMPTS or wait > _LONGEST_WAIT:
            # The status code is not passed on. Only a limit comes with an action, or with a long wait.
            is_limit = "action" in status or wait > _LONGEST_WAIT or "too many" in status["message"].lower()
            raise process.model_error(
                process.classify(429 if is_limit else None, status["message"]), status["message"]
            )
    return bool(status.get("type") == "idle")

"""Writing sessions and messages with `opencode import`, which adds what is new and skips the rest."""

import json
import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sesstree.agents import process
from sesstree.agents.base import Agent
from sesstree.agents.opencode.history import History, Message
from sesstree.errors import SessError
from sesstree.model.text import printable, shorten

# Plugins have no part in this, and loading one can wait for a download.
_NO_PLUGINS = {"OPENCODE_PURE": "1"}
_ID_RANGE = 1 << 48


class Draft:
    """An export in the making: of a new session, or of further messages for the session `session_id`."""

    def __init__(self, title: str, session_id: str = "") -> None:
        self.now = int(time.time() * 1000)
        # Ids begin with the time in 4096ths of a millisecond, and OpenCode sorts by them.
        self.ticks = self.now << 12
        self.id = session_id or _identifier("ses", ~self.ticks)  # sessions sort newest first
        self.title = title
        self.messages: list[dict[str, Any]] = []

    def copy(self, messages: Sequence[Message]) -> None:
        """Every id is renewed, since a message whose id exists would be skipped in silence."""
        ids: dict[str, str] = {}
        for message in messages:
            info, *parts = (
                json.loads(stored.decode("utf-8", "replace"))
                for stored in (message.stored_info, *message.stored_parts)
            )
            for record, reference in ((info, "parentID"), *((part, "tail_start_id") for part in parts)):
                if record.get(reference) in ids:
                    record[reference] = ids[record[reference]]
            ids[message.id] = self._add(info, parts)

    def tell(self, text: str, like: Message, at: float | None = None) -> None:
        """Add text for the model alone. OpenCode resumes with the last user message's agent and model."""
        info = {"role": "user", "agent": like.info.agent, "model": like.info.model}
        self._add({**info, "time": {"created": int(at or self.now)}}, [hidden(text)])

    def _add(self, info: dict[str, Any], parts: list[dict[str, Any]]) -> str:
        id_ = self._next("msg")
        owners = {"sessionID": self.id, "messageID": id_}
        self.messages.append(
            {
                "info": {**info, "id": id_, "sessionID": self.id},
                "parts": [{**part, **owners, "id": self._next("prt")} for part in parts],
            }
        )
        return id_

    def _next(self, prefix: str) -> str:
        self.ticks += 1
        return _identifier(prefix, self.ticks)

    def save(self, agent: Agent, cwd: Path, env: Mapping[str, str] | None = None) -> None:
        """The session works in `cwd` afterwards, even one that worked elsewhere before."""
        info = {
            "id": self.id,
            "slug": self.id[-12:],  # it names the plan file, which a fork must not share
            "title": self.title,
            "version": agent.tested_version,
            "time": {"created": self.now, "updated": self.now},
        }
        with tempfile.TemporaryDirectory(prefix="sess-") as folder:
            file = Path(folder, "session.json")
            file.write_text(json.dumps({"info": info, "messages": self.messages}), "ascii")
            done = process.run(
                agent, ["import", str(file)], cwd=cwd, env={**_NO_PLUGINS, **(env or {})}, seconds=300
            )
        if done.returncode or self.id not in done.stdout:
            reason = shorten(printable(done.stderr or done.stdout), 300)
            raise SessError(f"`opencode import` failed: {reason}", "run `sess doctor`")


def hidden(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text, "synthetic": True}


def last_said(messages: Sequence[Message]) -> Message | None:
    return next((message for message in reversed(messages) if message.info.role == "user"), None)


def quiet_moment(history: History) -> float | None:
    """The time that puts a new message where it lasts and is not answered; None if the end will do."""
    said = last_said(history.messages)
    if said and len(history.settled()) < len(history.messages):
        return said.info.time.created - 1  # a running turn would take a later message for a prompt
    return history.undone.info.time.created - 1 if history.undone else None


def delete(agent: Agent, session_id: str) -> None:
    process.run(agent, ["session", "delete", session_id], env=_NO_PLUGINS)


def _identifier(prefix: str, ticks: int) -> str:
    return f"{prefix}_{ticks % _ID_RANGE:012x}{os.urandom(7).hex()}"

"""One answer from the model, in a copy of the session that lies in a temporary folder."""

import re
import tempfile
from pathlib import Path

from sesstree.agents import jsonl, process
from sesstree.agents.base import Agent, ModelError
from sesstree.agents.pi import history, saved
from sesstree.agents.records import DECODER, Record, member, string


class _Output:
    """In JSON mode pi exits 0 after a model's error, so the last reply decides."""

    def __init__(self) -> None:
        self.reply: Record = {}
        self.remarks = ""

    def see(self, line: str) -> None:
        if line.startswith('{"type":"message_update"'):
            return
        event = jsonl.decode(line.encode(), DECODER) or {}
        if event.get("type") == "message_end" and history.role(event) == "assistant":
            self.reply = member(event, "message")
            error = string(self.reply, "errorMessage")
            if error and _failure(error).failure != "other":
                raise _failure(error)
        elif event.get("type") == "auto_retry_start" and event.get("attempt") != 1:
            raise _failure(string(event, "errorMessage"))
        elif not event:
            self.remarks += line


def ask(agent: Agent, entries: list[Record], prompt: str, cwd: Path) -> str:
    output = _Output()
    with tempfile.TemporaryDirectory(prefix="sess-") as scratch:
        copy = saved.write(Path(scratch), cwd, entries, title="", seed="", parent="")
        request = Path(scratch, "stdin")
        request.write_text(prompt, "utf-8", "replace")
        # Extensions stay on, since one may be what provides the model.
        arguments = ["--print", "--mode", "json", "--no-tools", "--session", copy.path]
        process.watch(agent, arguments, cwd=cwd, stdin=request, env={}, see=output.see)
    answer = history.text_of(output.reply.get("content"))
    if output.reply.get("stopReason") in ("error", "aborted") or not answer.strip():
        raise _failure(
            string(output.reply, "errorMessage") or output.remarks.strip() or "its reply was empty"
        )
    return answer


def _failure(text: str) -> ModelError:
    status = re.match(r"\d{3}\b", text)
    failure = "login" if "/login" in text else process.classify(int(status[0]) if status else None, text)
    return process.model_error(failure, text)

"""One answer from the model, in a session that is deleted afterwards."""

import re
import shutil
import tempfile
from pathlib import Path

from sesstree.agents import jsonl, process
from sesstree.agents.base import Agent, ModelError
from sesstree.agents.gemini import chats
from sesstree.agents.records import DECODER, Record, string

_NO_TOOLS = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
_RETRY = re.compile(r"Attempt (\d+) failed")
_STATUS = re.compile(r'(?:status:? |"code": ?)(\d{3})\b')
_MESSAGE = re.compile(r'"message": ?"((?:\\.|[^"\\])+)"')  # the provider's own words, in its JSON
_NOT_LOGGED_IN = 41


class _Output:
    def __init__(self) -> None:
        self.answer = ""
        self.error = ""
        self.remarks: list[str] = []

    def see(self, line: str) -> None:
        event = jsonl.decode(line.encode(), DECODER) or {}
        if event.get("type") == "message" and event.get("role") == "assistant":
            self.answer += string(event, "content")
        elif event.get("type") == "tool_use":
            self.answer = ""  # the call is refused, and the answer follows it
        elif event.get("type") == "result":
            self.error = string(event.get("error"), "message")
        elif retry := _RETRY.match(line):
            # It would try ten times, for minutes. An overloaded server gets one more try; a quota, none.
            if int(retry[1]) > 1 or _failure(line).failure != "other":
                raise _failure(line)
        elif not event and line.strip() and not line[0].isspace():
            self.remarks.append(line)


def ask(agent: Agent, home: Path, messages: list[Record], prompt: str, cwd: Path) -> str:
    # The prompt goes into the history: on the command line or stdin, an @path in it would be read in.
    request = chats.user_message(f"<request>\n{prompt}\n</request>")
    output = _Output()
    with tempfile.TemporaryDirectory(prefix="sess-") as scratch:
        policy, nudge = Path(scratch, "policy.toml"), Path(scratch, "stdin")
        policy.write_text(_NO_TOOLS)
        nudge.write_text("Answer the request above.")
        session = chats.write(home, cwd, [*messages, request], {"summary": "sess: a summary in progress"})
        arguments = ["--resume", session.id, "--policy", str(policy), "--output-format", "stream-json"]
        # After an error it writes the whole conversation to its temporary folder.
        env = {"TMPDIR": scratch, "GEMINI_CLI_NO_RELAUNCH": "true", "NO_COLOR": "1"}
        try:
            status = process.watch(
                agent, [*arguments, "--extensions", "none"], cwd=cwd, stdin=nudge, env=env, see=output.see
            )
        finally:
            project = Path(session.path).parents[1]
            for path in project.glob(f"chats/session-*-{session.id[:8]}.jsonl"):
                path.unlink(missing_ok=True)
            for folder in (project / session.id, project / "tool-outputs" / f"session-{session.id}"):
                shutil.rmtree(folder, ignore_errors=True)
    if status or output.error or not output.answer.strip():
        last_words = "".join(output.remarks[-3:]) if status else ""
        raise _failure(output.error or last_words or "its reply was empty", status)
    return output.answer


def _failure(text: str, exit_status: int = 0) -> ModelError:
    status = _STATUS.search(text)
    failure = process.classify(int(status[1]) if status else None, text)
    if "exceeds the maximum number of tokens" in text:
        failure = "too-long"
    # A status is also its exit code, modulo 256.
    elif exit_status in (_NOT_LOGGED_IN, 401 % 256, 403 % 256):
        failure = "login"
    elif exit_status == 429 % 256:
        failure = "quota"
    message = _MESSAGE.search(text)
    return process.model_error(failure, message[1] if message else text)

"""Putting a question to a thread that is never saved and can change nothing."""

import json
import re
from contextlib import suppress
from pathlib import Path

from sesstree.agents import process
from sesstree.agents.base import Agent, Failure, ModelError
from sesstree.agents.codex import history, server, threads
from sesstree.agents.codex.server import Message, Server
from sesstree.model.transcript import Session

# The read-only sandbox is not enough: the user's rules let commands out of it, and the rest never enter it.
_OFF = (
    *("shell_tool", "apps", "plugins", "multi_agent", "multi_agent_v2", "browser_use", "computer_use"),
    *("image_generation", "memories", "skill_mcp_dependency_install", "tool_suggest", "shell_snapshot"),
    "unbounded_connection_retries",
)
_SETTINGS = {"agents": {"enabled": False}, "web_search": "disabled", "notify": []}
_RETRIES = 2
_FAILURES: dict[str, Failure] = {
    "contextWindowExceeded": "too-long",
    "usageLimitExceeded": "quota",
    "unauthorized": "login",
}


def ask(agent: Agent, home: Path, session: Session | None, prompt: str, cwd: Path) -> str:
    threads.require_access(agent, home)
    with server.private(agent, cwd, off=_OFF, seconds=process.MODEL_SECONDS) as codex:
        config = _SETTINGS | codex.without_mcp(cwd)
        terms = {"ephemeral": True, "cwd": str(cwd), "sandbox": "read-only", "approvalPolicy": "never"}
        if session:
            made = threads.copy(codex, session, history.read(session.path), config, **terms)
        else:
            made = codex.call("thread/start", config=config, **terms)
        codex.call("turn/start", threadId=made["thread"]["id"], input=[{"type": "text", "text": prompt}])
        return _answer(codex)


def _answer(codex: Server) -> str:
    answer, retries = "", 0
    for method, params in codex.notifications():
        if method == "item/completed" and params["item"]["type"] == "agentMessage":
            answer = params["item"]["text"]
        elif method == "error" and (retries := retries + 1) > _RETRIES:
            raise _failure(params["error"])
        elif method == "turn/completed":
            if params["turn"]["status"] != "completed":
                raise _failure(params["turn"]["error"] or {"message": "the turn was interrupted"})
            break
    if not answer.strip():
        raise ModelError("other", "its reply was empty")
    return answer


def _failure(error: Message) -> ModelError:
    message = error.get("additionalDetails") or error["message"]
    info = error.get("codexErrorInfo")
    status = re.search(r'"httpStatusCode": (\d+)', json.dumps(info))
    failure = _FAILURES.get(str(info)) or process.classify(int(status[1]) if status else None, message)
    with suppress(ValueError, LookupError, TypeError):  # some errors are the provider's JSON, as it came
        message = json.loads(message)["error"]["message"]
    return process.model_error(failure, message)

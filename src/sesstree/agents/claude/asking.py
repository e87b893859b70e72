"""One question to the model, in a session that can change nothing and is not saved."""

import json
from pathlib import Path

from sesstree.agents import process
from sesstree.agents.base import Agent, ModelError
from sesstree.model.text import shorten

# Taking the tools away would change the start of the request and forfeit the prompt cache. So every tool
# is made to need a permission, and none is given.
_GUARD = json.dumps({"disableAllHooks": True, "permissions": {"ask": ["*"]}})
_ARGUMENTS = (
    *("-p", "--no-session-persistence", "--output-format", "json", "--max-turns", "3"),
    *("--permission-mode", "dontAsk", "--settings", _GUARD),
)
_ENVIRONMENT = {
    "CLAUDE_CODE_MAX_RETRIES": "1",  # by default a refusal is retried for three minutes
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in quoted text would send that file
}


def ask(agent: Agent, transcript: str | None, prompt: str, cwd: Path) -> str:
    history = (
        ("--resume", transcript, "--fork-session") if transcript else ("--strict-mcp-config", "--tools=")
    )
    done = process.run(
        agent,
        [*_ARGUMENTS, *history],
        cwd=cwd,
        stdin=prompt,
        env=_ENVIRONMENT,
        seconds=process.MODEL_SECONDS,
    )
    result = _result(done.stdout)
    text = str(result.get("result") or "")
    if text and not result.get("is_error") and done.returncode == 0:
        return text
    if result.get("subtype") == "error_max_turns":
        raise ModelError("other", "the model kept calling tools instead of answering")
    message = shorten(text or done.stderr or "the model gave no answer", 300)
    if result.get("terminal_reason") in ("prompt_too_long", "blocking_limit"):
        raise ModelError("too-long", message)
    status = result.get("api_error_status")
    raise ModelError(process.classify(status if isinstance(status, int) else None, message), message)


def _result(output: str) -> dict[str, object]:
    """A wrapper may print lines of its own, and the `verbose` setting makes it a list of all messages."""
    for line in reversed(output.split("\n")):
        try:
            value = json.loads(line)
        except ValueError:
            continue
        for message in value if isinstance(value, list) else [value]:
            if isinstance(message, dict) and message.get("type") == "result":
                return message
    return {}

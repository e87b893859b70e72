"""What agents send to `sess hook AGENT`, and what they take back. Loaded by the hook.

Claude Code, Codex and Gemini CLI share this JSON shape; the plugins for the others speak it too.
"""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Agents cut a hook's context at this many UTF-16 units.
CONTEXT_LIMIT = 10_000
# Set for every agent that sess asks for a summary, so that the hook keeps out of it.
QUIET_VARIABLE = "SESS_QUIET_HOOK"

_KINDS = {
    ("UserPromptSubmit", ""): "prompt",
    ("BeforeAgent", ""): "prompt",
    ("SessionStart", ""): "start",
    ("SessionStart", "compact"): "compacted",
    ("SessionStart", "clear"): "cleared",
    ("SessionEnd", ""): "end",
    ("SessionEnd", "clear"): "clearing",
}


class HookEvent:
    """`kind` is a value of _KINDS, or "" for an event that sess has no part in."""

    def __init__(self, raw: bytes) -> None:
        fields = {key: value for key, value in json.loads(raw).items() if isinstance(value, str)}
        self.name = fields.get("hook_event_name", "")
        cause = fields.get("source") or fields.get("reason", "")
        kind = _KINDS.get((self.name, cause)) or _KINDS.get((self.name, ""), "")
        self.kind = "" if fields.get("agent_id") else kind  # a subagent is not the session
        self.session = fields.get("session_id", "")
        self.path = fields.get("transcript_path", "")
        self.cwd = fields.get("cwd", "")
        self.turn = fields.get("prompt_id", "")  # a prompt typed while the model works has the running turn's

    def answer(self, context: str, notice: str) -> str:
        """`context` is for the model and `notice` for the user."""
        answer: dict[str, object] = {"systemMessage": notice} if notice else {}
        if context:
            answer["hookSpecificOutput"] = {"hookEventName": self.name, "additionalContext": context}
        return json.dumps(answer) if answer else ""


class StatusEvent:
    """What Claude Code sends to its status line."""

    def __init__(self, fields: "dict[str, Any]") -> None:
        self.session = str(fields.get("session_id") or "")
        self.path = str(fields.get("transcript_path") or "")
        self.cwd = str(fields.get("cwd") or (fields.get("workspace") or {}).get("current_dir") or "")
        context = fields.get("context_window") or {}
        usage = context.get("current_usage") or {}
        inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        self.tokens: int = sum(usage.get(key) or 0 for key in inputs)  # 0 before a reply and after compaction
        self.requests: int = (fields.get("prompt_cache") or {}).get("requests") or 0
        self.window: int = context.get("context_window_size") or 0
        # The agent's percentage is of the point where it compacts, which can be far below the model's window.
        share = context.get("used_percentage") or 0
        if self.tokens and share >= 1 and abs(100 * self.tokens / (self.window or 1) - share) > 1:
            self.window = round(100 * self.tokens / share)


def is_session_id(text: str) -> bool:
    """Ids become file names and arguments, so nothing shaped like a path or an option passes."""
    plain = text.replace("-", "").replace("_", "")
    return plain.isascii() and plain.isalnum() and text[0].isalnum() and len(text) <= 128

"""Gemini CLI's messages as the events of a transcript."""

import json
import re
from collections.abc import Iterator

from sesstree.agents.gemini.history import ENVIRONMENT, History, parts, summaries, text_of
from sesstree.agents.records import Record, member, objects, string
from sesstree.model.transcript import Event, Outcome, Tool, ToolKind, Transcript

# A seed cannot wear the tag of a hook: on resuming, Gemini CLI drops a message that begins with it.
SEED_TAG = "sess_context"

_HOOK_CONTEXT = re.compile(r"<hook_context>(.*?)</hook_context>\s*", re.S)
_SEED = re.compile(f"<{SEED_TAG}>\n(.*)\n</{SEED_TAG}>", re.S)
_USER_SHELL = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\n"
    r"This produced the following result:\n```\n(.*)\n```",
    re.S,
)
_EXIT_CODE = re.compile(r"^Exit Code: (?!0$)\d+$", re.M)
_ATTACHMENTS = "\n--- Content from referenced files ---"
# The agent's own words, which it sends in the user's name.
_NUDGES = (
    ENVIRONMENT,
    "System: ",
    "Here is the user's editor context",
    "Here is a summary of changes in the",
)
_CUT_SHORT = "[The previous response was interrupted before it completed.]"
_KINDS: dict[str, ToolKind] = {
    "run_shell_command": "shell",
    "read_file": "read",
    "write_file": "edit",
    "replace": "edit",
}


def transcript(history: History, cwd: str) -> Transcript:
    messages = history.messages
    events = [event for group in by_message(messages) for event in group]
    since = max(summaries(messages), default=0)
    tokens = next(filter(None, map(_tokens, reversed(messages[since:]))), None)
    title = string(history.header, "summary")
    return Transcript(events, tokens=tokens, title=title, cwd=cwd, warnings=history.warnings)


def by_message(messages: list[Record]) -> list[list[Event]]:
    """The events of each message. A tool's result goes with its call."""
    results = {
        string(answer, "id"): answer
        for message in messages
        for answer in _answers(message.get("content"))
        if string(answer, "id")
    }
    groups = [
        list(_model_events(message, results) if message.get("type") == "gemini" else other_events(message))
        for message in messages
    ]
    for place in summaries(messages):
        summary = messages[place]
        groups[place : place + 2] = [Event("compaction", text_of(summary), string(summary, "id"))], []
    return groups


def other_events(message: Record) -> Iterator[Event]:
    """The events of any message but the model's."""
    key, kind, text = string(message, "id"), message.get("type"), text_of(message)
    if kind == "error":
        yield Event("error", text, key)
    elif kind == "info" and text == "Request cancelled.":
        yield Event("interruption", "", key)
    elif kind != "user" or _answers(message.get("content")):
        return
    elif seed := _SEED.fullmatch(text):
        yield Event("context", seed[1], key)
    elif shell := _USER_SHELL.fullmatch(text):
        command, output = (re.sub(r"\\([\\`])", r"\1", group) for group in shell.groups())
        outcome: Outcome = "failed" if output.startswith("Command exited with code") else "ok"
        yield Event("tool", output, key, Tool("shell", "shell", command, outcome=outcome))
    elif text.startswith(_NUDGES):
        yield Event("context", text, key)
    else:
        yield from _prompt_events(message, key)


def _prompt_events(message: Record, key: str) -> Iterator[Event]:
    """A hook's context is a part behind the prompt or, from the start of a headless run, text before it."""
    typed, added = [], []
    for part in parts(message.get("content")):
        text = string(part, "text")
        if hook := _HOOK_CONTEXT.match(text):
            added.append(hook[1].replace("&lt;", "<").replace("&gt;", ">"))
            text = text[hook.end() :]
        if text or not hook:
            typed.append(text)
    prompt, _, attached = "".join(typed).partition(_ATTACHMENTS)
    if typed:
        yield Event("prompt", text_of({"content": message.get("displayContent")}) or prompt, key)
    yield from (Event("context", text) for text in (attached, *added) if text)


def _model_events(message: Record, results: dict[str, Record]) -> Iterator[Event]:
    key, tokens, content = string(message, "id"), _tokens(message), parts(message.get("content"))
    thoughts = [string(thought, "description") for thought in objects(message.get("thoughts"))]
    for thought in thoughts or [string(part, "text") for part in content if part.get("thought")]:
        yield Event("thinking", thought, tokens=tokens)
    text = text_of(message)
    if text == _CUT_SHORT:
        yield Event("interruption", "", key)
    elif text.strip():
        yield Event("reply", text, key, tokens=tokens)
    # A message that was written again, as after a compaction, has its calls only among its parts.
    for call in objects(message.get("toolCalls")) or objects([part.get("functionCall") for part in content]):
        call_id = string(call, "id")
        answer = results.get(call_id) or next(iter(_answers(call.get("result"))), None)
        response = answer.get("response") if answer else None
        output = string(response, "output") or string(response, "error") or string(call, "result")
        yield Event("tool", output, call_id, _tool(call, response, output), tokens)


def _tool(call: Record, response: object, output: str) -> Tool:
    name, status, error = string(call, "name"), string(call, "status"), string(response, "error")
    arguments = member(call, "args")
    kind = _KINDS.get(name, "other")
    target = string(arguments, "command" if kind == "shell" else "file_path")
    span = [arguments.get(field) for field in ("start_line", "end_line", "offset", "limit")]
    outcome: Outcome = "ok"
    if "User denied" in error or "denied by policy" in error:
        outcome = "refused"
    elif status == "cancelled" or error.startswith(("[Operation Cancelled]", "Operation interrupted")):
        outcome = "unfinished"
    elif status == "error" or error or (kind == "shell" and _EXIT_CODE.search(output)):
        outcome = "failed"
    elif response is None and status != "success":
        outcome = "unfinished"
    size = len(json.dumps(arguments, ensure_ascii=False))
    return Tool(name, kind, target, str(span) if kind == "read" and any(span) else "", outcome, size)


def _answers(content: object) -> list[Record]:
    return objects([part.get("functionResponse") for part in parts(content)])


def _tokens(message: Record) -> int | None:
    total = member(message, "tokens").get("total")
    return total if isinstance(total, int) and total else None

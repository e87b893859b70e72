"""The Anthropic Messages API, as far as Claude Code uses it."""

import json
import uuid

SUMMARY = "Scripted summary."
_ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}


def parse(request):
    for message in request.body.get("messages", []):
        for block in _blocks(message["content"]):
            if block["type"] == "text":
                request.messages.append((message["role"], block["text"]))
            elif block["type"] == "tool_use":
                request.messages.append(("assistant", json.dumps(block["input"])))
            elif block["type"] == "tool_result":
                parts = _blocks(block.get("content"))
                request.messages.append(("tool", "\n".join(part.get("text", "") for part in parts)))
    request.kind = _kind(request)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _kind(request):
    newest = ""
    for role, text in request.messages:
        newest = "" if role == "assistant" else newest + text
    if request.path != "/v1/messages":
        return "count"
    if "create a detailed summary of" in newest:
        return "compaction"
    if "[SUGGESTION MODE" in newest:
        return "suggestion"
    if "title" in json.dumps(request.body.get("output_config", {}).get("format", {})):
        return "title"
    if "x-claude-code-agent-id" in request.headers:
        return "subagent"
    return "main" if request.body.get("max_tokens", 0) > 1 else "probe"


def respond(request, reply):
    if request.kind == "count":
        return 200, "application/json", json.dumps({"input_tokens": reply.tokens})
    if reply.status != 200:
        error = {"type": _ERRORS.get(reply.status, "api_error"), "message": reply.text or "scripted error"}
        return reply.status, "application/json", json.dumps({"type": "error", "error": error})
    content = _content(request, reply)
    request.reply_id = f"msg_{uuid.uuid4().hex}"
    message = {
        "id": request.reply_id,
        "type": "message",
        "role": "assistant",
        "model": request.body.get("model"),
        "content": content,
        "stop_reason": "tool_use" if content[-1]["type"] == "tool_use" else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.tokens // 10,
            "cache_creation_input_tokens": reply.tokens // 5,
            "cache_read_input_tokens": reply.tokens - reply.tokens // 10 - reply.tokens // 5,
            "output_tokens": 25,
        },
    }
    if not request.body.get("stream"):
        return 200, "application/json", json.dumps(message)
    events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(message))
    return 200, "text/event-stream", "".join(events)


def _content(request, reply):
    own = {"title": '{"title": "Scripted title"}', "compaction": f"<summary>{SUMMARY}</summary>"}
    text = own.get(request.kind, reply.text)
    if not (reply.shell or reply.tool):
        return [{"type": "text", "text": text}]
    name, arguments = ("Bash", {"command": reply.shell}) if reply.shell else (reply.tool, reply.arguments)
    call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": arguments}
    return [{"type": "text", "text": text}, call] if text else [call]


def _events(message):
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 25}}
    yield {"type": "message_stop"}

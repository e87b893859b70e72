"""The OpenAI Responses API, as far as Codex uses it."""

import json
import uuid

CODE_MODE_TOOL = "exec"  # takes JavaScript, which calls the other tools


def parse(request):
    if "thread_title" in request.headers.get("x-codex-turn-metadata", ""):
        request.kind = "title"
    for item in request.body.get("input", []):
        kind = item.get("type", "message")
        if kind == "message":
            request.messages.append((item["role"], _text(item["content"])))
        elif kind.endswith("_call_output"):
            request.messages.append(("tool", _text(item["output"])))
        elif kind.endswith("_call"):
            request.messages.append(("assistant", item.get("arguments") or item.get("input", "")))


def tool_names(request):
    """Newer models are told their tools in input items, and tools may be grouped in namespaces."""
    offers = [request.body, *request.body.get("input", [])]
    groups = [tool for offer in offers for tool in offer.get("tools") or []]
    return [tool.get("name") or tool["type"] for group in groups for tool in group.get("tools", [group])]


def respond(request, reply):
    if reply.status != 200:
        error = {"message": reply.text or f"mock failure {reply.status}"}
        return reply.status, "application/json", json.dumps({"error": error})
    usage = {"input_tokens": reply.tokens, "output_tokens": 0, "total_tokens": reply.tokens}
    response = {"id": _new_id("resp")}
    events = [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": _item(request, reply)},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]
    return 200, "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def _item(request, reply):
    name, arguments = reply.tool, reply.arguments
    if reply.shell:
        name, arguments = "exec_command", {"cmd": reply.shell, "yield_time_ms": 30_000}
        if CODE_MODE_TOOL in tool_names(request):
            script = f"text((await tools.{name}({json.dumps(arguments)})).output)"
            name, arguments = CODE_MODE_TOOL, {"input": script}
    if not name:
        content = [{"type": "output_text", "text": reply.text}]
        return {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    namespace, _, name = name.rpartition(".")
    call = {"call_id": _new_id("call"), "name": name, **({"namespace": namespace} if namespace else {})}
    if set(arguments) == {"input"}:
        return {"type": "custom_tool_call", **call, **arguments}
    return {"type": "function_call", **call, "arguments": json.dumps(arguments)}


def _text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"

"""OpenAI's Chat Completions, streamed: the wire format of the model behind OpenCode and pi."""

import json
import uuid
from http import HTTPStatus

SHELL_TOOL = "bash"
OUTPUT_TOKENS = 10

# Side requests have a system prompt of their own, whose first line names the job.
_SIDE_REQUESTS = {"title generator": "title", "summariz": "compaction"}


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content or [])


def parse(request):
    for message in request.body.get("messages", []):
        calls = ["[{name}] {arguments}".format(**call["function"]) for call in message.get("tool_calls", [])]
        role = "system" if message["role"] == "developer" else message["role"]
        request.messages.append((role, _text(message.get("content")) + "".join(calls)))
    system = next((text for role, text in request.messages if role == "system"), "")
    job = system.partition("\n")[0].lower()
    request.kind = next((kind for sign, kind in _SIDE_REQUESTS.items() if sign in job), "main")


def respond(request, reply):
    if reply.status != 200:
        error = {"code": reply.status, "message": reply.text or HTTPStatus(reply.status).phrase}
        return reply.status, "application/json", json.dumps({"error": error})
    delta = {"role": "assistant", "content": reply.text}
    if reply.shell or reply.tool:
        arguments = {"command": reply.shell} if reply.shell else reply.arguments
        function = {"name": reply.tool or SHELL_TOOL, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
        delta["tool_calls"] = [call]
    head = {"id": f"chatcmpl-{uuid.uuid4().hex[:12]}", "object": "chat.completion.chunk", "model": "scripted"}
    finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if "tool_calls" in delta else "stop"}
    usage = {
        "prompt_tokens": reply.tokens,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": reply.tokens + OUTPUT_TOKENS,
    }
    chunks = [
        json.dumps({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}),
        json.dumps({**head, "choices": [finish], "usage": usage}),
        "[DONE]",
    ]
    return 200, "text/event-stream", "".join(f"data: {chunk}\n\n" for chunk in chunks)

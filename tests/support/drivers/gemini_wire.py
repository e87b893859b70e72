"""Google's generateContent: the wire format of the model behind Gemini CLI."""

import json

SHELL_TOOL = "run_shell_command"
OUTPUT_TOKENS = 10


def _message(role, part):
    if "functionResponse" in part:
        return "tool", "\n".join(map(str, part["functionResponse"]["response"].values()))
    if "functionCall" in part:
        return role, "[{name}] {args}".format(**part["functionCall"])
    return role, part.get("text", "")


def parse(request):
    system = request.body.get("systemInstruction", {}).get("parts", [])
    request.messages += [_message("system", part) for part in system]
    for content in request.body.get("contents", []):
        role = "assistant" if content.get("role") == "model" else "user"
        request.messages += [_message(role, part) for part in content["parts"]]
    # Only the conversation is streamed; titles, compression and token counts are not.
    if not request.path.endswith(":streamGenerateContent"):
        request.kind = "side"


def respond(request, reply):
    if reply.status != 200:
        error = {"code": reply.status, "message": reply.text or f"scripted failure {reply.status}"}
        return reply.status, "application/json", json.dumps({"error": error})
    if request.path.endswith(":countTokens"):
        return 200, "application/json", json.dumps({"totalTokens": reply.tokens})
    parts = [{"text": reply.text}] if reply.text else []
    if reply.shell or reply.tool:
        arguments = {"command": reply.shell} if reply.shell else reply.arguments
        parts.append({"functionCall": {"name": reply.tool or SHELL_TOOL, "args": arguments}})
    body = json.dumps(
        {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": reply.tokens,
                "candidatesTokenCount": OUTPUT_TOKENS,
                "totalTokenCount": reply.tokens + OUTPUT_TOKENS,
            },
        }
    )
    if request.kind == "main":
        return 200, "text/event-stream", f"data: {body}\n\n"
    return 200, "application/json", body

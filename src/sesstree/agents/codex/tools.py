"""What Codex's tool calls did: plain calls, and the steps of code mode's scripts."""

import json
import os
import re
import shlex
from typing import Any

import msgspec

from sesstree.agents import jsonl
from sesstree.agents.codex.rollout import Item, Payload, text_of
from sesstree.model.transcript import Outcome, Tool

SCRIPT = "exec"  # code mode's one tool: JavaScript that calls the others

_SHELLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
_PATCH = re.compile(r"(cd \S+ && )?apply_?patch\b")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE)
_SCRIPTED_COMMAND = re.compile(r'exec_command\(\{\s*"?cmd"?:\s*("(?:[^"\\]|\\.)*")')
_SCRIPTED_EXIT = re.compile(r'"exit_code":\s*(-?\d+)')
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)$", re.MULTILINE)
_USER_COMMAND = re.compile(r"<command>\n(.*?)\n</command>\n<result>\n(.*)", re.DOTALL)
# Matched against what Codex itself says, before a command's own output.
_VERDICTS: tuple[tuple[Outcome, re.Pattern[str]], ...] = (
    ("refused", re.compile(r"\A(unsupported |failed to parse )|\A.{0,200}\b(rejected|Rejected\()")),
    ("unfinished", re.compile(r"^(aborted|Process running|Script running)", re.MULTILINE)),
    ("failed", re.compile(r"\A(Script failed|failed |\w+ (verification )?failed)")),
)
_STATUSES: dict[str, Outcome] = {"failed": "failed", "declined": "refused", "in_progress": "unfinished"}
_OBJECT = msgspec.json.Decoder(dict[str, Any])


def called(call: Payload, cwd: str) -> list[Tool]:
    """One tool, or one for each file of a patch. All are unfinished until their result is read."""
    name = call.name or call.type.removesuffix("_call")
    given = call.arguments or call.input or call.action or ""
    raw = given if isinstance(given, str) else json.dumps(given)
    arguments = _object(raw)
    command = command_line(arguments.get("cmd") or arguments.get("command")) if name in _SHELLS else ""
    if name == "apply_patch" or _PATCH.match(command):
        folder = os.path.join(cwd, text_of(arguments.get("workdir")))
        paths = _PATCHED_FILE.findall(command or text_of(arguments.get("input")) or raw)
        if edits := [os.path.join(folder, path) for path in dict.fromkeys(paths)]:
            size = len(raw) // len(edits)
            return [Tool("apply_patch", "edit", path, "", "unfinished", size) for path in edits]
    if command:
        return [Tool(name, "shell", command, "", "unfinished", len(raw))]
    if name in ("view_image", "read_file") and (path := arguments.get("path") or arguments.get("file_path")):
        span = f"{arguments.get('offset', '')}:{arguments.get('limit', '')}"
        return [Tool(name, "read", os.path.join(cwd, str(path)), span, "unfinished", len(raw))]
    return [Tool(name, outcome="unfinished", input_size=len(raw))]


def completed(item: Item, cwd: str) -> list[Tool]:
    """What Codex reports of a command or patch that has ended."""
    outcome = _STATUSES.get(str(item.status), "failed" if item.exit_code else "ok")
    if item.type == "FileChange":
        return [Tool("apply_patch", "edit", path, outcome=outcome) for path in item.changes]
    command = command_line(item.command)
    match item.parsed_cmd:
        case [{"type": "read", "path": str(path)}]:
            return [Tool("exec_command", "read", os.path.join(cwd, path), command, outcome)]
    return [Tool("exec_command", "shell", command, outcome=outcome)]


def scripted(script: str, output: str) -> Tool | None:
    """For a script whose steps were not recorded: its command, if it has just one and shows how it ended."""
    match _SCRIPTED_COMMAND.findall(script), _SCRIPTED_EXIT.findall(output):
        case [literal], [code]:
            command = text_of(_object(f'{{"text":{literal}}}')) or literal[1:-1]
            return Tool("exec_command", "shell", command, outcome=_by_exit(code))
    return None


def result(output: object) -> tuple[str, Outcome]:
    text = text_of(output)
    if text.startswith('{"output":'):
        match _object(text):
            case {"output": str(inner), "metadata": {"exit_code": code}}:
                return inner, _by_exit(code)
    preamble = text[:400].partition("Output:\n")[0]
    if code := _EXIT.search(preamble):
        return text, _by_exit(code[1])
    return text, next((outcome for outcome, sign in _VERDICTS if sign.search(preamble)), "ok")


def run_by_user(message: str) -> Tool | None:
    """A `!command`."""
    if found := message.startswith("<user_shell_command>") and _USER_COMMAND.search(message):
        return Tool("user_shell", "shell", found[1], outcome=result(found[2])[1])
    return None


def command_line(command: object) -> str:
    match command:
        case [_, "-lc" | "-c" | "-Command", str(script)]:
            return script
        case [*words]:
            return shlex.join(map(str, words))
    return text_of(command)


def _by_exit(code: object) -> Outcome:
    return "ok" if str(code) == "0" else "failed"


def _object(text: str) -> dict[str, Any]:
    return (text.startswith("{") and jsonl.decode(text.encode(), _OBJECT)) or {}

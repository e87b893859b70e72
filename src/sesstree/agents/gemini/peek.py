"""What the hook reads of a session file: its end. See `base.Peek`."""

import json

from sesstree.agents import tail

PROCESS_VARIABLE = "SESS_GEMINI_PROCESS"  # set by the hook's own command line
# What the model is made to say after the summary that replaces a compacted history.
ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"


def _takes_back(line: bytes) -> bool:
    if line.startswith(b'{"$patch"'):
        return b'"removeIds":' in line
    return line.startswith((b'{"$rewindTo"', b'{"$set":{"messages"'))


def context_tokens(session_id: str, path: str) -> int | None:
    for line in tail.lines_backwards(path):
        if _takes_back(line):
            # Rare, and over with the next reply. Only a replay tells what is left.
            from pathlib import Path

            from sesstree.agents.gemini import events, history

            return events.transcript(history.load(Path(path)), "").tokens
        if line.startswith(b'{"id"') and b'"gemini"' in line:
            try:
                message = json.loads(line.decode("utf-8", "replace"))
                if message.get("content") == [{"text": ACKNOWLEDGEMENT}]:
                    return None
                if total := int(message["tokens"]["total"]):
                    return total
            except (ValueError, LookupError, TypeError):
                continue
    return None


def advance(session_id: str, path: str, cursor: str) -> str | None:
    """The cursor is the size of the file's complete lines, and the file."""
    size = tail.complete_size(path)
    offset, _, old_path = cursor.partition(":")
    if cursor and (old_path != path or not offset.isdecimal() or int(offset) > size):
        return None
    if cursor and any(map(_takes_back, tail.lines_between(path, int(offset), size))):
        return None
    return f"{size}:{path}"

"""`sess statusline`: the branch, the size of the context, and what waits to be merged."""

import json
import os
import sys

from sesstree import agents
from sesstree.agents import readings, wire
from sesstree.live.glance import Glance
from sesstree.model import gauge
from sesstree.store.progress import load_json, save_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_BAR_CELLS = 10
_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = 1, 2, 31, 32, 33, 36


def run(arguments: "Sequence[str]") -> int:
    try:
        agent = arguments[1] if len(arguments) > 1 else agents.NAMES[0]
        status = wire.StatusEvent(json.loads(sys.stdin.buffer.read()))
        if agent in agents.NAMES:
            sys.stdout.write(_line(agent, status) + "\n")
    except Exception as error:
        sys.stderr.write(f"sess statusline: {error!r}\n")
    return 0


def _line(agent: str, status: wire.StatusEvent) -> str:
    session = status.session if wire.is_session_id(status.session) else "unknown"
    glance = Glance(status.cwd, session)
    summary = glance.summary()
    name, parent, state, waiting = summary["branches"].get(glance.binding.get("branch"), ("", "", "", 0))
    parts = []
    if name:
        where = _paint(name, _BOLD) + (_paint(f" < {parent}", _DIM) if parent else "")
        parts.append(where + (_paint(f" ({state})", _DIM) if state != "open" else ""))

    try:
        outdated = _tell_the_hook(agent, glance, status, is_percent=summary["red"].endswith("%"))
    except OSError:
        outdated = None
    tokens = status.tokens or agents.peek(agent).context_tokens(session, status.path)
    tokens = None if tokens == outdated else tokens
    window = status.window or gauge.DEFAULT_WINDOW
    yellow, red = (gauge.limit(summary[colour], window) for colour in ("yellow", "red"))
    if tokens:
        filled = min(max(round(_BAR_CELLS * tokens / max(red, 1)), 1), _BAR_CELLS - (tokens < red))
        colour = _RED if tokens >= red else _YELLOW if tokens >= yellow else _GREEN
        parts.append(
            _paint(f"{gauge.compact(tokens)} {'█' * filled}", colour)
            + _paint("░" * (_BAR_CELLS - filled), _DIM)
        )
    else:
        parts.append(_paint(f"– {'░' * _BAR_CELLS}", _DIM))  # the agent has measured nothing yet
    if waiting:
        parts.append(_paint(f"{waiting} to merge", _CYAN))
    return "  ".join(parts)


def _tell_the_hook(agent: str, glance: Glance, status: wire.StatusEvent, *, is_percent: bool) -> int | None:
    """Only the status line learns the window's size, and of a rewind. Returns the size before a rewind."""
    if not wire.is_session_id(status.session) or not glance.is_set_up:
        return None
    if status.window and is_percent:
        known = load_json(glance.window_file(status.session)).get("tokens", 0)
        if abs(known - status.window) > status.window / 20:
            save_json(glance.window_file(status.session), {"tokens": status.window})
    process = os.environ.get(agents.peek(agent).PROCESS_VARIABLE, "")
    reading = readings.note(glance.cache(agent), status.session, process, status.requests, status.tokens)
    return reading.get("rewound_from")


def _paint(text: str, code: int) -> str:
    """The agent reads this from a pipe and draws the colours itself."""
    text = text if text.isprintable() else "?"
    return f"\x1b[{code}m{text}\x1b[0m" if text and not os.environ.get("NO_COLOR") else text

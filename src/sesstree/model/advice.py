"""The one thing to do about a session's window."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from sesstree.model.gauge import compact
from sesstree.model.signs import Sign, span
from sesstree.model.window import RESULTS, Window

_RECENT_TURNS = 5
_DETOUR_TOKENS = 10_000


class Advice(Struct, frozen=True):
    action: Literal["carry-on", "fork", "handoff", "handoff-offline", "compact"]
    command: str
    reason: str


class Situation(Struct, frozen=True):
    yellow: float
    red: float
    name: str  # by which commands find the session; "" if they have to be run inside it
    inherited: int  # turns that belong to its parent
    compact_command: str


def recommend(window: Window, signs: Sequence[Sign], at: Situation) -> Advice:
    handoff = f"sess handoff {at.name}".rstrip()
    fork = f"sess fork NAME --from {at.name}" if at.name else "sess fork NAME"
    compactions = sum(step.compactions for step in window.growth)
    recent = len(window.growth) - _RECENT_TURNS
    failing = [sign for sign in signs if sign.kind == "failing" and sign.turns[-1] > recent]
    stops = sum(turn > recent for sign in signs if sign.kind == "interruptions" for turn in sign.turns)
    size = compact(window.tokens)

    if any(sign.kind == "error" for sign in signs) and window.tokens >= at.yellow:
        reason = f"The model has stopped answering at {size} tokens. If that lasts, this needs no model."
        return Advice("handoff-offline", f"{handoff} --offline", reason)
    if failing and stops > 1 and (window.tokens >= at.red or compactions):
        reason = (
            f"The session has turned: {failing[0].text}, and you keep interrupting. "
            "Its own summary would carry the confusion over."
        )
        return Advice("handoff-offline", f"{handoff} --offline", reason)
    if detour := _detour(window, failing, at):
        return Advice("fork", f"{fork} --since {detour[0]}", detour[1])
    if compactions > 1 and window.tokens >= at.yellow:
        reason = f"It is at {size} after {compactions} compactions, and each summary of a summary loses more."
        return Advice("handoff", handoff, reason)
    red = compact(round(at.red))
    if window.tokens < at.red:
        reason = f"{size} is below the red line of {red}. Take the next side question to a branch."
        return Advice("carry-on", fork, reason)
    results = sum(share.tokens for share in window.contents if share.kind in RESULTS.values())
    if not compactions and results * 2 >= window.tokens:
        reason = (
            f"{size} is past the red line of {red}, and most of it is tool results, which a summary can drop."
        )
        return Advice("compact", at.compact_command, reason)
    again = " again after a compaction" if compactions else ""
    reason = f"{size} is past the red line of {red}{again}. A fresh session starts from the brief."
    return Advice("handoff", handoff, reason)


def _detour(window: Window, failing: Sequence[Sign], at: Situation) -> tuple[int, str] | None:
    """The turn at which one seems to begin, and why. The history before it has to be worth going back to."""
    steps, last = window.growth, len(window.growth)
    earliest = max(at.inherited + 2, *(step.turn + 1 for step in steps if step.compactions), 2)
    before = {
        turn: steps[turn - 2].tokens for turn in range(earliest, last + 1) if steps[turn - 2].tokens < at.red
    }
    for sign in failing:
        if (turn := sign.turns[0]) in before and (added := window.tokens - before[turn]) >= _DETOUR_TOKENS:
            return turn, f"{sign.text}, and ~{compact(added)} tokens have been added since it began."
    for turn in range(last, last - _RECENT_TURNS, -1):
        # More than half of the window, in less than a third of the turns.
        is_sudden = turn in before and before[turn] * 2 < window.tokens and (last - turn + 1) * 3 < last
        if is_sudden and window.tokens >= at.yellow:
            added = window.tokens - before[turn]
            return turn, (
                f"{span(turn, last).capitalize()} added ~{compact(added)} of the {compact(window.tokens)} tokens. "
                "If that was a side question, make it a branch."
            )
    return None

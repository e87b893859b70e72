"""Plain facts about how a session is going. They are counted, never scored."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from sesstree.model.facts import code
from sesstree.model.text import count, shorten
from sesstree.model.transcript import Event
from sesstree.model.window import numbered

_REPEATED_FAILURES = 3


class Sign(Struct, frozen=True):
    kind: Literal["failing", "failed", "reread", "interruptions", "compactions", "error"]
    text: str
    turns: list[int]  # one for each time that it happened


def of(events: Sequence[Event]) -> list[Sign]:
    found = _failures(events) + _rereads(events)
    if stops := [turn for turn, event in numbered(events) if event.kind == "interruption"]:
        found.append(Sign("interruptions", f"You interrupted {_times(stops)}", stops))
    if len(cuts := [turn for turn, event in numbered(events) if event.kind == "compaction"]) > 1:
        found.append(Sign("compactions", f"Compacted {_times(cuts)}", cuts))
    answers = [pair for pair in numbered(events) if pair[1].kind in ("reply", "tool", "error", "compaction")]
    if answers and answers[-1][1].kind == "error":
        turn, event = answers[-1]
        found.append(Sign("error", f"The last request failed: {shorten(event.text, 100)}", [turn]))
    return found


def span(first: int, last: int) -> str:
    return f"turn {first}" if first == last else f"turns {first}-{last}"


def _times(turns: list[int]) -> str:
    number = {1: "once", 2: "twice"}.get(len(turns)) or count(len(turns), "time")
    where = span(turns[0], turns[-1])
    return f"{number} ({where.replace('-', ' and ') if len(set(turns)) == 2 else where})"


def _failures(events: Sequence[Event]) -> list[Sign]:
    """For each command, its latest run of failures with no success between; those still failing first."""
    streaks: dict[str, list[int]] = defaultdict(list)
    ended = {}
    for turn, event in numbered(events):
        if (tool := event.tool) and tool.kind == "shell" and (command := tool.target.strip()):
            if tool.outcome == "failed":
                streaks[command].append(turn)
            elif tool.outcome == "ok" and len(streak := streaks.pop(command, [])) >= _REPEATED_FAILURES:
                ended[command] = streak
    failing = {command: turns for command, turns in streaks.items() if len(turns) >= _REPEATED_FAILURES}
    found = [
        Sign("failing", f"{code(shorten(command, 100))} failed {_times(turns)}", turns)
        if command in failing
        else Sign("failed", f"{code(shorten(command, 100))} failed {_times(turns)}, then passed", turns)
        for command, turns in (ended | failing).items()
    ]
    return sorted(found, key=lambda sign: (sign.kind != "failing", -sign.turns[-1]))


def _rereads(events: Sequence[Event]) -> list[Sign]:
    """Equal results show that the range had not changed. After a compaction, reading again is needed."""
    reads: dict[tuple[str, str, str, int], list[int]] = defaultdict(list)
    compactions = 0
    for turn, event in numbered(events):
        compactions += event.kind == "compaction"
        if (
            (tool := event.tool)
            and tool.kind == "read"
            and tool.outcome == "ok"
            and tool.target
            and event.text
        ):
            reads[tool.target, tool.span, event.text, compactions].append(turn)
    repeated = [(key[0], turns) for key, turns in reads.items() if len(turns) > 1]
    return [
        Sign(
            "reread",
            f"{code(shorten(path.rpartition('/')[2], 100))} was read {_times(turns)}, unchanged",
            turns,
        )
        for path, turns in sorted(repeated, key=lambda pair: (-len(pair[1]), -pair[1][-1]))
    ]

"""How a session's window grew, and what is in it now."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from sesstree.model.text import estimate_tokens, shorten
from sesstree.model.transcript import Event, Transcript

START = "system prompt, tools"
UNSEEN = "not in the transcript"
RESULTS = {"shell": "command output", "read": "files read", "edit": "other results", "other": "other results"}
_KINDS = {
    "prompt": "your prompts",
    "reply": "replies",
    "thinking": "thinking",
    "context": "injected text",
    "compaction": "compaction summary",
}
_REPORT = re.compile(r'^<sess-report source="([^"]+)"', re.MULTILINE)
_LARGEST = 3
_NOTABLE_TOKENS = 500


class Step(Struct):
    """The window at the end of a turn."""

    turn: int
    tokens: int
    measured: bool
    compactions: int = 0
    merges: list[str] = []


class Share(Struct, frozen=True):
    kind: str
    tokens: int  # estimated


class Result(Struct, frozen=True):
    turn: int
    tool: str
    target: str
    tokens: int  # estimated


class Window(Struct):
    tokens: int
    measured: bool
    growth: list[Step]
    contents: list[Share]  # largest first; they add up to `tokens`
    largest: list[Result]


def numbered(events: Sequence[Event]) -> Iterator[tuple[int, Event]]:
    """Each event with its turn; 0 before the first prompt."""
    turn = 0
    for event in events:
        turn += event.kind == "prompt"
        yield turn, event


def of(transcript: Transcript) -> Window:
    events = list(numbered(transcript.events))
    start = _start(transcript.events)
    growth = _growth(events, start)
    cut = max((place for place, (_, event) in enumerate(events) if event.kind == "compaction"), default=0)
    sizes = Counter[str]()
    for _, event in events[cut:]:
        sizes.update(_sizes(event))
    tokens = transcript.tokens or (growth[-1].tokens if growth else sizes.total())
    results = [
        Result(turn, event.tool.name, shorten(event.tool.target, 200), size)
        for turn, event in events[cut:]
        if event.tool and (size := estimate_tokens(event.text)) >= _NOTABLE_TOKENS
    ]
    largest = sorted(results, key=lambda result: -result.tokens)[:_LARGEST]
    return Window(tokens, bool(transcript.tokens), growth, _fitted(sizes, start, tokens), largest)


def _sizes(event: Event) -> dict[str, int]:
    size = estimate_tokens(event.text)
    if event.tool:
        return {RESULTS[event.tool.kind]: size, "tool calls": event.tool.input_size // 4}
    if event.kind == "context" and _REPORT.search(event.text):
        return {"merged conclusions": size}
    return {_KINDS[event.kind]: size} if event.kind in _KINDS else {}


def _start(events: Sequence[Event]) -> int:
    """What the first request held besides the conversation."""
    before = 0
    for event in events:
        if event.tokens and event.kind != "compaction":
            return max(event.tokens - before, 0)
        before = (0 if event.kind == "compaction" else before) + sum(_sizes(event).values())
    return 0


def _growth(events: Sequence[tuple[int, Event]], start: int) -> list[Step]:
    steps: list[Step] = []
    running = start
    for turn, event in events:
        if turn > len(steps):
            steps.append(Step(turn, running, False))
        is_compaction = event.kind == "compaction"
        added = sum(_sizes(event).values())
        running = (event.tokens or start + added) if is_compaction else (event.tokens or running) + added
        if not steps:
            continue
        step = steps[-1]
        if event.tokens or is_compaction or not step.measured:
            step.tokens, step.measured = event.tokens or running, bool(event.tokens)
        step.compactions += is_compaction
        if event.kind in ("context", "tool"):
            step.merges += [
                name for name in dict.fromkeys(_REPORT.findall(event.text)) if name not in step.merges
            ]
    return steps


def _fitted(sizes: Counter[str], start: int, tokens: int) -> list[Share]:
    """Estimates that exceed the total are scaled down: agents drop old thinking and results unrecorded."""
    if start >= tokens:  # an agent's figure after a compaction can leave the system prompt out
        start = 0
    scale = min((tokens - start) / (sizes.total() or 1), 1)
    shares = Counter({START: start} | {kind: int(size * scale) for kind, size in sizes.items()})
    shares[UNSEEN if scale == 1 else shares.most_common(1)[0][0]] += tokens - shares.total()
    return [Share(kind, size) for kind, size in shares.most_common() if size]

"""How a session's window grew, and what is in it now."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from sesstree.model.text import estimate_tokens
from sesstree.model.transcript import Event, Transcript

START = "system prompt, tools"
UNSEEN = "unaccounted for"
RESULTS = {"shell": "command output", "read": "files read", "edit": "other results", "other": "other results"}
_KINDS = {
    "prompt": "your prompts",
    "reply": "replies",
    "thinking": "thinking",
    "context": "injected text",
    "compaction": "compaction summary",
}
_OPENING = '<sess-report source="'
_REPORT = re.compile(_OPENING + r'([^"]+)"[^>\n]* id="sess:[0-9a-f]{12}"')
_LARGEST = 3
# Code and logs take up to twice the tokens of prose. Growth beyond that is images or hidden thinking.
_DENSEST = 2
_NOTABLE_TOKENS = 500


class Step(Struct):
    """The window at the end of a turn."""

    turn: int
    tokens: int
    measured: bool
    peak: int = 0  # more than `tokens` if it was compacted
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
    results = []
    for (turn, event), density in zip(events[cut:], _densities(transcript.events[cut:]), strict=True):
        size = round(estimate_tokens(event.text) * density)
        if event.kind not in ("interruption", "error"):
            sizes[_kind(event)] += size
        if event.tool:
            sizes["tool calls"] += round(event.tool.input_size / 4 * density)
            results += [Result(turn, event.tool.name, event.tool.target[:500], size)] * (
                size >= _NOTABLE_TOKENS
            )
    tokens = transcript.tokens or (growth[-1].tokens if growth else sizes.total())
    largest = sorted(results, key=lambda result: -result.tokens)[:_LARGEST]
    return Window(tokens, bool(transcript.tokens), growth, _fitted(sizes, start, tokens), largest)


def _kind(event: Event) -> str:
    if event.tool:
        return RESULTS[event.tool.kind]
    return "merged conclusions" if _reports(event) else _KINDS[event.kind]


def _reports(event: Event) -> list[str]:
    """The branches whose merges arrived with the event."""
    return _REPORT.findall(event.text) if event.kind in ("context", "tool") and _OPENING in event.text else []


def _size(event: Event) -> int:
    return estimate_tokens(event.text) + (event.tool.input_size // 4 if event.tool else 0)


def _densities(events: Sequence[Event]) -> list[float]:
    """For each event, what corrects its estimate: the recorded growth between the requests around it."""
    found: list[float] = []
    last = estimated = 0
    for place, event in enumerate(events):
        if event.tokens and event.tokens != last and event.kind != "compaction":
            density = min(max((event.tokens - last) / estimated, 1), _DENSEST) if last and estimated else 1
            found += [density] * (place - len(found))
            last, estimated = event.tokens, 0
        estimated += _size(event)
    return found + [1] * (len(events) - len(found))


def _start(events: Sequence[Event]) -> int:
    """What the first request held besides the conversation."""
    before = 0
    for event in events:
        if event.tokens and event.kind != "compaction":
            return max(event.tokens - before, 0)
        before = (0 if event.kind == "compaction" else before) + _size(event)
    return 0


def _growth(events: Sequence[tuple[int, Event]], start: int) -> list[Step]:
    steps = [Step(0, start, False)]
    running = start
    for turn, event in events:
        if turn == len(steps):
            steps.append(Step(turn, running, False))
        step, is_compaction = steps[-1], event.kind == "compaction"
        if is_compaction:
            step.compactions += 1
            running = event.tokens or start + _size(event)
        else:
            running = (event.tokens or running) + _size(event)
        if event.tokens or is_compaction or not step.measured:
            step.tokens, step.measured = event.tokens or running, bool(event.tokens)
        step.peak = max(step.peak, event.tokens or 0)
        step.merges += [name for name in dict.fromkeys(_reports(event)) if name not in step.merges]
    for step in steps:
        step.peak = max(step.peak, step.tokens)
    return steps[1:]


def _fitted(sizes: Counter[str], start: int, tokens: int) -> list[Share]:
    """Estimates that exceed the total are scaled down: agents drop old thinking and results unrecorded."""
    if start >= tokens:  # an agent's figure after a compaction can leave the system prompt out
        start = 0
    scale = min((tokens - start) / (sizes.total() or 1), 1)
    shares = Counter({START: start} | {kind: int(size * scale) for kind, size in sizes.items()})
    shares[UNSEEN if scale == 1 else shares.most_common(1)[0][0]] += tokens - shares.total()
    return [Share(kind, size) for kind, size in shares.most_common() if size]

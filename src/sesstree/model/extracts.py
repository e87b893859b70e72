"""What can be taken from a conversation without a model."""

from collections.abc import Sequence
from itertools import pairwise

from sesstree.model import commonmark, facts
from sesstree.model.facts import Clean, quote
from sesstree.model.text import count, estimate_tokens, first_sentence, head, shorten, tail
from sesstree.model.transcript import Event, Transcript

EXTRACTED = "Extracted"
_ANSWER_LIMIT = 2500
_LISTED_PROMPTS = 8
_SUBSTANTIAL = 40


def digest(events: Sequence[Event], budget: int) -> str:
    """The newest turns that fit `budget` tokens: prose, and a line for each tool call."""
    kept: list[str] = []
    turns = Transcript(list(events)).turns()
    for turn in reversed(turns):
        text = "\n".join(filter(None, map(_digest_line, turn.events)))
        if estimate_tokens(text) > budget:
            if not kept:  # one huge turn: its prompt and its end
                kept.append(f"{head(_digest_line(turn.events[0]), budget)}\n[…]\n{tail(text, budget)}")
            break
        budget -= estimate_tokens(text)
        kept.append(text)
    if left_out := len(turns) - len(kept):
        kept.append(
            f"[{count(left_out, 'earlier turn')} left out. The first began: {shorten(turns[0].prompt, 300)}]"
        )
    return "\n\n".join(reversed(kept))


def _digest_line(event: Event) -> str:
    if tool := event.tool:
        result = (
            f"\n  {shorten(tail(event.text, 300), 300)}"
            if tool.kind == "shell" and event.text.strip()
            else ""
        )
        return f"[{tool.name}: {shorten(tool.target, 200)} -> {tool.outcome}]{result}"
    label = {"prompt": "User", "reply": "Assistant", "compaction": "Summary of what came before"}.get(
        event.kind
    )
    if label and event.text.strip():
        return f"{label}: {_ends(event.text.strip(), 6000)}"
    return "[The user interrupted]" if event.kind == "interruption" else ""


def _ends(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{head(text, limit * 2 // 3)}\n[…]\n{tail(text, limit // 3)}"


def redirections(events: Sequence[Event]) -> list[str]:
    """What the user said right after stopping the agent."""
    moves = [event for event in events if event.kind in ("prompt", "interruption")]
    return [b.text for a, b in pairwise(moves) if a.kind == "interruption" and b.kind == "prompt"]


def last_answer(events: Sequence[Event]) -> str:
    """The last reply that ended a turn; a remark on the way to a tool call is no answer."""
    for turn in reversed(Transcript(list(events)).turns()):
        steps = [event for event in turn.events if event.kind in ("reply", "tool", "interruption", "error")]
        closing = steps[
            next((n + 1 for n in range(len(steps) - 1, -1, -1) if steps[n].kind != "tool"), 0) - 1 :
        ]
        if closing and closing[0].kind == "reply" and len(closing) == 1 and closing[0].text.strip():
            return closing[0].text.strip()
    return ""


def requests(events: Sequence[Event]) -> list[str]:
    return [event.text for event in events if event.kind == "prompt" and event.text.strip()]


def conclusion(events: Sequence[Event], clean: Clean) -> str:
    """It reports what was said and done, and claims nothing of its own."""
    asked, answer, done = requests(events), clean(last_answer(events)), facts.of(events)
    gist = (
        _gist(answer)
        or f'no answer was given to "{quote(asked[0] if asked else "", 120, clean).rstrip(".?!")}".'
    )
    work = f"{count(done.turns, 'turn')}, with {count(len(done.edited), 'file')} edited"
    parts = [f"## Summary\n\n{EXTRACTED}: {gist}\n\nNo model wrote or checked this. It quotes {work}."]
    shown = [f"- {quote(prompt, 240, clean)}" for prompt in asked]
    if len(shown) > _LISTED_PROMPTS:
        shown[1 : 2 - _LISTED_PROMPTS] = [f"- ({len(shown) - _LISTED_PROMPTS + 1} more)"]
    turned = [f"- {quote(text, 240, clean)}" for text in redirections(events)[-_LISTED_PROMPTS:]]
    quoted = [
        f"> {line}".rstrip() for line in commonmark.close_fence(_ends(answer, _ANSWER_LIMIT)).split("\n")
    ]
    for title, lines in (
        ("What the user asked", shown),
        ("Where the user redirected the agent", turned),
        ("Last answer", quoted if answer else []),
    ):
        parts += ["\n".join([f"## {title}\n", *lines])] if lines else []
    return "\n\n".join(parts)


def _gist(answer: str) -> str:
    """The answer's first sentence that says something, as "Done!" does not."""
    prose = [part for part in answer[:4000].split("```")[::2] for part in part.split("\n")]
    sentences = []
    for line in (
        line.strip("-*> ").replace("**", "") for line in prose if not line.lstrip().startswith(("#", "|"))
    ):
        while line:
            sentences.append(sentence := first_sentence(line))
            line = line[len(sentence) :].strip() if line.startswith(sentence) else ""
    best = next((sentence for sentence in sentences if len(sentence) >= _SUBSTANTIAL), "".join(sentences[:1]))
    return best and best.rstrip(":") + ("" if best[-1] in ".!?…。" else ".")


def state(events: Sequence[Event], clean: Clean) -> list[str]:
    """Notes for a handoff."""
    asked, answer = requests(events), last_answer(events)
    lines = facts.lines(facts.of(events), clean, every_failure=True)
    lines += [
        f'The user redirected the agent: "{quote(text, 240, clean)}"' for text in redirections(events)[-3:]
    ]
    lines += [f'The last request was: "{quote(asked[-1], 400, clean)}"'] if asked else []
    lines += [f'The last answer was: "{quote(answer, 600, clean)}"'] if answer else []
    return [f"{EXTRACTED}: {line}" for line in lines]

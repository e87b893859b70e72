"""What can be taken from a conversation without a model."""

import re
from collections.abc import Sequence
from itertools import pairwise

from sesstree.model import commonmark, facts
from sesstree.model.facts import Clean, quote
from sesstree.model.text import count, estimate_tokens, first_sentence, head, one_line, shorten, tail
from sesstree.model.transcript import Event, Transcript

_OWN_SKILL = re.compile(r"(/|/skill:|\$)(conclude|merge|handoff)")
EXTRACTED = "Extracted"
_ANSWER_LIMIT = 2500
_LISTED_PROMPTS = 8
_SUBSTANTIAL = 40
_FILLER = re.compile(
    r"(?i)(perfect|great|excellent|good|ok|okay)\W*$|here('s| is| are)\b|let me (provide|summar)|summary\b"
)
_NOT_PROSE = re.compile(r"\s*([#|]|[-*+] |\d+[.)] |---|\*\*[^*]*:\*\*$)")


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


def last_answer(events: Sequence[Event]) -> tuple[str, int]:
    """The last reply that ended a turn, and how many turns came after it."""
    for later, turn in enumerate(reversed(Transcript(list(events)).turns())):
        steps = [event for event in turn.events if event.kind in ("reply", "tool", "interruption", "error")]
        # A remark on the way to a tool call is no answer.
        if steps and steps[-1].kind == "reply" and steps[-1].text.strip():
            return steps[-1].text.strip(), later
    return "", 0


def requests(events: Sequence[Event]) -> list[str]:
    prompts = (event.text for event in events if event.kind == "prompt" and event.text.strip())
    return [text for text in prompts if not _OWN_SKILL.fullmatch(text.strip())]


def conclusion(events: Sequence[Event], clean: Clean) -> str:
    """It reports what was said and done, and claims nothing of its own."""
    asked, (answer, later) = requests(events), last_answer(events)
    answer = clean(answer)
    prompts = [f"- {_typed(prompt, 240, clean)}" for prompt in asked]
    if len(prompts) > _LISTED_PROMPTS:
        prompts[1 : 2 - _LISTED_PROMPTS] = [f"- ({len(prompts) - _LISTED_PROMPTS + 1} more)"]
    turned = [f"- {_typed(text, 240, clean)}" for text in redirections(events)[-_LISTED_PROMPTS:]]
    shown = commonmark.close_fence(_ends(answer, _ANSWER_LIMIT)).split("\n") if answer else []
    sections = {
        "Summary": _summary(facts.of(events), _typed(asked[0], 120, clean), answer, later),
        "What the user asked": prompts,
        "Where the user redirected the agent": turned,
        "Last answer": [f"> {line}".rstrip() for line in shown],
    }
    return "\n\n".join("\n".join([f"## {title}\n", *lines]) for title, lines in sections.items() if lines)


def _summary(done: facts.Facts, request: str, answer: str, later: int) -> list[str]:
    if not answer:
        headline = f'the agent did not finish answering "{_one_sentence(_sentences(request))}"'
    else:
        headline = f'the agent {"had said" if later else "ended with"} "{_gist(answer)}"'
        headline += f", then left {count(later, 'request')} unanswered" if later else ""
    edited = count(len(done.edited), "file") if done.edited else "no file"
    work = f"The work took {count(done.turns, 'turn')}, and the agent's edit tools changed {edited}."
    return [f"{EXTRACTED}: {headline}.", "", f"{work} No model wrote or checked this."]


def _gist(answer: str) -> str:
    """Its opening words, less "Perfect!" and "Here is a summary:". A list's first item would mislead."""
    lines = [
        line for part in head(answer, 4000).split("```")[::2] for line in part.split("\n") if line.strip()
    ]
    prose = [line for line in lines if not _NOT_PROSE.match(line)] or lines or [answer]
    sentences = [each for line in prose for each in _sentences(line.replace("**", "").strip("-*#> "))]
    chosen: list[str] = []
    for sentence in [each for each in sentences if not _FILLER.match(each)] or sentences:
        chosen.append(sentence)
        if sum(map(len, chosen)) >= _SUBSTANTIAL:
            break
    return shorten(_one_sentence(chosen), 220)


def _sentences(line: str) -> list[str]:
    found = []
    while line := one_line(line):
        found.append(sentence := first_sentence(line))
        line = line.removeprefix(sentence) if line.startswith(sentence) else ""
    return found


def _one_sentence(sentences: Sequence[str]) -> str:
    """The log shows a summary's first sentence only."""
    return " … ".join(sentence.rstrip(".:!?。！？") for sentence in sentences)


def _typed(prompt: str, limit: int, clean: Clean) -> str:
    """In some agents a backslash is how one types a new line."""
    return quote(prompt.replace("\\\r\n", "\n").replace("\\\n", "\n"), limit, clean)


def state(events: Sequence[Event], clean: Clean) -> list[str]:
    """Notes for a handoff."""
    asked, (answer, later) = requests(events), last_answer(events)
    lines = facts.lines(facts.of(events), clean, with_failures=True)
    lines += [
        f'The user redirected the agent: "{_typed(text, 240, clean)}"' for text in redirections(events)[-3:]
    ]
    if asked:
        lines.append(f'The last request was: "{_typed(asked[-1], 400, clean)}"')
    if answer:
        which = "It has no answer. The answer to an earlier one" if later else "The last answer"
        lines.append(f'{which} was: "{quote(answer, 600, clean)}"')
    return [f"{EXTRACTED}: {line}" for line in lines]

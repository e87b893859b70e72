"""What a branch did, computed from its tool calls. Models are poor at keeping track of this."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from sesstree.model.text import count, estimate_tokens, head, one_line, shorten
from sesstree.model.transcript import Event

Clean = Callable[[str], str]  # the redactor

_LEAD = "Computed by sess"
_COMPUTED = re.compile(
    rf"{_LEAD}.*|- (Files edited: |Ran [\d,]+ command|Unverified: |`[^`]*` (exited 0|failed|did not finish)).*"
)
_READ_AHEAD = 8000  # characters past a cut that the redactor is shown
_LISTED_FILES = 15
_LISTED_COMMANDS = 6

_PROGRAMS = (
    r"pytest|tox|nox|ruff|mypy|pyright|make|just|cmake|ctest|cargo|go|npm|npx|pnpm|yarn|bun|deno|jest|vitest|tsc"
    r"|eslint|mvn|gradle|gradlew|mix|rake|rspec|bundle|dotnet|swift|phpunit"
)
_CHECK = re.compile(rf"(?:^|[;&|] ?|\brun | -m )(?:\w+=\S* )*(?:\S*/)?(?:{_PROGRAMS})(?:\s|$)")
_COMMAND = re.compile(
    rf"(?:\w+=\S* )*(?:\./\S+|(?:{_PROGRAMS}"
    r"|python3?|uv|pip|node|git|gh|curl|docker|kubectl|psql|grep|rg|bash|sh) \S|pytest$)"
)
_OWN_CALL = re.compile(r"(?:^|[\s/;&|])sess'? (?:conclude|merge|fork|handoff|note|lesson|log|status|brief)\b")


class Command(Struct):
    text: str
    runs: int = 0
    failures: int = 0
    outcome: str = ""  # of the last run

    def line(self, clean: Clean) -> str:
        if self.outcome == "failed":
            result = "failed" + (f" {self.failures} times" if self.failures > 1 else "")
        elif self.outcome == "unfinished":
            result = "did not finish"
        else:
            result = "exited 0" + (f" after {count(self.failures, 'failure')}" if self.failures else "")
        return f"{code(quote(self.text, 100, clean))} {result}."


class Facts(Struct):
    turns: int
    edited: list[str]
    commands: list[Command]  # in the order of their last run


def code(text: str) -> str:
    return f"`{text.replace('`', chr(39))}`"


def quote(text: str, limit: int, clean: Clean) -> str:
    """Redacted first: a credential is known by its end and its neighbours too."""
    start = head(text, limit + _READ_AHEAD)
    return shorten(clean(start) + (" …" if start != text else ""), limit)


def of(events: Sequence[Event]) -> Facts:
    commands: dict[str, Command] = {}
    edited = {}
    for tool in (event.tool for event in events if event.tool and event.tool.target):
        if tool.kind == "edit" and tool.outcome == "ok":
            edited.update(dict.fromkeys(tool.target.split("\n")))
        elif tool.kind == "shell" and tool.outcome != "refused" and not _OWN_CALL.search(tool.target[:300]):
            command = commands.pop(tool.target, None) or Command(tool.target)
            command.runs += 1
            command.failures += tool.outcome == "failed"
            command.outcome = tool.outcome
            commands[tool.target] = command
    return Facts(sum(event.kind == "prompt" for event in events), list(edited), list(commands.values()))


def lines(facts: Facts, clean: Clean, *, every_failure: bool = False) -> list[str]:
    """Tests and builds are named; other commands are only counted, since they are the noise."""
    found = []
    if facts.edited:
        more = len(facts.edited) - _LISTED_FILES
        names = ", ".join(map(code, facts.edited[:_LISTED_FILES]))
        found.append(f"Files edited: {names}{f' and {more} more' * (more > 0)}.")
    if facts.commands:
        runs, failures = (
            sum(getattr(command, field) for command in facts.commands) for field in ("runs", "failures")
        )
        found.append(f"Ran {count(runs, 'command')}; {failures or 'none'} failed.")
    telling = [
        command
        for command in facts.commands
        if _CHECK.search(command.text[:300]) or (every_failure and command.outcome == "failed")
    ]
    return found + [command.line(clean) for command in telling[-_LISTED_COMMANDS * (1 + every_failure) :]]


def section(facts: Facts, doubts: Sequence[str], clean: Clean, *, every_failure: bool = False) -> str:
    found = lines(facts, clean, every_failure=every_failure) + [f"Unverified: {doubt}." for doubt in doubts]
    listed = "\n".join(f"- {line}" for line in found)
    return clean(f"\n\n## Facts\n\n{_LEAD}:\n\n{listed}") if found else ""


def is_section(text: str) -> bool:
    return text.lstrip().startswith(_LEAD)


def added_by_hand(text: str) -> str:
    """What stands in the Facts section besides the facts. It is the last, so appended text lands there."""
    return "\n".join(line for line in text.split("\n") if not _COMPUTED.fullmatch(line.strip())).strip("\n")


def never_run(evidence: str, events: Iterable[Event]) -> list[str]:
    """The commands quoted in `evidence` whose words stand, in order, in no command that was run."""
    shell = (event.tool for event in events if event.tool and event.tool.kind == "shell")
    ran = [
        _words(tool.target)
        for tool in shell
        if tool.outcome != "refused" and not _OWN_CALL.search(tool.target[:300])
    ]
    programs = {words[0] for words in ran if words}
    prompted = re.findall(r"^ *\$ (.+)$", evidence, re.MULTILINE)
    fenced = [line for block in evidence.split("```")[1::2] for line in block.split("\n")[1:]]
    spans = [span.strip().removeprefix("$ ") for span in (*re.findall(r"`([^`\n]+)`", evidence), *fenced)]
    quoted = prompted + [
        span for span in spans if _COMMAND.match(span) or (" " in span and span.split()[0] in programs)
    ]
    return [
        one_line(each)
        for each in dict.fromkeys(quoted)
        if not any(_within(_words(each), words) for words in ran)
    ]


def _words(command: str) -> list[str]:
    """Without quotes and folders, which a report leaves out."""
    words = re.split(r"[\s;&|()]+", re.sub(r"[\"']|\.\.\.|…", "", command))
    return [word.rstrip("/").rpartition("/")[2] for word in words if word]


def _within(part: list[str], whole: list[str]) -> bool:
    rest = iter(whole)
    return all(word in rest for word in part)


def growth(inherited: Sequence[Event], own: Sequence[Event]) -> int:
    """The tokens that a session's own turns added, through compactions. Estimated where none are recorded."""
    last = next((event.tokens for event in reversed(inherited) if event.tokens), None)
    total = 0
    for event in own:
        if event.kind == "compaction":
            last = None
        elif event.tokens:
            total += max(event.tokens - (last or event.tokens), 0)
            last = event.tokens
    return total or sum(estimate_tokens(event.text) for event in own)

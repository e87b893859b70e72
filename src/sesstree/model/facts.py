"""What a branch did, computed from its tool calls. Models are poor at keeping track of this."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from sesstree.model.text import count, estimate_tokens, head, one_line, shorten
from sesstree.model.transcript import Event

Clean = Callable[[str], str]  # the redactor

_LEAD = "Computed by sess"
_COMPUTED = re.compile(
    rf"{_LEAD}.*|- (Files edited: |Ran [\d,]+ command|Unverified: |`[^`]*` (exited 0|failed|did not finish|ran)).*"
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
# What agents append to keep output short. After a pipe, the exit status is that of `head` or `tail`.
_TRIMMING = re.compile(r"(?: 2>&1)?( \| (?:head|tail)(?: -n)?(?: -?\d+)?)?\Z")
_LAST_COMMANDS = 3
_NOT_RUN = re.compile(
    r"(?i)(\bnot|n[’']t|\bnever)( yet| been| be){0,2} (run|ran|tried|tested)\b|\buntested\b"
)
_VERSION_OR_MESSAGE = re.compile(r"\S+ (?:[<>=~^v]{0,2} ?\d[\d.]*$|=|version \d)|\S+:(?: |$)")
_OWN_CALL = re.compile(r"(?:^|[\s/;&|])sess'? (?:conclude|merge|fork|handoff|note|lesson|log|status|brief)\b")


class Command(Struct):
    text: str
    runs: int = 0
    failures: int = 0
    outcome: str = ""  # of the last run; "piped" where a pipe hid it

    def line(self, clean: Clean) -> str:
        if self.outcome == "failed":
            result = "failed" + (f" {self.failures} times" if self.failures > 1 else "")
        elif self.outcome == "piped":
            result = "ran, but a pipe hid its exit status"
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
            trimming = _TRIMMING.search(tool.target, max(len(tool.target) - 40, 0))
            text = tool.target.removesuffix(trimming[0] if trimming else "")
            command = commands[text] = commands.pop(text, Command(text))
            command.runs += 1
            command.failures += tool.outcome == "failed"
            command.outcome = "piped" if tool.outcome == "ok" and trimming and trimming[1] else tool.outcome
    return Facts(sum(event.kind == "prompt" for event in events), list(edited), list(commands.values()))


def lines(facts: Facts, clean: Clean, *, with_failures: bool = False) -> list[str]:
    """Tests and builds are named; other commands are only counted, since they are the noise."""
    found = []
    if facts.edited:
        more = len(facts.edited) - _LISTED_FILES
        names = ", ".join(map(code, facts.edited[:_LISTED_FILES]))
        found.append(f"Files edited: {names}{f' and {more} more' if more > 0 else ''}.")
    if facts.commands:
        runs = sum(command.runs for command in facts.commands)
        failures = sum(command.failures for command in facts.commands)
        found.append(f"Ran {count(runs, 'command')}; {failures or 'none'} failed.")

    def is_telling(command: Command) -> bool:
        # One failure long ago was most likely mended by a slightly different command.
        stands = command.failures > 1 or command in facts.commands[-_LAST_COMMANDS:]
        return bool(_CHECK.search(command.text[:300])) or (
            with_failures and command.outcome == "failed" and stands
        )

    return found + [
        command.line(clean) for command in list(filter(is_telling, facts.commands))[-_LISTED_COMMANDS:]
    ]


def section(facts: Facts, doubts: Sequence[str], clean: Clean, *, with_failures: bool = False) -> str:
    found = lines(facts, clean, with_failures=with_failures) + [f"Unverified: {doubt}." for doubt in doubts]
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
    commands = {tool.target for tool in shell if tool.outcome != "refused"}
    ran = [_words(command) for command in commands if not _OWN_CALL.search(command[:300])]
    quoted = _quoted_commands(evidence, {words[0] for words in ran if words})
    return [each for each in quoted if not any(_within(_words(each), words) for words in ran)]


def _quoted_commands(evidence: str, programs: set[str]) -> list[str]:
    """Without those that the text itself says were not run."""

    def is_command(text: str) -> bool:
        return bool(_COMMAND.match(text)) or (" " in text and text.split()[0] in programs)

    found = []
    is_fenced = False
    for line in map(one_line, evidence.split("\n")):
        if line.startswith(("```", "~~~")):
            is_fenced = not is_fenced
        elif line.startswith("$ "):
            found.append(line[2:])
        elif is_fenced or not _NOT_RUN.search(line):
            spans = [line] if is_fenced else re.findall(r"`([^`]+)`", line)
            found += filter(is_command, (span.strip().removeprefix("$ ") for span in spans))
    # A comment, or a value that is no longer there to compare.
    bare = (command.partition(" #")[0] for command in found if "[redacted]" not in command)
    return list(dict.fromkeys(command for command in bare if not _VERSION_OR_MESSAGE.match(command)))


def _words(command: str) -> list[str]:
    """Without quotes, folders and `<placeholders>`, which a report leaves out or makes up."""
    words = re.split(r"[\s;&|()]+", re.sub(r"[\"']|\.\.\.|…|<[\w -]{1,30}>|(?<=python)[\d.]+", "", command))
    return [word.rstrip("/").rpartition("/")[2] for word in words if word not in ("", ".")]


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

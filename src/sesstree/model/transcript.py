"""A conversation in the one shape that every agent's is read into."""

from typing import Literal

from msgspec import Struct

EventKind = Literal[
    "prompt",  # typed by the user, a skill call included; it begins a turn
    "reply",  # the model's prose
    "thinking",
    "tool",  # a call with its result, or a shell command that the user ran inside the agent
    "context",  # text that the agent or a hook put before the model; the blocks of sess arrive as this
    "compaction",  # earlier events have left the window; `text` is the summary that replaced them
    "interruption",  # the user stopped the model
    "error",  # the provider's refusal (quota, login), recorded in place of a reply
]
ToolKind = Literal["shell", "read", "edit", "other"]
Outcome = Literal["ok", "failed", "refused", "unfinished"]


class Tool(Struct, frozen=True, gc=False):
    name: str
    kind: ToolKind = "other"
    target: str = ""  # a shell call's command; the file that was read or edited
    span: str = ""  # which part was read, in any form that is equal for equal ranges
    outcome: Outcome = "ok"  # "refused" means that it never ran
    input_size: int = 0  # characters


class Event(Struct, gc=False):
    kind: EventKind
    text: str = ""  # for a tool, the result as the model saw it
    id: str = ""  # the agent's own, kept by its forks where they keep ids
    tool: Tool | None = None
    # The recorded size of the context at the request that produced this event; for a compaction, after it.
    tokens: int | None = None


class Turn(Struct):
    """A prompt and all that answers it."""

    number: int
    events: list[Event]

    @property
    def prompt(self) -> str:
        return self.events[0].text


class Transcript(Struct):
    """The active history, oldest first: with what was compacted, without rewound turns and subagents."""

    events: list[Event]
    tokens: int | None = None  # in context now, as recorded; None where the agent has not said
    window: int | None = None  # only where the agent records it
    title: str = ""
    cwd: str = ""
    warnings: list[str] = []  # damage that was stepped over
    unqueued: int = 0  # how often the user took back prompts that waited for a turn to end

    def turns(self) -> list[Turn]:
        turns: list[Turn] = []
        for event in self.events:
            if event.kind == "prompt":
                turns.append(Turn(len(turns) + 1, []))
            if turns:
                turns[-1].events.append(event)
        return turns


class Session(Struct, frozen=True):
    """Where one of an agent's conversations is. Cheap to get, unlike its transcript."""

    agent: str
    id: str
    path: str  # the transcript file, or the database that holds it
    cwd: str = ""  # the folder that it works in
    title: str = ""  # its name, else the start of its first prompt
    updated: float = 0  # seconds since the epoch
    parent: str | None = None  # the session that it was forked from; set only by Agent.sessions


class Passage(Struct, frozen=True, gc=False):
    """One prompt or reply, for the search index."""

    key: str  # equal in a fork and in the session that it inherited the passage from
    turn: int
    text: str
    is_prompt: bool = False

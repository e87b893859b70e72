"""What sess needs from a coding agent."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Protocol

from msgspec import Struct

from sesstree.errors import SessError
from sesstree.model.transcript import Passage, Session, Transcript

Capability = Literal[
    "session-id",  # a command run inside a session can tell which one it is in
    "liveness",  # running sessions can be told from closed ones
    "lineage",  # the parent of a fork made with the agent's own command can be recovered
    "running-setup",  # a session that was already running when sess was set up receives merges
    "status-line",
]
CAPABILITIES: dict[Capability, str] = {
    "session-id": "knows its session",
    "liveness": "shows as live",
    "lineage": "parents of native forks",
    "running-setup": "set-up while running",
    "status-line": "status line",
}
Failure = Literal["login", "quota", "too-long", "other"]


class ModelError(SessError):
    """The agent's model did not answer."""

    def __init__(self, failure: Failure, message: str) -> None:
        super().__init__(message)
        self.failure = failure


class Peek(Protocol):
    """The little that the hook, the status line and `log` read of a session.

    It runs with every prompt: it imports only os, json and their like, and reads only a file's end.
    """

    # In a hook's environment, this variable tells one running copy of the agent from another. May be "".
    PROCESS_VARIABLE: str

    def context_tokens(self, session_id: str, path: str) -> int | None:
        """The same figure as `Transcript.tokens`; None for a missing file."""

    def advance(self, session_id: str, path: str, cursor: str) -> str | None:
        """A cursor for the history's present end, or None if it did more than grow since `cursor`.

        A rewind or compaction gives None. The cursor "" always advances, even on a missing file.
        """


class Site(Struct, frozen=True):
    """Where sess is set up, and how the agent calls it from there."""

    root: Path  # the checkout: the project's root, or one of its worktrees
    folder: Path  # where the agent runs: `root` or a folder below it
    executable: str  # the absolute path of sess, for hooks
    shell_name: str  # "sess" where the PATH finds it, else the quoted executable; for skills


class Change(Struct, frozen=True):
    """A file that set-up wrote or took back."""

    path: Path
    what: str  # "hooks", "skills", "status line"...
    created: bool = False  # sess made the file, so git is told to ignore it


class Readiness(Struct, frozen=True):
    """Whether the agent will call the hook."""

    state: Literal["ready", "missing", "needs-consent"]
    advice: str = ""  # what the user has to do in the agent, or should know


class Launch(Struct, frozen=True):
    argv: list[str]
    cwd: str


class Forked(Struct, frozen=True):
    session: Session
    turns: int  # how many it inherited, counted as `read(session).turns()` does


class Standing(Struct, frozen=True):
    """Something that is in the window before the first prompt."""

    kind: Literal["instructions", "rule", "memory", "skill", "mcp"]
    name: str  # a path, or the skill's or server's name
    text: str  # what is loaded: for a skill, its description; "" where that cannot be known


class Agent(ABC):
    """An adapter is a guest: it never changes a transcript that exists, and only `ask` calls a model.

    Its module is imported by every command, so it loads what else it needs inside its methods.
    A failure that the user can act on is a SessError.
    """

    name: ClassVar[str]
    title: ClassVar[str]  # as its makers write it
    tested_version: ClassVar[str]
    skill_prefix: ClassVar[str] = "/"  # what the user types before a skill's name
    lacks: ClassVar[frozenset[Capability]] = frozenset()
    # Set by the agent for the commands that it runs. No agent that sess starts inherits them.
    session_variables: ClassVar[tuple[str, ...]]
    # It deletes old transcripts, so sess keeps a private copy of `Session.path` for `restore`.
    expires: ClassVar[bool] = False
    compact_command: ClassVar[str] = "/compact"
    # A session that began before set-up never calls the hook, so only `append` can reach it.
    loads_hooks_once: ClassVar[bool] = False
    consent: ClassVar[str] = ""  # what the user must trust in the agent before it calls the hook

    def __init__(
        self, env: Mapping[str, str], child_env: Mapping[str, str], command: str, cache: Path
    ) -> None:
        self.env = env  # of this process: the only way to the user's home and settings
        self.child_env = child_env  # for processes to start: `env` less every agent's session variables
        self.command = command  # the executable, or the user's wrapper
        self.cache = cache  # a private folder outside the project; may be absent, read-only or deleted

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or self.env["USERPROFILE"])

    # Find. None of these starts the agent.

    def executable(self) -> str | None:
        return shutil.which(self.command, path=self.env.get("PATH"))

    @abstractmethod
    def inside(self) -> bool:
        """Whether this process was started by one of the agent's sessions."""

    @abstractmethod
    def current_session_id(self) -> str | None:
        """The session that started this process, if that is known for certain."""

    @abstractmethod
    def find(self, session_id: str) -> Session | None: ...

    @abstractmethod
    def sessions(self, folders: Sequence[Path]) -> list[Session]:
        """Every conversation that works in or below `folders`, with its parent. No subagents."""

    def live(self, folders: Sequence[Path]) -> list[str]:
        """The ids of running sessions in or below `folders`, once for each process that has one open."""
        return []

    # Read

    @abstractmethod
    def read(self, session: Session) -> Transcript: ...

    @abstractmethod
    def read_file(self, path: Path) -> Transcript | None:
        """Read a transcript from anywhere; None if it is not in this agent's format."""

    def first_prompt(self, session: Session) -> str:
        return next((event.text for event in self.read(session).events if event.kind == "prompt"), "")

    def prose(self, session: Session, cursor: str) -> tuple[list[Passage], str]:
        """The prompts and replies since `cursor` ("" for all; repeats are harmless), and the next cursor."""
        passages = [
            Passage(event.id or f"{session.id}:{turn.number}:{place}", turn.number, event.text, not place)
            for turn in self.read(session).turns()
            for place, event in enumerate(turn.events)
            if event.kind in ("prompt", "reply")
        ]
        return passages, ""

    def standing_load(self, folder: Path) -> list[Standing]:
        """What a new session in `folder` loads."""
        return []

    # Make and open. A `seed` is text for the model alone: it reads back as a "context" event, is sent
    # with every later request, and starts no turn.

    @abstractmethod
    def fork(self, session: Session, *, through: int | None, cwd: Path, title: str, seed: str) -> Forked:
        """Copy the history through turn `through` (None: all of it) into a new session that works in `cwd`.

        The fork can be resumed at once, also from the agent's own list. A turn that is still running, such
        as the one that called sess, is left out. An empty `seed` adds nothing.
        """

    @abstractmethod
    def create(self, *, cwd: Path, title: str, seed: str) -> Session:
        """A new session that holds only `seed`."""

    def discard(self, session: Session) -> None:
        """Delete a session that `fork` or `create` has just made for a command that then failed."""
        Path(session.path).unlink(missing_ok=True)

    @abstractmethod
    def resume(self, session: Session, arguments: Sequence[str]) -> Launch:
        """How to open the session in the agent's terminal interface."""

    def restore(self, session_id: str, copy: Path, cwd: Path) -> Session:
        """Put back a transcript that the agent has deleted. Called only where `expires`."""
        raise NotImplementedError

    @abstractmethod
    def ask(self, session: Session | None, prompt: str, cwd: Path) -> str:
        """The model's answer in a throw-away fork of `session`, or in a clean context.

        It can change nothing, runs no hook of sess and leaves no session behind, even after Ctrl-C.
        Raises ModelError, within seconds.
        """

    # Deliver

    @abstractmethod
    def readiness(self, site: Site) -> Readiness: ...

    @property
    def can_append(self) -> bool:
        return type(self).append is not Agent.append

    def append(self, session: Session, text: str) -> bool:
        """Add `text` to the history as a seed is added, through an interface that the agent supports.

        Tried when the hook cannot be relied on. False if it cannot be done now.
        """
        return False

    @abstractmethod
    def install(self, site: Site) -> list[Change]:
        """Add the hook and skills, and the status line if the user has none. A second call does nothing."""

    def add_status_line(self, site: Site) -> list[Change]:
        """Show the status line of sess beside the user's own."""
        return []

    @abstractmethod
    def uninstall(self, site: Site) -> list[Change]: ...

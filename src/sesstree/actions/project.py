"""What every action starts from: the project, its store, its settings and the user's agents."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from sesstree import agents, files
from sesstree.agents.base import Agent
from sesstree.errors import Damage, SessError
from sesstree.model.settings import FORMAT, Settings
from sesstree.model.text import printable
from sesstree.store import layout
from sesstree.store.change import Change
from sesstree.store.snapshot import Snapshot
from sesstree.store.store import PATIENCE_SECONDS, Store

# Asks a person which of the choices they mean, and returns its index.
Picker = Callable[[str, Sequence[str]], int]


class Project:
    def __init__(
        self,
        cwd: Path,
        env: Mapping[str, str],
        *,
        terminal: str = "",
        picker: Picker | None = None,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        self.cwd = cwd.resolve()
        self.env = env
        self.terminal = terminal  # a name for the terminal that sess runs in; "" without one
        self.picker = picker
        root, checkout = layout.project(str(self.cwd))
        self.root = Path(root)  # holds the store
        self.checkout = Path(checkout)  # holds `cwd`: the root, or one of its worktrees
        self.store = Store(self.root, patience)
        self.remarks: list[str] = []  # things that the user should know besides the result
        self._snapshot: Snapshot | None = None
        self._agents: dict[str, Agent] = {}

    # The store

    @property
    def snapshot(self) -> Snapshot:
        """Read once, and kept up to date with this process's own changes."""
        self._snapshot = self._snapshot or self.store.read()
        return self._snapshot

    def refresh(self) -> None:
        self._snapshot = None
        self.__dict__.pop("settings", None)

    @contextmanager
    def change(self, kind: str) -> Iterator[Change]:
        from sesstree.actions import derived

        # The briefs are written under the lock too, or a slow process would overwrite newer ones.
        with self.store.locked():
            with self.store.change(kind) as change:
                yield change
            self._snapshot = change.snapshot
            with suppress(OSError, SessError):  # the next change writes them again
                derived.write_briefs(self)

    @contextmanager
    def unless_stored(self) -> Iterator[ExitStack]:
        """For what is made ahead of a change: the callbacks run only if the change is never stored."""
        commits = self.store.journal.commits
        with ExitStack() as take_back:
            try:
                yield take_back
                take_back.pop_all()
            finally:
                if self.store.journal.commits > commits:
                    take_back.pop_all()

    @contextmanager
    def aftermath(self, step: str) -> Iterator[None]:
        """For what follows a stored change. Its failure is a remark, since the command has not failed."""
        try:
            yield
        except (OSError, SessError) as error:
            self.remarks.append(f"The change is stored, but sess could not {step}: {error}")

    @cached_property
    def settings(self) -> Settings:
        """The project's win over the user's, but a clone never names an executable."""
        chosen = {key: value for key, value in self.snapshot.settings.items() if key != "executables"}
        path = layout.user_config(self.env)
        if not (data := files.read(path)):
            return Settings(**chosen)
        from sesstree.store import parsing

        try:
            return Settings(**{**parsing.config(data), **chosen})
        except Damage as damage:
            raise damage.refusal(path) from None
        except parsing.NewerFormat as newer:
            raise SessError(
                f"{path} is format {newer}; this sess reads up to {FORMAT}", "upgrade sess"
            ) from None

    def user_cache(self, *parts: str) -> Path:
        """A private folder outside the project, for what can be derived again."""
        return Path(layout.user_folder(self.env, "XDG_CACHE_HOME", ".cache"), *parts)

    @cached_property
    def checkouts(self) -> list[Path]:
        from sesstree.repo import state

        return state.checkouts(self.root)

    def checkout_of(self, folder: str | Path) -> Path:
        """The checkout that a session's folder is in."""
        holders = [checkout for checkout in self.checkouts if Path(folder).is_relative_to(checkout)]
        return max(holders, key=lambda checkout: len(checkout.parts), default=self.root)

    def clean(self, text: str) -> str:
        """The one gate for text that is committed, injected or exported."""
        from sesstree.redaction import redact

        home = self.env.get("HOME") or self.env.get("USERPROFILE", "")
        return redact(printable(text), [str(checkout) for checkout in self.checkouts], home)

    # Agents

    def agent(self, name: str) -> Agent:
        if name not in agents.NAMES:
            raise SessError(f"there is no agent named '{name}'", f"use one of {', '.join(agents.NAMES)}")
        if name not in self._agents:
            command = os.path.expanduser(self.settings.executables.get(name, name))
            self._agents[name] = agents.adapter(name)(
                self.env, self.child_env, command, self.user_cache(name)
            )
        return self._agents[name]

    @property
    def agents(self) -> list[Agent]:
        return [self.agent(name) for name in agents.NAMES]

    @cached_property
    def child_env(self) -> dict[str, str]:
        """An agent that inherits these takes itself for a nested run, and may save no transcript."""
        markers = {variable for name in agents.NAMES for variable in agents.adapter(name).session_variables}
        return {name: value for name, value in self.env.items() if name not in markers}

    def default_agent(self) -> Agent | None:
        """The one that the settings name, else the one that the project uses, else the first installed."""
        used = [binding.agent for binding in reversed(self.snapshot.all_bindings.values())]
        inside = [agent.name for agent in self.agents if agent.inside()]
        wishes = [*filter(None, [self.settings.agent]), *inside, *used[:1], *agents.NAMES]
        return next((self.agent(name) for name in wishes if self.agent(name).executable()), None)

    @property
    def inside_agent(self) -> bool:
        return any(agent.inside() for agent in self.agents)

    @cached_property
    def inside(self) -> tuple[Agent, str] | None:
        """The session that this command runs in."""
        from sesstree.agents.wire import is_session_id

        found = [
            (agent, session_id)
            for agent in self.agents
            if (session_id := agent.current_session_id()) and is_session_id(session_id)
        ]
        if len(found) > 1:
            # One agent was started from another's shell. The inner one has written its transcript last.
            found.sort(key=lambda pair: -session.updated if (session := pair[0].find(pair[1])) else 0)
        return found[0] if found else None

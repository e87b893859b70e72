"""Codex CLI. Its files are only read; every change goes through its app-server."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from sesstree.agents import wire
from sesstree.agents.base import Agent, Change, Forked, Launch, Readiness, Site, Standing
from sesstree.agents.codex import catalog
from sesstree.errors import SessError
from sesstree.model.transcript import Session, Transcript


class Adapter(Agent):
    name = "codex"
    title = "Codex"
    tested_version = "0.177.4"
    skill_prefix = "$"
    lacks = frozenset({"status-line"})
    loads_hooks_once = True
    consent = "the folder and the hooks"
    session_variables = ("CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID")

    @property
    def folder(self) -> Path:
        return Path(os.path.abspath(self.env.get("CODEX_HOME") or self.home / ".codex"))

    def executable(self) -> str | None:
        """Codex's login shell can reset the PATH, but npm's launcher says where the package is."""
        found, package = super().executable(), self.env.get("CODEX_MANAGED_PACKAGE_ROOT")
        if found or not package or self.command != self.name:
            return found
        # The native program, since Node may have left the PATH too.
        scopes = (Path(package, "node_modules/@openai"), Path(package).parent)
        return next(
            (str(path) for scope in scopes for path in scope.glob("codex-*/vendor/*/bin/codex")), None
        )

    def inside(self) -> bool:
        return bool(self.env.get("CODEX_THREAD_ID"))

    def current_session_id(self) -> str | None:
        session_id = self.env.get("CODEX_THREAD_ID", "")
        return session_id if wire.is_session_id(session_id) else None

    def find(self, session_id: str) -> Session | None:
        return catalog.find(self.folder, session_id)

    def sessions(self, folders: Sequence[Path]) -> list[Session]:
        return catalog.sessions(self.folder, folders)

    def live(self, folders: Sequence[Path]) -> list[str]:
        return catalog.live(self.folder, folders)

    def _current(self, session: Session) -> Session:
        """A rewind or archiving moves a session to another file."""
        return replace(session, path=catalog.newest_file(self.folder, session.id) or session.path)

    def read(self, session: Session) -> Transcript:
        from sesstree.agents.codex import history

        try:
            return history.read(self._current(session).path).transcript(session.title)
        except OSError as error:
            raise SessError(
                f"cannot read Codex's session {session.id}: {error}", "run `sess doctor`"
            ) from None

    def read_file(self, path: Path) -> Transcript | None:
        from sesstree.agents.codex import history, rollout

        if path.match("rollout-*.jsonl.zst") or rollout.header(str(path)):
            return history.read(str(path)).transcript()
        return None

    def standing_load(self, folder: Path) -> list[Standing]:
        from sesstree.agents.codex import config

        return config.standing_load(self.folder, self.home, folder)

    def fork(self, session: Session, *, through: int | None, cwd: Path, title: str, seed: str) -> Forked:
        from sesstree.agents.codex import threads

        return threads.fork(self, self.folder, self._current(session), through, cwd, title, seed)

    def create(self, *, cwd: Path, title: str, seed: str) -> Session:
        from sesstree.agents.codex import threads

        return threads.create(self, self.folder, cwd, title, seed)

    def discard(self, session: Session) -> None:
        from sesstree.agents.codex import threads

        threads.discard(self, self.folder, session)

    def resume(self, session: Session, arguments: Sequence[str]) -> Launch:
        from sesstree.agents import process

        return Launch([process.require(self), "resume", session.id, *arguments], session.cwd)

    def ask(self, session: Session | None, prompt: str, cwd: Path) -> str:
        from sesstree.agents.codex import ask

        return ask.ask(self, self.folder, session and self._current(session), prompt, cwd)

    def append(self, session: Session, text: str) -> bool:
        from sesstree.agents.codex import threads

        return threads.append(self, self.folder, session, text)

    def readiness(self, site: Site) -> Readiness:
        from sesstree.agents.codex import setup

        return setup.readiness(site, self.folder)

    def install(self, site: Site) -> list[Change]:
        from sesstree.agents.codex import setup

        return setup.install(site)

    def uninstall(self, site: Site) -> list[Change]:
        from sesstree.agents.codex import setup

        return setup.uninstall(site)

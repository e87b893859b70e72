"""OpenCode: read from its database, written through `opencode import` and its HTTP API."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from sesstree.agents import presence, wire
from sesstree.agents.base import Agent, Change, Forked, Launch, Readiness, Site, Standing
from sesstree.agents.opencode import peek
from sesstree.errors import SessError
from sesstree.model.transcript import Session, Transcript

if TYPE_CHECKING:
    from sesstree.agents.opencode.database import Database
    from sesstree.agents.opencode.history import History, Message

_SESSION_VARIABLE = "SESS_OPENCODE_SESSION"  # set by the plugin


class Adapter(Agent):
    name = "opencode"
    title = "OpenCode"
    tested_version = "1.19.5"
    lacks = frozenset({"status-line"})
    loads_hooks_once = True
    session_variables = ("OPENCODE", "OPENCODE_PID", _SESSION_VARIABLE)

    @property
    def folder(self) -> Path:
        return Path(peek.data_folder(self.env))

    @property
    def database_path(self) -> str:
        return peek.locate(self.env)

    @property
    def user_config(self) -> Path:
        return Path(self.env.get("XDG_CONFIG_HOME") or self.home / ".config", "opencode")

    def inside(self) -> bool:
        return "OPENCODE_PID" in self.env

    def current_session_id(self) -> str | None:
        if not self.inside() or not os.path.isfile(self.database_path):
            return None
        with self._database() as database:
            exported = self.env.get(_SESSION_VARIABLE, "")
            return database.top(exported) if wire.is_session_id(exported) else database.running_sess()

    def find(self, session_id: str) -> Session | None:
        is_ours = session_id.startswith("ses") and wire.is_session_id(session_id)
        if not is_ours or not os.path.isfile(self.database_path):
            return None
        with self._database() as database:
            return database.find(session_id)

    def sessions(self, folders: Sequence[Path]) -> list[Session]:
        if not os.path.isfile(self.database_path):
            return []
        with self._database() as database:
            return database.sessions(folders)

    def live(self, folders: Sequence[Path]) -> list[str]:
        return [record.session for record in presence.running(self.folder, folders)]

    def read(self, session: Session) -> Transcript:
        from sesstree.agents.opencode import events

        return events.transcript(self._history(session))

    def read_file(self, path: Path) -> Transcript | None:
        from sesstree.agents.opencode import events, saved

        history = saved.read(path)
        return events.transcript(history) if history else None

    def standing_load(self, folder: Path) -> list[Standing]:
        from sesstree.agents.opencode import standing

        return standing.load(self.env, self.home, self.user_config, folder)

    def fork(self, session: Session, *, through: int | None, cwd: Path, title: str, seed: str) -> Forked:
        from sesstree.agents.opencode import transfer

        history = self._history(session)
        messages = self.inheritance(session, history)
        prompts = [place for place, message in enumerate(messages) if message.is_prompt]
        if through is not None and through < len(prompts):
            messages, prompts = messages[: prompts[through]], prompts[:through]
        if not (like := transfer.last_said(messages) or transfer.last_said(history.messages)):
            return Forked(self.create(cwd=cwd, title=title, seed=seed), 0)
        draft = transfer.Draft(title)
        draft.copy(messages)
        if seed:
            draft.tell(seed, like)
        try:
            draft.save(self, cwd)
        except BaseException:
            if part_made := self.find(draft.id):  # an import is no transaction
                self.discard(part_made)
            raise
        return Forked(self._made(draft.id), len(prompts))

    def inheritance(self, session: Session, history: "History") -> "list[Message]":
        """A turn that was cut off by a crash looks like a running one, but a fork gets it."""
        written = history.messages[-1].info.time.created / 1000 if history.messages else 0
        is_working = presence.may_be_working(self.folder, session, written)
        return history.settled() if is_working else history.messages

    def create(self, *, cwd: Path, title: str, seed: str) -> Session:
        from sesstree.agents.opencode import transfer
        from sesstree.agents.opencode.server import serving

        # Not by import: a message names its model, and only OpenCode knows which is the default.
        with serving(self, cwd, {}) as server:
            session_id = server.post("/session", {"title": title}, cwd)["id"]
            if seed:
                message = {"noReply": True, "parts": [transfer.hidden(seed)]}
                try:
                    server.post(f"/session/{session_id}/message", message, cwd)
                except BaseException:
                    transfer.delete(self, session_id)
                    raise
        return self._made(session_id)

    def discard(self, session: Session) -> None:
        from sesstree.agents.opencode import transfer

        transfer.delete(self, session.id)

    def resume(self, session: Session, arguments: Sequence[str]) -> Launch:
        # The folder is named, because OpenCode trusts $PWD over its working directory.
        return Launch([self.command, session.cwd, "--session", session.id, *arguments], session.cwd)

    def ask(self, session: Session | None, prompt: str, cwd: Path) -> str:
        import tempfile

        from sesstree.agents.opencode import ask, transfer
        from sesstree.agents.opencode.server import serving

        messages = self._history(session).messages if session else []
        draft = transfer.Draft("sess")
        draft.copy(messages)
        env = {"OPENCODE_DISABLE_AUTOCOMPACT": "1"}
        with ExitStack() as cleanup:
            if self._logins_are_in_the_database():
                cleanup.callback(transfer.delete, self, draft.id)
            else:
                folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sess-"))
                env["OPENCODE_DB"] = os.path.join(folder, "copy.db")
            draft.save(self, cwd, env)
            with serving(self, cwd, env) as server:
                return ask.answer(server, draft.id, prompt, transfer.last_said(messages), cwd)

    def readiness(self, site: Site) -> Readiness:
        from sesstree.agents.opencode import setup

        return setup.readiness(site, self.user_config)

    def append(self, session: Session, text: str) -> bool:
        from sesstree.agents.opencode import transfer

        history = self._history(session)
        like = transfer.last_said(history.messages) or history.undone
        # An import from any other folder would move the session there.
        if not like or not os.path.isdir(history.cwd) or not self.executable():
            return False
        draft = transfer.Draft(history.title, session.id)
        draft.tell(text, like, transfer.quiet_moment(history))
        draft.save(self, Path(history.cwd))
        return True

    def install(self, site: Site) -> list[Change]:
        from sesstree.agents.opencode import setup

        return setup.install(site, self.user_config)

    def uninstall(self, site: Site) -> list[Change]:
        from sesstree.agents.opencode import setup

        return setup.uninstall(site)

    def _database(self, path: str = "") -> "AbstractContextManager[Database]":
        from sesstree.agents.opencode import database

        return database.opened(path or self.database_path)

    def _history(self, session: Session) -> "History":
        with self._database(session.path) as database:
            return database.history(session.id)

    def _logins_are_in_the_database(self) -> bool:
        if not os.path.isfile(self.database_path):
            return False
        with self._database() as database:
            return database.holds_logins()

    def _made(self, session_id: str) -> Session:
        if session := self.find(session_id):
            return session
        raise SessError(
            f"OpenCode did not save the new session in {self.database_path}",
            "set OPENCODE_DB to what `opencode db path` prints",
        )

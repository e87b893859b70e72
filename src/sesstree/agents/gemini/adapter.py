"""Gemini CLI. It has no command that forks, so sess writes a fork's session file."""

from collections.abc import Sequence
from pathlib import Path

from sesstree.agents import presence
from sesstree.agents.base import Agent, Change, Forked, Launch, Readiness, Site, Standing
from sesstree.agents.gemini import projects
from sesstree.agents.wire import is_session_id
from sesstree.errors import SessError
from sesstree.model.transcript import Session, Transcript


class Adapter(Agent):
    name = "gemini"
    compact_command = "/compress"
    title = "Gemini CLI"
    tested_version = "0.72.0"
    lacks = frozenset({"running-setup", "status-line"})
    loads_hooks_once = True
    consent = "the folder"
    session_variables = ("GEMINI_CLI", "GEMINI_SESSION_ID", "GEMINI_CLI_NO_RELAUNCH")
    expires = True

    @property
    def folder(self) -> Path:
        return Path(self.env.get("GEMINI_CLI_HOME") or self.home) / ".gemini"

    def inside(self) -> bool:
        return self.env.get("GEMINI_CLI") == "1"

    def current_session_id(self) -> str | None:
        record = presence.enclosing(self.folder) if self.inside() else None
        if not record or self._unannounced(presence.running(self.folder, [Path(record.cwd)]), record):
            return None
        return record.session

    def live(self, folders: Sequence[Path]) -> list[str]:
        records = presence.running(self.folder, folders)
        possible = {key for record in records for key in self._unannounced(records, record)}
        return [*(record.session for record in records), *sorted(possible)]

    def _unannounced(self, records: list[presence.Presence], record: presence.Presence) -> set[str]:
        """Sessions that the process may have gone to: `/resume` tells no hook until the next prompt."""
        from sesstree.agents.gemini import chats

        return set(chats.resumed_since(self.folder, record)) - {other.session for other in records}

    def find(self, session_id: str) -> Session | None:
        if not is_session_id(session_id) or not (paths := projects.files_of(self.folder, session_id)):
            return None
        from sesstree.agents.gemini import chats

        return chats.best(paths, session_id)

    def sessions(self, folders: Sequence[Path]) -> list[Session]:
        if not (paths := projects.files_within(self.folder, folders)):
            return []
        from sesstree.agents.gemini import chats

        return chats.listing(paths)

    def read(self, session: Session) -> Transcript:
        from sesstree.agents.gemini import events, history

        return events.transcript(history.load(Path(session.path)), session.cwd)

    def read_file(self, path: Path) -> Transcript | None:
        with path.open("rb") as file:
            start = file.read(300)
        if b'"sessionId"' not in start or b'"projectHash"' not in start:
            return None
        return self.read(Session(self.name, "", str(path), projects.owner(path.absolute().parent.parent)))

    def standing_load(self, folder: Path) -> list[Standing]:
        from sesstree.agents.gemini import setup

        return setup.standing_load(folder, self.folder)

    def fork(self, session: Session, *, through: int | None, cwd: Path, title: str, seed: str) -> Forked:
        from sesstree.agents.gemini import chats, history

        messages, turns = chats.inheritance(self.folder, session, through)
        header = {"summary": title, history.PARENT_KEY: session.id}
        return Forked(chats.write(self.folder, cwd, messages + chats.seeded(seed), header), turns)

    def create(self, *, cwd: Path, title: str, seed: str) -> Session:
        from sesstree.agents.gemini import chats

        # Gemini CLI deletes a session that holds nothing.
        return chats.write(self.folder, cwd, chats.seeded(seed or title), {"summary": title})

    def resume(self, session: Session, arguments: Sequence[str]) -> Launch:
        if any(word.partition("=")[0] in ("-i", "--prompt-interactive") for word in arguments):
            raise SessError(
                "Gemini CLI sends a prompt given with -i without the session's history",
                "leave -i out, and type the prompt once the session is open",
            )
        return Launch([self.command, "--resume", session.id, *arguments], session.cwd)

    def restore(self, session_id: str, copy: Path, cwd: Path) -> Session:
        from sesstree.agents.gemini import chats, history

        old = history.load(copy)
        return chats.write(self.folder, cwd, old.messages, {**old.header, "sessionId": session_id})

    def ask(self, session: Session | None, prompt: str, cwd: Path) -> str:
        from sesstree.agents.gemini import ask, chats

        messages = chats.inheritance(self.folder, session, None)[0] if session else []
        return ask.ask(self, self.folder, messages, prompt, cwd)

    def readiness(self, site: Site) -> Readiness:
        from sesstree.agents.gemini import setup

        return setup.readiness(site, self.folder, self.env)

    def install(self, site: Site) -> list[Change]:
        from sesstree.agents.gemini import setup

        return setup.install(site)

    def uninstall(self, site: Site) -> list[Change]:
        from sesstree.agents.gemini import setup

        return setup.uninstall(site)

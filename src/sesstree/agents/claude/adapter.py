"""Claude Code."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sesstree.agents import wire
from sesstree.agents.base import Agent, Change, Forked, Launch, Readiness, Site, Standing
from sesstree.agents.claude import places, running
from sesstree.errors import SessError
from sesstree.model.transcript import Passage, Session, Transcript

if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import BinaryIO


class Adapter(Agent):
    name = "claude"
    title = "Claude Code"
    tested_version = "2.1.358"
    expires = True
    consent = "the folder"
    session_variables = (
        "AI_AGENT",
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_NOTES_DIR",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_EXECPATH",
        "CLAUDE_CODE_MESSAGING_SOCKET",
        "CLAUDE_CODE_MESSAGING_TOKEN",
        "CLAUDE_CODE_SESSION_ATTENDED",
        "CLAUDE_CODE_SESSION_ID",
        "CLAUDE_CODE_STARTER_READS_FOLDER_SETTINGS",
        "CLAUDE_CODE_STARTER_SAVES_NOTHING",
        "CLAUDE_EFFORT",
        "CLAUDE_ENV_FILE",
        "CLAUDE_PID",
        "CLAUDE_PROJECT_DIR",
    )

    @property
    def config(self) -> Path:
        return Path(self.env.get("CLAUDE_CONFIG_DIR") or self.home / ".claude")

    def inside(self) -> bool:
        # Not CLAUDECODE: an editor's extension also sets that in the user's own terminals.
        return self.current_session_id() is not None

    def current_session_id(self) -> str | None:
        session_id = self.env.get("CLAUDE_CODE_SESSION_ID", "")
        return session_id if wire.is_session_id(session_id) else None

    def find(self, session_id: str) -> Session | None:
        if not places.projects(self.config):
            return None
        from sesstree.agents.claude import catalog

        return catalog.find(self.config, session_id)

    def sessions(self, folders: Sequence[Path]) -> list[Session]:
        if not places.projects(self.config, folders):
            return []
        from sesstree.agents.claude import catalog

        return catalog.sessions(self.config, folders, self.cache)

    def live(self, folders: Sequence[Path]) -> list[str]:
        here = [each for each in running.processes(self.config) if places.is_within(each.cwd, folders)]
        # A headless run without a transcript is a throw-away, such as `ask` makes.
        return [
            each.session_id for each in here if each.entrypoint != "sdk-cli" or self.find(each.session_id)
        ]

    def read(self, session: Session) -> Transcript:
        from sesstree.agents.claude import events, taken_back
        from sesstree.agents.claude.history import History

        copies = self._copies(session)
        with _open(session.path) as file:
            history = History(file, keep_records=True)
            history.drop_from(taken_back.rewound(history, file, copies, self.cache))
        history.drop_from(taken_back.cancelled(history, copies))
        return events.transcript(history)

    def _copies(self, session: Session) -> list[running.Process]:
        return [each for each in running.processes(self.config) if each.session_id == session.id]

    def read_file(self, path: Path) -> Transcript | None:
        from sesstree.agents.claude import events
        from sesstree.agents.claude.history import History, is_transcript

        with _open(path) as file:
            return events.transcript(History(file, keep_records=True)) if is_transcript(file) else None

    def first_prompt(self, session: Session) -> str:
        from io import BytesIO

        from sesstree.agents.claude import prose

        with _open(session.path) as file:
            passages = prose.advance(BytesIO(file.read(1 << 20)), prose.Cursor())
        return passages[0].text if passages and passages[0].turn == 1 else super().first_prompt(session)

    def prose(self, session: Session, cursor: str) -> tuple[list[Passage], str]:
        import msgspec

        from sesstree.agents.claude import prose

        position = msgspec.json.decode(cursor or "[]", type=prose.Cursor)
        with _open(session.path) as file:
            passages = prose.advance(file, position)
        if passages is None:
            passages, _ = super().prose(session, "")
            position.turn = passages[-1].turn if passages else 0
        return passages, msgspec.json.encode(position).decode()

    def standing_load(self, folder: Path) -> list[Standing]:
        from sesstree.agents.claude import standing

        return standing.load(self.env, self.home, self.config, folder)

    def fork(self, session: Session, *, through: int | None, cwd: Path, title: str, seed: str) -> Forked:
        from sesstree.agents.claude import taken_back
        from sesstree.agents.claude.history import History
        from sesstree.agents.claude.writing import NewSession

        copies = self._copies(session)
        with _open(session.path) as file:
            history = History(file, keep_records=False)
            history.drop_from(taken_back.rewound(history, file, copies, self.cache))
            # In a closed session an unfinished turn is work that was done, unless it is only a prompt.
            is_open = copies or session.id == self.current_session_id()
            history.drop_from(history.unfinished() if is_open else history.unanswered())
            prompts = history.prompts()
            turns = len(prompts) if through is None else min(through, len(prompts))
            nodes = history.nodes[: prompts[turns]] if turns < len(prompts) else history.nodes
            new = NewSession(cwd, title, seed)
            return Forked(self._publish(new.id, cwd, new.forked(session.id, file, history, nodes)), turns)

    def create(self, *, cwd: Path, title: str, seed: str) -> Session:
        from sesstree.agents.claude.writing import NewSession

        new = NewSession(cwd, title, seed)
        return self._publish(new.id, cwd, new.fresh())

    def restore(self, session_id: str, copy: Path, cwd: Path) -> Session:
        if not wire.is_session_id(session_id):
            raise SessError(f"{session_id!r} is not the id of a session", "run `sess log --all`")
        with _open(copy) as file:
            return replace(self.find(session_id) or self._publish(session_id, cwd, file), cwd=str(cwd))

    def _publish(self, session_id: str, cwd: Path, lines: "Iterable[bytes]") -> Session:
        from sesstree.agents.claude import catalog, writing

        path = places.transcript(self.config, cwd, session_id)
        try:
            writing.publish(path, lines)
        except OSError as error:
            hint = "run sess outside the agent's sandbox, or check that folder with `sess doctor`"
            raise SessError(f"cannot write a session to {path.parent}: {error.strerror}", hint) from None
        return catalog.describe(str(path))

    def resume(self, session: Session, arguments: Sequence[str]) -> Launch:
        from sesstree.agents import process

        return Launch([process.require(self), "--resume", session.id, *arguments], session.cwd)

    def ask(self, session: Session | None, prompt: str, cwd: Path) -> str:
        from sesstree.agents.claude import asking

        return asking.ask(self, session.path if session else None, prompt, cwd)

    def readiness(self, site: Site) -> Readiness:
        from sesstree.agents.claude import setup

        return setup.readiness(self.config, site)

    def install(self, site: Site) -> list[Change]:
        from sesstree.agents.claude import setup

        return setup.install(self.config, site)

    def add_status_line(self, site: Site) -> list[Change]:
        from sesstree.agents.claude import setup

        return setup.status_line(self.config, site, beside=True)

    def uninstall(self, site: Site) -> list[Change]:
        from sesstree.agents.claude import setup

        return setup.uninstall(site)


def _open(path: Path | str) -> "BinaryIO":
    from sesstree.agents.claude.history import BUFFER

    try:
        return open(path, "rb", BUFFER)
    except OSError as error:
        raise SessError(f"cannot read {path}: {error.strerror}", "run `sess log --all`") from None

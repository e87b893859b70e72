"""pi. Its session format is documented, so sess writes a fork's file and starts no process."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sesstree import files
from sesstree.agents import presence
from sesstree.agents.base import Agent, Change, Forked, Launch, Readiness, Site, Standing
from sesstree.agents.wire import is_session_id
from sesstree.model.transcript import Session, Transcript

_EXTENSION = ".pi/extensions/sess.js"
_SKILLS = ".agents/skills"
_RELOAD = "a session that has been open since before `sess init` needs /reload"


class Adapter(Agent):
    name = "pi"
    title = "pi"
    tested_version = "0.73.1"
    skill_prefix = "/skill:"
    lacks = frozenset({"running-setup", "status-line"})
    loads_hooks_once = True
    session_variables = ("PI_CODING_AGENT", "SESS_PI_SESSION_ID", "SESS_PI_PROCESS")

    @property
    def folder(self) -> Path:
        return self._expanded(self.env.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")

    def _expanded(self, path: str) -> Path:
        return self.home / path[2:] if path == "~" or path.startswith("~/") else Path(path)

    def _sessions_folder(self, cwd: Path) -> Path:
        """Where pi, started in `cwd`, keeps sessions."""
        chosen = self.env.get("PI_CODING_AGENT_SESSION_DIR")
        for settings in (cwd / ".pi/settings.json", self.folder / "settings.json"):
            with suppress(ValueError, AttributeError):
                chosen = chosen or json.loads(files.read(settings) or b"{}").get("sessionDir")
        if chosen and isinstance(chosen, str):
            return cwd / self._expanded(chosen)
        return self.folder / "sessions" / f"--{_flattened(cwd)}--"

    def inside(self) -> bool:
        return self.env.get("PI_CODING_AGENT") == "true"

    def current_session_id(self) -> str | None:
        session_id = self.env.get("SESS_PI_SESSION_ID", "")
        return session_id if is_session_id(session_id) else None

    def live(self, folders: Sequence[Path]) -> list[str]:
        return [record.session for record in presence.running(self.folder, folders)]

    def find(self, session_id: str) -> Session | None:
        if not is_session_id(session_id) or not self.folder.is_dir():
            return None
        here = Path.cwd()
        chosen = {self._sessions_folder(step) for step in (here, *here.parents) if (step / ".pi").is_dir()}
        for place in (*map(str, (self._sessions_folder(here), *chosen)), *self._default_folders("--")):
            for path in _named(place, f"_{session_id}.jsonl"):
                from sesstree.agents.pi import saved

                if (session := saved.describe(path)) and session.id == session_id:
                    return session
        return None

    def _default_folders(self, *prefixes: str) -> list[str]:
        root = str(self.folder / "sessions")
        return [os.path.join(root, name) for name in files.names(root) if name.startswith(prefixes)]

    def sessions(self, folders: Sequence[Path]) -> list[Session]:
        # A folder's name only narrows the search: different paths can have the same one.
        places = set(self._default_folders(*(f"--{_flattened(folder)}-" for folder in folders)))
        places.update(str(self._sessions_folder(folder)) for folder in folders)
        if not (paths := sorted(path for place in places for path in _named(place, ".jsonl"))):
            return []
        from sesstree.agents.pi import saved

        ours = (path for path in paths if saved.works_in(path, list(folders)))
        return [session for path in ours if (session := saved.describe(path, with_parent=True))]

    def read(self, session: Session) -> Transcript:
        from sesstree.agents.pi import history

        return history.transcript(history.load(Path(session.path)))

    def read_file(self, path: Path) -> Transcript | None:
        from sesstree.agents.pi import saved

        session = saved.describe(path)
        return self.read(session) if session else None

    def standing_load(self, folder: Path) -> list[Standing]:
        from sesstree.agents import standing

        paths = [
            step / ("AGENTS.md" if (step / "AGENTS.md").is_file() else "CLAUDE.md")
            for step in (self.folder, *reversed(folder.parents), folder)
        ]
        shelves = [step / _SKILLS for step in (*standing.up_to_repository(folder), self.home)]
        shelves = [folder / ".pi/skills", *shelves, self.folder / "skills"]
        return standing.instructions(paths) + standing.skills(shelves, hidden_by="disable-model-invocation")

    def fork(self, session: Session, *, through: int | None, cwd: Path, title: str, seed: str) -> Forked:
        from sesstree.agents.pi import saved

        entries, turns = saved.inheritance(self.folder, session, through)
        folder = self._sessions_folder(cwd)
        return Forked(saved.write(folder, cwd, entries, title=title, seed=seed, parent=session.path), turns)

    def create(self, *, cwd: Path, title: str, seed: str) -> Session:
        from sesstree.agents.pi import saved

        return saved.write(self._sessions_folder(cwd), cwd, [], title=title, seed=seed, parent="")

    def resume(self, session: Session, arguments: Sequence[str]) -> Launch:
        return Launch([self.command, "--session", session.path, *arguments], session.cwd)

    def ask(self, session: Session | None, prompt: str, cwd: Path) -> str:
        from sesstree.agents.pi import ask, saved

        return ask.ask(self, saved.inheritance(self.folder, session, None)[0] if session else [], prompt, cwd)

    def readiness(self, site: Site) -> Readiness:
        if _naming(site).encode() in (files.read(site.folder / _EXTENSION) or b""):
            return Readiness("ready", _RELOAD)
        return Readiness("missing", f"run `sess init`; {_RELOAD}")

    def install(self, site: Site) -> list[Change]:
        from sesstree.agents import settings, skills

        source = Path(__file__).with_name("extension.js").read_text("utf-8")
        text = (
            f'// {settings.OWNED}\n{_naming(site)}\nconst RUNNING_FOLDER = "{presence.FOLDER}";\n\n{source}'
        )
        changes = settings.put_owned(site, site.folder / _EXTENSION, text, "extension")
        return changes + skills.install(site, site.folder / _SKILLS)

    def uninstall(self, site: Site) -> list[Change]:
        from sesstree.agents import settings, skills

        changes = settings.remove_owned(site, site.folder / _EXTENSION, "extension")
        return changes + skills.uninstall(site, site.folder / _SKILLS)


def _named(folder: str, ending: str) -> list[Path]:
    return [Path(folder, name) for name in files.names(folder) if name.endswith(ending)]


def _naming(site: Site) -> str:
    return f"const SESS = {json.dumps(site.executable)};"


def _flattened(cwd: Path) -> str:
    return os.path.realpath(cwd).removeprefix("/").replace("/", "-").replace("\\", "-").replace(":", "-")

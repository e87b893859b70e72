"""Who writes a conclusion or a handoff: the agent, a clean context, or a person."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from sesstree import files
from sesstree.actions import fresh, launch, sessions
from sesstree.actions.project import Project
from sesstree.actions.sessions import Work
from sesstree.agents.base import ModelError
from sesstree.errors import Damage, SessError
from sesstree.model import extracts, prompts, template
from sesstree.model.branch import Branch, digest
from sesstree.model.template import Draft, Template
from sesstree.store import layout

Writer = Literal["agent", "fresh", "file", "edit", "offline"]

_DIGEST_TOKENS = 40_000


class Job(Struct):
    """One text to be written."""

    project: Project
    branch: Branch
    template: Template
    work: Work
    request: str  # what a model is asked
    command: str  # what the user typed, for hints
    agent: str | None = None  # for a clean context; by default the branch's own

    @property
    def draft_path(self) -> Path:
        return self.project.store.path(layout.DRAFTS, f"{self.branch.name}.{self.template.name}.md")


class DraftWritten(Exception):
    """There is no one to write it now, so a blank draft waits in a file."""

    def __init__(self, path: Path, command: str) -> None:
        self.path = path
        self.command = command


def default(job: Job) -> Writer:
    session = job.work.session
    if session and job.project.agent(session.agent).executable():
        return "agent"
    return "fresh" if job.work.own and job.project.default_agent() else "edit"


def write(job: Job, writer: Writer, text: str, announce: Callable[[str], None]) -> tuple[Draft, Writer]:
    """`text` is the file's. Returns a draft without faults, and who wrote it in the end."""
    if writer == "file":
        return accepted(job, text), writer
    if writer == "edit":
        return _by_hand(job), writer
    try:
        try:
            return _by_model(job, writer, announce), writer
        except ModelError as error:
            if error.failure != "too-long" or writer == "fresh":
                raise
            job.project.remarks.append(
                "The session is too long to summarise itself, so a clean context read a digest."
            )
            return _by_model(job, "fresh", announce), "fresh"
    except ModelError as error:
        offline = f"`{job.command} --offline` needs no model"
        hint = {"login": "log in to the agent and try again; ", "quota": "the quota may have run out; "}
        raise SessError(
            f"the model did not answer: {error.message}", hint.get(error.failure, "try again; ") + offline
        ) from None


def _by_model(job: Job, writer: Writer, announce: Callable[[str], None]) -> Draft:
    project, session = job.project, job.work.session
    request = f"{job.request}\n\n{prompts.REPLY_ONLY}"
    if writer == "agent" and session:
        agent = project.agent(session.agent)
    elif job.work.own and (found := fresh.agent_for(project, job.agent, session.agent if session else None)):
        agent, session = found, None
        request = prompts.with_digest(request, project.clean(extracts.digest(job.work.own, _DIGEST_TOKENS)))
    else:
        raise SessError(
            f"'{job.branch.name}' has no conversation that a model could read",
            f"write it yourself: `{job.command} --edit`",
        )
    cwd = sessions.folder(project, job.work.session.cwd if job.work.session else "")
    announce(f"{agent.title} is writing")
    reply = agent.ask(session, request, cwd)
    if faults := _fit(job, reply).faults:
        keep(job, reply)
        announce(f"{agent.title} is writing it again")
        reply = agent.ask(session, prompts.retry(request, reply, faults), cwd)
    return accepted(job, reply)


def _by_hand(job: Job) -> Draft:
    """A draft that was begun, or rejected, is taken up again."""
    project, path = job.project, job.draft_path
    blank = template.blank(job.template, job.request.partition("\n\n")[0])
    if not path.exists():
        earlier = job.branch.conclusion if job.branch.type == job.template.name else None
        _save(job, path, f"{earlier.text}\n" if earlier else blank)
    elif not project.picker and (written := read(path)) != blank:
        return accepted(job, written)
    if not project.picker or project.inside_agent:
        raise DraftWritten(path, job.command)
    edit(project, path)
    if (written := read(path)) == blank:
        raise SessError("nothing was written", f"`{job.command} --edit` opens the draft again")
    return accepted(job, written)


def edit(project: Project, path: Path) -> None:
    editor = project.env.get("VISUAL") or project.env.get("EDITOR") or "vi"
    try:
        status = launch.attached([*shlex.split(editor), str(path)])
    except (OSError, ValueError):
        raise SessError(
            f"cannot start the editor `{editor}`", f"set $EDITOR, or edit {path} yourself"
        ) from None
    if status:
        raise SessError(f"the editor exited with status {status}", f"your text is in {path}")


def read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(template.TEXT_LIMIT * 4 + 1), path)
    except OSError as error:
        raise SessError(
            f"cannot read {path}: {error.strerror}", "check the path, or pipe the text to `--file -`"
        ) from None


def decode(data: bytes, source: object) -> str:
    from sesstree.model import document

    if len(data) > template.TEXT_LIMIT * 4:
        raise SessError(
            f"{source} is longer than {template.TEXT_LIMIT:,} characters",
            "keep the result, and point at files for the rest",
        )
    try:
        return document.decode(data)
    except Damage as damage:
        raise damage.refusal(source) from None


def _fit(job: Job, text: str) -> Draft:
    """Redacted first, while a private key still has its lines and a lesson's paths can still get shorter."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return template.fit(job.template, text if len(text) > template.TEXT_LIMIT else job.project.clean(text))


def accepted(job: Job, text: str) -> Draft:
    draft = _fit(job, text)
    if draft.faults:
        faults = "".join(f"\n  {fault}" for fault in draft.faults)
        raise rejection(job, text, f"the text does not fit the type '{job.template.name}':{faults}")
    return draft


def aside(job: Job, draft: Draft, writer: Writer) -> list[str]:
    """What a person wrote outside the sections, as comments for the file. A model's greeting is dropped."""
    if writer not in ("file", "edit"):
        return []
    if draft.outside:
        job.project.remarks.append(
            f"What stood outside the sections is kept as a comment in {job.branch.file}."
        )
    return draft.aside


def finish(job: Job, writer: Writer) -> None:
    """The draft is put away but not deleted: it may hold other text than the file that was given."""
    if writer in ("edit", "file") and job.draft_path.exists():
        with job.project.aftermath("put the draft away"):
            job.draft_path.replace(job.draft_path.with_suffix(".used"))


def rejection(job: Job, text: str, message: str) -> SessError:
    if not text.strip():
        return SessError(message, f"`{job.command} --instructions` says what to write")
    path = shown(job.project, keep(job, text))
    return SessError(
        message, f"the text is kept; mend it, then run `{job.command} --file {shlex.quote(path)}`"
    )


def keep(job: Job, text: str) -> Path:
    """Never over a draft that holds other text."""
    path = job.draft_path
    if (files.read(path) or b"").replace(b"\r\n", b"\n") != text.encode("utf-8", "replace"):
        path = path.with_name(f"{job.branch.name}.rejected-{digest(text)[:6]}.md")
        _save(job, path, text)
    return path


def shown(project: Project, path: Path) -> str:
    return str(path.relative_to(project.cwd) if path.is_relative_to(project.cwd) else path)


def _save(job: Job, path: Path, text: str) -> None:
    job.project.store.prepare_local()
    files.replace(path, text.encode("utf-8", "replace"), private=True)

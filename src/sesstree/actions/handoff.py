"""Updating the brief from a session, so that a fresh one can carry on."""

from collections.abc import Callable

from msgspec import Struct, structs

from sesstree.actions import brief, choose, conclude, notes, origin, sessions, setup, threads, writers
from sesstree.actions.project import Project
from sesstree.actions.writers import Job, Writer
from sesstree.agents import process
from sesstree.errors import SessError
from sesstree.model import extracts, facts, markdown, prompts
from sesstree.model.branch import Branch, Claim, ClaimKind
from sesstree.model.brief import render
from sesstree.model.claims import KINDS, claim_items
from sesstree.model.template import Draft
from sesstree.model.text import count
from sesstree.store import templates


class Handoff(Struct, frozen=True):
    branch: Branch
    added: dict[ClaimKind, int]
    doubts: list[str]
    has_session: bool


def meant(project: Project, name: str | None) -> Branch:
    """A session that belongs to no branch becomes a thread."""
    if not name and not project.inside and (last := choose.last_opened(project)) and not last.is_closed:
        return last
    source = origin.find(project, name, "sess handoff {}")
    if source.branch:
        return source.branch
    if not source.session:
        raise SessError("there is no session to hand off", 'begin a thread with `sess start NAME "GOAL"`')
    planned = threads.thread_for(project, source.session)
    with project.change("adopt") as change:
        thread = threads.settle(project, change, planned, source.session)
        change.summary = f"adopt {thread.name}"
    return thread


def job(project: Project, branch: Branch, agent: str | None = None) -> Job:
    if branch.is_closed:
        raise SessError(f"'{branch.name}' is closed", f"reopen it with `sess switch {branch.name}`")
    if agent:
        process.require(project.agent(agent))
    template = templates.load(project.store, "handoff")
    request = prompts.for_handoff(template, branch, render(brief.make(project, branch)))
    return Job(
        project,
        branch,
        template,
        sessions.work(project, branch),
        request,
        f"sess handoff {branch.name}",
        agent,
    )


def handoff(
    task: Job, writer: Writer, text: str = "", announce: Callable[[str], None] = lambda _: None
) -> Handoff:
    """Goals, constraints, decisions and lessons are only ever added. State and next step are replaced."""
    project, branch = task.project, task.branch
    new: dict[ClaimKind, list[str]]
    doubts, aside = [], []
    if writer == "offline":
        new = {"state": extracts.state(task.work.own, project.clean)}
    else:
        draft, writer = writers.write(task, writer, text, announce)
        new, doubts, text = _notes_of(draft), conclude.unsupported_commands(task, draft), text or draft.text
        computed = facts.lines(facts.of(task.work.own), project.clean)[:1]
        new["state"] += [f"{extracts.EXTRACTED}: {line}" for line in computed]
        draft.comments += [comment for section in draft.sections for comment in section.comments]
        aside = writers.aside(task, draft, writer)
    known = {note.key for note in branch.notes}

    def is_outdated(note: Claim) -> bool:
        """Only what the writer has seen: a note that was made meanwhile stays."""
        is_replaced = note.kind in ("state", "next") and (
            writer != "offline" or note.text.startswith(extracts.EXTRACTED)
        )
        return is_replaced and note.key in known and note.withdrawn is None

    added = {}
    bound = project.snapshot.current(branch)
    try:
        with project.change("handoff") as change:
            change.summary = f"hand off {branch.name}"
            outdated = [note for note in change.fresh(branch).notes if is_outdated(note)]
            change.edit_body(branch, lambda body: body.without_notes(is_outdated))
            change.edit_body(branch, lambda body: body.with_comments(aside))
            for kind, texts in new.items():
                claims, missing = notes.write(
                    project, change, branch, kind, [project.clean(each) for each in texts]
                )
                doubts += [f"{facts.code(place)} does not exist" for place in missing]
                added[kind] = len(claims)
            if bound:
                change.bind(structs.replace(bound, handed_to=task.agent or bound.agent))
            branch = change.fresh(branch)
    except SessError as error:
        raise writers.rejection(task, text, error.message) from None
    if gone := {note.key for note in outdated} - {note.key for note in branch.notes}:
        earlier = count(len(gone), "earlier note")
        project.remarks.append(f"It replaces {earlier} under State and Next, which `sess undo` brings back.")
    writers.finish(task, writer)
    if bound:
        setup.ensure(project, project.agent(bound.agent), sessions.folder(project, bound.cwd))
    return Handoff(branch, {kind: number for kind, number in added.items() if number}, doubts, bool(bound))


def _notes_of(draft: Draft) -> dict[ClaimKind, list[str]]:
    """The summary, and any section that a project's own template adds, become state."""
    found: dict[ClaimKind, list[str]] = {"state": []}
    for written in draft.sections:
        is_extra = written.key not in (*KINDS, "summary")
        lead = f"{written.title}: " if is_extra else ""
        for section in markdown.sections(str(written), {written.key}):
            texts = [lead + item.text for item in claim_items(section)]
            found.setdefault(KINDS.get(written.key, "state"), []).extend(texts)
        if is_extra and not written.text:
            found["state"].append(written.title)
    return found

"""Distilling a branch into its conclusion."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct, structs

from sesstree.actions import adopt, choose, pointers, sessions, writers
from sesstree.actions.project import Project
from sesstree.actions.writers import Job, Writer
from sesstree.errors import SessError
from sesstree.model import claims, extracts, facts, prompts
from sesstree.model.branch import Branch, now, slug
from sesstree.model.markdown import title_key
from sesstree.model.template import Draft, fit
from sesstree.store import templates
from sesstree.store.change import Change


class Concluded(Struct, frozen=True):
    branch: Branch
    doubts: list[str]
    # The command runs in another branch's session, which must learn nothing of this one before the merge.
    is_foreign: bool


def meant(project: Project, name: str | None) -> Branch:
    """A fork that was made with the agent's own command is adopted on the way."""
    tree = project.snapshot.tree
    if name and tree.find(name):
        return tree.named(name)
    is_stray = project.inside and project.inside[1] not in project.snapshot.all_bindings
    if name or is_stray or not any(_applies(branch) for branch in tree):
        forks = [session for session in adopt.strays(project) if session.parent]
        if name:
            forks = [
                session
                for session in forks
                if slug(session.title) == slug(name) or session.id.startswith(name)
            ]
        elif project.inside:
            forks = [session for session in forks if session.id == project.inside[1]]
        elif (last := choose.last_opened(project)) and not last.is_thread:
            forks = []
        if forks:
            session = adopt.pick(project, forks, "sess conclude {}")
            branch = adopt.as_branch(project, session)
            project.remarks.append(
                f"Adopted the fork {sessions.short_id(session.id)} as the branch {branch.name}."
            )
            return branch
    nothing = SessError("there is no open branch to conclude", "name one, or begin one with `sess fork NAME`")
    has_open = any(_applies(branch) for branch in tree)
    return choose.branch(
        project, name, _applies if has_open else lambda branch: branch.is_waiting, "sess conclude {}", nothing
    )


def _applies(branch: Branch) -> bool:
    return branch.status == "open" and not branch.is_thread


def job(project: Project, branch: Branch, type_name: str | None, agent: str | None = None) -> Job:
    known = branch.type if branch.type in templates.paths(project.store) else ""
    template = templates.load(project.store, type_name or known or project.settings.type)
    work = sessions.work(project, branch)
    first_prompt = facts.quote(next(iter(extracts.requests(work.own)), ""), 120, project.clean)
    tree = project.snapshot.tree
    request = prompts.for_conclusion(
        template, branch, first_prompt, tree.with_nested(tree.merges_into(branch))
    )
    command = f"sess conclude {branch.name}" + (f" --type {template.name}" if type_name else "")
    return Job(project, branch, template, work, project.clean(request), command, agent)


def conclude(
    task: Job, writer: Writer, text: str = "", announce: Callable[[str], None] = lambda _: None
) -> Concluded:
    project, branch, work = task.project, task.branch, task.work
    if writer == "offline":
        if not extracts.requests(work.own):
            raise SessError(
                f"'{branch.name}' has no turns of its own to extract from",
                f"write it yourself: `{task.command} --edit`",
            )
        draft, doubts = fit(task.template, extracts.conclusion(work.own, project.clean)), []
    else:
        draft, writer = writers.write(task, writer, text, announce)
        doubts = unsupported_commands(task, draft)
        if writer == "agent" and not extracts.requests(work.own):
            project.remarks.append(
                f"Nothing has been said on {branch.name} since the fork, so check what the model wrote."
            )
    cleaned = project.clean(draft.text)
    anchors, missing = pointers.anchor(sessions.checkout(project, branch), cleaned)
    doubts = [f"{facts.code(place)} does not exist" for place in missing] + doubts
    computed = facts.section(facts.of(work.own), doubts, project.clean, with_failures=writer == "offline")
    replaced = _sections_written(project, branch) | {section.key for section in draft.sections}
    aside = writers.aside(task, draft, writer)
    usual = {part.key for part in task.template.sections}

    try:
        with project.change("conclude") as change:
            current = change.fresh(branch)
            if (current.conclusion, current.status) != (branch.conclusion, branch.status):
                raise SessError(f"{current.file} was changed while this was being written")
            change.summary = f"conclude {current.name}"
            current = _set_aside_earlier(project, change, current, anchors)
            current = change.edit_body(
                current,
                lambda body: body.with_conclusion(cleaned + computed, replaced, aside),
                status="concluded",
                type=task.template.name,
                concluded=now(),
                writer=writer,
                explored=work.tokens,
                retracted=None,
                extra_sections=[section.title for section in draft.sections if section.key not in usual],
            )
            if not current.conclusion:
                raise SessError("the text has no summary that can be read back")
    except SessError as error:
        raise writers.rejection(task, text or draft.text, error.message) from None
    if branch.conclusion and branch.type:
        project.remarks.append("It replaces the earlier conclusion, which `sess undo` brings back.")
    writers.finish(task, writer)
    is_foreign = bool(project.inside) and choose.inside(project) != current
    return Concluded(current, [project.clean(doubt) for doubt in doubts], is_foreign)


def unsupported_commands(task: Job, draft: Draft) -> list[str]:
    if not task.work.session:
        return []
    keys = {part.key for part in task.template.sections if part.evidence}
    evidence = "\n".join(section.text for section in draft.sections if section.key in keys)
    quoted = facts.never_run(evidence, [*task.work.inherited, *task.work.own])
    return [
        f"{facts.code(command)} is quoted as evidence, but this conversation never ran it"
        for command in quoted
    ]


def _sections_written(project: Project, branch: Branch) -> set[str]:
    """The keys of the sections that belong to the branch's conclusion. Any others were added by hand."""
    keys = {"summary", "lesson", *map(title_key, branch.extra_sections)}
    with suppress(SessError):  # its type may be gone
        keys |= {part.key for part in templates.load(project.store, branch.type).sections}
    return keys


def _set_aside_earlier(project: Project, change: Change, branch: Branch, anchors: dict[str, str]) -> Branch:
    """What has been merged stands until the next merge. What has been withdrawn stays so."""
    old = branch.conclusion
    merges = list(branch.merged)
    if old:
        standing = {"text": project.clean(old.text), "retracted": branch.retracted}
        merges = [merge if merge.text else structs.replace(merge, **standing) for merge in merges]
        withdrawn = [lesson for lesson in old.lessons if lesson.withdrawn is not None]
        if struck := [claims.struck_through(each.text, each.withdrawn or "") for each in withdrawn]:
            branch = change.edit_body(branch, lambda body: body.with_notes("lesson", struck))
    in_use = [place for note in branch.notes for place in note.pointers]
    kept = {**(branch.anchors if merges else {}), **pointers.combined(branch.anchors, in_use, anchors)}
    change.edit(branch, merged=merges, anchors=kept)
    return change.fresh(branch)

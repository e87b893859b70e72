"""Recording notes and lessons."""

import os
from collections.abc import Sequence

from msgspec import Struct

from sesstree.actions import choose, pointers, sessions, threads
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import LESSON_LIMIT, Branch, Claim, ClaimKind, LessonFile, now
from sesstree.store.change import Change


class Recorded(Struct, frozen=True):
    claim: Claim
    branch: Branch | None
    is_new: bool


class Lesson(Struct, frozen=True):
    id: str
    text: str
    branch: str | None  # None for a lesson of the whole project
    retracted: bool
    why: str | None


def write(
    project: Project, change: Change, branch: Branch, kind: ClaimKind, texts: Sequence[str]
) -> tuple[list[Claim], list[str]]:
    """Add cleaned texts to the branch's file. Returns those that were new, and pointers that lead nowhere."""
    from sesstree.model.body import claim

    branch = change.fresh(branch)
    # What was noted above a branch is in its brief already, and what was withdrawn must not come back.
    present = {
        held.claim.text.casefold()
        for level in change.tree.lineage(branch)
        for held in change.tree.claims(level)
        if held.claim.kind == kind and (level == branch or kind not in ("state", "next"))
    }
    claims = {
        found.key: found
        for text in texts
        if (found := claim(kind, text, branch.id)).text.casefold() not in present
    }
    new = [found for key, found in claims.items() if key not in {note.key for note in branch.notes}]
    if not new:
        return [], []
    anchors, missing = pointers.anchor(
        sessions.checkout(project, branch), "\n".join(each.text for each in new)
    )
    in_use = [
        place
        for each in (*branch.notes, *branch.earlier.values(), branch.conclusion)
        if each
        for place in each.pointers
    ]
    stored = change.edit_body(
        branch,
        lambda body: body.with_notes(kind, [each.text for each in new]),
        anchors=pointers.combined(branch.anchors, in_use, anchors),
    )
    if len(stored.notes) < len(branch.notes) + len(new):
        raise SessError(
            f"that text would not read back as a note from {branch.file}",
            "begin it with a word, and check that the file has no unclosed code block",
        )
    return new, missing


def note(project: Project, kind: ClaimKind, text: str, name: str | None) -> Recorded:
    """A new next step replaces the old one. All other notes add up."""
    from sesstree.model.body import claim

    text = checked(project, text, "a note", threads.QUESTION_LIMIT)
    branch = _home(project, name, f"sess note {kind} TEXT --branch {{}}")
    with project.change("note") as change:
        branch = threads.settle(project, change, branch, None)
        change.summary = f"note a {kind} on {branch.name}"
        wanted = claim(kind, text, branch.id)
        _refuse_withdrawn(change, wanted)
        if kind == "next":
            for old in branch.live_notes("next"):
                project.remarks += (
                    [f'It replaces the next step "{old.text}"'] if old.key != wanted.key else []
                )
            change.edit_body(
                branch,
                lambda body: body.without_notes(
                    lambda old: old in branch.live_notes("next") and old.key != wanted.key
                ),
            )
        new, missing = write(project, change, branch, kind, [text])
    project.remarks += [f"{place} does not exist." for place in missing]
    return Recorded(wanted, branch, bool(new))


def lesson(project: Project, text: str, name: str | None, *, for_project: bool) -> Recorded:
    """In a file of its own, so that teammates' lessons never conflict."""
    from sesstree.model.body import claim

    wanted = claim("lesson", checked(project, text, "a lesson", LESSON_LIMIT))
    last = None if name or project.inside else choose.last_opened(project)
    branch = (
        None
        if for_project
        else last
        if last and not last.is_closed
        else _home(project, name, "sess lesson TEXT --branch {}")
    )
    anchors, missing = pointers.anchor(
        sessions.checkout(project, branch) if branch else project.checkout, wanted.text
    )
    with project.change("lesson") as change:
        branch = branch and threads.settle(project, change, branch, None)
        change.summary = f"record lesson {wanted.id}"
        _refuse_withdrawn(change, wanted)
        is_new = all(held.claim.key != wanted.key for held in change.tree.lessons(branch))
        if is_new:
            file = LessonFile(
                f"{wanted.id}-{os.urandom(2).hex()}", branch.id if branch else "", now(), anchors
            )
            change.add(file, f"\n- {wanted.text}\n")
            if all(held.claim.key != wanted.key for held in change.tree.lessons(branch)):
                raise SessError(
                    "that text would not read back as a lesson",
                    'write a sentence: `sess lesson "Tried X; it failed because Y."`',
                )
    project.remarks += [f"{place} does not exist." for place in missing]
    return Recorded(wanted, branch, is_new)


def lessons(project: Project, name: str | None, *, for_project: bool) -> list[Lesson]:
    tree = project.snapshot.tree
    branch = tree.named(name) if name else None
    found: dict[str, Lesson] = {}
    for held in tree.all_claims:
        if held.claim.kind == "lesson" and (held.branch == branch or not (name or for_project)):
            struck = tree.withdrawn.get(held.claim.key)
            stands = any(other.claim.key == held.claim.key for other in tree.lessons(held.branch))
            why = (
                struck.withdrawn
                if struck
                else (held.branch.retracted or None)
                if held.branch and not stands
                else None
            )
            entry = Lesson(
                held.claim.id,
                held.claim.text,
                held.branch.name if held.branch else None,
                why is not None,
                why,
            )
            if held.claim.key not in found or (found[held.claim.key].retracted and not entry.retracted):
                found[held.claim.key] = entry
    return list(found.values())


def checked(project: Project, text: str, what: str, limit: int) -> str:
    import re

    # A typed bullet is not part of the text.
    if cleaned := re.sub(r"^(?:(?:[-*+•]|\d+[.)]) )+", "", threads.sentence(project, text, what, limit)):
        return cleaned
    raise SessError(
        f"{what} needs some text", 'put it in quotes, as in `sess lesson "Tried X; it failed because Y."`'
    )


def _home(project: Project, name: str | None, command: str) -> Branch:
    """In a project with no thread yet, the first note begins `main`."""
    tree = project.snapshot.tree
    if name or tree.by_id or tree.problems:
        return choose.thread(project, name, command)
    from sesstree.actions import origin

    session = origin.find(project, None, "sess adopt main --session {}").session
    planned = threads.thread_for(project, session)
    if not session:
        return planned
    with project.change("adopt") as change:
        change.summary = f"adopt {planned.name}"
        return threads.settle(project, change, planned, session)


def _refuse_withdrawn(change: Change, wanted: Claim) -> None:
    if struck := change.tree.withdrawn.get(wanted.key):
        raise SessError(
            f"that was withdrawn as {struck.id}: {struck.withdrawn}",
            "if it holds after all, say what is new in other words",
        )

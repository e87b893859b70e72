"""Recording notes and lessons."""

import os
import re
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
    from sesstree.model.claims import claim

    branch = change.fresh(branch)
    # What was noted above a branch is in its brief already, and what was withdrawn must not come back.
    present = {
        held.claim.text.casefold()
        for level in change.tree.lineage(branch)
        for held in change.tree.claims(level)
        if held.claim.kind == kind and (level == branch or kind not in ("state", "next"))
    }
    claims = {found.key: found for found in (claim(kind, text, branch.id, branch.moved) for text in texts)}
    own = {note.key for note in branch.notes}
    new = [found for key, found in claims.items() if key not in own and found.text.casefold() not in present]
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
    if not own | {each.key for each in new} <= {note.key for note in stored.notes}:
        raise SessError(
            f"that text would not read back as a note from {branch.file}",
            "begin it with a word, and check that the file has no unclosed code block",
        )
    return new, missing


def note(project: Project, kind: ClaimKind, text: str, name: str | None) -> Recorded:
    """A new next step replaces the old one. All other notes add up."""
    from sesstree.model.claims import claim

    text = checked(project, text, "a note", threads.QUESTION_LIMIT)
    branch = _home(project, name, f"sess note {kind} TEXT --branch {{}}")
    with project.change("note") as change:
        branch = threads.settle(project, change, branch, None)
        change.summary = f"note a {kind} on {branch.name}"
        wanted = claim(kind, text, branch.id, branch.moved)
        _refuse_withdrawn(change, wanted)
        if kind == "next":
            old = {each for each in branch.live_notes("next") if each.key != wanted.key}
            change.edit_body(branch, lambda body: body.without_notes(lambda each: each in old))
            project.remarks += sorted(f'It replaces the next step "{each.text}"' for each in old)
        new, missing = write(project, change, branch, kind, [text])
    project.remarks += [f"{place} does not exist." for place in missing]
    return Recorded(wanted, branch, bool(new))


def lesson(project: Project, text: str, name: str | None, *, for_project: bool) -> Recorded:
    """In a file of its own, so that teammates' lessons never conflict."""
    from sesstree.model.claims import claim

    wanted = claim("lesson", checked(project, text, "a lesson", LESSON_LIMIT))
    last = None if name or project.inside else choose.last_opened(project)
    branch = None
    if not for_project:
        branch = last if last and not last.is_closed else _home(project, name, "sess lesson TEXT --branch {}")
    anchors, missing = pointers.anchor(
        sessions.checkout(project, branch) if branch else project.checkout, wanted.text
    )
    with project.change("lesson") as change:
        branch = branch and threads.settle(project, change, branch, None)
        # A lesson whose pointer has been moved keeps its first id.
        twins = (held.claim for held in change.tree.all_claims if held.claim.kind == "lesson")
        twin = next((each for each in twins if each.text == wanted.text), wanted)
        _refuse_withdrawn(change, twin)
        change.summary = f"record lesson {wanted.id}"
        _refuse_withdrawn(change, wanted)
        standing = {held.claim.key for held in change.tree.lessons(branch)}
        wanted = twin if twin.key in standing else wanted
        if is_new := wanted.key not in standing:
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
    standing = {held.claim.key for each in (None, *tree) for held in tree.lessons(each)}
    found: dict[str, Lesson] = {}
    for held in tree.all_claims:
        key, home = held.claim.key, held.branch
        if held.claim.kind != "lesson" or ((name or for_project) and home != branch):
            continue
        why = None
        if struck := tree.withdrawn.get(key):
            why = struck.withdrawn
        elif home and home.retracted and key not in standing:
            why = home.retracted
        if key not in found or (found[key].retracted and why is None):
            found[key] = Lesson(
                held.claim.id, held.claim.text, home.name if home else None, why is not None, why
            )
    return list(found.values())


def checked(project: Project, text: str, what: str, limit: int) -> str:
    # A typed bullet is not part of the text, and a closing comment would not be read as part of it.
    cleaned = re.sub(r"^(?:(?:[-*+•]|\d{1,2}[.)]|\[ \]) )+", "", threads.sentence(project, text, what, limit))
    if cleaned:
        return f"{cleaned}." if cleaned.endswith("-->") else cleaned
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

"""Bringing the search index up to date with the store and the transcripts."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from sesstree.actions import reading, sessions
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import digest
from sesstree.model.transcript import Passage, Session
from sesstree.model.tree import Tree
from sesstree.store import index
from sesstree.store.index import Batch, Index

NOTES = "notes"  # the store's name among the sources; the others are sessions' ids
_SETTLED_SECONDS = 3600
_BATCH = 2000  # passages

# Told how many of how many sessions have been read.
Progress = Callable[[int, int], None]


class Note(Struct, frozen=True, gc=False):
    """Something in the store that can be found."""

    kind: str
    text: str
    branch: str | None
    file: str
    id: str | None = None
    withdrawn: str | None = None


def path(project: Project) -> Path:
    return project.user_cache("search", f"{digest(str(project.root))}-{index.FORMAT}.sqlite")


def notes(tree: Tree) -> dict[str, Note]:
    found = {}
    for branch in tree:
        if branch.question:
            found[f"question {branch.id}"] = Note("question", branch.question, branch.name, branch.file)
        versions = [(branch.conclusion, branch.retracted)] if branch.conclusion else []
        versions += [
            (branch.earlier[each.into], each.retracted)
            for each in branch.merged
            if each.into in branch.earlier
        ]
        for number, (conclusion, retracted) in enumerate(versions):
            # Lessons are found on their own.
            lessons = {lesson.text for lesson in conclusion.lessons}
            text = "\n".join(line for line in conclusion.text.split("\n") if line[2:] not in lessons)
            found[f"conclusion {branch.id} {number}"] = Note(
                "conclusion",
                text.removeprefix("## Summary"),
                branch.name,
                branch.file,
                None,
                retracted or None,
            )
    for held in tree.all_claims:
        claim, name = held.claim, held.branch.name if held.branch else None
        withdrawn = tree.withdrawn.get(claim.key, claim).withdrawn
        found.setdefault(
            f"{claim.key} {name}", Note(claim.kind, claim.text, name, held.source.file, claim.id, withdrawn)
        )
    return found


def transcripts(project: Project) -> dict[str, Session]:
    """By id: the project's sessions, and those of its branches that only the private copy has kept."""
    found = {session.id: session for session in sessions.everything(project)}
    for bound in project.snapshot.all_bindings.values():
        if bound.session not in found:
            moved = project.agent(bound.agent).find(bound.session) if os.path.isfile(bound.path) else None
            if session := moved or reading.private_copy(project, bound):
                found[session.id] = session
    return found


def update(
    project: Project,
    into: Index,
    written: Mapping[str, Note],
    spoken: Mapping[str, Session],
    progress: Progress,
) -> None:
    batches = _batches(project, into.sources(), written, spoken, progress)
    first = next(batches)
    if len(first.texts) < _BATCH:
        return into.write(first)
    from concurrent.futures import ThreadPoolExecutor

    # SQLite works without the interpreter's lock, so it indexes one batch while the next is read.
    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(into.write, first)
        for batch in batches:
            writing.result()
            writing = writer.submit(into.write, batch)
        return writing.result()


def _batches(
    project: Project,
    known: Mapping[str, tuple[str, str]],
    written: Mapping[str, Note],
    spoken: Mapping[str, Session],
    progress: Progress,
) -> Iterator[Batch]:
    """Only the last can be short."""
    batch = Batch()
    for name in known.keys() - {NOTES, *spoken}:
        batch.forget(name)
    version = digest(*written, *(note.text for note in written.values()))
    if known.get(NOTES) != (version, ""):
        batch.forget(NOTES)
        batch.add(NOTES, version, "", (Passage(key, 0, note.text) for key, note in written.items()))

    stale = [session for session in spoken.values() if known.get(session.id, ("",))[0] != _version(session)]
    for done, session in enumerate(stale):
        progress(done, len(stale))
        _read(project, session, known.get(session.id), batch)
        if len(batch.texts) >= _BATCH:
            yield batch
            batch = Batch()
    yield batch


def _read(project: Project, session: Session, known: tuple[str, str] | None, batch: Batch) -> None:
    cursor = known[1] if known and known[0].endswith(digest(session.path)) else ""
    try:
        passages, next_cursor = project.agent(session.agent).prose(session, cursor)
    except (SessError, OSError) as error:
        project.remarks.append(f"Left out session {sessions.short_id(session.id)}: {error}")
        return batch.forget(session.id)
    # After a rewind an agent gives turns again, and a prompt takes the place of all that followed it.
    from_turn = next((each.turn for each in passages if each.is_prompt), None) if cursor else 0
    if known and from_turn is not None:
        batch.forget(session.id, from_turn)
    version = _version(session) if _is_dated(session) else digest(session.path)
    return batch.add(session.id, version, next_cursor, passages)


def _version(session: Session) -> str:
    return f"{session.updated} {digest(session.path)}"


def _is_dated(session: Session) -> bool:
    """Whether `updated` will move if more is said. A database's row may be dated before its reply ends."""
    with suppress(OSError):
        return session.updated < time.time() - _SETTLED_SECONDS or session.updated == os.path.getmtime(
            session.path
        )
    return False

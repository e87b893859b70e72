"""Finding words in what was written down and in what was said."""

from collections.abc import Iterator, Mapping

from msgspec import Struct

from sesstree.actions import indexing
from sesstree.actions.indexing import NOTES, Note, Progress
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model import query
from sesstree.model.query import Term
from sesstree.model.text import one_line
from sesstree.model.transcript import Session
from sesstree.store import index
from sesstree.store.index import Index

# BM25 scores a page-long conclusion about a quarter of a one-line prompt with the same words.
_NOTE_WEIGHT = 5
_QUERY_LIMIT = 2000


class Hit(Struct, kw_only=True):
    kind: str  # "prompt", "reply", "conclusion", "question", "lesson", or a note's kind
    branch: str | None
    session: str | None = None
    turn: int | None = None
    text: str
    highlights: list[tuple[int, int]]  # from and to, in the characters of `text`
    agent: str | None = None
    title: str | None = None
    updated: float | None = None
    id: str | None = None
    file: str | None = None
    withdrawn: str | None = None  # why


class Found(Struct):
    hits: list[Hit]
    more: bool
    sessions: int  # that were searched


def search(project: Project, words: str, limit: int, progress: Progress = lambda *_: None) -> Found:
    """A `limit` of 0 gives every hit."""
    if len(words) > _QUERY_LIMIT:
        raise SessError(
            f"a query can have {_QUERY_LIMIT:,} characters", "search for a few of its rarer words"
        )
    if not (terms := query.terms(words)):
        raise SessError("there is nothing to search for", "give some words: `sess search token expiry`")
    finder = _Finder(project, indexing.notes(project.snapshot.tree), indexing.transcripts(project), terms)

    def work(opened: Index) -> Found:
        indexing.update(project, opened, finder.notes, finder.sessions, progress)
        literals = [term.text for term in terms if term.is_literal]
        found = finder.best(opened, literals, limit)
        if not found.hits and literals and any(term.words for term in terms):
            found = finder.best(opened, [], limit)
            project.remarks += ["Nothing has that punctuation; these have the words."] if found.hits else []
        return found

    return index.using(indexing.path(project), work)


class _Finder:
    def __init__(
        self, project: Project, notes: Mapping[str, Note], sessions: Mapping[str, Session], terms: list[Term]
    ) -> None:
        self.snapshot, self.notes, self.sessions, self.terms = project.snapshot, notes, sessions, terms

    def best(self, opened: Index, literals: list[str], limit: int) -> Found:
        """One hit for a turn, however many of its messages match."""
        hits: dict[object, Hit] = {}
        expression = query.expression(self.terms)
        texts = (
            opened.matches(expression, NOTES, _NOTE_WEIGHT)
            if expression
            else opened.containing(literals[0], NOTES)
        )
        for digest, text in texts:
            if literals and not query.holds(text, literals):
                continue
            for place, hit in self._hits(text, opened.holders(digest)):
                hits.setdefault(place, hit)
                if hit.kind == "prompt" and hit.turn == 1:
                    self._drop_goal(hits, hit.branch, text)
                if 0 < limit < len(hits):
                    return Found(list(hits.values())[:limit], True, len(self.sessions))
        return Found(list(hits.values()), False, len(self.sessions))

    def _drop_goal(self, hits: dict[object, Hit], branch: str | None, prompt: str) -> None:
        """A thread's goal begins as a copy of its first prompt."""
        for note in [place for place in hits if isinstance(place, Note) and place.branch == branch]:
            if note.kind == "goal" and one_line(prompt).startswith(note.text.removesuffix("…")):
                del hits[note]

    def _hits(self, text: str, holders: list[tuple[str, int, str, int]]) -> Iterator[tuple[object, Hit]]:
        shown, marks = query.excerpt(text, self.terms)
        for note in (
            self.notes[key] for source, _, key, _ in holders if source == NOTES and key in self.notes
        ):
            yield (
                note,
                Hit(
                    kind=note.kind,
                    branch=note.branch,
                    text=shown,
                    highlights=marks,
                    id=note.id,
                    file=note.file,
                    withdrawn=note.withdrawn,
                ),
            )
        said = [holder for holder in holders if holder[0] in self.sessions]
        # Some agents' forks keep the ids of messages. All keep their turns.
        seen: set[object] = set()
        for source, turn, key, is_prompt in sorted(said, key=lambda holder: self._precedence(*holder[:2])):
            names = {key, (self._ancestry(source)[-1], turn)}
            if seen.isdisjoint(names):
                session, branch = self.sessions[source], self.snapshot.branch_of(source)
                yield (
                    (source, turn),
                    Hit(
                        kind="prompt" if is_prompt else "reply",
                        branch=branch.name if branch else None,
                        session=source,
                        turn=turn,
                        text=shown,
                        highlights=marks,
                        agent=session.agent,
                        title=session.title,
                        updated=session.updated,
                    ),
                )
            seen |= names

    def _precedence(self, session_id: str, turn: int) -> tuple[bool, int, float]:
        bound = self.snapshot.all_bindings.get(session_id)
        is_inherited = bool(bound and turn <= bound.inherited)
        return is_inherited, len(self._ancestry(session_id)), -self.sessions[session_id].updated

    def _ancestry(self, session_id: str) -> list[str]:
        """From the session up to the first of its family, which may have been deleted."""
        line = [session_id]
        while (known := self.sessions.get(line[-1])) and known.parent and known.parent not in line:
            line.append(known.parent)
        return line

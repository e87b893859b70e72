"""Finding what `show` is to show."""

from msgspec import Struct

from sesstree.actions import choose, origin
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch


class TurnEntry(Struct, frozen=True):
    turn: int
    prompt: str
    tokens: int | None  # in context at its end
    inherited: bool
    compacted: bool


def meant(project: Project, name: str | None) -> Branch:
    if not name and (here := choose.here(project)):
        return here
    nothing = SessError("there are no branches yet", "make one with `sess fork NAME`")
    return choose.branch(project, name, lambda _: True, "sess show {}", nothing)


def turns(project: Project, name: str | None) -> list[TurnEntry]:
    """`name` can also begin a session's id. Without it, the session is the one that `fork` would take."""
    session = origin.find(project, name, "sess show {} --turns").session
    if not session:
        raise SessError(
            "there is no transcript of that on this machine", "`sess log --all` lists the sessions"
        )
    bound = project.snapshot.all_bindings.get(session.id)
    return [
        TurnEntry(
            turn.number,
            turn.prompt,
            next((event.tokens for event in reversed(turn.events) if event.tokens), None),
            bool(bound and turn.number <= bound.inherited),
            any(event.kind == "compaction" for event in turn.events),
        )
        for turn in project.agent(session.agent).read(session).turns()
    ]

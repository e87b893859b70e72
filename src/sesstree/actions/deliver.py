"""Getting a session what it is owed: through the hook, by printing it, or through the agent."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from sesstree import agents
from sesstree.actions import brief, pointers, sessions, setup
from sesstree.actions.project import Project
from sesstree.agents.wire import CONTEXT_LIMIT
from sesstree.errors import SessError
from sesstree.model import blocks, delivery, flights
from sesstree.model.blocks import Block, Message
from sesstree.model.branch import Branch
from sesstree.model.delivery import History
from sesstree.model.flights import Flight, Moment, Occasion
from sesstree.model.text import count, utf16_length
from sesstree.model.transcript import Session
from sesstree.store import receipts
from sesstree.store.progress import Progress
from sesstree.store.snapshot import Binding

_ROOM = CONTEXT_LIMIT - 300  # leaves space to say what is carried over


class Parcel(Struct):
    blocks: list[Block] = []
    waiting: list[Block] = []  # carried over to the next prompt
    confirmed: bool = False  # nothing is owed, and the transcript alone shows it

    @property
    def text(self) -> str:
        more = count(len(self.waiting), "more block")
        sources = ", ".join(list(dict.fromkeys(block.message.source for block in self.waiting))[:3])
        note = (
            [f"({more} did not fit and will come with the next prompt: {sources}…)"] if self.waiting else []
        )
        return "\n\n".join([*(block.text for block in self.blocks), *note])


class Delivery(Struct, frozen=True):
    """What became of a change, for one branch's session."""

    state: Literal["delivered", "queued", "no-session"]
    live: bool | None = None  # None where the agent cannot tell
    advice: str = ""  # what the user must do first
    block: str = ""  # to be printed, since the command runs inside that session


def collect(
    project: Project,
    bound: Binding,
    progress: Progress,
    occasion: Occasion,
    *,
    turn: str = "",
    limit: int | None = _ROOM,
) -> Parcel:
    """The blocks that the session lacks. They count as sent once `progress` is saved."""
    snapshot, agent = project.snapshot, project.agent(bound.agent)
    if not (branch := snapshot.branch_of(bound.session)):
        return Parcel(confirmed=True)
    session = agent.find(bound.session)
    history = delivery.history_of(agent.read(session)) if session else History()
    process = project.env.get(agents.peek(bound.agent).PROCESS_VARIABLE, "")
    is_shared = occasion not in ("start", "push") and _see_as_process(
        project, bound, progress, history, process
    )
    moment = Moment(occasion, process, turn, time.time())
    seen = len(history.markers)
    earlier = msgspec.convert(progress.flights, list[Flight])
    flying = flights.still_flying(earlier, history, moment)
    history.markers += [marker for flight in flying for marker in flight.markers]
    if occasion == "compacted":
        history.compacted_at = len(history.markers)

    known = receipts.load(project.store, history.markers)
    read = [known[marker] for marker in history.markers if marker in known]
    recent = None if history.compacted_at is None else history.markers[history.compacted_at :]
    checkout = project.checkout_of(bound.cwd)
    due = delivery.owed(
        snapshot.tree,
        branch,
        bound.opening,
        read,
        None if recent is None else [known[marker] for marker in recent if marker in known],
        snapshot.undone,
        partial(brief.for_session, project, snapshot.tree, branch, checkout),
        pointers.stale_check(project, checkout),
    )
    parcel = _pack(project, due, limit)
    receipts.record(project.store, parcel.blocks)
    sent = [block.marker for block in parcel.blocks]
    if process and occasion != "push":
        progress.set_view(process, list(dict.fromkeys(history.markers + sent)))
    new = [Flight(sent, moment, seen, history.replies, history.unqueued)] if sent else []
    progress.flights = msgspec.to_builtins(flights.of_others(earlier, moment) + flying + new)
    parcel.confirmed = not due and not flying and not is_shared
    return parcel


def _see_as_process(
    project: Project, bound: Binding, progress: Progress, history: History, process: str
) -> bool:
    """Two terminals on one session write to one transcript, but each knows only its own turns."""
    if not process or progress.views.keys() <= {process}:
        return False
    # The other may have been closed since, and still be the one that wrote last.
    is_overtaken = process in list(progress.views)[:-1]
    if not is_overtaken and project.agent(bound.agent).live(project.checkouts).count(bound.session) < 2:
        return False
    others = {marker for key, view in progress.views.items() if key != process for marker in view}
    own = progress.views.get(process, [])
    earlier = history.markers[: history.compacted_at or 0]
    later = [
        marker for marker in history.markers[len(earlier) :] if marker not in others and marker not in own
    ]
    history.markers = earlier + [marker for marker in own if marker not in earlier] + later
    return True


def _pack(project: Project, due: Sequence[tuple[Message, set[str]]], limit: int | None) -> Parcel:
    parcel, room = Parcel(), limit
    for message, held in due:
        # What must wait is only counted, so it need not be cleaned.
        for block in blocks.seal(message, str if parcel.waiting else project.clean, limit):
            if block.key in held:
                continue
            if room is not None:
                room -= utf16_length(block.text) + 2
            (parcel.waiting if room is not None and room < -2 else parcel.blocks).append(block)
    return parcel


def preview(project: Project, message: Message) -> str:
    """As the hook would send it. With no receipt, it does not count as delivered wherever it is shown."""
    return Parcel(blocks.seal(message, project.clean, _ROOM)).text


def seed(project: Project, *messages: Message) -> str:
    """The text with which a new session begins."""
    sealed = [block for message in messages for block in blocks.seal(message, project.clean)]
    receipts.record(project.store, sealed)
    return Parcel(sealed).text


def notify(project: Project, branch: Branch) -> Delivery:
    """Take the quickest way to the branch's session, and say truthfully where things stand."""
    snapshot = project.snapshot
    if project.inside and snapshot.branch_of(project.inside[1]) == branch:
        progress = Progress(project.store.folder, project.inside[1])
        parcel = collect(project, snapshot.all_bindings[project.inside[1]], progress, "command")
        progress.save()
        return Delivery("delivered", True, block=parcel.text)
    if not (bound := snapshot.current(branch)) or bound.handed_to:
        return Delivery("no-session")
    agent = project.agent(bound.agent)
    # Some agents show as running only through what sess has set up, so they may run unseen.
    is_certain = "liveness" not in agent.lacks and not agent.loads_hooks_once
    live = bound.session in sessions.live(project, [bound.agent]) or (False if is_certain else None)
    if not live and not Path(bound.path).is_file() and not sessions.locate(project, bound):
        return Delivery("no-session")
    readiness = setup.ensure(project, agent, sessions.folder(project, bound.cwd))
    if (readiness.state != "ready" or agent.loads_hooks_once) and push(project, bound):
        return Delivery("delivered", live)
    return Delivery("queued", live, readiness.advice if readiness.state != "ready" or live is None else "")


def push(project: Project, bound: Binding) -> bool:
    """Have the agent add what is owed to the session's history, for when the hook cannot be relied on."""
    agent = project.agent(bound.agent)
    try:
        if not agent.can_append or not (session := agent.find(bound.session)):
            return False
        progress = Progress(project.store.folder, bound.session)
        is_inside = project.inside and project.inside[1] == bound.session
        parcel = collect(project, bound, progress, "command" if is_inside else "push", limit=None)
        if parcel.blocks and not agent.append(session, parcel.text):
            return False
    except SessError as error:
        project.remarks.append(f"{agent.title} did not take it now: {error.message}")
        return False
    progress.save()
    return True


def correct(project: Project) -> list[str]:
    """Reach the sessions that the hook does not, after a claim has been withdrawn. Returns a block to print."""
    printed: list[str] = []
    for branch in project.snapshot.tree:
        if project.inside and project.snapshot.branch_of(project.inside[1]) == branch:
            printed += filter(None, [notify(project, branch).block])
        elif not branch.is_closed and (bound := project.snapshot.current(branch)):
            catch_up(project, bound)
    return printed


def prepare(project: Project, session: Session, *, is_behind: bool = True) -> None:
    """Make sure that a session which has just been bound, or is about to be opened, can be reached."""
    with project.aftermath("prepare its session"):
        sessions.keep(project, session)
        setup.ensure(project, project.agent(session.agent), sessions.folder(project, session.cwd))
        if is_behind:
            catch_up(project, project.snapshot.all_bindings[session.id])


def catch_up(project: Project, bound: Binding) -> None:
    agent = project.agent(bound.agent)
    if agent.can_append:
        site = setup.site(project, sessions.folder(project, bound.cwd))
        if agent.loads_hooks_once or agent.readiness(site).state != "ready":
            push(project, bound)

"""Blocks that have been sent and are not in the transcript yet. They are taken on trust for a short while.

Trust that is misplaced only delays a block: once it has run out, the history decides again.
"""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from sesstree.model.delivery import History

# The first three are the hook's events. "command" is sess inside the session, and "push" outside it.
Occasion = Literal["prompt", "start", "compacted", "command", "push"]

# Where an agent names no turn, prompts that were queued reach the hook together when the turn ends.
_BATCH_SECONDS = 1.0
_KEPT_OF_OTHERS = 20


class Moment(Struct, frozen=True):
    occasion: Occasion
    process: str  # "" where it is not known
    turn: str  # the agent's id for the turn that is running, if it gives one
    time: float


class Flight(Struct, frozen=True):
    markers: list[str]
    sent: Moment
    # The history as it was then:
    seen: int  # markers
    replies: int
    unqueued: int


def of_others(flights: Sequence[Flight], now: Moment) -> list[Flight]:
    return [flight for flight in flights if not _is_own(flight, now)][-_KEPT_OF_OTHERS:]


def still_flying(flights: Sequence[Flight], history: History, now: Moment) -> list[Flight]:
    flying = []
    for flight in flights:
        # The same block may also have come earlier, before a correction or a compaction.
        missing = [marker for marker in flight.markers if marker not in history.markers[flight.seen :]]
        if missing and _is_own(flight, now) and _is_trusted(flight, history, now):
            flying.append(structs.replace(flight, markers=missing))
    return flying


def _is_own(flight: Flight, now: Moment) -> bool:
    return flight.sent.process == now.process or not (flight.sent.process and now.process)


def _is_trusted(flight: Flight, history: History, now: Moment) -> bool:
    sent = flight.sent
    if now.occasion == "start":
        return False
    if sent.occasion == "prompt" and sent.turn:
        # Its prompt may wait in the agent's queue for as long as the turn runs, unless the user takes it back.
        is_next_turn = now.occasion == "prompt" and now.turn != sent.turn
        return not is_next_turn and flight.unqueued == history.unqueued
    is_recent = sent.occasion != "prompt" or now.time < sent.time + _BATCH_SECONDS
    return is_recent and now.occasion != "compacted" and flight.replies == history.replies

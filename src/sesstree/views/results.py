"""How the results of the loop's commands read."""

from collections.abc import Iterable, Sequence

from sesstree.actions.deliver import Delivery
from sesstree.model.branch import Claim
from sesstree.views.lines import Line


def lessons(claims: Iterable[Claim]) -> list[Line]:
    return [[(f"  lesson {claim.id}: ", "dim"), claim.text] for claim in claims if claim.withdrawn is None]


def delivery(target: str, outcome: Delivery) -> str:
    """Delivered, queued and nothing to deliver to are three different things."""
    if outcome.state == "no-session":
        return f"There is no session to deliver to; `sess brief {target}` has it."
    if outcome.state == "delivered":
        return "Delivered here:" if outcome.block else "Delivered: it is in its session's history."
    if outcome.advice:
        return f"Queued for its session: {outcome.advice.rstrip('.')}."
    if outcome.live:
        return "Its running session gets it with your next prompt."
    when = "with your next prompt there" if outcome.live is None else "when you resume it"
    return f"Queued: its session gets it {when}."


def listing(names: Sequence[str], limit: int = 8) -> str:
    more = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {more} more" if more > 0 else "")


def doubts(found: Iterable[str]) -> list[Line]:
    return [[("unverified: ", "yellow"), doubt] for doubt in found]

"""Pointers of the store, held against the code."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sesstree.actions.project import Project
from sesstree.model.brief import Anchored, StaleCheck
from sesstree.store import layout


def anchor(checkout: Path, text: str) -> tuple[dict[str, str], list[str]]:
    """The anchors of the text's pointers, and the pointers that lead nowhere."""
    from sesstree.model import pointer
    from sesstree.repo import pointers

    found = pointers.anchor(checkout, pointer.find(text))
    return {place: held for place, held in found.items() if held}, [
        place for place, held in found.items() if not held
    ]


def combined(old: Mapping[str, str], in_use: Iterable[str], new: Mapping[str, str]) -> dict[str, str]:
    """An anchor that an older claim rests on is kept, or new code would vouch for the old claim."""
    return {**new, **{place: old[place] for place in in_use if place in old}}


def stale_check(project: Project, checkout: Path) -> StaleCheck:
    def check(anchored: Sequence[Anchored]) -> dict[Anchored, str]:
        if not anchored:
            return {}
        from sesstree.repo import pointers

        cache = project.store.path(layout.CACHE) if project.store.path(layout.LOCAL).is_dir() else None
        words = {"moved": "{} moved to {}", "changed": "{} has changed", "gone": "{} is gone"}
        return {
            item: words[tracked.state].format(tracked.pointer, tracked.now)
            for item, tracked in zip(anchored, pointers.track(checkout, anchored, cache), strict=True)
            if tracked.state != "ok"
        }

    return check

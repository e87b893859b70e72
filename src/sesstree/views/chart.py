"""Growth by turn, as columns."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from sesstree.model.gauge import compact
from sesstree.model.window import Step
from sesstree.views.lines import Line

_HEIGHT = 5
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_MARGIN = 8
_WIDEST_TURN = 6


def growth(steps: Sequence[Step], cells: int, colour: Callable[[int], str]) -> list[Line]:
    """With more turns than columns, a column shows the fullest of its turns."""
    room = max(cells - _MARGIN, 10)
    columns = min(room, len(steps) * _WIDEST_TURN) // len(steps) * len(steps) or room
    edges = [column * len(steps) // columns for column in range(columns + 1)]
    groups = [steps[first : max(last, first + 1)] for first, last in pairwise(edges)]
    peaks = [max(group, key=lambda step: step.peak) for group in groups]
    top = max(step.peak for step in peaks) or 1
    rows: list[Line] = []
    for row in reversed(range(_HEIGHT)):
        label = f"{compact(top):>6} ┤" if row == _HEIGHT - 1 else f"{'│':>{_MARGIN}}"
        bars = [(_cell(step, top, row), colour(step.peak)) for step in peaks]
        if (wide := columns // len(steps)) > 2:
            bars[wide - 1 :: wide] = [(" ", "")] * len(steps)
        rows.append([(label, "dim"), *bars])
    marks = [
        _mark(group) if not column or edges[column] != edges[column - 1] else ("─", "dim")
        for column, group in enumerate(groups)
    ]
    keys = [
        key
        for key, is_used in (
            ("c compaction", any(step.compactions for step in steps)),
            ("m merge", any(step.merges for step in steps)),
            ("* both", ("*", "bold") in marks),
            ("░ estimated", not all(map(_is_measured, peaks))),
        )
        if is_used
    ]
    last, legend = str(len(steps)), "  ".join(keys)
    axis = f"1{last:>{columns - 1}}"
    if legend:
        fits = len(legend) + len(last) + 5 <= columns
        axis = f"1{legend:^{columns - 1 - len(last)}}{last}" if fits else f"{axis}   {legend}"
    return [*rows, [(f"{'└':>{_MARGIN}}", "dim"), *marks], [(f"{'turn':>6}  {axis}", "dim")]]


def _is_measured(step: Step) -> bool:
    return step.measured or step.peak > step.tokens


def _cell(step: Step, top: int, row: int) -> str:
    eighths = min(max(max(round(step.peak / top * _HEIGHT * 8), 1) - row * 8, 0), 8)
    if _is_measured(step):
        return _EIGHTHS[eighths]
    return "░" if eighths >= 4 or not row else " "


def _mark(group: Sequence[Step]) -> tuple[str, str]:
    compacted, merged = any(step.compactions for step in group), any(step.merges for step in group)
    if compacted and merged:
        return "*", "bold"
    return ("c", "bold magenta") if compacted else ("m", "bold cyan") if merged else ("─", "dim")

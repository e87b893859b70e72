"""How hits read."""

from sesstree.actions.search import Found, Hit
from sesstree.actions.sessions import short_id
from sesstree.model.text import age, shorten
from sesstree.views import lines
from sesstree.views.lines import Line, Span


def hits(found: Found, columns: int | None) -> list[Line]:
    rows: list[Line] = []
    for hit in found.hits:
        rows += [_heading(hit), *_excerpt(hit, columns)]
    return rows


def ways_on(found: Found) -> list[Line]:
    """What to do with the best hit of each sort."""
    steps = []
    if written := next((hit for hit in found.hits if not hit.session), None):
        is_listed = written.kind == "lesson" and not written.branch
        steps.append(("sess lesson" if is_listed else f"sess show {written.branch}", "read it all"))
    if said := next((hit for hit in found.hits if hit.session), None):
        steps.append(
            (f"sess fork NAME --from {short_id(said.session or '')} --at {said.turn}", "go on from there")
        )
    if found.more:
        steps.append((f"--limit {3 * len(found.hits)}", "more hits"))
    return [[], *lines.table([(command, "bold"), (why, "dim")] for command, why in steps)]


def _heading(hit: Hit) -> Line:
    if hit.session:
        name = [(hit.branch, "bold cyan")] if hit.branch else [(shorten(hit.title or "untitled", 32), "cyan")]
        speaker = "you" if hit.kind == "prompt" else hit.agent
        return [
            *name,
            f"  {short_id(hit.session)} turn {hit.turn}",
            (f"  {speaker}, {age(hit.updated or 0)}", "dim"),
        ]
    withdrawn = f"  withdrawn: {hit.withdrawn}".removesuffix(": ") if hit.withdrawn is not None else ""
    kind = f"  {hit.kind} {hit.id}" if hit.id else f"  {hit.kind}"
    return [(hit.branch or "project", "bold cyan"), (kind, "green"), (withdrawn, "red")]


def _excerpt(hit: Hit, columns: int | None) -> list[Line]:
    rows: list[Line] = []
    start = 0
    while start < len(hit.text):
        end = _line_end(hit.text, start, max(columns - 2, 10)) if columns else len(hit.text)
        row: list[Span] = ["  "]
        for first, last in hit.highlights:
            if first < end and last > start:
                row += [hit.text[start:first], (hit.text[max(first, start) : min(last, end)], "bold yellow")]
                start = min(last, end)
        rows.append([*row, hit.text[start:end]])
        start = end
    return rows


def _line_end(text: str, start: int, cells: int) -> int:
    end = min(start + cells, len(text))
    while (excess := lines.width(text[start:end]) - cells) > 0:
        end -= (excess + 1) // 2
    return end if end == len(text) else text.rfind(" ", (start + end) // 2, end) + 1 or end

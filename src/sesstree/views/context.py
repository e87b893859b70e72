"""How the report on a window reads. A tilde marks every estimate."""

import os
import textwrap
from collections import Counter
from collections.abc import Sequence

from sesstree.actions.context import Report
from sesstree.actions.sessions import short_id
from sesstree.model.gauge import compact
from sesstree.model.text import count, one_line, shorten
from sesstree.views import chart, lines, results
from sesstree.views.lines import Line

_WIDEST = 80
_BAR = 24
_SHARES = 6
_FACTS_OF_A_KIND = 2
_FILES = 4
_ACTIONS = {
    "carry-on": "Carry on",
    "fork": "Fork the detour",
    "handoff": "Hand off",
    "handoff-offline": "Hand off without the model",
    "compact": "Compact",
}


def report(found: Report, columns: int | None) -> list[Line]:
    cells = min(columns or _WIDEST, _WIDEST)

    def colour(tokens: int) -> str:
        return "red" if tokens >= found.red else "yellow" if tokens >= found.yellow else "green"

    parts = [
        _heading(found, colour(found.tokens)),
        chart.growth(found.growth, cells, colour) if found.turns > 1 else [],
        _section("In the window", _contents(found)),
        _section("Largest results", _largest(found, cells)),
        _section("Loaded before the first prompt", _standing(found, cells)),
        _section("Facts", _facts(found, cells)),
        _saved(found),
        _recommendation(found, cells),
    ]
    return [row for part in parts if part for row in ([], *part)][1:]


def _section(title: str, rows: Sequence[Line]) -> list[Line]:
    return [[(title, "bold")], *(["  ", *row] for row in rows)] if rows else []


def _about(tokens: int) -> str:
    return f"~{compact(tokens)}".rjust(5)


def _heading(found: Report, colour: str) -> list[Line]:
    name = found.branch or shorten(found.title, 50) or "untitled"
    size = f"{found.tokens:,}" if found.measured else f"~{compact(found.tokens)}"
    of = f" of {compact(found.window)}" if found.window else ""
    how = "measured; ~ marks estimates" if found.measured else "estimated: none recorded"
    compactions = f", {count(found.compactions, 'compaction')}" if found.compactions else ""
    return [
        [(name, "bold"), (f"  {found.agent} {short_id(found.session or '')}".rstrip(), "dim")],
        [
            (f"{size} tokens", f"bold {colour}"),
            f"{of}, {count(found.turns, 'turn')}{compactions}",
            (f" ({how})", "dim"),
        ],
    ]


def _contents(found: Report) -> list[Line]:
    shares = [(share.kind, share.tokens) for share in found.contents if share.tokens * 100 >= found.tokens]
    del shares[_SHARES:]
    if (rest := found.tokens - sum(tokens for _, tokens in shares)) * 100 > found.tokens:
        shares.append(("the rest", rest))
    return lines.table(
        [
            _about(tokens),
            kind,
            f"{tokens / found.tokens:4.0%}",
            ("■" * round(tokens / found.tokens * _BAR), "cyan"),
        ]
        for kind, tokens in shares
    )


def _largest(found: Report, cells: int) -> list[Line]:
    rows: list[Line] = []
    for each in found.largest:
        target, room = one_line(_relative(each.target, found)), max(cells - 21 - len(each.tool), 10)
        # A path is known by its end, and a command by its start.
        if len(target) > room:
            target = f"{target[: room - 1]}…" if " " in target else f"…{target[1 - room :]}"
        rows.append([_about(each.tokens), (f"turn {each.turn}", "dim"), f"{each.tool} {target}"])
    return lines.table(rows)


def _relative(text: str, found: Report) -> str:
    return text.replace(found.cwd + os.sep, "") if found.cwd else text


def _standing(found: Report, cells: int) -> list[Line]:
    files = [each for each in found.standing if each.kind not in ("skill", "mcp")]
    files.sort(key=lambda each: -(each.tokens or 0))
    sized = [(each.tokens or 0, _relative(each.name, found)) for each in files]
    if len(sized) > _FILES + 1:
        sized[_FILES:] = [(sum(tokens for tokens, _ in sized[_FILES:]), f"{len(sized) - _FILES} more files")]
    if skills := [each.tokens or 0 for each in found.standing if each.kind == "skill"]:
        sized.append((sum(skills), count(len(skills), "skill description")))
    rows: list[Line] = [[f"{_about(tokens)}  {name}"] for tokens, name in sized]
    if servers := [each.name for each in found.standing if each.kind == "mcp"]:
        rows.append([f"{'?':>5}  {count(len(servers), 'MCP server')}: {results.listing(servers, 4)}"])
    for flag in found.flags:
        wrapped = textwrap.wrap(flag, max(cells - 2, 20), initial_indent="    !  ", subsequent_indent=" " * 7)
        rows += [[(row, "yellow")] for row in wrapped]
    return rows


def _facts(found: Report, cells: int) -> list[Line]:
    shown, seen = [], Counter[str]()
    for fact in found.facts:
        seen[fact.kind] += 1
        shown += [fact.text] if seen[fact.kind] <= _FACTS_OF_A_KIND else []
    rows: list[Line] = [
        [row] for text in shown for row in textwrap.wrap(text, max(cells - 2, 20), subsequent_indent="  ")
    ]
    more = len(found.facts) - len(shown)
    return [*rows, [(f"and {more} more like these, in --json", "dim")]] if more else rows


def _saved(found: Report) -> list[Line]:
    if not (saved := found.saved):
        return []
    figures = f"{compact(saved.explored)} tokens explored in {count(saved.branches, 'branch', 'branches')}"
    return [[("Saved by branching: ", "bold"), f"{figures}, ~{compact(saved.merged)} merged"]]


def _recommendation(found: Report, cells: int) -> list[Line]:
    advice = found.recommendation
    where = "" if found.session and advice.action != "compact" else "  inside that session"
    reason = [[row] for row in textwrap.wrap(advice.reason, max(cells - 2, 20))]
    return _section(_ACTIONS[advice.action], [*reason, [(advice.command, "bold cyan"), (where, "dim")]])

"""Times sess, whole process, against `python -c pass` (the floor) and its peers. Prints Markdown tables.

    python benchmarks/run.py [--runs 11] [--seed TEXT] [--only targets|commands] [--no-install]

Linux only. It needs git, Node and 1 GB of temporary space. Exits 1 if a target is missed.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import workspace
from workspace import CCLINE, CCSTATUSLINE, CCTX, FAST_RESUME, SESS, Timing, Workspace

CONCLUSION = """\
## Summary
The loader at src/module_1.py:30 runs too early.
## Cause
Verified: it runs at import.
## Lessons
- Tried a lock; it failed because there is one thread.
"""
HANDOFF = "## Summary\nHalf of the cases pass.\n## Next\nFix the loader.\n"
WINDOW = {"context_window_size": 200_000, "used_percentage": 40, "current_usage": {"input_tokens": 80_000}}
MEMORY_MB = 200
NEEDLE = "zanzibarquux"  # planted by corpus.py, whose import would count towards every child's peak memory


class Targets:
    def __init__(self, runs):
        self.runs, self.missed = runs, 0
        print("| Work | sess | × floor | Peak | Peers | Target | Met |\n|---|--:|--:|--:|---|---|---|")

    def time(self, space, *argv, expect="", before=None, after=None, **options):
        return Timing(space, partial(space.run, *argv, **options), self.runs, expect, before, after)

    def row(self, work, ours, *, floors=None, peers=None, speedup=None, memory=MEMORY_MB):
        """`speedup` is over the first of the peers."""
        peers = peers or {}
        wanted = [f"≤ {floors}× floor"] if floors else []
        met = ours.mb < memory and (not floors or ours.ratio <= floors)
        if speedup:
            name, best = next(iter(peers.items()))
            wanted.append(f"{speedup}× {name}" if speedup > 1 else f"faster than {name}")
            met &= best.ms / ours.ms >= speedup
        self.missed += not met
        compared = "; ".join(
            f"{name} {peer.ms:.0f} ms ({peer.ms / ours.ms:.1f}×)" for name, peer in peers.items()
        )
        cells = [
            work,
            f"{ours.ms:.0f} ms",
            f"{ours.ratio:.1f}",
            f"{ours.mb:.0f} MB",
            compared,
            ", ".join(wanted),
        ]
        print(f"| {' | '.join(cells)} | {'yes' if met else '**no**'} |", flush=True)


def live_targets(table, tiny, big):
    model = {"model": {"id": "claude-sonnet-4-5", "display_name": "Sonnet 4.5"}}
    for space, size in ((tiny, "200 KB"), (big, "50 MB")):
        for label, fields in (("", {}), (", size on stdin", {"context_window": WINDOW})):
            stdin = space.event(**model, **fields, workspace={"current_dir": str(space.project)})
            ours = table.time(space, SESS, "statusline", stdin=stdin, expect="main")
            tools = {"ccline": CCLINE, "ccstatusline": CCSTATUSLINE}
            peers = {name: table.time(space, tool, stdin=stdin) for name, tool in tools.items()}
            table.row(
                f"Status line, {size}{label}", ours, floors=2.5, peers=peers, speedup=2 * (space is big)
            )
        stdin = space.event(hook_event_name="UserPromptSubmit")
        settle(space, stdin)
        table.row(f"Idle hook, {size}", table.time(space, SESS, "hook", "claude", stdin=stdin), floors=2.5)


def settle(space, event):
    """Let the session take what it is owed, as its agent would record it."""
    while answer := space.sess("hook", "claude", stdin=event)[2]:
        if context := json.loads(answer).get("hookSpecificOutput", {}).get("additionalContext"):
            with space.transcript.open("rb+") as file:
                file.seek(max(space.transcript.stat().st_size - 100_000, 0))
                last = json.loads(file.readlines()[-1])
                attachment = {"type": "hook_additional_context", "content": [context]}
                record = {"parentUuid": last["uuid"], "type": "attachment", "attachment": attachment}
                file.write(json.dumps({**record, "uuid": str(time.time_ns())}).encode() + b"\n")
    time.sleep(1.1)
    if space.sess("hook", "claude", stdin=event)[2]:
        sys.exit("the hook is not idle")


def history_targets(table, large):
    cold = {"before": large.forget_caches}
    cctx = table.time(large, CCTX, "list", "-n", 200)
    table.row(
        "List 200 sessions with lineage, first run",
        table.time(large, SESS, "log", "--all", **cold),
        peers={"cctx": cctx},
        speedup=2,
    )
    peers = {"cctx": cctx, "fast-resume": table.time(large, FAST_RESUME, "--list")}
    table.row(
        "List 200 sessions, later runs", table.time(large, SESS, "log", "--all"), peers=peers, speedup=5
    )
    for label, options, target in (
        ("First search, index included", cold, {"speedup": 1}),
        ("Later searches", {}, {"floors": 12}),
    ):
        ours = table.time(large, SESS, "search", NEEDLE, expect=NEEDLE, **options)
        table.row(
            label,
            ours,
            peers={"fast-resume": table.time(large, FAST_RESUME, "--list", NEEDLE, **options)},
            **target,
        )


def store_targets(table, large, big):
    for command in ("log", "status", "brief"):
        table.row(f"`{command}`, 200 branches", table.time(large, SESS, command, expect="main"), floors=15)
    large.sess("conclude", "case-0", "--file", "-", stdin=CONCLUSION)
    merging = table.time(large, SESS, "merge", expect="Merged", after=partial(large.sess, "undo"))
    table.row("`merge`, 200 branches", merging, floors=15)
    large.sess("undo")

    sources = {path: path.read_bytes() for path in large.project.glob("src/*.py")}
    for path, text in sources.items():
        path.write_bytes(b"# moved\n" + text)
    table.row(
        "`check`, 1,080 moved pointers",
        table.time(large, SESS, "check", statuses=(1,), expect="moved"),
        floors=100,
    )
    for path, text in sources.items():
        path.write_bytes(text)

    table.row("`context`, 50 MB", table.time(big, SESS, "context", "main"), floors=50, memory=150)

    def take_back():
        big.sess("undo")
        for path in set(big.transcript.parent.glob("*.jsonl")) - {big.transcript}:
            path.unlink()

    table.row(
        "`fork`, 50 MB", table.time(big, SESS, "fork", "side", expect="Forked", after=take_back), floors=40
    )


def commands(space, runs):
    """Each command's Timing. One that changes the store is undone after every run."""
    found = {}

    def measure(label, *arguments, undo=False, **options):
        after = partial(space.sess, "undo") if undo else None
        found[label] = Timing(space, partial(space.sess, *arguments, **options), runs, after=after)

    for line in (
        "--help",
        "log",
        "log --all",
        "log --format html",
        "status",
        "show case-2",
        "show main --turns",
        "brief",
        "lesson",
        "check",
        "search cache",
        "context main",
        "pack loader src/module_1.py",
        "run -- true",
        "templates",
        "init",
        "switch main --json",
        "undo --list",
    ):
        measure(f"`{line}`", *line.split())
    for line in (
        "fork side --from main",
        "fork side --from main --worktree",
        "start other",
        "note decision Retry",
        "lesson Tried",
        "retract case-2 --why no",
        "rename case-2 other",
        "rm case-2",
        "abandon case-0 --lesson Tried",
        "conclude case-0 --offline",
    ):
        measure(f"`{line}`", *line.split(), undo=True)
    measure("`doctor`, no agent installed", "doctor", statuses=(1,))
    measure("`conclude --file`", "conclude", "case-0", "--file", "-", stdin=CONCLUSION, undo=True)
    measure("`handoff --file`", "handoff", "main", "--file", "-", stdin=HANDOFF, undo=True)
    forked = space.sess("fork", "stray", "--from", "main", "--json")[2]
    stray = json.JSONDecoder().raw_decode(forked, forked.index("{"))[0]["session"]  # remarks stand around it
    space.sess("undo")
    measure("`adopt`", "adopt", "stray", "--session", stray, undo=True)
    space.sess("conclude", "case-0", "--file", "-", stdin=CONCLUSION)
    measure("`merge`", "merge", undo=True)
    found["`undo`"] = Timing(space, partial(space.sess, "undo"), runs, before=partial(space.sess, "merge"))
    space.sess("merge")
    delivering = partial(space.sess, "hook", "claude", stdin=space.event(hook_event_name="SessionStart"))
    found["Hook that delivers"] = Timing(space, delivering, runs, expect="sess-")
    shutil.rmtree(space.project / "cc-branches/.local/progress")  # those blocks were never recorded
    settle(space, event := space.event(hook_event_name="UserPromptSubmit"))
    measure("Idle hook", "hook", "claude", stdin=event)
    measure("Status line", "statusline", stdin=space.event())
    completing = {"_SESS_COMPLETE": "complete_bash", "COMP_WORDS": "sess merge case-1", "COMP_CWORD": "2"}
    found["Completion"] = Timing(space, partial(space.sess, env=completing), runs, expect="case-1")
    found["`browse`, first paint"] = Timing(space, partial(space.first_paint, "case-0", SESS, "browse"), runs)
    found["`demo`"] = Timing(space, partial(space.sess, "demo"), 1)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument(
        "--seed", default=str(time.time_ns()), help="of the sessions; new for every run by default"
    )
    parser.add_argument("--only", choices=("targets", "commands"))
    parser.add_argument("--no-install", action="store_true", help="use what an earlier run installed")
    options = parser.parse_args()
    if not options.no_install:
        workspace.install()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        tiny = Workspace(folder / "tiny", 2, 0.3, options.seed).fill(3, 2)
        large = Workspace(folder / "large", 200, 290, options.seed).fill(200, 6)
        floor = Timing(tiny, partial(tiny.run, workspace.PYTHON, "-c", "pass"), 21)
        print(f"Floor: {floor.ms:.1f} ms. Seed: {options.seed}. Medians of {options.runs} runs.\n")
        missed = 0
        if options.only != "commands":
            big = Workspace(folder / "big", 1, 50, options.seed).fill(3, 2)
            table = Targets(options.runs)
            live_targets(table, tiny, big)
            history_targets(table, large)
            store_targets(table, large, big)
            missed = table.missed
        if options.only != "targets":
            results = [commands(space, max(options.runs // 2, 1)) for space in (tiny, large)]
            print("\n| Command | Tiny project | × floor | Large project | × floor |\n|---|--:|--:|--:|--:|")
            for label in results[0]:
                print(
                    f"| {label} | {' | '.join(f'{r[label].ms:.0f} ms | {r[label].ratio:.1f}' for r in results)} |"
                )
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main())

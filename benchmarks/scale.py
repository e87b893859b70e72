"""Runs each command at the usual size and at ten times that. Prints a Markdown table.

    python benchmarks/scale.py [--only SHAPE]

Linux only. It times the sess of the running Python, once a command, and needs 3 GB of temporary space.
Exits 1 if time or memory grows faster than the input.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import workspace
from workspace import Workspace

USUAL, GROWTH = 200, 10
LESSON = "Tried a lock; it failed because there is one thread."
HOOK = "hook"
# Each shape's commands run in this order, on one store.
SHAPES = {
    "branches": [
        ["log", "--all"],
        ["fork", "new", "--from", "main", "--detach"],
        ["merge", "--all"],
        [HOOK],
        ["brief", "main"],
        ["undo"],
        ["undo", "--redo"],
        ["undo", "--list"],
        ["retract", "{shared}", "--why", "It works now."],
        ["check"],
        ["rename", "main", "trunk"],
        ["rm", "trunk", "--recursive"],
    ],
    "nested": [["log", "--all"], ["merge", "--all"], [HOOK], ["undo"], ["rm", "main", "--recursive"]],
    "threads": [
        ["log", "--all"],
        ["lesson", "Tried X; it failed.", "--project"],
        ["note", "goal", "Ship.", "-b", "main"],
        ["undo"],
    ],
    "lessons": [
        ["lesson"],
        ["lesson", "Tried X; it failed.", "--branch", "main"],
        ["brief", "main"],
        ["undo"],
    ],
    "transcript": [
        ["fork", "new", "--from", "main", "--detach"],
        ["show", "main", "--turns"],
        ["context", "main"],
        ["conclude", "main", "--offline"],
    ],
}


def fill(shape, size):
    """Runs in the scratch project, as a child, so that its memory counts towards no measurement."""
    from sesstree.actions import sessions, threads
    from sesstree.actions.project import Project
    from sesstree.model.branch import Branch, LessonFile, new_id, now

    project = Project(Path.cwd(), os.environ)
    main = threads.new_thread("main", "Make the test suite reliable", "claude")
    branches, lessons = [main], 0
    if shape in ("branches", "nested"):
        depth = threads.DEPTH_LIMIT if shape == "nested" else 1
        for number in range(size):
            parent = branches[-1] if number % depth else main
            body = f"\n## Summary\n\nCase {number} fails early.\n\n## Lessons\n\n- {LESSON}\n- Tried {number}; no.\n"
            fields = {"status": "concluded", "type": "investigation", "created": now(), "body": body}
            branches.append(Branch(f"case-{number}", new_id(), parent.id, **fields))
    elif shape == "threads":
        branches += [threads.new_thread(f"task-{number}", f"Do task {number}") for number in range(size)]
        lessons = size // GROWTH
    elif shape == "lessons":
        lessons = size
    unbound = sessions.everything(project)
    with project.change("fork") as change:
        for branch in branches:
            change.add(branch, branch.body)
            if unbound:
                change.bind(sessions.binding(unbound.pop(), branch))
        for number in range(lessons):
            owner = main.id if shape == "lessons" else ""
            change.add(LessonFile(f"lesson-{number}", owner, now()), f"\n- Tried way {number}; it failed.\n")
    print(next((held.claim.id for held in change.tree.all_claims if held.claim.text == LESSON), ""))


def measure(shape, size):
    """The milliseconds and megabytes of each command."""
    sessions = size if shape == "branches" else 1
    megabytes = size // 4 if shape == "transcript" else 1
    with tempfile.TemporaryDirectory() as folder:
        space = Workspace(Path(folder), sessions, megabytes, "scale")
        shared = space.run(workspace.PYTHON, Path(__file__).resolve(), "--fill", shape, size)[2].strip()
        space.sess("init", "--agent", "claude")
        event = space.event(hook_event_name="UserPromptSubmit")
        return [
            space.sess(HOOK, "claude", stdin=event)[:2]
            if command == [HOOK]
            else space.sess(*(word.format(shared=shared) for word in command))[:2]
            for command in SHAPES[shape]
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SHAPES)
    parser.add_argument("--fill", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill:
        return fill(options.fill[0], int(options.fill[1]))
    workspace.PYTHON, workspace.SESS = Path(sys.executable), Path(sys.executable).with_name("sess")
    print("| Shape | Command | Usual | Ten times | Growth in time | In memory |\n|---|---|--:|--:|--:|--:|")
    too_fast = False
    for shape in [options.only] if options.only else SHAPES:
        small, large = measure(shape, USUAL), measure(shape, USUAL * GROWTH)
        for command, (ms, mb), (large_ms, large_mb) in zip(SHAPES[shape], small, large, strict=True):
            too_fast |= max(large_ms / ms, large_mb / mb) > GROWTH
            name = " ".join([command[0], *(word for word in command if word.startswith("--"))])
            sizes = f"{ms / 1000:.2f} s, {mb:.0f} MB | {large_ms / 1000:.2f} s, {large_mb:.0f} MB"
            print(
                f"| {shape} | `{name}` | {sizes} | {large_ms / ms:.1f}× | {large_mb / mb:.1f}× |", flush=True
            )
    return int(too_fast)


if __name__ == "__main__":
    sys.exit(main())

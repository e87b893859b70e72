"""Fills a project with source files and a store of branches that point into them. Run it in the project.

python benchmarks/filling.py BRANCHES POINTERS_PER_BRANCH
"""

import os
import random
import sys
import sysconfig
from pathlib import Path

from sesstree.actions import pointers, sessions, threads
from sesstree.actions.project import Project
from sesstree.model.branch import Branch, Merge, new_id, now

OPEN_EVERY = 10


def write_sources(root):
    modules = [
        path
        for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        if path.stat().st_size > 20_000
    ]
    (root / "src").mkdir()
    for number, module in enumerate(modules[:40]):
        (root / f"src/module_{number}.py").write_bytes(module.read_bytes())


def conclusion(chance, number, pointer_count):
    places = [f"src/module_{chance.randrange(40)}.py:{chance.randint(20, 400)}" for _ in range(pointer_count)]
    evidence = "".join(
        f"- The value at {place} is read before the setting has been loaded.\n" for place in places[1:]
    )
    return (
        f"\n## Summary\n\nCase {number} fails because the cache is filled too early ({places[0]}).\n\n"
        f"## Cause\n\n{'Verified: the loader runs at import, and the settings are read later. ' * 8}\n\n"
        f"## Evidence\n\n{evidence}\n"
        f"## Lessons\n\n- Tried clearing cache {number} between tests; it failed because workers keep their own.\n"
    )


def fill(project, branches, pointer_count):
    chance = random.Random(branches)
    unbound = sessions.everything(project)
    records = [thread := threads.new_thread("main", "Make the test suite reliable", "claude")]
    for number in range(branches):
        fields = {"parent": thread.id, "question": f"Why does case {number} fail?", "created": now()}
        if number % OPEN_EVERY:
            body = conclusion(chance, number, pointer_count)
            fields |= {"status": "merged", "type": "investigation", "explored": 60_000, "body": body}
            fields |= {
                "merged": (Merge(thread.id, str(number), now()),),
                "anchors": pointers.anchor(project.root, body)[0],
            }
        records.append(Branch(f"case-{number}", new_id(), **fields))
    with project.change("fork") as change:
        for record in records:
            change.add(record, record.body)
            if unbound:
                change.bind(sessions.binding(unbound.pop(), record))


if __name__ == "__main__":
    write_sources(Path.cwd())
    fill(Project(Path.cwd(), os.environ), *map(int, sys.argv[1:]))

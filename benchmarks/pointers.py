"""Pointer tracking against `git blame`: anchor lines at an old commit, then look for them at the newest.

    python benchmarks/pointers.py REPOSITORY [--old COMMIT] [--lines 1000]

Works in a scratch clone. Exits 1 if under 98% of surviving lines are followed or a changed line is called ok.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from sesstree.model.pointer import Pointer, parse
from sesstree.repo.pointers import anchor, track

TARGET = 0.98


def git(root, *arguments):
    command = ["git", "-c", "core.quotePath=false", *map(str, arguments)]
    return subprocess.run(command, cwd=root, capture_output=True, check=True).stdout.decode(errors="replace")


def text_files(root):
    """The lines of each file that git takes for text."""
    names = git(root, "grep", "-Ilz", "").split("\0")[:-1]
    return {name: (root / name).read_bytes().replace(b"\r\n", b"\n").split(b"\n") for name in names}


def survivors(root, old, names):
    """Where blame says that each line of the old commit is now."""
    places = {}
    entry = r"(?m)^([0-9a-f]{40,}) (\d+) (\d+) (\d+)\n(?:.*\n)*?filename (.*)"
    for name in names:
        blame = git(root, "blame", "--incremental", f"{old}..HEAD", "--", name)
        for commit, then, now, length, origin in re.findall(entry, blame):
            for offset in range(int(length) if commit == old else 0):
                places.setdefault(f"{origin}:{int(then) + offset}", set()).add(f"{name}:{int(now) + offset}")
    return places


def report(title, results, places, before, after):
    def line(files, text):
        pointer = parse(text)
        return files[pointer.path][pointer.first - 1]

    tally = Counter()
    for result in results:
        found = result.pointer if result.state == "ok" else result.now
        if result.pointer in places:
            tally["followed" if found in places[result.pointer] else "elsewhere" if found else "lost"] += 1
        elif found:
            tally[result.state] += 1
        tally["wrong"] += bool(found) and line(before, result.pointer) != line(after, found)
    surviving = tally["followed"] + tally["elsewhere"] + tally["lost"]
    share = tally["followed"] / max(surviving, 1)
    print(f"{title}: {share:.1%} of {surviving} surviving lines followed")
    print(f"  not followed: {tally['lost']} called stale, {tally['elsewhere']} placed on an identical line")
    print(f"  changed lines called ok or moved: {tally['wrong']}")
    print(f"  same text that blame dates later: {tally['ok']} called ok, {tally['moved']} called moved")
    return share >= TARGET and not tally["wrong"]


def timed(title, *arguments):
    started = time.perf_counter()
    results = track(*arguments)
    print(f"{title}: {(time.perf_counter() - started) * 1000:.0f} ms for {len(results)} pointers")
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--old", help="default: half-way back in the history")
    parser.add_argument("--lines", type=int, default=1000, help="how many lines that are not blank to anchor")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, shallow, cache = (Path(scratch, name) for name in ("full", "shallow", "cache"))
        git(scratch, "clone", "-q", options.repository.resolve(), root)
        git(scratch, "clone", "-q", "--depth=1", root.as_uri(), shallow)
        commits = git(root, "rev-list", "--first-parent", "HEAD").split()
        old = git(root, "rev-parse", f"{options.old or commits[len(commits) // 2]}^{{commit}}").strip()
        git(root, "checkout", "-q", old)
        before = text_files(root)
        lines = [
            Pointer(name, n, n) for name in before for n, text in enumerate(before[name], 1) if text.strip()
        ]
        sample = random.Random(0).sample(lines, min(options.lines, len(lines)))
        items = [(pointer, held) for pointer, held in anchor(root, sample).items() if held]
        git(root, "checkout", "-q", commits[0])
        after = text_files(root)
        places = survivors(root, old, after)
        print(f"anchored {git(root, 'rev-list', '--count', f'{old}..HEAD').strip()} commits ago")
        results = timed("first look", root, items, cache)
        timed("from the cache", root, items, cache)
        passed = report("with history", results, places, before, after)
        report("in a shallow clone", track(shallow, items), places, before, after)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()

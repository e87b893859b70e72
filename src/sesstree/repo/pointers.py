"""Anchoring pointers, and telling later what became of their lines.

A repeated question is answered from the cache, so all else is imported only when it is needed.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from sesstree.model.pointer import Pointer, parse
from sesstree.repo.layout import branch_and_commit, git_folder
from sesstree.repo.memo import Memo, State


class Tracked(Struct, frozen=True):
    pointer: str
    state: State
    now: str | None = None  # where a moved pointer leads; anchor it anew when rewriting


def anchor(root: Path, pointers: Iterable[Pointer]) -> dict[str, str | None]:
    """An anchor for each pointer, or None for lines that the project does not have."""
    from functools import cache

    from sesstree.repo import anchors
    from sesstree.repo.source import Sources

    sources, head = Sources(root), cache(branch_and_commit)
    made: dict[str, str | None] = {}
    for pointer in pointers:
        source = sources.get(pointer.path)
        made[str(pointer)] = None
        if source and 1 <= pointer.first <= pointer.last <= len(source.lines):
            _, commit = head(sources.checkout(pointer.path)) or ("", "")
            made[str(pointer)] = str(anchors.make(source, *_span(pointer), commit))
    return made


def track(root: Path, items: Sequence[tuple[str, str]], cache: Path | None = None) -> list[Tracked]:
    """What became of each pointer since its anchor was made. The anchor "" asks only if the lines exist."""
    memo = Memo(root, cache if items else None)
    answers = {item: Tracked(item[0], *known) for item in items if (known := memo.recall(item))}
    if unknown := [item for item in dict.fromkeys(items) if item not in answers]:
        folder = git_folder(root)
        for item, tracked in _examine(root, unknown).items():
            answers[item] = tracked
            memo.keep(item, tracked.state, tracked.now, _evidence(tracked, folder))
        memo.save()
    return [answers[item] for item in items]


def _examine(root: Path, items: list[tuple[str, str]]) -> dict[tuple[str, str], Tracked]:
    from sesstree.repo import anchors
    from sesstree.repo.source import Sources

    sources = Sources(root)
    answers = {}
    open_questions: dict[Path, dict[tuple[str, str], tuple[Pointer, anchors.Anchor]]] = {}
    for item in items:
        pointer, held = parse(item[0]), anchors.parse(item[1])
        state: State = "gone"
        if pointer and sources.locate(pointer.path):
            source = sources.get(pointer.path)
            if held and source and source.blob == held.blob and source.digest(*_span(pointer)) == held.digest:
                state = "ok"
            elif held:
                open_questions.setdefault(sources.checkout(pointer.path), {})[item] = pointer, held
            elif source and pointer.last <= len(source.lines):
                # A damaged anchor vouches for nothing.
                state = "changed" if item[1] else "ok"
        answers[item] = Tracked(item[0], state)

    for checkout, questions in open_questions.items():
        from sesstree.repo.follow import Search, follow

        searches = [Search(pointer.path, *_span(pointer), held) for pointer, held in questions.values()]
        follow(sources, checkout, searches)
        for item, search in zip(questions, searches, strict=True):
            if isinstance(search.outcome, str):
                answers[item] = Tracked(item[0], search.outcome)
            elif (search.home, search.outcome) == (search.path, search.start):
                answers[item] = Tracked(item[0], "ok")
            else:
                now = Pointer(search.home, search.outcome + 1, search.outcome + search.length)
                answers[item] = Tracked(item[0], "moved", str(now))
    return answers


def _span(pointer: Pointer) -> tuple[int, int]:
    return pointer.first - 1, pointer.last - pointer.first + 1


def _evidence(tracked: Tracked, git: Path | None) -> list[str]:
    """The files whose change would call for another look."""
    paths = [pointer.path for text in (tracked.pointer, tracked.now) if text and (pointer := parse(text))]
    if paths and tracked.state in ("changed", "gone"):
        # Lost lines may yet turn up in a new file, or by a version that git has learned of.
        paths.append(str(Path(paths[0]).parent))
        if git:
            paths.append(str(git / "index"))
    return paths

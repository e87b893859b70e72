"""Holding the store's pointers against the code, and validating its files."""

from collections import defaultdict

from msgspec import Struct, structs

from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model import pointer
from sesstree.model.branch import Branch, LessonFile
from sesstree.model.tree import Tree
from sesstree.repo import pointers
from sesstree.store import templates


class Pointer(Struct, frozen=True):
    branch: str | None
    pointer: str
    state: str
    now: str | None
    file: str


class Report(Struct, frozen=True):
    pointers: list[Pointer]
    problems: list[str]
    fixed: int = 0

    @property
    def is_clean(self) -> bool:
        return not self.problems and all(each.state == "ok" for each in self.pointers)


def check(project: Project, *, fix: bool = False) -> Report:
    tree = project.snapshot.tree
    places = [
        (source, place)
        for source in (*tree, *tree.lesson_files)
        for place in _standing_pointers(tree, source)
    ]
    anchored = [(place, source.anchors.get(place, "")) for source, place in places]
    tracked = pointers.track(project.checkout, anchored)
    moves: dict[str, dict[str, str]] = defaultdict(dict)
    found = []
    for (source, place), result in zip(places, tracked, strict=True):
        owner = source if isinstance(source, Branch) else tree.by_id.get(source.branch)
        found.append(Pointer(owner.name if owner else None, place, result.state, result.now, source.file))
        if result.state == "moved" and result.now:
            moves[source.file][place] = result.now
    if fix and moves:
        _rewrite(project, moves)
        return structs.replace(check(project), fixed=sum(map(len, moves.values())))
    return Report(found, _problems(project))


def accept(project: Project, name: str) -> None:
    """Anchor the changed pointers of a branch, or of a lesson with that id, to the lines that are there now."""
    with project.change("accept") as change:
        tree = change.tree
        sources: list[Branch | LessonFile]
        sources = [file for file in tree.lesson_files if any(lesson.id == name for lesson in file.lessons)]
        if not sources:
            branch = tree.named(name)
            sources = [branch, *(file for file in tree.lesson_files if file.branch == branch.id)]
        change.summary = f"accept the changed code under {name}"
        for source in sources:
            anchored = [(place, source.anchors.get(place, "")) for place in _standing_pointers(tree, source)]
            stale = [
                each.pointer
                for each in pointers.track(project.checkout, anchored)
                if each.state in ("changed", "gone")
            ]
            fresh = pointers.anchor(project.checkout, filter(None, map(pointer.parse, stale)))
            if renewed := {place: anchor for place, anchor in fresh.items() if anchor}:
                change.edit(source, anchors={**source.anchors, **renewed})


def _standing_pointers(tree: Tree, source: Branch | LessonFile) -> list[str]:
    """What is withdrawn, or was abandoned, claims nothing about the code any more."""
    claims = source.lessons if isinstance(source, LessonFile) else source.notes
    places = [place for claim in claims if claim.key not in tree.withdrawn for place in claim.pointers]
    if isinstance(source, Branch):
        if (conclusion := source.conclusion) and not source.retracted:
            is_dropped = source.status == "abandoned" and all(merge.lessons_only for merge in source.merged)
            lessons = [
                place for each in conclusion.lessons if each.withdrawn is None for place in each.pointers
            ]
            places += lessons if is_dropped else conclusion.pointers
        standing = [
            merge.into for merge in source.merged if merge.into in source.earlier and not merge.retracted
        ]
        places += [place for target in standing for place in source.earlier[target].pointers]
    return list(dict.fromkeys(places))


def _rewrite(project: Project, moves: dict[str, dict[str, str]]) -> None:
    targets = [
        parsed for moved in moves.values() for place in moved.values() if (parsed := pointer.parse(place))
    ]
    fresh = pointers.anchor(project.checkout, targets)
    with project.change("fix") as change:
        change.summary = "rewrite moved pointers"
        tree = change.tree
        for source in (*tree, *tree.lesson_files):
            if moved := moves.get(source.file):
                anchors = {place: anchor for place, anchor in source.anchors.items() if place not in moved}
                # Where a moved pointer lands on the place of a stale one, the stale one must stay stale.
                anchors = {**{place: fresh.get(place) or "" for place in moved.values()}, **anchors}
                merges = source.merged if isinstance(source, Branch) else ()
                rewritten = {
                    "merged": [structs.replace(m, text=pointer.rewrite(m.text, moved)) for m in merges]
                }
                change.edit(
                    source,
                    pointer.rewrite(change.text(source), moved),
                    anchors=anchors,
                    moved=pointer.first_places(source.moved, moved),
                    **(rewritten if any(m.text for m in merges) else {}),
                )


def _problems(project: Project) -> list[str]:
    tree = project.snapshot.tree
    problems = list(map(str, tree.problems))
    for branch in tree:
        if branch.status in ("concluded", "merged") and not branch.conclusion:
            problems.append(f"{branch.file}:1: it is {branch.status}, but has no `## Summary`")
        elif branch.status == "merged" and not branch.merged:
            problems.append(
                f"{branch.file}:1: it is merged, but into nothing; run `sess merge {branch.name}`"
            )
    lost = [file for file in tree.lesson_files if file.branch and file.branch not in tree.by_id]
    problems += [f"{file.file}:1: its branch {file.branch} is not in the store" for file in lost]
    for name, path in templates.paths(project.store).items():
        try:
            if path.is_relative_to(project.store.folder):
                templates.load(project.store, name)
        except SessError as error:
            problems.append(error.message.removeprefix("cannot read "))
    return problems

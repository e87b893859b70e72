"""Where the user is, and what to do next."""

from msgspec import Struct

from sesstree.actions import overview
from sesstree.actions.overview import Entry
from sesstree.actions.project import Project
from sesstree.model import gauge


class Step(Struct, frozen=True):
    command: str
    why: str


class Status(Struct, frozen=True):
    branch: Entry | None
    session: str | None  # that the command runs in
    waiting: list[str]
    open: list[str]
    problems: list[str]
    next: list[Step]


def status(project: Project) -> Status:
    seen = overview.overview(project)
    threads = [entry for entry in seen.branches if not entry.parent and not entry.closed]
    here = next((entry for entry in seen.branches if entry.here), None)
    here = here or (threads[0] if len(threads) == 1 and not project.inside else None)
    waiting = [entry.name for entry in seen.branches if entry.waiting]
    detours = [entry.name for entry in seen.branches if entry.parent and entry.status == "open"]

    steps = [Step("sess check", "some files need repair")] if seen.problems else []
    bound = project.snapshot.current(project.snapshot.tree.named(here.name)) if here else None
    if here and here.parent and here.status == "open":
        steps += [
            Step(f"sess conclude {here.name}", "when the question is answered"),
            Step(f'sess abandon {here.name} --lesson "…"', "if it is a dead end"),
        ]
    if waiting:
        one = here.name if here and here.waiting else waiting[0] if len(waiting) == 1 else "--all"
        steps.append(Step(f"sess merge {one}", "bring the result back"))
    if here and bound and bound.handed_to:
        steps.append(Step(f"sess switch {here.name}", "carry on in a fresh session"))
    elif (
        here
        and not here.closed
        and (here.tokens or 0) >= gauge.limit(project.settings.red, gauge.DEFAULT_WINDOW)
    ):
        steps.append(Step(f"sess context {here.name}", "the window is filling up"))
    if (
        here
        and here.closed
        and (above := project.snapshot.tree.open_ancestor(project.snapshot.tree.named(here.name)))
    ):
        steps.append(Step(f"sess switch {above.name}", "go back to the work"))
    if project.inside and not here and threads:
        steps.append(Step(f"sess adopt {threads[-1].name}", "join this session to that thread"))
    if not steps and detours:
        steps.append(Step(f"sess switch {detours[-1]}", "go on with an open branch"))
    if not here or not here.parent:
        steps.append(Step('sess fork NAME "QUESTION"', "take a detour"))
    if not seen.branches:
        steps += [
            Step("sess log --all", "see the conversations that this project already has"),
            Step("sess demo", "watch the whole loop"),
        ]
    return Status(here, project.inside[1] if project.inside else None, waiting, detours, seen.problems, steps)

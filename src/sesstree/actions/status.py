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
    branch: str | None
    details: Entry | None  # of that branch, as in the log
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
    if here and here.parent and here.status == "open":
        steps += [
            Step(f"sess conclude {here.name}", "when the question is answered"),
            Step(f'sess abandon {here.name} --lesson "…"', "if it is a dead end"),
        ]
    if waiting:
        one = here.name if here and here.waiting else waiting[0] if len(waiting) == 1 else "--all"
        steps.append(Step(f"sess merge {one}", "bring the result back"))
    running = {entry.name for entry in seen.branches if entry.live}
    if here:
        steps += _after_closing(project, here, running) if here.closed else _for_session(project, here)
    if project.inside and not here and threads:
        steps.append(Step(f"sess adopt {threads[-1].name}", "join this session to that thread"))
    if not steps and detours:
        last = detours[-1]
        steps.append(
            Step(f"sess conclude {last}", "when its question is answered")
            if last in running
            else Step(f"sess switch {last}", "go on with an open branch")
        )
    if not here or not here.parent or not steps:
        steps.append(Step('sess fork NAME "QUESTION"', "take a detour"))
    if not seen.branches:
        steps += [
            Step("sess log --all", "see the conversations that this project already has"),
            Step("sess demo", "watch the whole loop"),
        ]
    return Status(
        here.name if here else None,
        here,
        project.inside[1] if project.inside else None,
        waiting,
        detours,
        seen.problems,
        steps,
    )


def _for_session(project: Project, here: Entry) -> list[Step]:
    bound = project.snapshot.current(project.snapshot.tree.named(here.name))
    if not bound:
        is_resumable = here.agent and here.status == "open"
        return [Step(f"sess switch {here.name}", "start a session on its brief")] if is_resumable else []
    if bound.handed_to:
        return [Step(f"sess switch {here.name}", "carry on in a fresh session")]
    tokens = here.tokens or 0
    window = overview.reported_window(project, bound.session) or overview.assumed_window(tokens)
    is_full = tokens >= gauge.limit(project.settings.red, window)
    return [Step(f"sess context {here.name}", "the window is filling up")] if is_full else []


def _after_closing(project: Project, here: Entry, running: set[str]) -> list[Step]:
    """A session that is running already is not offered: it would be opened twice."""
    tree = project.snapshot.tree
    branch = tree.named(here.name)
    steps = [
        Step(f"sess merge {level.name} --code", "its code is still in its worktree")
        for level in tree.lineage(branch)
        if overview.has_code_left(project, level)
    ]
    if (above := tree.open_ancestor(branch)) and above.name not in running:
        steps.append(Step(f"sess switch {above.name}", "go back to the work"))
    return steps

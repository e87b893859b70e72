"""Which branch is meant. Where that is not certain, a person is asked or the command is refused."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from sesstree import files
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.branch import Branch
from sesstree.model.text import shorten
from sesstree.store import layout

T = TypeVar("T")

_LISTED = 12


def one_of(project: Project, choices: Sequence[T], label: Callable[[T], str], question: str, hint: str) -> T:
    if len(choices) == 1:
        return choices[0]
    labels = [label(choice) for choice in choices]
    if project.picker and not project.inside_agent:
        return choices[project.picker(question, labels)]
    more = [f"and {len(labels) - _LISTED} more"] if len(labels) > _LISTED else []
    raise SessError("\n  ".join([question[0].lower() + question[1:], *labels[:_LISTED], *more]), hint)


def inside(project: Project) -> Branch | None:
    """The branch of the session that this command runs in."""
    if not project.inside:
        return None
    snapshot, session_id = project.snapshot, project.inside[1]
    if session_id in snapshot.all_bindings and not snapshot.branch_of(session_id):
        damaged = "".join(f"\n  {problem}" for problem in snapshot.tree.problems)
        project.remarks.append(f"The file of this session's branch is missing or cannot be read.{damaged}")
    return snapshot.branch_of(session_id)


def last_opened(project: Project) -> Branch | None:
    remembered = (
        files.read(project.store.path(layout.TERMINALS, project.terminal)) if project.terminal else None
    )
    return project.snapshot.tree.by_id.get((remembered or b"").decode("utf-8", "replace"))


def remember(project: Project, branch: Branch) -> None:
    if project.terminal and not project.inside_agent:
        with suppress(OSError):
            path = project.store.path(layout.TERMINALS, project.terminal)
            files.replace(path, branch.id.encode(), private=True, sync=False)


def here(project: Project) -> Branch | None:
    return inside(project) if project.inside else last_opened(project)


def branch(
    project: Project, name: str | None, applies: Callable[[Branch], bool], command: str, nothing: SessError
) -> Branch:
    """`command` is what to type, with {} for a name. `nothing` is raised if no branch applies.

    Inside a detour's session, that detour is meant whether or not the command applies to it: the caller
    then refuses, rather than act on a neighbour.
    """
    tree = project.snapshot.tree
    if name:
        return tree.named(name)
    own = inside(project)
    if own and (applies(own) or not own.is_thread):
        return own
    if not project.inside and (last := last_opened(project)) and applies(last):
        return last
    choices = [each for each in (tree.descendants(own) if own else tree) if applies(each)]
    # A branch that cannot be read may be the one that is meant.
    unread = [
        problem for problem in tree.problems if problem.file.count("/") == 1 and problem.file.endswith(".md")
    ]
    unread = [problem for problem in unread if not tree.find(problem.file)]
    is_suspended = project.inside and not own and project.inside[1] in project.snapshot.all_bindings
    if unread or is_suspended:
        fault = f"cannot read {unread[0]}" if unread else "this session's branch is not in the store"
        raise SessError(fault, f"restore that file, or name a branch: `{command.format('NAME')}`")
    if not choices:
        raise nothing
    return among(project, choices, command)


def among(project: Project, choices: Sequence[Branch], command: str) -> Branch:
    return one_of(
        project, choices, _label, "Which branch?", f"name one: `{command.format(choices[-1].name)}`"
    )


def _label(branch: Branch) -> str:
    about = branch.conclusion.headline if branch.conclusion else branch.question
    return f"{branch.name} ({branch.status})  {shorten(about, 60)}".rstrip()


def thread(project: Project, name: str | None, command: str) -> Branch:
    """For what belongs to a whole task: the session's own branch, else the thread that this terminal is on."""
    if not name and not project.inside and (last := last_opened(project)):
        root = project.snapshot.tree.lineage(last)[0]
        name = None if root.is_closed else root.name
    nothing = SessError(
        "there is no open thread", 'begin one with `sess start NAME "GOAL"` or `sess fork NAME`'
    )
    return branch(project, name, lambda each: each.is_thread and not each.is_closed, command, nothing)

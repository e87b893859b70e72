"""A small labelled block of context to start a session on."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from sesstree.actions import choose, pack_files
from sesstree.actions.pack_files import Skipped
from sesstree.actions.pack_pieces import ranked_pieces
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model import brief, relevance
from sesstree.model.branch import Branch
from sesstree.model.pack import DEFAULT_BUDGET, fit
from sesstree.model.text import count, estimate_tokens, printable, shorten
from sesstree.redaction import redact, redact_personal
from sesstree.repo import state

_COMMITS, _CHANGES, _PATHS_FOR_COMMITS = 5, 5, 100


class Pack(msgspec.Struct):
    text: str
    raw_tokens: int  # of the whole files that it draws on
    tokens: int
    included: list[str]
    pointers: list[str]
    skipped: list[Skipped]


def pack(
    project: Project, task: str, paths: Sequence[str], budget: int | None = None, branch: Branch | None = None
) -> Pack:
    """With no `paths`, the files most relevant to the task. With no `branch`, no constraints."""
    if not task.strip():
        raise SessError("a pack needs a task", 'say what is to be done: `sess pack "TASK" PATH`')

    def clean(text: str) -> str:
        # Private keys go first, in a way that keeps the numbers of the lines after them.
        return redact_personal(project.clean(redact(printable(text), keep_lines=True)))

    root, stems = project.checkout, relevance.terms(task)
    if paths:
        files, skipped = pack_files.named(root, project.cwd, paths, stems)
    else:
        files, skipped = pack_files.relevant(root, stems), []
    project.remarks += [f"Skipped {entry.path}: {entry.reason}." for entry in skipped]
    pieces = ranked_pieces(files, stems, clean)
    if not pieces and not skipped:
        project.remarks.append("Found no text that has the task's words. Name the files to pack.")
    used = {piece.path for piece in pieces}
    files = [file for file in files if clean(file.path) in used]

    items = brief.gather(project.snapshot.tree, branch) if branch else []
    constraints = [clean(item.text) for item in items if item.kind == "constraint"]
    git = [shorten(clean(line), 120) for line in _git_lines(root, [file.path for file in files])]
    fitted = fit(clean(task.strip()), constraints, pieces, git, budget or DEFAULT_BUDGET)
    return Pack(
        text=fitted.text,
        raw_tokens=sum(estimate_tokens(file.text) for file in files),
        tokens=estimate_tokens(fitted.text),
        included=fitted.included,
        pointers=fitted.left_out,
        skipped=skipped,
    )


def current_branch(project: Project) -> Branch | None:
    """Whose constraints apply: the branch of the session that sess runs in, else this terminal's open thread."""
    if not project.inside and (last := choose.last_opened(project)):
        thread = project.snapshot.tree.lineage(last)[0]
        if not thread.is_closed:
            return thread
    threads = [branch for branch in project.snapshot.tree if branch.is_thread and not branch.is_closed]
    if threads and project.inside:
        return project.snapshot.branch_of(project.inside[1])
    if len(threads) > 1:
        project.remarks.append(
            "Packed no constraints, since several threads are open. Name one with --branch."
        )
    return threads[0] if len(threads) == 1 else None


def _git_lines(root: Path, paths: Sequence[str]) -> list[str]:
    """Most useful first, since the budget may cut them short."""
    if not (now := state.state(root)):
        return []
    at = f"at {now.commit}" if now.commit else "with no commits"
    changes = f", {count(len(now.changed), 'uncommitted change')}" if now.changed else ""
    commits = state.last_commits(root, paths[:_PATHS_FOR_COMMITS], _COMMITS)
    changed = sorted(now.changed, key=lambda line: line[3:].strip('"') not in paths)
    return [
        f"On {now.branch or 'a detached HEAD'} {at}{changes}.",
        *(f"Commit {line}" for line in commits),
        *(f"Uncommitted {line}" for line in changed[:_CHANGES]),
    ]

"""What a session is owed: the difference between the tree and the blocks in its history.

There is no queue. A rewind, a cancelled prompt, a crash and a fork all come out right because the
session's own history says what it has had.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from sesstree.model import blocks, brief
from sesstree.model.blocks import MARKER, Message, Receipt
from sesstree.model.branch import Branch
from sesstree.model.brief import Item, StaleCheck
from sesstree.model.text import shorten
from sesstree.model.transcript import Transcript
from sesstree.model.tree import Tree

Opening = Literal["", "role", "brief"]


class History(Struct):
    """The markers that a session has read, in order."""

    markers: list[str] = []
    compacted_at: int | None = None  # how many of them came before the last compaction
    replies: int = 0
    unqueued: int = 0  # see Transcript


def history_of(transcript: Transcript) -> History:
    history = History(unqueued=transcript.unqueued)
    for event in transcript.events:
        if event.kind == "compaction":
            history.compacted_at = len(history.markers)
        elif event.kind == "reply":
            history.replies += 1
        elif event.kind in ("context", "tool", "prompt") and "sess:" in event.text:
            history.markers += MARKER.findall(event.text)
    return history


class Beliefs:
    """What follows from reading the blocks in order."""

    def __init__(self, receipts: Iterable[Receipt], given: Iterable[str] = ()) -> None:
        self.held = set(given)
        self.denied: set[str] = set()
        for receipt in receipts:
            if dropped := set(receipt.drops):
                self.held = {key for key in self.held if _whole(key) not in dropped}
            self.held.update(receipt.holds)
            self.denied = (self.denied | dropped).difference(receipt.holds)


def own_withdrawals(tree: Tree, branch: Branch) -> list[str]:
    """A branch's sessions know what was claimed on it without any block."""
    keys = [held.claim.key for held in tree.claims(branch) if held.claim.key in tree.withdrawn]
    return keys + ([f"merge:{branch.id}:own"] if branch.retracted else [])


def opening_brief(tree: Tree, branch: Branch, write: Callable[[list[Item]], str]) -> Message:
    """For a session with no history, which therefore needs no earlier report or correction."""
    items = brief.gather(tree, branch)
    holds = [*blocks.keys(brief.findings(tree, branch)), *(item.key for item in items if item.key)]
    return blocks.briefing(
        tree, branch, write(items), list(dict.fromkeys(holds)), own_withdrawals(tree, branch)
    )


def owed(
    tree: Tree,
    branch: Branch,
    opening: Opening,
    receipts: Sequence[Receipt],
    since_compaction: Sequence[Receipt] | None,
    undone: Mapping[str, str],
    write_brief: Callable[[list[Item]], str],
    check: StaleCheck,
) -> list[tuple[Message, set[str]]]:
    """Each message, most urgent first, with the keys by which to tell the parts that have already gone."""
    beliefs = Beliefs(receipts, own_withdrawals(tree, branch))
    if opening == "brief" and blocks.brief_key(branch) not in beliefs.held:
        first = opening_brief(tree, branch, write_brief)
        beliefs.held.difference_update(first.drops)
        return [(message, beliefs.held) for message in (*_corrections(tree, branch, beliefs, undone), first)]

    due = [(message, beliefs.held) for message in _corrections(tree, branch, beliefs, undone)]
    reports = []
    merges_held = {
        key.rpartition(":")[0] for key in beliefs.held if key.startswith("merge:") and "#" not in key
    }
    for finding in tree.merges_into(branch):
        if finding.is_remnant and beliefs.held.issuperset(blocks.keys(tree.with_nested([finding]))[1:]):
            continue  # it came with the conclusion
        if finding.key not in beliefs.held:
            replaces = finding.key.rpartition(":")[0] in merges_held
            if report := blocks.report(tree, finding, check, replaces=replaces):
                reports.append(report)

    in_window = Beliefs(since_compaction or ()).held
    if since_compaction is not None and blocks.brief_key(branch) not in in_window:
        # What is about to arrive in full is not in the brief as well.
        coming = {key for report in reports for key in (report.key, *report.holds)} - beliefs.held
        items = [item for item in brief.gather(tree, branch) if item.key not in coming]
        holds = [item.key for item in items if item.key]
        due.append((blocks.briefing(tree, branch, write_brief(items), holds), in_window))
    elif opening == "role" and blocks.role_key(branch) not in beliefs.held:
        due.append((blocks.role(tree, branch), beliefs.held))
    return due + [(report, beliefs.held) for report in reports]


def _corrections(tree: Tree, branch: Branch, beliefs: Beliefs, undone: Mapping[str, str]) -> list[Message]:
    standing = {item.key: item for item in brief.gather(tree, branch)} if undone or beliefs.denied else {}
    in_force = {finding.key for finding in brief.findings(tree, branch)} if undone else set()
    gone = {}
    for key in sorted(set(map(_whole, beliefs.held))):
        if withdrawal := _withdrawal(tree, key):
            gone[key] = withdrawal
        elif key in undone and key not in standing and key not in in_force:
            gone[key] = f"{undone[key]} Reason: it was undone."
    # A retracted conclusion takes its lessons with it, unless they also stand somewhere else.
    for retracted in (other for other in tree if other.retracted and other.conclusion):
        for lesson in retracted.conclusion.lessons if retracted.conclusion else ():
            if lesson.key in beliefs.held and lesson.key not in gone:
                standing = standing or {item.key: item for item in brief.gather(tree, branch)}
                if lesson.key not in standing:
                    gone[lesson.key] = f"{describe(lesson.kind, lesson.text)} Reason: {retracted.retracted}"
    messages = []
    if gone:
        lead = "Withdrawn. Do not rely on the following any more, nor on anything that you derived from it:"
        lines = dict.fromkeys(f"- {text}" for text in gone.values())
        messages.append(Message("correction", branch.name, "\n".join([lead, *lines]), drops=tuple(gone)))
    # A merge that stands again is sent whole, with its lessons.
    resent = (
        set(blocks.keys(f for f in tree.merges_into(branch) if f.key not in beliefs.held))
        if standing
        else set()
    )
    if back := [standing[key] for key in sorted(beliefs.denied - resent) if key in standing]:
        text = "\n".join(["No longer withdrawn:", *map(brief.line, back)])
        messages.append(Message("correction", branch.name, text, holds=tuple(item.key for item in back)))
    return messages


def describe(what: str, text: str) -> str:
    return f'The {"next step" if what == "next" else what}: "{shorten(text, 400)}"'


def _withdrawal(tree: Tree, key: str) -> str | None:
    if claim := tree.withdrawn.get(key):
        return f"{describe(claim.kind, claim.text)} Reason: {claim.withdrawn or 'none was given.'}"
    if not key.startswith("merge:"):
        return None
    _, branch_id, target, *_ = key.split(":")
    if not (branch := tree.by_id.get(branch_id)):
        return None  # a checkout may have taken the file, and that is no retraction
    merge, earlier = branch.merge_into(target), branch.earlier.get(target)
    why, conclusion = (
        (merge.retracted, earlier) if merge and earlier else (branch.retracted, branch.conclusion)
    )
    if not why or not conclusion or (merge and merge.lessons_only):
        return None
    return f"""{describe(f"conclusion of '{branch.name}'", conclusion.headline)} Reason: {why}"""


def _whole(key: str) -> str:
    return key.partition("#")[0]

"""Several sess processes, and a person with an editor, at work on one store."""

import os
import signal

import pytest

from sesstree.actions import conclude as concluding
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.store import snapshot
from sesstree.store.store import Store
from support import faults
from support.loop import branches, conclude, conclusion, prompt
from support.sandbox import wait_until
from support.stores import contents
from support.warm import Child


def together(box, commands):
    """All wait at a pipe, and start when it closes."""
    gate, opener = os.pipe()

    def wait_at_gate():
        os.close(opener)
        os.read(gate, 1)

    children = [Child(box, *command, prepare=wait_at_gate) for command in commands]
    os.close(opener)
    os.close(gate)
    return [child.wait(check=False) for child in children]


def errors(results):
    return [done.stderr for done in results if done.returncode]


@pytest.mark.parametrize("start", ["nothing", "agent", "session"])
def test_twenty_first_forks_share_one_thread(box, request, start):
    if start != "nothing":
        request.getfixturevalue("installed" if start == "agent" else "main")
    assert not errors(together(box, [("fork", f"try-{number}") for number in range(20)]))
    found = branches(box)
    assert {name: branch["parent"] for name, branch in found.items()} == {
        "main": None,
        **{f"try-{number}": "main" for number in range(20)},
    }
    assert len(found["main"]["sessions"]) == (start == "session")
    assert all(len(found[f"try-{number}"]["sessions"]) == (start != "nothing") for number in range(20))
    assert box.git("status", "--porcelain") == "?? cc-branches/"


def test_one_of_several_forks_with_one_name_wins_and_the_rest_leave_nothing(box, main):
    refusals = errors(together(box, [("fork", "same")] * 6))
    assert len(refusals) == 5 and all("already a branch named 'same'" in text for text in refusals)
    assert len(list(main.path.parent.iterdir())) == 2


def test_parallel_notes_all_reach_the_file_and_the_brief(box):
    assert not errors(together(box, [("note", "constraint", f"Rule {number}.") for number in range(12)]))
    for name in ("main.md", "briefs/main.md"):
        assert all(f"Rule {number}." in (box.store / name).read_text() for number in range(12))


def test_hooks_and_readers_beside_writers_see_whole_operations(box, main):
    names = [f"try-{number}" for number in range(8)]
    for name in names:
        box.sess("fork", name)
        conclude(box, name, f"Finding of {name}.")
    pairs = list(zip(names[::2], names[1::2], strict=True))
    writers = [Child(box, "merge", *pair) for pair in pairs]
    heard, merged = "", set()
    while len(merged) < len(names):
        tree = Store(box.project).read().tree
        merged = {branch.name for branch in tree if branch.status == "merged"}
        assert not tree.problems and all((one in merged) == (other in merged) for one, other in pairs)
        heard += prompt(box, main)
        assert all((f"of {one}." in heard) == (f"of {other}." in heard) for one, other in pairs)
    for writer in writers:
        writer.wait()
    heard += prompt(box, main)
    assert [heard.count(f"Finding of {name}.") for name in names] == [1] * len(names)


@pytest.mark.parametrize("is_rolled_back", [False, True])
def test_an_operation_in_the_middle_of_a_read_is_not_seen_in_part(box, is_rolled_back):
    box.sess("fork", "old")
    store, reads = Store(box.project), []

    def die_half_way(event, path):
        if event == "os.remove" and path.endswith("old.md"):
            os.kill(os.getpid(), signal.SIGKILL)

    def read_all():
        if not reads:
            box.sess("rename", "old", "new", prepare=lambda: faults.at_each_step(die_half_way), check=False)
        reads.append(snapshot.read_contents(store.folder))
        if len(reads) == 1:
            box.sess(*(["init"] if is_rolled_back else ["rename", "old", "new"]))
        return reads[-1]

    seen = store.journal.read(read_all, seconds=10)
    assert {"old.md", "new.md"} <= reads[0].keys()
    assert seen.keys() & {"old.md", "new.md"} == {"old.md" if is_rolled_back else "new.md"}


def test_a_lock_holder_blocks_only_writers_and_nobody_once_it_is_killed(box, main):
    box.sess("fork", "found")
    conclude(box, "found", "It was the clock.", merge=True)
    sign = box.folder / "holding"

    def stop_in_the_middle(event, path):
        if event == "os.rename" and path.endswith("main.md"):
            sign.touch()
            signal.pause()

    holder = Child(box, "note", "goal", "Lost.", prepare=lambda: faults.at_each_step(stop_in_the_middle))
    try:
        wait_until(sign.exists, "the lock to be taken")
        assert "found" in branches(box) and "It was the clock." in prompt(box, main)
        with (
            pytest.raises(SessError, match="has held the store's lock"),
            Store(box.project, 0.05).change("x"),
        ):
            pass
        waiting = Child(box, "note", "goal", "Kept.")
    finally:
        os.kill(holder.pid, signal.SIGKILL)
        holder.wait(check=False)
    waiting.wait()
    assert b"Kept." in contents(box)["main.md"] and b"Lost." not in contents(box)["main.md"]


def while_being_concluded(box, edit):
    """The job is set up before the writer starts, and stored after it ends."""
    project = Project(box.project, box.env)
    job = concluding.job(project, project.snapshot.tree.named("clock"), None)
    path = box.store / "clock.md"
    path.write_text(edit(path.read_text()))
    concluding.conclude(job, "file", conclusion("By the model."))


def test_a_hand_edit_made_while_a_model_writes_is_kept(box):
    box.sess("fork", "clock")
    while_being_concluded(
        box, lambda text: text.replace("---\n", "---\nowner: ana\n", 1) + "\n## State\n\n- Mine.\n"
    )
    text = (box.store / "clock.md").read_text()
    assert "owner: ana" in text and "- Mine." in text and "By the model." in text

    with pytest.raises(SessError, match="was changed while"):
        while_being_concluded(box, lambda text: text.replace("By the model.", "By hand."))
    assert "By hand." in (box.store / "clock.md").read_text()
    assert any("By the model." in path.read_text() for path in box.store.glob(".local/drafts/*"))


def test_a_hand_edit_made_during_an_operation_is_kept(box):
    box.sess("fork", "clock")
    before = contents(box)
    with pytest.raises(SessError, match="changed just now"), Store(box.project).change("note") as change:
        for branch in change.tree:
            change.edit(branch, question="Overwritten?")
        (box.store / "main.md").write_bytes(before["main.md"] + b"- By hand.\n")
    assert contents(box) == before | {"main.md": before["main.md"] + b"- By hand.\n"}

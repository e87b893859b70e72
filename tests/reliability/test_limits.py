"""Past a stated limit the refusal comes under a cap on memory and processor time; below it work stays linear."""

import resource
from pathlib import Path

import pytest

from sesstree.actions import merge, retract, threads, tidy
from sesstree.actions.project import Project
from sesstree.model.branch import Branch, new_id
from sesstree.model.tree import Tree
from sesstree.store.journal import KEPT_OPERATIONS
from sesstree.store.snapshot import FILE_LIMIT
from sesstree.store.store import Store
from support.loop import branches, conclusion
from support.stores import contents

LESSON = "Tried a lock; it failed because there is one thread."
HUGE = 8 << 30


def capped():
    """200 MB more than the process has, and 5 s of processor time, however busy the machine is."""
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (200 << 20),) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def sparse(path):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.truncate(HUGE)


def fill(box, size, *, nested=False):
    project = Project(box.project, box.env)
    made = [threads.new_thread("main", "Ship it")]
    for number in range(size):
        fields = {
            "status": "concluded",
            "type": "investigation",
            "body": conclusion(f"Case {number}.", LESSON),
        }
        made.append(Branch(f"case-{number}", new_id(), made[-1 if nested else 0].id, **fields))
    with project.change("fork") as change:
        for branch in made:
            change.add(branch, branch.body)
    return project


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        (("fork", "LONG"), "60"),
        (("fork", "new", "LONG"), "2,000"),
        (("note", "goal", "LONG"), "2,000"),
        (("lesson", "LONG"), "200"),
        (("retract", "clock", "--why", "LONG"), "500"),
        (("conclude", "clock", "--file", "huge.md"), "100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_text_past_its_limit_is_refused(box, command, limit):
    box.sess("fork", "clock")
    sparse(box.project / "huge.md")
    before = contents(box)
    assert limit in box.refused(
        *(word.replace("LONG", "word " * 200_000) for word in command), prepare=capped
    )
    assert contents(box) == before


@pytest.mark.parametrize("name", ["huge.md", "lessons/huge.md", "config.yaml"])
def test_a_huge_file_in_the_store_is_named_and_not_read(box, name):
    box.sess("fork", "clock")
    sparse(box.store / name)
    done = box.sess("log", prepare=capped)
    assert f"{name}:1: it is larger than 2 MB" in done.stderr and "clock" in done.stdout


def test_no_command_makes_a_file_too_large_to_read(box):
    box.sess("note", "goal", "Ship it.")
    path = box.store / "main.md"
    text = path.read_text()
    path.write_text(text.replace("---\n", f"---\n#{'x' * (FILE_LIMIT - len(text) - 10)}\n", 1))
    assert "larger than 2 MB" in box.refused("note", "state", "This is one note too many.")
    assert "main" in branches(box)


def test_nesting_has_a_limit(box):
    fill(box, threads.DEPTH_LIMIT, nested=True)
    deepest = f"case-{threads.DEPTH_LIMIT - 1}"
    assert "nested 100 deep" in box.refused("fork", "deeper", "--from", deepest, prepare=capped)
    box.sess("merge", "--all", prepare=capped)
    assert f"{deepest}: Case 99." in box.sess("brief", "--all").stdout


def test_only_the_newest_operations_are_kept(box, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda handle: None)
    store = Store(box.project)
    for number in range(KEPT_OPERATIONS + 2):
        with store.change("note") as change:
            change.put(".local/undone.json", b'{"%d": ""}' % number)
    assert store.journal.numbers() == list(range(3, KEPT_OPERATIONS + 3))


def test_commands_on_many_branches_build_the_tree_a_fixed_number_of_times(box, monkeypatch):
    project, built = fill(box, 40), []
    monkeypatch.setattr("sesstree.store.snapshot.Tree", lambda *parts: built.append(1) or Tree(*parts))
    merge.merge(project, merge.meant(project, [], everything=True), merge.Request())
    [lesson] = project.snapshot.tree.lessons(project.snapshot.tree.named("case-0"))
    retract.retract(project, lesson.claim.id, "It works now.")
    assert len(tidy.remove(project, [project.snapshot.tree.named("main")], recursive=True)) == 41
    assert len(built) <= 8

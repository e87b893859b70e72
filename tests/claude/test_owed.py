"""What a session is owed, on hand-made transcripts and in one process."""

import re

import pytest

from sesstree.actions import attend, conclude, fork, merge, retract, undo
from sesstree.actions.project import Project
from sesstree.agents.wire import CONTEXT_LIMIT, HookEvent
from sesstree.live.glance import Glance
from sesstree.live.hook import _watch
from sesstree.model.text import utf16_length
from sesstree.store.progress import Progress
from support import loop
from support.drivers.claude_log import Log

LESSON = "Tried a lock; it failed because the race is in the clock."


@pytest.fixture
def main(box):
    log = Log(box)
    log.turn("Ship OAuth login")
    return log


def project(box):
    return Project(box.project, box.env)


def merge_into(box, log, name, *arguments, **options):
    branch = fork.fork(project(box), fork.Request(name, source=log.id)).branch
    text = loop.conclusion(*arguments, **options)
    branch = conclude.conclude(conclude.job(project(box), branch, None), "file", text).branch
    merge.merge(project(box), [branch], merge.Request())
    return branch


def hook(box, log, turn):
    progress = Progress(str(box.store), log.id)
    text, _, _ = attend.attend(project(box), log.id, progress, "prompt", turn=turn, restate=False)
    progress.save()
    assert utf16_length(text) <= CONTEXT_LIMIT
    return text


def prompt(box, log):
    text = hook(box, log, turn=log.leaf)
    log.user("go on")
    log.hook(text)
    log.assistant("done")
    return text


@pytest.mark.parametrize("word", ["finding", "时区比较错误", "😀🧪😀🧪"])
def test_a_long_conclusion_comes_in_parts_under_the_limit(box, main, word):
    lines = [f"Point {number}: {word * 8}" for number in range(220)]
    merge_into(box, main, "long", cause="\n".join(lines))
    parts = list(iter(lambda: prompt(box, main), ""))
    assert len(parts) > 1 and all("will come with the next prompt" in part for part in parts[:-1])
    assert re.findall(r"Point .*", "\n".join(parts)) == lines


def test_a_part_that_was_rewound_comes_again(box, main):
    merge_into(box, main, "long", cause="\n".join(f"Point {number}: {'x ' * 30}" for number in range(220)))
    start = main.leaf
    first = prompt(box, main)
    main.leaf = start
    main.turn("after the rewind")
    assert prompt(box, main) == first and 'part="2 of 2"' in prompt(box, main)


def test_a_correction_reaches_the_forks_that_hold_the_claim(box, main):
    def fork_of_main(name):
        return fork.fork(project(box), fork.Request(name, source=main.id)).session

    branch = merge_into(box, main, "locks", "It is the clock.", LESSON)
    before = fork_of_main("before")
    prompt(box, main)
    after = fork_of_main("after")
    retract.retract(project(box), branch.conclusion.lessons[0].id, "never held")
    for holder in (main, after):
        text = hook(box, holder, "next")
        assert text.startswith("<sess-correction") and LESSON in text and "never held" in text
    assert hook(box, before, "next") == ""


def test_what_stands_again_is_said_again(box, main):
    branch = merge_into(box, main, "locks", "It is the clock.", LESSON)
    report = prompt(box, main)
    undo.undo(project(box))
    assert "it was undone" in prompt(box, main)
    undo.undo(project(box), redo=True)
    assert hook(box, main, "busy") == report
    assert hook(box, main, "busy") == ""  # a second prompt in the queue
    assert prompt(box, main) == report

    for _ in range(2):
        retract.retract(project(box), branch.conclusion.lessons[0].id, "never held")
        assert "Withdrawn" in prompt(box, main)
        undo.undo(project(box))
        text = prompt(box, main)
        assert "No longer withdrawn" in text and LESSON in text
    assert prompt(box, main) == ""


@pytest.mark.parametrize("name", ["locks", "main"])
def test_a_file_that_a_checkout_removed_is_no_retraction(box, main, name):
    merge_into(box, main, "locks", "It is the clock.", LESSON)
    prompt(box, main)
    path = box.store / f"{name}.md"
    saved = path.read_bytes()
    path.unlink()
    assert prompt(box, main) == ""
    path.write_bytes(saved)
    assert prompt(box, main) == ""


def test_thirty_merges_reach_the_real_agent_whole_and_once(box, claude):
    main = claude.adapter.find(claude.start("Ship OAuth login"))
    for number in range(30):
        merge_into(box, main, f"b{number}", f"Finding {number}.", cause="Verified at length. " * 20)
    terminal = claude.open(main.id)
    assert "will come with the next prompt" in claude.say(terminal, "one").text
    terminal.wait_for("will follow")
    for prompt in ("two", "three"):
        text = claude.say(terminal, prompt).text
        assert re.findall(r"Finding (\d+)\.", text) == [str(number) for number in range(30)]


def test_a_warning_spells_the_skills_as_the_agent_does(box, main):
    merge_into(box, main, "locks")
    event = HookEvent(b"{}")
    for agent, spelling in {"claude": " /handoff", "codex": " $handoff", "pi": " /skill:handoff"}.items():
        progress = Progress(str(box.store), agent)
        warning, _ = _watch(agent, Glance(str(box.project), main.id), event, progress, 150_000)
        assert spelling in warning

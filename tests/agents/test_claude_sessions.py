import json
import os
from pathlib import Path

import pytest

from sesstree.errors import SessError
from support.drivers.claude_log import Log, adapter

MARKS = [None, "forkedFrom", "requestSessionId"]


def parents(box):
    return {session.id: session.parent for session in adapter(box).sessions([box.project])}


def fork(box, log, through=None, **variables):
    return adapter(box, **variables).fork(
        log.session, through=through, cwd=box.project, title="t", seed="seed"
    )


def prompts(box, session):
    return [turn.prompt for turn in adapter(box).read(session).turns()]


@pytest.mark.parametrize("second", MARKS)
@pytest.mark.parametrize("first", MARKS[:2])
def test_siblings_and_forks_of_forks_have_their_true_parents(box, first, second):
    root, stranger = Log(box), Log(box)
    early = root.turn("one")
    late = root.turn("two")
    root.turn("three")
    stranger.turn("one")
    elder, younger = root.copy(first, early), root.copy(second, late)
    elder.turn("elder")
    younger.turn("younger")
    grandchild = elder.copy(second)
    grandchild.turn("grandchild")
    expected = {
        root.id: None,
        stranger.id: None,
        elder.id: root.id,
        younger.id: root.id,
        grandchild.id: elder.id,
    }
    assert parents(box) == expected
    assert parents(box) == expected  # from the cache


@pytest.mark.parametrize("mark", MARKS)
def test_a_fork_of_a_compacted_session_finds_its_parent(box, mark):
    root = Log(box)
    root.turn("one")
    root.compact()
    child = root.copy(mark, after_compaction=True)
    child.turn("child")
    assert parents(box) == {root.id: None, child.id: root.id}


def test_a_parent_that_goes_on_after_its_marked_fork_stays_the_parent(box):
    root = Log(box)
    root.turn("one")
    root.add("system", subtype="turn_duration")
    child, bare = root.copy("requestSessionId"), root.copy()
    child.turn("child")
    root.turn("two")
    bare.turn("bare")
    assert parents(box) == {root.id: None, child.id: root.id, bare.id: root.id}


def test_a_deleted_parent_is_not_replaced_by_a_sibling(box):
    root = Log(box)
    root.turn("one")
    children = [root.copy(), root.copy()]
    for child in children:
        child.turn("own")
    parents(box)
    root.path.unlink()
    assert parents(box) == {child.id: root.id for child in children}


def test_the_listing_reads_only_what_is_new(box):
    log = Log(box)
    log.turn("first words")
    parents(box)
    log.path.write_bytes(log.path.read_bytes().replace(b"first words", b"OTHER WORDS"))
    log.turn("two")
    assert [session.title for session in adapter(box).sessions([box.project])] == ["first words"]
    log.note(type="custom-title", customTitle="named")
    log.note(type="ai-title", aiTitle="guessed")
    assert [session.title for session in adapter(box).sessions([box.project])] == ["named"]


def test_folders_are_confirmed_and_subagents_left_out(box):
    below, look_alike, subagent = Log(box, box.project / "a"), Log(box, box.folder / "project-a"), Log(box)
    assert below.path.parent == look_alike.path.parent
    below.turn("one")
    look_alike.turn("one")
    subagent.user("task", isSidechain=True)
    assert list(parents(box)) == [below.id]
    assert adapter(box).find(f"../{below.path.parent.name}/{below.id}") is None
    assert adapter(box, CLAUDE_CONFIG_DIR=str(box.temp)).find(below.id) is None


def test_a_fork_is_cut_between_the_turns_of_the_active_history(box):
    log = Log(box)
    first = log.turn("one")
    log.turn("rewound")
    log.leaf = first
    log.turn("two")
    log.compact()
    log.turn("three")
    log.note(type="custom-title", customTitle="the parent's name")
    for through in range(5):
        made = fork(box, log, through)
        assert prompts(box, made.session) == ["one", "two", "three"][:through]
        assert (made.turns, made.session.title, parents(box)[made.session.id]) == (
            min(through, 3),
            "t",
            log.id,
        )
        assert adapter(box).read(made.session).events[-1].text == "seed"
        text = Path(made.session.path).read_text()
        assert not any(word in text for word in ("a-plan", "the parent's name", "rewound"))
        assert {json.loads(line)["sessionId"] for line in text.splitlines()} == {made.session.id}
        assert os.stat(made.session.path).st_mode & 0o077 == 0


def test_an_unfinished_turn_is_left_out_only_while_it_runs(box):
    log = Log(box)
    log.turn("one")
    log.user("two")
    log.call("a", command="make")
    assert prompts(box, fork(box, log).session) == ["one", "two"]
    assert prompts(box, fork(box, log, CLAUDE_CODE_SESSION_ID=log.id).session) == ["one"]


def test_a_stale_entry_is_no_running_session(box):
    folder = box.home / ".claude/sessions"
    folder.mkdir(parents=True)
    for name, pid in {"alive": os.getpid(), "dead": 2**22 + 1}.items():
        (folder / f"{pid}.json").write_text(
            json.dumps({"pid": pid, "sessionId": name, "cwd": str(box.project)})
        )
    (folder / "3.json").write_text("{")
    assert adapter(box).live([box.project]) == ["alive"]
    assert adapter(box).live([box.temp]) == []


def test_a_folder_that_cannot_be_written_is_a_clear_error(box):
    (box.home / ".claude").write_text("a file")
    with pytest.raises(SessError, match="cannot write a session"):
        adapter(box).create(cwd=box.project, title="t", seed="s")

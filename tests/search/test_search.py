"""What is searched, who is credited, and how the index keeps up."""

import json
import os
import shlex
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from sesstree.actions import indexing
from sesstree.actions.project import Project
from sesstree.actions.search import search
from sesstree.errors import SessError
from sesstree.store import index
from support import loop
from support.drivers.claude_log import Log


def hits(box, words, **env):
    return search(Project(box.project, box.env | env), words, 0).hits


def places(box, words, **env):
    return sorted((hit.session, hit.turn) for hit in hits(box, words, **env))


def index_file(box):
    return indexing.path(Project(box.project, box.env))


def talk(box, *prompts):
    log = Log(box)
    for prompt in prompts:
        log.turn(prompt)
    return log


def test_prose_is_found_without_a_store_and_leads_to_a_fork(box):
    log = talk(box, "hello", "try --quokka here", "later")
    log.call("t1", command="cat notes")
    log.result("t1", "wombat")
    [hit] = box.json("search", "--quokka")["hits"]
    assert (hit["branch"], hit["session"], hit["turn"], hit["kind"]) == (None, log.id, 2, "prompt")
    assert hit["text"][slice(*hit["highlights"][0])] == "--quokka"
    assert not hits(box, "wombat")
    assert os.listdir(box.project) == [".git"]
    assert stat.S_IMODE(index_file(box).stat().st_mode) == 0o600

    command = box.sess("search", "quokka").stderr.strip().split("  ")[0]
    box.sess(*shlex.split(command.replace("NAME", "again"))[1:])
    assert [(hit.branch, hit.session) for hit in hits(box, "quokka")] == [("main", log.id)]
    assert loop.session_of(box, "again") != log.id


def test_written_things_come_first_and_withdrawn_ones_say_so(box):
    talk(box, *"abcdefghijkl", "leeway")
    box.sess("fork", "auth", "Why is the clock off?")
    loop.conclude(box, "auth", "The leeway hides it.", "Tried more leeway; it failed because hours.")
    found = hits(box, "leeway")
    assert [hit.kind for hit in found[2:]] == ["prompt"]
    [lesson] = [hit for hit in found if hit.kind == "lesson"]
    assert (lesson.branch, lesson.session, lesson.withdrawn) == ("auth", None, None)
    assert {hit.kind for hit in hits(box, "clock")} == {"question", "conclusion"}

    box.sess("retract", lesson.id, "--why", "it was minutes")
    assert "withdrawn: it was minutes" in box.sess("search", "hours").stdout
    path = box.store / "auth.md"
    path.write_text(path.read_text().replace("hides", "masks"))
    assert hits(box, "masks") and not hits(box, "hides")


@pytest.mark.parametrize("mark", ["forkedFrom", None])
def test_inherited_text_counts_once_and_passes_on_when_its_session_is_deleted(box, mark):
    parent = talk(box, "quokka")
    child = parent.copy(mark)
    parent.turn("numbat")
    child.turn("wombat")
    grandchild = child.copy("forkedFrom")
    grandchild.turn("dingo")
    stranger = talk(box, "quokka")
    assert places(box, "quokka") == sorted([(parent.id, 1), (stranger.id, 1)])
    assert places(box, "wombat") == [(child.id, 2)]

    parent.path.unlink()
    assert places(box, "quokka") == sorted([(child.id, 1), (stranger.id, 1)])
    assert not hits(box, "numbat")
    assert b"re: numbat" not in index_file(box).read_bytes()


def test_a_branch_is_found_in_its_private_copy(box):
    log = talk(box, "quokka")
    box.sess("fork", "side")
    for path in log.path.parent.glob("*.jsonl"):
        path.unlink()
    assert [(hit.branch, hit.session) for hit in hits(box, "quokka")] == [("main", log.id)]
    assert not log.path.exists()


def test_after_one_more_turn_only_the_new_bytes_are_read(box):
    log = talk(box, "hello", "quokka")
    assert hits(box, "quokka")
    log.path.write_bytes(log.path.read_bytes().replace(b"quokka", b"wombat"))
    log.turn("numbat")
    assert places(box, "numbat") == [(log.id, 3)]
    assert hits(box, "quokka") and not hits(box, "wombat")


@pytest.mark.parametrize("kept", [0, 1])
def test_rewound_turns_are_dropped(box, kept):
    log = talk(box, *["hello"] * kept)
    before = log.leaf
    log.turn("quokka")
    assert hits(box, "quokka")
    log.leaf = before
    log.turn("numbat")
    assert places(box, "numbat") == [(log.id, kept + 1)]
    assert not hits(box, "quokka")


def test_an_agent_without_a_cursor_is_read_again_when_it_changes(box):
    folder = box.home / ".pi/agent/sessions" / f"--{str(box.project)[1:].replace('/', '-')}--"
    folder.mkdir(parents=True)
    header = {"type": "session", "version": 3, "id": "0193-abcd", "cwd": str(box.project)}
    for moment, word in enumerate(("quokka", "numbat")):
        entry = {
            "type": "message",
            "id": word,
            "parentId": None,
            "message": {"role": "user", "content": word},
        }
        (path := folder / "2026_0193-abcd.jsonl").write_text(f"{json.dumps(header)}\n{json.dumps(entry)}\n")
        os.utime(path, (moment, moment))
        assert [(hit.agent, hit.turn) for hit in hits(box, word)] == [("pi", 1)]
    assert not hits(box, "quokka")


def test_the_index_can_be_deleted_or_damaged(box):
    log = talk(box, *(f"quokka{number} {'filler ' * 50}" for number in range(40)))
    assert hits(box, "quokka7")
    sound = (path := index_file(box)).read_bytes()
    holes = [sound[:at] + b"\xff" * 4096 + sound[at + 4096 :] for at in range(0, len(sound), 4096)]
    for damaged in (b"", b"no database", sound[: len(sound) // 2], *holes):
        path.write_bytes(damaged)
        assert places(box, "quokka7") == [(log.id, 8)]
    path.unlink()
    assert places(box, "quokka7") == [(log.id, 8)]


def test_it_works_where_no_cache_can_be_written(box):
    log = talk(box, "quokka")
    (box.folder / "file").touch()
    assert places(box, "quokka", XDG_CACHE_HOME=str(box.folder / "file")) == [(log.id, 1)]


def test_an_index_that_is_held_is_copied_and_left_alone(box, monkeypatch):
    log = talk(box, "quokka")
    assert hits(box, "quokka")
    log.turn("numbat")
    monkeypatch.setattr(index, "_PATIENCE_SECONDS", 0)
    before = index_file(box).read_bytes()
    holder = sqlite3.connect(index_file(box))
    holder.execute("BEGIN IMMEDIATE")
    assert places(box, "numbat") == [(log.id, 2)]
    holder.close()
    assert index_file(box).read_bytes() == before


def test_first_searches_at_once(box):
    logs = [talk(box, f"quokka {number}") for number in range(10)]
    with ThreadPoolExecutor() as pool:
        for found in pool.map(lambda _: box.json("search", "quokka"), range(3)):
            assert {hit["session"] for hit in found["hits"]} == {log.id for log in logs}


def test_many_batches_with_progress_and_a_limit(box, monkeypatch):
    monkeypatch.setattr(indexing, "_BATCH", 3)
    logs = [talk(box, f"quokka {number}") for number in range(7)]
    told = []
    found = search(Project(box.project, box.env), "quokka", 5, lambda *step: told.append(step))
    assert (len(found.hits), found.more, told) == (5, True, [(done, 7) for done in range(7)])
    assert places(box, "quokka") == sorted((log.id, 1) for log in logs)


@pytest.mark.parametrize("words", [" ", "word " * 500])
def test_an_empty_or_endless_query_is_refused(box, words):
    with pytest.raises(SessError):
        hits(box, words)

"""Damaged and odd transcripts, through the commands. The adapters' own tests have the details."""

import json

import pytest

from support import loop
from support.drivers.claude_log import Log


def invalid_utf8(log):
    log.user("caf@@ is it")
    log.path.write_bytes(log.path.read_bytes().replace(b"@@", b"\xe9\xff"))


def cycle(log):
    first = log.user("one", parentUuid="loop")
    log.assistant("two", uuid="loop", parentUuid=first)
    log.user("itself", uuid="self", parentUuid="self")


DAMAGE = {
    "invalid UTF-8": invalid_utf8,
    "a lone surrogate": lambda log: log.turn("half \ud83d an emoji"),
    "U+2028": lambda log: log.raw(
        json.dumps({"type": "custom-title", "customTitle": "a\u2028b\x85c"}, ensure_ascii=False).encode()
        + b"\n"
    ),
    "a line of 15 MB": lambda log: (log.call("c", command="cat big"), log.result("c", "x" * 15_000_000)),
    "a missing parent": lambda log: log.user("orphan", parentUuid="gone"),
    "a cycle": cycle,
    "unknown records": lambda log: (
        log.add("hologram", message=7),
        log.raw(b"[1]\nnull\n\0\0\n" + b"[" * 9000 + b"\n"),
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_loop_goes_through_damage_and_a_torn_last_line(box, forked, damage):
    main, auth = forked
    for log in forked:
        DAMAGE[damage](log)
        log.turn("Is it the needle?", tokens=4321)
    auth.raw(b'{"type":"user","message":{"role":"user","content":"half a li')

    prompts = [turn["prompt"] for turn in box.json("show", "auth", "--turns")["turns"]]
    assert (prompts[0], prompts[-1]) == ("Ship OAuth login", "Is it the needle?")
    assert box.json("context", "auth")["tokens"] == 4321
    assert {hit["branch"] for hit in box.json("search", "needle")["hits"]} == {"main", "auth"}
    box.sess("fork", "deeper", "--from", "auth")
    assert box.json("show", "deeper", "--turns")["turns"][-1]["prompt"] == "Is it the needle?"
    assert "re: Is it the needle" in box.json("conclude", "auth", "--offline", "--merge")["summary"]
    assert "re: Is it the needle" in loop.prompt(box, main)
    assert not loop.prompt(box, main)


def test_files_with_no_conversation_are_no_sessions(box, forked):
    empty, summary = Log(box), Log(box)
    summary.note(type="summary", summary="Only this")
    assert {each["id"] for each in box.json("log", "--all")["sessions"]} == {log.id for log in forked}
    box.refused("fork", "x", "--from", empty.id)
    forked[1].path.write_bytes(b"")
    assert "no turns of its own" in box.refused("conclude", "auth", "--offline")
    assert loop.hook(box, empty) == ("", "")


def test_a_prompt_that_sounds_like_a_correction_is_no_lesson(box, forked):
    forked[1].turn("No, don't do that. Actually, never use Redis; remember it failed because of CI.")
    loop.prompt(box, forked[1], "That is wrong, stop.")
    box.sess("handoff", "auth", "--offline")
    box.sess("conclude", "auth", "--offline", "--merge")
    assert box.json("lesson")["lessons"] == []
    assert {item["kind"] for item in box.json("brief", "main")["items"]} == {"goal", "summary"}

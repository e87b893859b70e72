"""A conclusion is in the real Claude Code's request once, whatever the user does to the conversation."""

import time

import pytest

from sesstree.agents import readings
from support.loop import conclude, session_of
from support.model import Reply
from support.sandbox import wait_until


@pytest.fixture
def main(box, claude):
    box.sess("start", "main", "Ship OAuth login")
    terminal = claude.open(session_of(box, "main"))
    claude.say(terminal, "begin")
    return terminal


def wait_for_status_line(box, claude, terminal, tokens):
    cache, session = box.home / ".cache/sess/claude", claude.session_in(terminal)
    wait_until(lambda: readings.last(cache, session).get("tokens") == tokens, f"a status line with {tokens}")


def test_a_rewind_a_cancelled_prompt_and_a_subagent(box, claude, main, merged):
    claude.model.script(Reply("kept", tokens=20_000), Reply("gone", tokens=30_000))
    claude.say(main, "KEPT turn")
    found = merged("one")
    assert claude.say(main, "REWOUND turn").text.count(found) == 1
    wait_for_status_line(box, claude, main, 30_000)
    claude.rewind(main)
    wait_for_status_line(box, claude, main, 20_000)
    assert box.json("fork", "after-rewind")["turn"] == 2
    text = claude.say(main, "again").text
    assert text.count(found) == 1 and "REWOUND" not in text

    second = merged("two")
    claude.cancel(main, "CANCELLED")
    text = claude.say(main, "once more").text
    assert text.count(second) == 1 and "CANCELLED" not in text

    task = {"description": "look", "prompt": "SUBTASK", "run_in_background": False}
    third = merged("three")
    claude.model.script(Reply(tool="Agent", arguments=task))
    claude.say(main, "delegate")
    delegated = wait_until(
        lambda: [r for r in claude.model.all_requests if r.kind == "subagent"], "a subagent"
    )
    assert "<sess-" not in delegated[0].text
    text = claude.say(main, "last").text
    assert [text.count(each) for each in (found, second, third)] == [1, 1, 1]


def test_prompts_that_are_typed_while_the_model_works(box, claude, main):
    def hold_turn(prompt):
        gate.unlink(missing_ok=True)
        started.unlink(missing_ok=True)
        claude.model.script(Reply(shell=f"touch {started}; until [ -e {gate} ]; do sleep 0.1; done"))
        claude.type(main, prompt)
        wait_until(started.exists, "the tool call")

    def queue(prompt):
        claude.type(main, prompt)
        wait_until(lambda: f'"content":"{prompt}"' in transcript.read_text(), "the queued prompt")

    gate, started = box.temp / "gate", box.temp / "started"
    [transcript] = claude.config.glob(f"projects/*/{claude.session_in(main)}.jsonl")
    for name in ("one", "two"):
        box.sess("fork", name)
    hold_turn("work")
    conclude(box, "one", "First finding.", merge=True)
    queue("queued A")
    time.sleep(1)
    queue("queued B")
    gate.touch()
    assert claude.model.request_with("queued B").text.count("First finding.") == 1
    claude.wait_idle(main)

    hold_turn("work on")
    conclude(box, "two", "Second finding.", merge=True)
    queue("TAKEN BACK")
    main.press("Up")
    wait_until(lambda: "popAll" in transcript.read_text(), "the prompt to be taken back")
    claude.clear_input(main)
    queue("queued C")
    gate.touch()
    text = claude.model.request_with("queued C").text
    assert text.count("First finding.") == text.count("Second finding.") == 1 and "TAKEN BACK" not in text


def test_automatic_compaction(box, claude, main, merged):
    lesson = "Tried Redis; it failed because CI has no server."
    old = merged("old", lesson)
    claude.say(main, "receive it")
    claude.model.script(Reply("full", tokens=395_000))
    claude.say(main, "fill the window")
    new = merged("new")
    for prompt in ("compact first", "and on"):
        text = claude.say(main, prompt).text
        assert "Scripted summary" in text and "receive it" not in text
        assert [text.count(each) for each in (old, lesson, "<sess-brief", '<sess-report source="new"')] == [
            1
        ] * 4
        assert new in text


def test_two_terminals_on_one_session_each_get_it_once(box, claude, main, merged):
    twin = claude.open(claude.session_in(main))
    first = merged("one")
    for terminal in (main, twin, main):
        assert claude.say(terminal, "go on").text.count(first) == 1
    second = merged("two")
    for terminal in (twin, main, twin):
        text = claude.say(terminal, "go on").text
        assert text.count(first) == text.count(second) == 1

    third = merged("three")
    claude.say(main, "go on")
    claude.say(twin, "!true")  # no hook runs, so the transcript now ends in a history without it
    claude.type(twin, "/exit")
    twin.wait_for("[exited")
    for _ in range(2):
        assert claude.say(main, "go on").text.count(third) == 1


def test_a_native_branch_inherits_what_came_and_is_adopted_by_conclude(box, claude, main, merged):
    before, parent = merged("before"), claude.session_in(main)
    claude.say(main, "receive it")
    owed = merged("owed")
    claude.type(main, "/branch side")
    wait_until(lambda: claude.session_in(main) != parent, "the branch")
    text = claude.say(main, "NOISE on the side").text
    assert text.count(before) == 1 and owed not in text

    claude.model.script("## Summary\n\nFrom the side.\n\n## Cause\n\nVerified.\n")
    done = box.sess("conclude", "--merge")
    assert "as the branch side" in done.stderr and "NOISE" in claude.model.requests[-1].text
    text = claude.send(parent, "back").text
    assert [text.count(each) for each in (before, owed, "From the side.", "NOISE")] == [1, 1, 1, 0]

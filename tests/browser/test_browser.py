"""The browser, driven by Textual's pilot, and in a real terminal where another program takes the screen."""

import asyncio
import time

import pytest
from textual.events import Key
from textual.keys import _character_to_key

from sesstree.actions.project import Project
from sesstree.views.browser.app import Browser
from support import loop, shelf
from support.drivers.claude_log import Log
from support.model import Reply
from support.sandbox import SESS
from support.terminal import Terminal


class Session:
    def __init__(self, app, pilot):
        self.app, self.press = app, pilot.press

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def name(self):
        return self.app.outline.node.name

    async def until(self, condition):
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.02)

    async def see(self, text):
        await self.until(lambda: text in self.screen)

    async def lose(self, text):
        await self.until(lambda: text not in self.screen)

    def type(self, *keys):
        """All at once, as over a slow connection. The pilot would wait after each."""

        for key in keys:
            for each in [key] if key in ("enter", "tab", "right", "escape") else key:
                self.app.post_message(
                    Key(_character_to_key(each), each) if len(each) == 1 else Key(each, None)
                )


@pytest.fixture
def browse(box):
    def run(steps, size=(120, 30)):
        async def main():
            app = Browser(Project(box.project, box.env), poll_seconds=0.05)
            async with app.run_test(size=size) as pilot:
                await steps(Session(app, pilot))

        asyncio.run(main())

    return run


def status(box, name):
    return Project(box.project, box.env).snapshot.tree.named(name).status


def test_without_a_terminal_it_refuses(box):
    assert "sess log" in box.refused("browse")


def test_an_empty_project_says_how_to_begin_and_gets_no_store(box, browse):
    Log(box).turn("Plan the launch")

    async def steps(it):
        await it.see("No branches yet")
        it.type("jGsa")
        await it.see("re: Plan the launch")

    browse(steps, (50, 16))
    assert not box.store.exists()


def test_the_filter_finds_folded_branches_by_their_conclusions(box, browse):
    shelf.thread(box)
    for number in range(40):
        shelf.branch(box, f"try-{number}", "merged", f"Finding {number}.", cause=f"The Word{number}x.")

    async def steps(it):
        await it.see("32 older closed branches")
        it.type("/word3X")
        await it.see("1 match")
        assert it.name == "try-3" and "○ main" in it.screen and "try-39" not in it.screen
        it.type("z")
        await it.see("Nothing matches")
        await it.press("backspace")
        await it.see("The Word3x.")
        it.type("escape")
        await it.see("older closed")
        it.type("aG")
        await it.lose("older closed")
        assert it.name == "try-39"

    browse(steps, (80, 24))


def test_it_follows_hand_edits_renames_and_damage(box, browse):
    shelf.thread(box)
    path = shelf.branch(box, "clock", "concluded", "It is the clock.")
    shelf.branch(box, "other")

    async def steps(it):
        it.type("j2")
        await it.see("tokens")
        it.type("1")
        path.write_text(path.read_text().replace("the clock", "the cache"))
        await it.see("It is the cache.")
        moved = path.rename(path.with_name("cache.md"))
        await it.see("cc-branches/cache.md")
        whole = moved.read_text()
        moved.write_text("---\nid: [\n---\n")
        await it.see("damaged: cc-branches/cache.md")
        moved.write_text(whole)
        await it.lose("damaged")

    browse(steps)


def test_a_transcript_opens_at_its_end_and_follows_it_only_from_there(box, browse):
    log = Log(box)
    log.user("x" * 200_000)
    for number in range(300):
        log.turn(f"question {number}.")

    async def steps(it):
        it.type("a")
        await it.see("re: question 299.")
        log.turn("one more")
        await it.see("re: one more")
        it.type("[[[[")
        await it.lose("one more")
        log.turn("and another")
        await it.see("303 turns")
        assert "and another" not in it.screen
        it.type("enter", "g")
        await it.see("turn 1 ─")
        it.type("]")
        await it.see("re: question 0.")

    browse(steps)


def test_keys_typed_ahead_fork_abandon_merge_and_undo(box, browse):
    shelf.thread(box)
    shelf.branch(box, "clock", "concluded", "It is the clock.")

    async def steps(it):
        it.type("f", "clock", "tab", "-q is a question?", "enter")
        await it.see("error:")
        assert "-q is a question?" in it.screen
        it.type("-2", "enter")
        await it.see("Forked clock-2 from main.")
        assert it.name == "clock-2"
        it.type("m")
        await it.see("has no conclusion waiting")
        it.type("x", "--quiet failed because of a quota.", "enter")
        await it.see("Abandoned clock-2.")
        assert "--quiet failed because of a quota." in it.screen
        it.type("km", "enter")
        await it.see("Merged clock into main.")
        assert status(box, "clock") == "merged"
        it.type("u")
        await it.see("Take back: merge clock into main")
        it.type("enter")
        await it.see("Undid")

    browse(steps)
    assert (status(box, "clock"), status(box, "clock-2")) == ("concluded", "abandoned")


def test_undo_spares_what_another_terminal_did_while_it_asked(box, browse):
    box.sess("fork", "first")

    async def steps(it):
        it.type("u")
        await it.see("Take back: fork first")
        box.sess("fork", "second")
        it.type("enter")
        await it.see("nothing was undone")

    browse(steps)
    assert status(box, "second") == "open"


def test_a_name_that_went_to_another_branch_meanwhile_is_refused(box, browse):
    shelf.thread(box)
    path = shelf.branch(box, "clock")

    async def steps(it):
        it.type("jx")
        await it.see("Abandon clock")
        path.write_text(path.read_text().replace(shelf.id_of("clock"), shelf.id_of("another")))
        it.type("enter")
        await it.see("another branch")

    browse(steps)
    assert status(box, "clock") == "open"


def test_a_native_fork_is_adopted_and_concluded_with_no_model(box, browse):
    parent = Log(box)
    parent.turn("Ship it")
    parent.copy("forkedFrom").turn("Look at the clock")

    async def steps(it):
        it.type("a")
        await it.see("└─·")
        it.type("Gb", "Clock Theory", "enter")
        await it.see("is now the branch clock-theory")
        it.type("c", "tab", "right", "right", "enter")
        await it.see("Wrote cc-branches/clock-theory.md")

    browse(steps)
    assert "re: Look at the clock" in (box.store / "clock-theory.md").read_text()


def test_hostile_text_stays_text(box, browse):
    shelf.thread(box)
    shelf.branch(box, "odd", "concluded", shelf.HOSTILE, cause=shelf.HOSTILE)
    Log(box).turn(shelf.HOSTILE)

    async def steps(it):
        for keys, sign in (("aj", "Cause"), ("m", "Merge odd"), ("escape", "Cause"), ("G", "turn 1")):
            it.type(keys)
            await it.see("· all")
            await it.see(sign)
            assert "\x1b" not in it.screen and "\x07" not in it.screen
            assert not [part for part in shelf.HOSTILE_PARTS if part not in it.screen], it.screen

    browse(steps, (240, 40))


def test_a_model_writes_in_the_background_and_can_be_stopped(box, browse, claude):
    Log(box).turn("Ship it")
    box.sess("fork", "clock")
    claude.model.script(Reply("too late", delay=60), loop.conclusion("It is the clock."))

    async def steps(it):
        it.type("jc", "enter")
        await it.see("Concluding clock  0:0")
        await it.until(lambda: claude.model.requests)
        it.type("x")
        await it.see("wait for that")
        await it.press("ctrl+c")
        await it.see("clock is as it was")
        assert status(box, "clock") == "open"
        it.type("c", "enter")
        await it.see("to merge")
        await it.see("Wrote cc-branches/clock.md")

    browse(steps)
    assert "It is the clock." in (box.store / "clock.md").read_text()


def test_the_editor_and_the_agent_take_the_terminal_and_give_it_back(box, claude):
    Log(box).turn("Ship it")
    box.sess("fork", "clock")
    editor = box.bin / "editor"
    editor.write_text('#!/bin/sh\necho "Your line?"; read line; printf "$line" > "$1"\n')
    editor.chmod(0o755)
    box.env["EDITOR"] = "editor"
    terminal = Terminal(box, SESS, "browse", width=80, height=24)
    terminal.wait_for("? keys")

    terminal.press("j", "s")
    terminal.wait_for("re: Ship it")
    claude.wait_idle(terminal)
    assert claude.session_in(terminal) == loop.session_of(box, "clock")
    claude.type(terminal, "/exit")
    terminal.wait_for("? keys")

    for text, outcome in (("", "error:"), (r"## Summary\\nIt is the clock.\\n## Cause\\nSeen.\\n", "Wrote")):
        terminal.press("c", "Tab", "Left", "Enter")
        terminal.wait_for("Your line?")
        terminal.enter(text, pause=0)
        terminal.wait_for(outcome)
    assert status(box, "clock") == "concluded"
    terminal.press("q")
    terminal.wait_for("[exited 0]")

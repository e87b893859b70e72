"""The browser: keeps the two panes true to the disk, and hands keys to the verbs."""

import asyncio
import os
import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.widgets import Input, Static

from sesstree.actions.overview import Entry, SessionEntry
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.text import count
from sesstree.views import show, tree
from sesstree.views.browser import dialogs, drawing, pages
from sesstree.views.browser.bars import Keys, Progress, Report
from sesstree.views.browser.outline import Outline
from sesstree.views.browser.pages import Page
from sesstree.views.browser.reader import Reader
from sesstree.views.browser.state import State, anew, key
from sesstree.views.tree import Folded, Node

if TYPE_CHECKING:
    from sesstree.views.browser.commands import Command

TABS = ("Conclusion", "Brief", "Transcript")
VERB_KEYS = {
    "switch": "s",
    "fork": "f",
    "conclude": "c",
    "merge": "m",
    "abandon": "x",
    "adopt": "b",
    "edit": "e",
}
_SETTLE_SECONDS = 0.06  # a held arrow key reads none of the pages that it passes


def run(project: Project) -> None:
    project.picker = _no_picker
    app = Browser(project)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)


def _no_picker(question: str, choices: Sequence[str]) -> int:
    raise SessError("\n  ".join([question, *choices]), "press a, and put the cursor on the one that you mean")


def verbs_for(node: Node | None) -> list[str]:
    if isinstance(node, SessionEntry):
        return ["fork", "adopt"]
    if not isinstance(node, Entry):
        return [] if node else ["fork"]
    applies = {
        "switch": True,
        "fork": True,
        "conclude": not node.closed,
        "merge": node.waiting,
        "abandon": not node.closed and bool(node.parent),
        "edit": True,
    }
    return [verb for verb, does in applies.items() if does]


class Browser(App[None]):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "Outline"
    ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (70, "-normal"), (130, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(letter, f"verb('{verb}')")
            for verb, letter in {**VERB_KEYS, "undo": "u", "redo": "U"}.items()
        ),
        *(Binding(str(place + 1), f"tab({place})") for place in range(len(TABS))),
        Binding("right,l", "next_tab(1)"),
        Binding("left,h", "next_tab(-1)"),
        Binding("space,ctrl+f", "page(1)"),
        Binding("ctrl+b", "page(-1)"),
        Binding("right_square_bracket", "jump(1)"),
        Binding("left_square_bracket", "jump(-1)"),
        Binding("down", "step(1)"),
        Binding("up", "step(-1)"),
        Binding("enter", "zoom"),
        Binding("slash", "filter"),
        Binding("a", "everything"),
        Binding("escape", "back"),
        Binding("question_mark", "keys"),
        Binding("q,ctrl+c", "leave"),
        Binding("ctrl+z", "suspend_process"),
    ]

    def __init__(self, project: Project, poll_seconds: float = 1) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.project = project
        self.state = State(
            project, everything=False
        )  # a store that is refused is refused before the screen is taken
        self.wanted: str | None = None  # the branch that the cursor goes to after the next reading
        self.outline, self.reader, self.report = Outline(), Reader(), Report()
        self._progress, self._keys, self._filter = (
            Progress(),
            Keys(),
            dialogs.entry("name, state or words of a conclusion"),
        )
        self._poll_seconds = poll_seconds
        self._everything = False
        self._tab = 0
        self._showing: tuple[str, int] | None = None
        self._trouble = ""
        self._is_acting = False
        self._stoppable: Command | None = None
        self._reading = asyncio.Lock()
        self._page_thread = ThreadPoolExecutor(1)  # one, so that no two large transcripts are in memory

    def compose(self) -> ComposeResult:
        self._panes = Container(self.outline, self.reader, id="panes")
        self._filter_bar = Horizontal(Static("/"), self._filter, id="filter")
        yield from (self._panes, self._filter_bar, self.report, self._progress, self._keys)

    def on_mount(self) -> None:
        self._filter.can_focus = False
        self._show_tree(next((entry.name for entry in self.state.overview.branches if entry.here), None))
        self._report_trouble()
        self.set_interval(self._poll_seconds, self._poll)
        if os.name == "posix" and not self.is_headless:
            # Leaving in good order ends a model that is writing, and gives the terminal back.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)

    def on_unmount(self) -> None:
        self._page_thread.shutdown(wait=False, cancel_futures=True)

    # Following the disk

    def _poll(self) -> None:
        if not self._reading.locked() and self.state.is_stale():
            self.run_worker(self.reload())
        if self.reader.page.is_stale() and not any(worker.group == "page" for worker in self.workers):
            self._show_page()

    async def reload(self) -> None:
        async with self._reading:
            old, node = self.state, self.outline.node
            try:
                self.state = new = await asyncio.to_thread(State, self.project, self._everything)
            except (SessError, OSError) as error:
                return self._report_trouble(_said(error))
            self._report_trouble()
            changed = new.project.snapshot.contents != old.project.snapshot.contents
            if changed or new.overview != old.overview or new.everything or self.wanted:
                node = self.outline.node
                was = old.branch(node)
                renamed = new.tree.by_id.get(was.id) if was else None
                wanted, self.wanted = self.wanted, None
                self._show_tree(wanted or (renamed.name if renamed else node and key(node)), changed=changed)
        return None

    def _report_trouble(self, failure: str = "") -> None:
        """Once, and taken back when it is mended."""
        found = [
            *(f"damaged: {problem}" for problem in self.state.overview.problems),
            *self.state.project.remarks,
        ]
        trouble = failure or "\n".join(found)
        if trouble != self._trouble and (trouble or self.report.has_class("failed")):
            self.report.say(trouble, failed=True)
        self._trouble = trouble

    # Drawing

    def _show_tree(self, wanted: str | None, *, changed: bool = False) -> None:
        rows, matches = self.state.rows(self._filter.value)
        self.outline.show(rows, matches, wanted)
        entries = self.state.overview.branches
        states = [tree.label(entry) for entry in entries]
        tally = [f"{states.count(state)} {state}" for state in ("open", "to merge") if state in states]
        if self._filter.value.strip():
            tally = [count(len(matches), "match", "matches")]
        self.outline.border_title = drawing.text(
            [(self.project.root.name, "bold"), (" · all" * self.state.everything, "dim")]
        )
        self.outline.border_subtitle = " · ".join(tally)
        self.on_outline_moved(changed=changed)

    def on_outline_moved(self, _: object = None, *, changed: bool = False) -> None:
        node = self.outline.node
        self._offer_keys()
        if (
            (changed and not self.reader.page.source)
            or self._showing != ((node and key(node)) or "", self._tab)
            or not node
        ):
            self._show_page()

    def _offer_keys(self) -> None:
        offered = [(VERB_KEYS[verb], verb) for verb in verbs_for(self.outline.node) if verb != "edit"]
        offered += [
            ("/", "filter"),
            ("a", "all"),
            ("u", "undo"),
            ("←→", "view"),
            ("enter", "zoom"),
            ("q", "quit"),
            ("?", "keys"),
        ]
        typing = [("↑↓", "move"), ("enter", "keep the filter"), ("esc", "clear it")]
        self._keys.offer(typing if self._filter.can_focus else offered)

    def _show_page(self) -> None:
        node = self.outline.node
        showing = (key(node) if node else "", self._tab)
        is_same, self._showing = showing == self._showing, showing
        tab = 2 if isinstance(node, SessionEntry) and not self._tab else self._tab
        branch = self.state.branch(node)
        titles = ("Notes" if branch and not branch.conclusion else TABS[0], *TABS[1:])
        self.reader.border_title = drawing.text(
            [
                span
                for place, title in enumerate(titles)
                for span in ((" · " * bool(place), "dim"), (title, "bold blue" if place == tab else "dim"))
            ]
        )
        self.workers.cancel_group(self, "page")
        if branch and not tab:
            self.reader.show(
                pages.markdown(show.page(self.state.tree, branch), branch.file), keep_place=is_same
            )
        elif isinstance(node, Entry | SessionEntry):
            if not is_same:
                self.reader.show(pages.remark("Reading…"))
            self._load_page(node, tab, keep_place=is_same and bool(self.reader.page.caption))
        else:
            self.reader.show(self._no_page(node))

    def _no_page(self, node: Folded | None) -> Page:
        if node:
            return pages.remark("a shows the older branches, and / finds them.")
        if self._filter.value.strip():
            return pages.remark("Nothing matches.", "`sess search WORDS` looks in transcripts too.")
        return pages.remark(
            "No branches yet.", "f forks your latest session.", "a shows the project's conversations."
        )

    @work(group="page")
    async def _load_page(self, node: Entry | SessionEntry, tab: int, *, keep_place: bool) -> None:
        await asyncio.sleep(_SETTLE_SECONDS)
        make = pages.brief if tab == 1 else pages.transcript
        try:
            page = await asyncio.wrap_future(self._page_thread.submit(lambda: make(anew(self.project), node)))
        except SessError as error:
            page = pages.remark(error.message, error.hint)
        except OSError as error:
            page = pages.remark(_said(error))
        self.reader.show(page, keep_place=keep_place)

    # Looking

    def action_tab(self, place: int) -> None:
        self._tab = place
        self.on_outline_moved()

    def action_next_tab(self, step: int) -> None:
        self.action_tab((self._tab + step) % len(TABS))

    def action_page(self, number: int) -> None:
        self.reader.action_screens(number)

    def action_jump(self, step: int) -> None:
        self.reader.jump(step)

    def action_step(self, number: int) -> None:
        self.outline.action_step(number)

    def action_zoom(self) -> None:
        if isinstance(self.outline.node, Folded):
            return self.action_everything()
        self._panes.toggle_class("zoomed")
        self.screen.set_focus(self.reader if self._panes.has_class("zoomed") else self.outline)
        return None

    def action_everything(self) -> None:
        self._everything = not self._everything
        self.run_worker(self.reload())

    def action_keys(self) -> None:
        self.push_screen(dialogs.Help())

    def action_filter(self) -> None:
        self._panes.remove_class("zoomed")
        self._filter_bar.display = self._filter.can_focus = True
        self.screen.set_focus(self._filter)
        self._offer_keys()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._filter:
            node = self.outline.node
            self._show_tree(key(node) if node and not event.value.strip() else None)

    def on_input_submitted(self) -> None:
        self.screen.set_focus(self.outline)

    def on_input_blurred(self, event: Input.Blurred) -> None:
        if event.input is self._filter and self.app_focus:
            self._filter.can_focus = False
            self._filter_bar.display = bool(self._filter.value)
            self._offer_keys()

    def action_back(self) -> None:
        """One step at a time, the most harmless first."""
        if self.report.display and not self._filter.has_focus:
            self.report.say()
        elif self._panes.has_class("zoomed"):
            self.action_zoom()
        elif self._filter_bar.display:
            self._filter.value = ""
            self._filter_bar.display = False
            self.screen.set_focus(self.outline)
        elif self._stoppable:
            self._stoppable.stop()

    # Acting

    def action_verb(self, verb: str) -> None:
        node = self.outline.node
        if self._is_acting:
            self.report.say("One thing at a time: wait for this to end.", failed=True)
        elif verb in VERB_KEYS and verb not in verbs_for(node):
            self.report.say(_why_not(verb, node), failed=True)
        else:
            self._is_acting = True
            self._act(verb, None if isinstance(node, Folded) else node)

    @work(group="verb")
    async def _act(self, verb: str, node: Entry | SessionEntry | None) -> None:
        from sesstree.views.browser.verbs import Verbs

        self.report.say()
        verbs = Verbs(self, node)
        try:
            said, failed = await getattr(verbs, verb)(), False
        except (SessError, OSError) as error:
            said, failed = _said(error), True
        await self.reload()
        self._is_acting = False
        if text := "\n".join(filter(None, [*dict.fromkeys(verbs.project.remarks), said])):
            self.report.say(text, failed=failed)

    @contextmanager
    def busy(self, what: str, stoppable: "Command | None" = None) -> Iterator[None]:
        self._stoppable = stoppable
        self._progress.begin(what, can_stop=bool(stoppable))
        try:
            yield
        finally:
            self._stoppable = None
            self._progress.end()

    @work
    async def action_leave(self) -> None:
        question = dialogs.Form("quit", "Quit", ["A conclusion is being written. Quitting stops that."])
        if not self._stoppable or await self.push_screen_wait(question) is not None:
            self.exit()


def _why_not(verb: str, node: Node | None) -> str:
    if isinstance(node, SessionEntry):
        return "This session is in no branch. b makes a branch of it."
    if not isinstance(node, Entry):
        return "Put the cursor on a branch first."
    if verb == "adopt":
        return "b is for sessions that are in no branch; a shows them."
    if node.closed:
        return f"{node.name} is {tree.state(node)} already. s reopens it."
    if not node.parent:
        return f"{node.name} is a thread, with no parent. c concludes it."
    return f"{node.name} has no conclusion waiting. c writes one."


def _said(error: SessError | OSError) -> str:
    hint = f"\nhint: {error.hint}" if isinstance(error, SessError) and error.hint else ""
    return f"error: {error}{hint}"

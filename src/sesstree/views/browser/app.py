"""The browser: keeps the two panes true to the disk, and hands keys to them and to the verbs."""

import asyncio
import os
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from textual import work
from textual.app import App, ComposeResult
from textual.containers import Container, Horizontal
from textual.widgets import Input, Static

from sesstree.actions.overview import Entry, SessionEntry
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.model.text import count
from sesstree.views import tree
from sesstree.views.browser import dialogs, drawing, keys
from sesstree.views.browser.bars import Keys, Progress, Report
from sesstree.views.browser.dialogs import Answers, Form
from sesstree.views.browser.outline import Outline
from sesstree.views.browser.pager import TABS, Pager
from sesstree.views.browser.state import State, key
from sesstree.views.tree import Folded


def _no_picker(question: str, choices: Sequence[str]) -> int:
    raise SessError("\n  ".join([question, *choices]), "press a, and put the cursor on the one that you mean")


class Browser(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "Outline"
    ALLOW_SELECT = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (70, "-normal"), (116, "-wide")]  # noqa: RUF012
    BINDINGS = keys.BINDINGS

    def __init__(self, project: Project, poll_seconds: float = 1) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.project = project
        project.picker = _no_picker
        self.state = State(project, everything=False)  # before the screen is taken, since it may be refused
        self.wanted: str | None = None  # the branch that the cursor goes to after the next reading
        self.outline, self.pager, self.report, self.progress = Outline(), Pager(), Report(), Progress()
        self._keys = Keys()
        self._filter = dialogs.entry("name, state or words of a conclusion")
        self._filter_bar = Horizontal(Static("/"), self._filter, id="filter")
        self._panes = Container(self.outline, self.pager, id="panes")
        self._poll_seconds = poll_seconds
        self._everything = False
        self._query = ""
        self._trouble = ""
        self._reading = asyncio.Lock()
        self._ready_for_keys = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield from (self._panes, self._filter_bar, self.report, self.progress, self._keys)

    def on_mount(self) -> None:
        self._show_tree(next((entry.name for entry in self.state.overview.branches if entry.here), None))
        self._report_trouble()
        self.set_interval(self._poll_seconds, self._poll)
        # After Ctrl-Z and `fg`, Textual leaves the screen blank.
        self.app_resume_signal.subscribe(self, lambda _: self.refresh(layout=True))
        if os.name == "posix" and not self.is_headless:
            # Leaving in good order ends a model that is writing, and gives the terminal back.
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, and the environment with its keys is among them."""
        self.panic(drawing.text([traceback.format_exc(), "error: this is a fault in sess"]))

    # Following the disk

    def _poll(self) -> None:
        if not self._reading.locked() and self.state.is_stale():
            self.run_worker(self.reload())
        self.on_outline_moved()

    async def reload(self) -> None:
        async with self._reading:
            old = self.state
            try:
                self.state = new = await asyncio.to_thread(State, self.project, self._everything)
            except (SessError, OSError) as error:
                self._report_trouble(_said(error))
                return
            self._report_trouble()
            if new.overview != old.overview or new.differs_from(old) or new.everything or self.wanted:
                node = self.outline.node
                was = old.branch(node)
                now = new.tree.by_id.get(was.id) if was else None  # it may have been renamed
                self._show_tree(self.wanted or (now.name if now else key(node) if node else None))
                self.wanted = None

    def _report_trouble(self, failure: str = "") -> None:
        """Once, and taken back when it is mended."""
        damage = [f"damaged: {problem}" for problem in self.state.overview.problems]
        trouble = failure or "\n".join([*damage, *self.state.project.remarks])
        if trouble != self._trouble:
            if self.report.text == self._trouble:
                self.report.say()
            self.report.add(trouble, failed=True)
            self._trouble = trouble

    def _show_tree(self, wanted: str | None) -> None:
        rows, matches = self.state.rows(self._query)
        self.outline.show(rows, matches, wanted)
        states = [tree.label(entry) for entry in self.state.overview.branches]
        tally = " · ".join(
            f"{states.count(state)} {state}" for state in ("open", "to merge") if state in states
        )
        title = [(self.project.root.name, "bold"), (" · all" * self.state.everything, "dim")]
        self.outline.border_title = drawing.text(title)
        self.outline.border_subtitle = count(len(matches), "match", "matches") if self._query else tally
        self.on_outline_moved()

    def on_outline_moved(self) -> None:
        self._keys.offer(keys.OFFERED_WHILE_TYPING if self._is_typing else keys.offered(self.outline.node))
        self.pager.follow(self.state, self.outline.node, is_filtered=bool(self._query))

    # Looking

    @property
    def _is_typing(self) -> bool:
        return self.focused is self._filter

    @property
    def _pane(self) -> Outline | Pager:
        return self.pager if self.focused is self.pager else self.outline

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if len(self.screen_stack) > 1:
            return action in ("focus_next", "focus_previous")
        return not self._is_typing or action in keys.WHILE_TYPING

    def action_step(self, number: int) -> None:
        self._pane.step(number)

    def action_screens(self, number: int) -> None:
        self._pane.step(number * max(self._pane.size.height - 2, 1))

    def action_edge(self, end: bool) -> None:
        self._pane.edge(end)

    def action_page(self, number: int) -> None:
        self.pager.step(number * max(self.pager.size.height - 2, 1))

    def action_jump(self, step: int) -> None:
        self.pager.jump(step)

    def action_tab(self, place: int) -> None:
        self.pager.tab = place
        self.on_outline_moved()

    def action_next_tab(self, step: int) -> None:
        self.action_tab((self.pager.tab + step) % len(TABS))

    def action_other_pane(self) -> None:
        self._focus(self.pager if self.focused is self.outline else self.outline)

    async def action_enter(self) -> None:
        if self._is_typing:
            await dialogs.caught_up(self._filter)
            self.on_input_changed()
            self._focus(self.outline)
        elif isinstance(self.outline.node, Folded):
            self.action_everything()
        elif self._panes.has_class("zoomed"):
            self._focus(self.outline)
        else:
            self._focus(self.pager, zoom=True)

    def _focus(self, widget: Outline | Pager | Input, *, zoom: bool = False) -> None:
        self._panes.set_class(zoom, "zoomed")
        self._filter_bar.display = widget is self._filter or bool(self._query)
        self.screen.set_focus(widget, scroll_visible=False)
        self.on_outline_moved()

    def action_filter(self) -> None:
        self._focus(self._filter)

    def on_input_changed(self) -> None:
        if (query := self._filter.value.strip()) != self._query:
            self._query, node = query, self.outline.node
            self._show_tree(key(node) if node and not query else None)

    def action_everything(self) -> None:
        self._everything = not self._everything
        self.run_worker(self.reload())

    def action_keys(self) -> None:
        self.push_screen(dialogs.Help())

    def action_clear(self) -> None:
        if self.report.text and not self._is_typing:
            self.report.say()
            return
        if not self._panes.has_class("zoomed"):
            self._filter.value = ""
            self.on_input_changed()
        self._focus(self.outline)

    # Acting

    async def action_verb(self, verb: str) -> None:
        node = self.outline.node
        name = node.name if isinstance(node, Entry) and verb != "fork" else None
        blocking = [task for task in self.progress.tasks if not task.stop or task.branch == name]
        if refusal := keys.why_not(verb, node) or "".join(
            f"{task.what}: wait for that." for task in blocking[:1]
        ):
            self.report.say(refusal, failed=True)
            return
        self.report.say()
        # Keys that are typed ahead are meant for the form that is about to open.
        self._ready_for_keys.clear()
        self._act(verb, None if isinstance(node, Folded) else node)
        await self._ready_for_keys.wait()

    @work
    async def _act(self, verb: str, node: Entry | SessionEntry | None) -> None:
        try:
            from sesstree.views.browser.verbs import Verbs

            verbs = Verbs(self, node)
            try:
                said, failed = await getattr(verbs, verb)(), False
            except (SessError, OSError) as error:
                said, failed = _said(error), True
        finally:
            self._ready_for_keys.set()
        await self.reload()
        self.report.add("\n".join([*dict.fromkeys(verbs.project.remarks), said]).strip(), failed=failed)

    async def ask(self, form: Form) -> Answers | None:
        answered: asyncio.Future[Answers | None] = asyncio.get_running_loop().create_future()
        await self.push_screen(form, answered.set_result)
        self._ready_for_keys.set()
        return await answered

    def busy(
        self, what: str, branch: str = "", stop: Callable[[], None] | None = None
    ) -> AbstractContextManager[None]:
        self._ready_for_keys.set()
        return self.progress.running(what, branch, stop)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Give the terminal to another program. Textual would not take it back after an exception."""
        failure = None
        # Ctrl-Z in that program stops this process too, which must then leave the terminal alone.
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL) if os.name == "posix" else None
        with self.suspend():
            try:
                yield
            except Exception as error:
                failure = error
        if handler is not None:
            signal.signal(signal.SIGTSTP, handler)
        if failure:
            raise failure

    def action_interrupt(self) -> None:
        """It stops the model that writes for the branch under the cursor, else the one that began last."""
        stops = {task.branch: task.stop for task in self.progress.tasks if task.stop}
        if self._is_typing:
            self.action_clear()
        elif stops:
            stops.get(getattr(self.outline.node, "name", ""), list(stops.values())[-1])()
        else:
            self.action_leave()

    @work
    async def action_leave(self) -> None:
        running = ", ".join(task.what for task in self.progress.tasks)
        if (
            not running
            or await self.ask(Form("quit", "Quit", [f"Quitting stops what is still running: {running}."]))
            is not None
        ):
            self.exit()


def _said(error: SessError | OSError) -> str:
    hint = f"\nhint: {error.hint}" if isinstance(error, SessError) and error.hint else ""
    return f"error: {error}{hint}"

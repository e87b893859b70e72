"""The reader with its tabs: which page belongs to a row, and when it is read again."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from textual import work

from sesstree.actions.overview import Entry, SessionEntry
from sesstree.errors import SessError
from sesstree.views import show
from sesstree.views.browser import drawing, pages
from sesstree.views.browser.reader import Reader
from sesstree.views.browser.state import State, anew, key
from sesstree.views.tree import Node

TABS = CONCLUSION, BRIEF, TRANSCRIPT = range(3)
_SETTLE_SECONDS = 0.06  # a held arrow key reads none of the pages that it passes


class Pager(Reader):
    def __init__(self) -> None:
        super().__init__()
        self.tab = CONCLUSION
        self._subject: tuple[str, int] | None = None
        self._state: State | None = None
        self._is_loading = False
        self._thread = ThreadPoolExecutor(1)  # one, so that no two large transcripts are in memory

    def on_unmount(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def follow(self, state: State, node: Node | None, *, is_filtered: bool) -> None:
        """Show the row's page. It does nothing if that is shown already and has not changed."""
        tab = TRANSCRIPT if isinstance(node, SessionEntry) and self.tab == CONCLUSION else self.tab
        subject = (key(node) if node else f"/{is_filtered}", tab)
        is_same = subject == self._subject
        is_current = self._state and not state.differs_from(self._state)
        if is_same and is_current and (self._is_loading or not self.page.is_stale()):
            return
        self._subject, self._state, self._is_loading = subject, state, False
        self.workers.cancel_node(self)
        branch = state.branch(node)
        self._title(tab, "Notes" if branch and not branch.conclusion else "Conclusion")
        if branch and tab == CONCLUSION:
            self.show(pages.markdown(show.page(state.tree, branch), branch.file), keep_place=is_same)
        elif isinstance(node, Entry | SessionEntry):
            if not is_same:
                self.show(pages.remark("Reading…"))
            self._is_loading = True
            self._load(state, node, tab, keep_place=is_same and bool(self.page.caption))
        elif node:
            self.show(pages.remark("a shows the older branches, and / finds them."))
        elif is_filtered:
            self.show(pages.remark("Nothing matches.", "`sess search WORDS` looks in transcripts too."))
        else:
            self.show(
                pages.remark(
                    "No branches yet.", "f forks your latest session.", "a shows the project's conversations."
                )
            )

    def _title(self, tab: int, first: str) -> None:
        titles = [
            (title, "bold blue" if place == tab else "dim")
            for place, title in enumerate((first, "Brief", "Transcript"))
        ]
        self.border_title = drawing.text([span for title in titles for span in ((" · ", "dim"), title)][1:])

    @work
    async def _load(self, state: State, node: Entry | SessionEntry, tab: int, *, keep_place: bool) -> None:
        await asyncio.sleep(_SETTLE_SECONDS)
        make = pages.brief if tab == BRIEF else pages.transcript
        try:
            page = await asyncio.wrap_future(self._thread.submit(lambda: make(anew(state.project), node)))
        except SessError as error:
            page = pages.remark(error.message, error.hint)
        except OSError as error:
            page = pages.remark(str(error))
        self._is_loading = False
        self.show(page, keep_place=keep_place)

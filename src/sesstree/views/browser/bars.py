"""The lines under the panes: what is going on, what was last said, and the keys that apply."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from textual.widgets import Static

from sesstree.views import lines
from sesstree.views.browser import drawing
from sesstree.views.lines import Span

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 5


class Task(Struct, frozen=True, eq=False):
    what: str
    branch: str
    began: float
    stop: Callable[[], None] | None


class Progress(Static):
    """A line for each task that is running. Its clock ticks only while there is one."""

    def __init__(self) -> None:
        super().__init__()
        self.tasks: list[Task] = []

    def on_mount(self) -> None:
        self._clock = self.set_interval(1 / _FRAMES_A_SECOND, self._tick, pause=True)

    @contextmanager
    def running(self, what: str, branch: str, stop: Callable[[], None] | None) -> Iterator[None]:
        self.tasks.append(task := Task(what, branch, time.monotonic(), stop))
        self._clock.resume()
        self._tick()
        try:
            yield
        finally:
            self.tasks.remove(task)
            self._tick()

    def _tick(self) -> None:
        shown: list[Span] = []
        for task in self.tasks:
            elapsed = time.monotonic() - task.began
            frame = _SPINNER[int(elapsed * _FRAMES_A_SECOND) % len(_SPINNER)]
            clock = f"  {int(elapsed // 60)}:{int(elapsed % 60):02}{'  ctrl+c stops it' if task.stop else ''}"
            shown += ["\n", (f"{frame} ", "yellow"), task.what, (clock, "dim")]
        self.update(drawing.text(shown[1:]))
        self.display = bool(self.tasks)
        if not self.tasks:
            self._clock.pause()


class Report(Static):
    """Stays until it is replaced or cleared, so that it can be read after coming back from elsewhere."""

    text = ""

    def add(self, text: str, *, failed: bool) -> None:
        """A task that ends in the background must not hide what another has said."""
        if text:
            self.say(f"{self.text}\n{text}".strip(), failed=failed or self.has_class("failed"))

    def say(self, text: str = "", *, failed: bool = False) -> None:
        self.text = text
        shown = drawing.text([text])
        shown.highlight_regex(r"(?m)^(error|damaged):", "bold red")
        shown.highlight_regex(r"(?m)^(hint|unverified|Seen before):", "bold yellow")
        self.update(shown)
        self.set_class(failed, "failed")
        self.display = bool(text)


class Keys(Static):
    _offered: Sequence[tuple[str, str]] = ()

    def offer(self, keys: Sequence[tuple[str, str]]) -> None:
        if keys != self._offered:
            self._offered = keys
            self.on_resize()

    def on_resize(self) -> None:
        """The last key, which is for help, always has room."""
        keys = list(self._offered)
        while True:
            line: list[Span] = [span for key, verb in keys for span in ((key, "bold blue"), f" {verb}  ")]
            if len(keys) < 2 or len(lines.plain(line)) - 2 <= self.app.size.width - 2:
                return self.update(drawing.text(line), layout=False)
            del keys[-2]

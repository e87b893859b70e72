"""The lines under the panes: what is going on, what was last said, and the keys that apply."""

import time
from collections.abc import Sequence

from textual.timer import Timer
from textual.widgets import Static

from sesstree.views import lines
from sesstree.views.browser import drawing
from sesstree.views.lines import Span

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_FRAMES_A_SECOND = 5


class Progress(Static):
    """Its clock runs only while it shows."""

    _clock: Timer | None = None

    def begin(self, what: str, can_stop: bool) -> None:
        began = time.monotonic()

        def tick() -> None:
            elapsed = time.monotonic() - began
            frame = _SPINNER[int(elapsed * _FRAMES_A_SECOND) % len(_SPINNER)]
            clock = f"  {int(elapsed // 60)}:{int(elapsed % 60):02}{'  esc stops it' * can_stop}"
            self.update(drawing.text([(f"{frame} ", "yellow"), what, (clock, "dim")]), layout=False)

        self._clock = self.set_interval(1 / _FRAMES_A_SECOND, tick)
        self.display = True
        tick()

    def end(self) -> None:
        if self._clock:
            self._clock.stop()
        self.display = False


class Report(Static):
    """Stays until it is replaced or cleared, so that it can be read after coming back from elsewhere."""

    def say(self, text: str = "", *, failed: bool = False) -> None:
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
            if len(keys) < 2 or len(lines.plain(line)) - 2 <= self.size.width:
                return self.update(drawing.text(line), layout=False)
            del keys[-2]

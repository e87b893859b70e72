"""The questions that the browser asks."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import ClassVar

from rich.columns import Columns
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from sesstree.views.browser import drawing
from sesstree.views.lines import Line

Answers = dict[str, str]


class Choice(Static, can_focus=True):
    """One of a few words."""

    def __init__(self, words: Sequence[str], value: str = "") -> None:
        super().__init__()
        self._words = words
        self.value = value if value in words else words[0]

    def on_mount(self) -> None:
        self._turn(0)

    def on_click(self) -> None:
        self._turn(1)

    def on_key(self, event: events.Key) -> None:
        if step := {"right": 1, "l": 1, "space": 1, "left": -1, "h": -1}.get(event.key):
            self._turn(step)

    def _turn(self, step: int) -> None:
        self.value = self._words[(self._words.index(self.value) + step) % len(self._words)]
        shown = [
            (f"● {word}", "bold cyan") if word == self.value else (f"○ {word}", "dim") for word in self._words
        ]
        self.update(Columns([drawing.text([word]) for word in shown], padding=(0, 2)))


Field = Input | Choice


async def caught_up(field: Widget) -> None:
    """Wait until it has taken the keys that were typed before this one."""
    done = asyncio.Event()
    if field.call_later(done.set):
        await done.wait()


def entry(placeholder: str, value: str = "") -> Input:
    field = Input(value, placeholder, compact=True, select_on_focus=False)
    field.cursor_blink = False  # blinking would repaint an idle screen
    return field


class Form(ModalScreen[Answers | None]):
    """Gives each field's value by its label, or None if it is cancelled. With no fields it asks yes or no."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", priority=True),
        Binding("escape,ctrl+c", "dismiss(None)", priority=True),
        Binding("down,tab", "app.focus_next", priority=True),
        Binding("up,shift+tab", "app.focus_previous", priority=True),
    ]

    def __init__(self, verb: str, title: str, about: Line, fields: Mapping[str, Field] | None = None) -> None:
        super().__init__()
        self._verb, self._heading, self._about, self._fields = verb, title, about, fields or {}

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False) as box:
            box.border_title = drawing.text([self._heading])
            moves = "tab next · " if len(self._fields) > 1 else ""
            box.border_subtitle = drawing.text([f"{moves}enter {self._verb} · esc cancel"])
            yield Static(drawing.text(self._about))
            for label, field in self._fields.items():
                yield Horizontal(Static(label, classes="label"), field, classes="field")

    def on_mount(self) -> None:
        self.set_focus(next(iter(self._fields.values()), None))

    async def action_accept(self) -> None:
        for field in self._fields.values():
            await caught_up(field)
        self.dismiss({label: field.value.strip() for label, field in self._fields.items()})


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,enter,q,question_mark,ctrl+c", "dismiss")]
    KEYS: ClassVar[dict[str, str]] = {
        "↑ ↓ j k g G": "move; also page up, page down and the mouse",
        "← → 1 2 3": "conclusion, brief or transcript",
        "space ctrl+b": "scroll the page down, up; tab moves into it",
        "[ ]": "previous, next turn of a transcript",
        "enter": "give the page the whole screen, and back",
        "/": "filter by name, state, question or conclusion",
        "a": "all: old branches, sessions that sess did not make",
        "s": "switch: open its session, and come back here",
        "f": "fork it",
        "c": "conclude it",
        "m": "merge it into its parent",
        "x": "abandon it, with a lesson",
        "e": "edit its file",
        "b": "make a branch of a session",
        "u U": "undo, redo",
        "esc": "clear the message or the filter",
        "ctrl+c": "stop the model that is writing",
        "q": "quit",
    }

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys", "esc close"
            for keys, meaning in self.KEYS.items():
                yield Static(drawing.text([(f"{keys:<14}", "bold blue"), meaning]))

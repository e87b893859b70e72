"""The keys, and which of them apply where."""

from textual.binding import Binding, BindingType

from sesstree.actions.overview import Entry, SessionEntry
from sesstree.views import tree
from sesstree.views.tree import Node

ON_A_ROW = {
    "switch": "s",
    "fork": "f",
    "conclude": "c",
    "merge": "m",
    "abandon": "x",
    "adopt": "b",
    "edit": "e",
}
_ACTIONS = {
    **{letter: f"verb('{verb}')" for verb, letter in {**ON_A_ROW, "undo": "u", "redo": "U"}.items()},
    "down,j": "step(1)",
    "up,k": "step(-1)",
    "pagedown": "screens(1)",
    "pageup": "screens(-1)",
    "home,g": "edge(False)",
    "end,G": "edge(True)",
    **{str(place + 1): f"tab({place})" for place in range(3)},
    "right,l": "next_tab(1)",
    "left,h": "next_tab(-1)",
    "space,ctrl+f": "page(1)",
    "ctrl+b": "page(-1)",
    "right_square_bracket": "jump(1)",
    "left_square_bracket": "jump(-1)",
    "tab,shift+tab": "other_pane",
    "enter": "enter",
    "slash": "filter",
    "a": "everything",
    "escape": "clear",
    "question_mark": "keys",
    "ctrl+c": "interrupt",
    "q,ctrl+q": "leave",
    "ctrl+z": "suspend_process",
}
# Only with priority are keys acted on in the order of typing, however fast that is.
BINDINGS: list[BindingType] = [Binding(keys, action, priority=True) for keys, action in _ACTIONS.items()]
WHILE_TYPING = ("step", "screens", "other_pane", "enter", "clear", "interrupt")
OFFERED_WHILE_TYPING = [("↑↓", "move"), ("enter", "keep the filter"), ("esc", "clear it")]
_ALWAYS = [
    ("/", "filter"),
    ("←→", "view"),
    ("a", "all"),
    ("u", "undo"),
    ("enter", "zoom"),
    ("q", "quit"),
    ("?", "keys"),
]


def offered(node: Node | None) -> list[tuple[str, str]]:
    own = [(letter, verb) for verb, letter in ON_A_ROW.items() if verb != "edit" and not why_not(verb, node)]
    return own + _ALWAYS


def why_not(verb: str, node: Node | None) -> str:
    """Empty if the verb applies to the row."""
    if verb not in ON_A_ROW or (verb == "fork" and not isinstance(node, tree.Folded)):
        return ""
    if isinstance(node, SessionEntry):
        return "" if verb == "adopt" else "This session is in no branch. b makes a branch of it."
    if not isinstance(node, Entry):
        return "Put the cursor on a branch first."
    if verb == "adopt":
        return "b is for sessions that are in no branch; a shows them."
    if verb in ("switch", "edit"):
        return ""
    if node.closed:
        return f"{node.name} is {tree.state(node)} already. s reopens it."
    if verb != "conclude" and not node.parent:
        return f"{node.name} is a thread, with no parent. c concludes it."
    if verb == "merge" and not node.waiting:
        return f"{node.name} has no conclusion waiting. c writes one."
    return ""

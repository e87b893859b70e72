"""Random sequences of commands, held against a simple model of the tree and of what sessions have heard."""

import copy
import re
import shutil
from dataclasses import dataclass, field

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sesstree.store.store import Store
from support.drivers.claude_log import Log
from support.loop import conclusion, prompt
from support.stores import THOROUGH, records

NAMES = st.sampled_from(["a", "b", "c", "d", "e", "f"])
PLACES = st.integers(0, 11)
BLOCK = re.compile(r"<sess-(report|correction) .*?</sess-\1>", re.DOTALL)
FINDING = re.compile(r"Finding (\d+)-(\w+)\.")


@dataclass
class Node:
    number: int
    name: str
    parent: int | None
    status: str = "open"
    words: str | None = None  # its newest conclusion
    withdrawn: bool = False
    merged: str | None = None  # the conclusion that stands in its parent
    is_set_aside: bool = False  # it has been concluded again since its merge
    lessons: list = field(default_factory=list)

    @property
    def is_closed(self):
        return self.status in ("merged", "abandoned")


class Machine(RuleBasedStateMachine):
    """Only main's session is followed, so findings count when they are merged straight into main."""

    def __init__(self, box):
        super().__init__()
        for folder in (box.store, box.home / ".claude"):
            shutil.rmtree(folder, ignore_errors=True)
        self.box, self.log = box, Log(box)
        self.log.turn("Ship OAuth login")
        for name in ("a", "b"):
            box.sess("fork", name)
        self.nodes = {0: Node(0, "main", None), 1: Node(1, "a", 0), 2: Node(2, "b", 0)}
        self.made = 2
        self.past, self.future = [], []  # the model and the store's bytes, for undo and redo
        self.beliefs = {}  # by branch: the finding that the session takes for true
        self.points = [(self.log.leaf, {})]  # to which the conversation can be rewound

    def pick(self, place, prefer=lambda node: True):
        """Mostly a branch that the command applies to, but sometimes any."""
        branches = [node for node in self.nodes.values() if node.number]
        choices = (place < 10 and list(filter(prefer, branches))) or branches
        return choices[place % len(choices)]

    def named(self, name):
        return next((node for node in self.nodes.values() if node.name == name), None)

    def do(self, *arguments, allowed=True, **options):
        state = copy.deepcopy(self.nodes), records(self.box)
        (self.box.sess if allowed else self.box.refused)(*arguments, **options)
        if records(self.box) != state[1]:
            assert allowed
            self.past.append(state)
            self.future.clear()
        return allowed

    def vacate(self, name):
        if holder := self.named(name):
            holder.name = next(f"{name}-{n}" for n in range(2, 99) if not self.named(f"{name}-{n}"))

    def is_free(self, name):
        return not self.named(name) or self.named(name).is_closed

    def has_branches(self):
        return len(self.nodes) > 1

    @rule(name=NAMES, place=PLACES)
    def fork(self, name, place):
        parent = self.pick(place) if place % 3 == 2 and self.has_branches() else self.nodes[0]
        if self.do("fork", name, "--from", parent.name, allowed=self.is_free(name)):
            self.vacate(name)
            self.made += 1
            self.nodes[self.made] = Node(self.made, name, parent.number)

    @precondition(has_branches)
    @rule(place=PLACES, wording=st.sampled_from("xy"), merge=st.booleans())
    def conclude(self, place, wording, merge):
        node = self.pick(place)
        self.do("conclude", node.name, "--file", "-", stdin=conclusion(f"Finding {node.number}-{wording}."))
        node.status, node.words, node.withdrawn = "concluded", wording, False
        node.is_set_aside = bool(node.merged)
        if merge:
            self.merge_node(node)
            self.listen()

    @precondition(has_branches)
    @rule(place=PLACES)
    def merge(self, place):
        node = self.pick(place, lambda node: node.words)
        if node.status != "abandoned":
            self.merge_node(node)

    def merge_node(self, node):
        is_ready = node.words and not node.withdrawn and not self.nodes[node.parent].is_closed
        if self.do("merge", node.name, allowed=bool(is_ready)):
            node.status, node.merged, node.is_set_aside = "merged", node.words, False
            merged = records(self.box)
            self.box.sess("merge", node.name)
            assert records(self.box) == merged, "merging twice is not the same as once"

    @precondition(has_branches)
    @rule(place=PLACES, has_lesson=st.booleans())
    def abandon(self, place, has_lesson):
        node = self.pick(place, lambda node: not node.is_closed)
        self.made += 1
        lessons = [f"Tried way {self.made}; it failed."] if has_lesson else []
        if self.do(
            "abandon", node.name, *(f"--lesson={text}" for text in lessons), allowed=not node.is_closed
        ):
            node.status = "abandoned"
            node.lessons += lessons

    @precondition(has_branches)
    @rule(place=PLACES)
    def retract(self, place):
        node = self.pick(place, lambda node: node.merged)
        is_earlier = node.is_set_aside and node.merged
        if self.do(
            "retract",
            node.name,
            "--why",
            "Wrong.",
            allowed=bool(is_earlier or (node.words and not node.withdrawn)),
        ):
            node.withdrawn, node.merged = not is_earlier, None

    @precondition(has_branches)
    @rule(place=PLACES, name=NAMES)
    def rename(self, place, name):
        node = self.pick(place)
        if self.do("rename", node.name, name, allowed=node.name == name or self.is_free(name)):
            if node.name != name:
                self.vacate(name)
            node.name = name

    @precondition(lambda self: len(self.nodes) > 3)
    @rule(place=PLACES, recursive=st.booleans())
    def rm(self, place, recursive):
        doomed = [self.pick(place)]
        for node in doomed:
            doomed += [child for child in self.nodes.values() if child.parent == node.number]
        if self.do("rm", doomed[0].name, *["-r"] * recursive, allowed=recursive or len(doomed) == 1):
            for node in doomed:
                del self.nodes[node.number]

    @precondition(lambda self: self.past)
    @rule()
    def undo(self):
        self.travel(self.past, self.future, "undo")

    @precondition(lambda self: self.future)
    @rule()
    def redo(self):
        self.travel(self.future, self.past, "undo", "--redo")

    def travel(self, source, target, *command):
        target.append((self.nodes, records(self.box)))
        self.box.sess(*command)
        self.nodes, wanted = source.pop()
        assert records(self.box) == wanted

    @rule()
    def listen(self):
        for block in BLOCK.finditer(prompt(self.box, self.log)):
            self.hear(block[1], block[0])
        direct = {number: node for number, node in self.nodes.items() if node.parent == 0}
        # Of a branch that was removed the session is not told.
        believed = {number: words for number, words in self.beliefs.items() if number in direct}
        assert believed == {number: node.merged for number, node in direct.items() if node.merged}
        transcript = "".join(event.text for event in self.log.read().events)
        assert all(lesson in transcript for node in direct.values() for lesson in node.lessons)
        assert not prompt(self.box, self.log), "something is sent again and again"
        self.points.append((self.log.leaf, dict(self.beliefs)))

    def hear(self, kind, text):
        for line in text.splitlines():
            if not (found := FINDING.search(line)):
                continue
            number, words = int(found[1]), found[2]
            if kind == "correction" and "No longer withdrawn" not in text:
                if self.beliefs.get(number) == words:
                    del self.beliefs[number]
                continue
            is_repeat = kind == "report" and line == found[0] and self.beliefs.get(number) == words
            assert not is_repeat or "It replaces the earlier report" in text, f"delivered twice:\n{text}"
            self.beliefs[number] = words

    @rule(place=PLACES)
    def rewind(self, place):
        del self.points[place % len(self.points) + 1 :]
        self.log.leaf, beliefs = self.points[-1]
        self.beliefs = dict(beliefs)
        self.log.turn("Let me put that differently")
        self.listen()

    @invariant()
    def the_tree_is_the_model(self):
        tree = Store(self.box.project).read().tree
        assert not tree.problems
        found = {each.name: (each.status, getattr(tree.parent(each), "name", None)) for each in tree}
        assert found == {
            node.name: (node.status, self.nodes[node.parent].name if node.number else None)
            for node in self.nodes.values()
        }


def test_any_sequence_of_commands_agrees_with_the_model(box, installed):
    examples, steps = (60, 40) if THOROUGH else (6, 25)
    # Shrinking takes minutes, and the steps of a failure are few enough to read as they are.
    size = settings(max_examples=examples, stateful_step_count=steps, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Machine(box), settings=size)

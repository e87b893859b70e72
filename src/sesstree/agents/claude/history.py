"""Finding the active history in a transcript, which also holds rewound turns and subagents."""

from collections.abc import Iterator
from typing import BinaryIO

from msgspec import Struct

from sesstree.agents import jsonl
from sesstree.agents.claude import records
from sesstree.agents.claude.records import Record, Role
from sesstree.model.text import count

BUFFER = 1 << 18
# Records outside the chain that shape the requests, so a fork needs them too.
_SHAPING = ("content-replacement", "agent-setting")
_OPENINGS = (records.ORIGIN, "custom-title", "ai-title", "mode", "permission-mode")
_LONGEST_OPENING = 1 << 25


class Node(Struct, gc=False):
    """A record of the chain, small enough to hold for a transcript of any size."""

    uuid: str
    parent: str | None
    role: Role
    start: int
    end: int
    # The reply that it is part of; for a tool's result, the call.
    group: str | None = None
    calls: tuple[str, ...] = ()
    record: Record | None = None


def is_transcript(file: BinaryIO) -> bool:
    """Whether one of the first records is in this agent's format."""
    lines = [file.readline(_LONGEST_OPENING) for _ in range(8)]
    file.seek(0)
    return any(
        record.leaf_uuid
        or record.type in ("file-history-snapshot", "queue-operation")
        or (record.session_id and (record.type in _OPENINGS or (record.uuid and record.type)))
        for record in jsonl.records(lines, records.DECODER, [])
    )


class History:
    def __init__(self, file: BinaryIO, *, keep_records: bool) -> None:
        self.warnings: list[str] = []
        self.cwd = self.custom_title = self.ai_title = ""
        self.shaping: list[tuple[int, int]] = []
        self.last_prompt_time = ""
        self.unlisted = False  # it is marked so that the agent's list leaves it out
        self.unqueued = 0
        self._caveats: set[str] = set()
        self._start = self._end = 0
        self._leaf: str | None = None
        self._nodes: dict[str, Node] = {}
        self._scan(file, keep_records)
        self.nodes = self._with_siblings(self._chain())

    def _lines(self, file: BinaryIO) -> Iterator[bytes]:
        for line in file:
            self._start, self._end = self._end, self._end + len(line)
            yield line

    def _scan(self, file: BinaryIO, keep_records: bool) -> None:
        subagent = True  # a subagent's own file is read as a conversation; its records elsewhere are not
        for record in jsonl.records(self._lines(file), records.DECODER, self.warnings):
            if not record.uuid:
                self._note(record)
            elif subagent or not record.is_sidechain:
                subagent = bool(record.is_sidechain)
                self._add(record.uuid, record, keep_records)

    def _add(self, uuid: str, record: Record, keep: bool) -> None:
        role = records.role(record)
        parent = record.parent_uuid or record.logical_parent_uuid
        if parent == uuid:  # anonymised, so only the order is left
            uuid, parent = f"{uuid}@{self._start}", self._leaf
        elif parent in self._caveats:  # early versions hang every later `!` command off the first caveat
            parent = self._leaf
        node = Node(uuid, parent, role, self._start, self._end, record=record if keep else None)
        if role == "result":
            node.group = next(
                block.tool_use_id for block in records.blocks(record) if block.type == "tool_result"
            )
        elif role in ("step", "answer"):
            node.group = records.message(record).id
            node.calls = tuple([block.id for block in records.blocks(record) if block.id])
        elif role == "prompt":
            self.last_prompt_time = str(record.timestamp)
        elif record.is_meta and records.typed(record).startswith("Caveat:"):
            self._caveats.add(uuid)
        self._nodes[uuid] = node
        if role != "other" or record.type == "system":
            self._leaf = uuid
        self.cwd = self.cwd or record.cwd or ""
        if record.nested_session or record.session_kind:
            self.unlisted = True

    def _note(self, record: Record) -> None:
        self.custom_title = record.custom_title or self.custom_title
        self.ai_title = record.ai_title or self.ai_title
        if record.explicit and record.leaf_uuid in self._nodes:  # rewound, and nothing typed since
            self._leaf = record.leaf_uuid
        if record.operation == "popAll":
            self.unqueued += 1
        if record.type in _SHAPING:
            self.shaping.append((self._start, self._end))

    def _chain(self) -> dict[str, Node]:
        """From the newest record back. Where a link is broken, the order of the file stands in for it."""
        chain: dict[str, Node] = {}
        earlier = sorted(self._nodes.values(), key=lambda node: node.start)
        gaps = 0
        node = self._nodes.get(self._leaf or "")
        while node:
            chain[node.uuid] = node
            if not node.parent and node.role != "boundary":
                break
            parent = self._nodes.get(node.parent or "")
            if not parent or parent.uuid in chain:
                while earlier and (earlier[-1].start >= node.start or earlier[-1].uuid in chain):
                    earlier.pop()
                parent = earlier[-1] if earlier else None
                gaps += bool(parent) and node.role != "boundary"
            node = parent
        if gaps:
            self.warnings.append(f"bridged {count(gaps, 'broken link')} between records by the file's order")
        return chain

    def _with_siblings(self, chain: dict[str, Node]) -> list[Node]:
        """Parallel tool calls branch the chain: each result hangs off its own call."""
        groups = {group for node in chain.values() for group in (node.group, *node.calls) if group}
        answered = {node.group for node in chain.values() if node.role == "result"}
        siblings: dict[str, Node] = {}
        for node in self._nodes.values():
            if node.uuid in chain or node.group in answered:
                continue
            if node.group in groups or (node.role in ("context", "other") and node.parent in siblings):
                siblings[node.uuid] = node
                groups.update(node.calls)
        return sorted([*chain.values(), *siblings.values()], key=lambda node: node.start)

    def unfinished(self) -> int | None:
        """Where the work begins that the model has not brought to an end."""
        start = None
        for place in reversed(range(len(self.nodes))):
            role = self.nodes[place].role
            if role in ("answer", "interruption"):
                break
            if role == "prompt":
                return place
            if role in ("queued", "step", "result"):
                start = place
        return start

    def unanswered(self) -> int | None:
        """Where the last prompt is, if the model has not begun on it."""
        start = self.unfinished()
        if start is None or any(node.role in ("step", "result", "boundary") for node in self.nodes[start:]):
            return None
        return start

    def drop_from(self, place: int | None) -> None:
        self.nodes = self.nodes[:place]

    def prompts(self) -> list[int]:
        return [place for place, node in enumerate(self.nodes) if node.role in ("prompt", "queued")]

"""What the reader shows, as blocks that are small enough to be laid out while it scrolls."""

import os
import time
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from sesstree.actions.overview import Entry, SessionEntry
from sesstree.actions.project import Project
from sesstree.actions.sessions import short_id
from sesstree.errors import SessError
from sesstree.model.gauge import compact
from sesstree.model.text import count, shorten
from sesstree.model.transcript import Event, Session, Turn

Kind = Literal["markdown", "text", "prompt", "turn", "tool", "failure", "remark", "gap"]

_MARKDOWN_LIMIT = 30_000  # characters; a longer text is shown as written
_CHUNK = 4000
_REST_PER_SECOND_OF_READING = 10


class Block(Struct, frozen=True, gc=False):
    kind: Kind
    text: str = ""


class Page(Struct, frozen=True):
    blocks: Sequence[Block]
    caption: str = ""
    from_end: bool = False
    source: str = ""  # the transcript's file
    version: tuple[int, ...] = ()
    rests_until: float = 0  # a large transcript that keeps growing is not read without pause

    def is_stale(self) -> bool:
        return (
            bool(self.source)
            and time.monotonic() > self.rests_until
            and _version(self.source) != self.version
        )


def remark(*texts: str) -> Page:
    return Page([block for text in texts if text for block in (Block("remark", text), Block("gap"))])


def markdown(text: str, caption: str = "") -> Page:
    return Page(list(_prose("markdown", text)), caption)


def brief(project: Project, node: Entry | SessionEntry) -> Page:
    from sesstree.actions.brief import make
    from sesstree.model.brief import render
    from sesstree.model.text import estimate_tokens

    if isinstance(node, SessionEntry):
        return remark("This session is in no branch, so it has no brief.", "b makes a branch of it.")
    text = render(make(project, project.snapshot.tree.named(node.name)))
    return markdown(text, f"~{compact(estimate_tokens(text))} tokens")


def transcript(project: Project, node: Entry | SessionEntry) -> Page:
    """A branch's current session, without the turns that it inherited."""
    began = time.monotonic()
    session, inherited = _session(project, node)
    version = _version(session.path)
    turns = project.agent(session.agent).read(session).turns()
    blocks = [block for turn in turns[inherited:] for block in _turn(turn, session.cwd)]
    if inherited:
        blocks[:0] = [Block("remark", f"{count(inherited, 'turn')} from before the fork."), Block("gap")]
    if len(turns) <= inherited:
        blocks.append(Block("remark", "Nothing has been said here yet."))
    rests_until = time.monotonic() + (time.monotonic() - began) * _REST_PER_SECOND_OF_READING
    caption = f"{session.agent} {short_id(session.id)} · {count(len(turns), 'turn')}"
    return Page(blocks, caption, True, session.path, version, rests_until)


def _session(project: Project, node: Entry | SessionEntry) -> tuple[Session, int]:
    """Looking restores nothing: that is left to `switch`."""
    if isinstance(node, SessionEntry):
        session, inherited = project.agent(node.agent).find(node.id), 0
    elif bound := project.snapshot.current(project.snapshot.tree.named(node.name)):
        session, inherited = project.agent(bound.agent).find(bound.session), bound.inherited
    else:
        raise SessError("It has no session on this machine.", "s starts one on its brief.")
    if not session:
        raise SessError("The agent no longer has this transcript.", "s restores it, or starts on the brief.")
    return session, inherited


def _version(path: str) -> tuple[int, ...]:
    """A database takes its changes in a file beside it."""
    stats = [os.stat(each) for each in (path, f"{path}-wal") if os.path.exists(each)]
    return tuple(number for stat in stats for number in (stat.st_mtime_ns, stat.st_size))


def _turn(turn: Turn, cwd: str) -> Iterator[Block]:
    tokens = next((event.tokens for event in reversed(turn.events) if event.tokens), None)
    yield Block("turn", f"turn {turn.number}" + (f" · {compact(tokens)}" if tokens else ""))
    after_line = False
    for event in turn.events:
        if event.kind in ("prompt", "reply"):
            if after_line:
                yield Block("gap")
            yield from _prose("prompt" if event.kind == "prompt" else "markdown", event.text)
            yield Block("gap")
            after_line = False
        elif line := _line(event, cwd):
            yield line
            after_line = True
    if after_line:
        yield Block("gap")


def _line(event: Event, cwd: str) -> Block | None:
    if tool := event.tool:
        target = tool.target if tool.kind == "shell" else tool.target.removeprefix(os.path.join(cwd, ""))
        text = shorten(f"{'$' if tool.kind == 'shell' else tool.name} {target}", 300)
        return Block("tool", text) if tool.outcome == "ok" else Block("failure", f"{tool.outcome}: {text}")
    if event.kind == "error":
        return Block("failure", shorten(event.text, 300))
    if event.kind == "context" and event.text.startswith("<sess-"):
        return Block("tool", shorten(event.text[:300].partition("\n")[0], 300))
    said = {"compaction": "The conversation was compacted here.", "interruption": "Interrupted."}.get(
        event.kind
    )
    return Block("remark", said) if said else None


def _prose(kind: Kind, text: str) -> Iterator[Block]:
    if kind == "markdown" and len(text) <= _MARKDOWN_LIMIT:
        yield Block(kind, text)
        return
    start = 0
    while start < len(text):
        end = start + _CHUNK
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or end
        yield Block("text" if kind == "markdown" else kind, text[start:end].removesuffix("\n"))
        start = end

"""Writing new transcripts: a copy of another's active history, a seed, or both."""

import os
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from sesstree.agents import jsonl
from sesstree.agents.claude.history import BUFFER, History, Node
from sesstree.agents.claude.records import ORIGIN
from sesstree.model.text import printable

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_encode = msgspec.json.Encoder().encode
# The slug names the plan's file, which two sessions would overwrite in turn. The last two hide a session
# from the agent's list.
_NOT_INHERITED = ("slug", "forkedFrom", "nestedSession", "sessionKind")
_ENDING = b',"userType":'
_LONGEST_ENDING = 1000


def publish(path: Path, pieces: Iterable[bytes]) -> None:
    """The agent sees the whole file or none of it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.sess-tmp")
    try:
        with open(temporary, "xb", BUFFER, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(pieces)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


class NewSession:
    def __init__(self, cwd: Path, title: str, seed: str) -> None:
        self.id = str(uuid.uuid4())
        self.cwd = os.path.realpath(cwd)
        self.title = printable(title)
        self.seed = seed.encode("utf-8", "replace").decode()
        self._endings: dict[tuple[bytes, str | None], bytes | None] = {}

    def fresh(self) -> Iterator[bytes]:
        yield from self._name()
        yield from self._seed(None)

    def forked(self, parent: str, source: BinaryIO, history: History, nodes: list[Node]) -> Iterator[bytes]:
        yield self._line(type=ORIGIN, forkedFrom={"sessionId": parent})
        yield from self._name()
        for node in nodes:
            # As in the agent's own forks, a reply names the session that asked for it.
            requester = parent if node.role in ("step", "answer") else None
            yield from self._copy(_read(source, node.start, node.end), requester, history.unlisted)
        for start, end in history.shaping:
            yield self._rewrite(_read(source, start, end), None)
        yield from self._seed(nodes[-1].uuid if nodes else None)
        yield from self._name()  # the agent's list reads only the two ends of a file

    def _copy(self, line: bytes, requester: str | None, whole: bool) -> tuple[bytes, ...]:
        """The fields that change stand at the end of a line, and are alike on most: rewrite each end once."""
        place = line.rfind(_ENDING)
        if whole or place < 0 or len(line) - place > _LONGEST_ENDING:
            return (self._rewrite(line, requester),)
        if requester and b'"requestSessionId":' in line:
            requester = None
        if (key := (line[place + 1 :], requester)) not in self._endings:
            alone = b"{" + key[0]
            complete = {"sessionId", "cwd"} <= (jsonl.decode(alone, _FIELDS) or {}).keys()
            self._endings[key] = self._rewrite(alone, requester)[1:] if complete else None
        ending = self._endings[key]
        return (line[: place + 1], ending) if ending else (self._rewrite(line, requester),)

    def _rewrite(self, line: bytes, requester: str | None) -> bytes:
        fields: dict[str, Any] = jsonl.decode(line, _FIELDS) or {}
        for key in _NOT_INHERITED:
            fields.pop(key, None)
        if requester:
            fields.setdefault("requestSessionId", requester)
        # The agent's list leaves out what began headless.
        return self._line(**fields | {"cwd": self.cwd, "entrypoint": "cli"})

    def _name(self) -> Iterator[bytes]:
        if self.title:
            yield self._line(type="custom-title", customTitle=self.title)

    def _seed(self, parent: str | None) -> Iterator[bytes]:
        if not parent:  # the agent does not open a session without a message
            message = {"role": "user", "content": self.seed or "(new session)"}
            yield self._link(None, type="user", message=message, isMeta=True)
        elif self.seed:  # as a message, it would get a made-up answer from the agent
            hook = {"hookName": "SessionStart", "hookEvent": "SessionStart", "toolUseID": "SessionStart"}
            context = {"type": "hook_additional_context", "content": [self.seed], **hook}
            yield self._link(parent, attachment=context, type="attachment")

    def _link(self, parent: str | None, **fields: Any) -> bytes:
        return self._line(
            parentUuid=parent,
            isSidechain=False,
            **fields,
            uuid=str(uuid.uuid4()),
            timestamp=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            userType="external",
            entrypoint="cli",
            cwd=self.cwd,
        )

    def _line(self, /, **fields: Any) -> bytes:
        return _encode({**fields, "sessionId": self.id}) + b"\n"


def _read(source: BinaryIO, start: int, end: int) -> bytes:
    source.seek(start)
    return source.read(end - start)

"""A session file is a log of messages and of changes to them. Replaying it gives the history."""

from collections.abc import Iterable
from pathlib import Path

from sesstree.agents import jsonl
from sesstree.agents.gemini.peek import ACKNOWLEDGEMENT
from sesstree.agents.records import DECODER, Record, objects, string

# Keys that only sess writes, in the forks that it makes. Gemini CLI steps over them.
PARENT_KEY = "sessParent"
COMPACTED_KEY = "sessCompacted"

ENVIRONMENT = "<session_context>"


def parts(content: object) -> list[Record]:
    """Content is a string, a part, or a list of either."""
    items = content if isinstance(content, list) else [content]
    return objects([{"text": item} if isinstance(item, str) else item for item in items])


def text_of(message: Record) -> str:
    return "".join(string(part, "text") for part in parts(message.get("content")) if not part.get("thought"))


def summaries(messages: list[Record]) -> list[int]:
    """Where the summaries of compactions are."""
    return [
        place - 1
        for place, message in enumerate(messages)
        if place and message.get("type") == "gemini" and text_of(message) == ACKNOWLEDGEMENT
    ]


def _opens_exchange(message: Record) -> bool:
    """A compaction cuts the history only in front of such a message."""
    answers = any("functionResponse" in part for part in parts(message.get("content")))
    return message.get("type") == "user" and not answers and not text_of(message).startswith(ENVIRONMENT)


class History:
    def __init__(self) -> None:
        self.header: Record = {}
        self.warnings: list[str] = []
        self._compacted: list[Record] = []
        self._window: dict[str, Record] = {}

    @property
    def messages(self) -> list[Record]:
        """Oldest first. A summary stands behind what it replaced, and in front of what was kept."""
        return [*self._compacted, *self._window.values()]

    def apply(self, record: Record) -> None:
        if "$rewindTo" in record:
            ids = list(self._window)
            target = record["$rewindTo"]
            for key in ids[ids.index(target) if target in ids else 0 :]:
                del self._window[key]
        elif isinstance(record.get("$patch"), dict):
            self._patch(record["$patch"])
        elif string(record, "id"):
            self._window[record["id"]] = record
        elif COMPACTED_KEY in record:
            self._compacted += objects([record[COMPACTED_KEY]])
        elif isinstance(fields := record.get("$set", record), dict):
            self.header |= fields
            if "messages" in fields:
                listed = {string(message, "id"): message for message in objects(self.header.pop("messages"))}
                self._remove([key for key in self._window if key not in listed], listed)
                self._window = listed

    def _patch(self, patch: Record) -> None:
        for update in [patch, *objects(patch.get("updates"))]:
            if message := self._window.get(string(update, "id")):
                message["content"] = update.get("content", message.get("content"))
                calls = {string(call, "id"): call for call in objects(message.get("toolCalls"))}
                for change in objects(update.get("toolCalls")):
                    calls.get(string(change, "id"), {}).update(change)
        if removed := self._known(patch.get("removeIds")):
            self._remove(removed, {})
        for key in self._known(patch.get("orderIds")):
            self._window[key] = self._window.pop(key)

    def _known(self, ids: object) -> list[str]:
        return (
            [key for key in ids if isinstance(key, str) and key in self._window] if type(ids) is list else []
        )

    def _remove(self, ids: list[str], added: dict[str, Record]) -> None:
        """Messages that leave for a new summary were compacted. Any others were taken back."""
        merged = list((self._window | added).values())
        gone = set(ids)
        for key in gone:
            del self._window[key]
        *older, newest = summaries(merged) or [0]
        # When the whole history is written again under new ids, its summary comes twice.
        if any(text_of(merged[place]) == text_of(merged[newest]) for place in older):
            return
        replaced = [message for message in merged[:newest] if string(message, "id") in gone]
        # The latest exchanges are kept, as copies behind the summary.
        starts = [place for place, message in enumerate(replaced) if _opens_exchange(message)]
        copies = sum(map(_opens_exchange, merged[newest + 1 :]))
        self._compacted += replaced[: starts[-copies]] if 0 < copies <= len(starts) else replaced


def replay(lines: Iterable[bytes]) -> History:
    history = History()
    for record in jsonl.records(lines, DECODER, history.warnings):
        history.apply(record)
    return history


def load(path: Path) -> History:
    """Older versions wrote one indented object, the header with its messages."""
    with path.open("rb") as file:
        indented = file.readline(8).strip() == b"{"
        file.seek(0)
        return replay([file.read() + b"\n"] if indented else file)

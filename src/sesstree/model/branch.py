"""A branch, and the claims that it holds."""

import hashlib
import os
import re
import time
import unicodedata
from typing import Annotated, Literal

from msgspec import Meta, Struct

from sesstree.errors import SessError

Status = Literal["open", "concluded", "merged", "abandoned"]
NoteKind = Literal["goal", "constraint", "decision", "state", "verify", "next"]
ClaimKind = NoteKind | Literal["lesson"]
Count = Annotated[int, Meta(ge=0, le=10**12)]

# In the order of a thread's file.
SECTION_TITLES: dict[ClaimKind, str] = {
    "goal": "Goal",
    "constraint": "Constraints",
    "decision": "Decisions",
    "state": "State",
    "verify": "Verify",
    "lesson": "Lessons",
    "next": "Next",
}
LESSON_LIMIT = 200
NAME_LIMIT = 60
_RESERVED = r"con|prn|aux|nul|com\d|lpt\d|readme|claude|agents|gemini"


class Claim(Struct, frozen=True, gc=False):
    """A note or a lesson."""

    kind: ClaimKind
    key: str  # from its words, so that equal lessons are one lesson
    text: str
    pointers: tuple[str, ...] = ()
    withdrawn: str | None = None  # why

    @property
    def id(self) -> str:
        return self.key[:6]


class Conclusion(Struct, frozen=True, gc=False):
    text: str  # the Markdown as it is sent: without withdrawn lessons
    summary: str
    headline: str  # the summary's first sentence
    lessons: tuple[Claim, ...]
    pointers: tuple[str, ...]


class Merge(Struct, frozen=True, omit_defaults=True, gc=False):
    into: str
    revision: str
    at: str = ""
    lessons_only: bool = False
    code: bool = False  # the worktree's changes were brought along
    # Set when the branch is concluded again: what was merged, which stands until the next merge.
    text: str = ""
    retracted: str = ""


class Branch(Struct, frozen=True, gc=False):
    name: str
    id: str
    parent: str = ""
    status: Status = "open"
    question: str = ""
    agent: str = ""
    created: str = ""
    fork_turn: Count | None = None
    commit: str = ""
    session: str = ""  # the first; `adopt` finds it by this after .local/ is lost
    worktree: bool = False
    type: str = ""
    concluded: str = ""
    writer: str = ""
    explored: Count | None = None  # tokens of the branch's own work, when it was closed
    merged: tuple[Merge, ...] = ()
    retracted: str = ""  # why the conclusion was withdrawn
    extra_sections: tuple[str, ...] = ()  # the titles that its writer added to those of its type
    anchors: dict[str, str] = {}
    moved: dict[str, str] = {}  # for each pointer that `check --fix` rewrote, where it first led
    # From the body:
    body: str = ""
    notes: tuple[Claim, ...] = ()
    conclusion: Conclusion | None = None
    earlier: dict[str, Conclusion] = {}  # each Merge.text, by target

    @property
    def is_thread(self) -> bool:
        return not self.parent

    @property
    def is_closed(self) -> bool:
        return self.status in ("merged", "abandoned") or (self.is_thread and self.status == "concluded")

    @property
    def is_waiting(self) -> bool:
        return self.status == "concluded" and not self.is_thread and not self.retracted

    @property
    def file(self) -> str:
        return f"cc-branches/{self.name}.md"

    def merge_into(self, target: str) -> Merge | None:
        return next((merge for merge in self.merged if merge.into == target), None)

    def live_notes(self, kind: ClaimKind) -> list[Claim]:
        return [note for note in self.notes if note.kind == kind and note.withdrawn is None]


class LessonFile(Struct, frozen=True, gc=False):
    """Lessons recorded outside a conclusion."""

    name: str
    branch: str = ""  # its id; none for a lesson of the whole project
    created: str = ""
    anchors: dict[str, str] = {}
    moved: dict[str, str] = {}
    lessons: tuple[Claim, ...] = ()

    @property
    def file(self) -> str:
        return f"cc-branches/lessons/{self.name}.md"


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "replace")).hexdigest()[:12]


def new_id() -> str:
    return "b" + os.urandom(5).hex()


def now() -> str:
    moment = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + f".{int(moment % 1 * 1000):03}Z"


def slug(text: str) -> str:
    """A name that is one file on Linux, macOS and Windows and needs no quotes; "" if there is none."""
    letters = unicodedata.normalize("NFC", text).lower()
    kept = "".join(c if c in "_." or unicodedata.category(c)[0] in "LNM" else "-" for c in letters)
    return re.sub(r"[-.]{2,}", "-", kept).strip("-.").removesuffix(".md")


def is_reserved(name: str) -> bool:
    """Windows keeps device names, and agents load files such as CLAUDE.md as instructions."""
    return bool(re.fullmatch(_RESERVED, name.partition(".")[0]))


def checked_name(text: str) -> str:
    name = slug(text)
    if not name:
        raise SessError(f"'{text}' cannot name a branch", "use letters or digits, as in `debug-auth`")
    if len(name) > NAME_LIMIT:
        raise SessError(
            f"a name can have {NAME_LIMIT} characters, and this has {len(name)}",
            'give a short name, then the question: `sess fork debug-auth "Why does login fail?"`',
        )
    if is_reserved(name):
        raise SessError(f"'{name}' is reserved as a file name", f"use another, such as `{name}-1`")
    return name

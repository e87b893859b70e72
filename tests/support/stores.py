"""Looking at a store from the outside."""

import os

from sesstree.store import layout
from sesstree.store.store import Store

# Set it for every crash point with every fault, and for a long run of the state machine.
THOROUGH = bool(os.environ.get("SESS_TEST_THOROUGH"))


def contents(box):
    """What a reader sees."""
    return Store(box.project).read().contents


def records(box):
    """The same, less the note that an undo leaves for sessions."""
    return {name: data for name, data in contents(box).items() if name != layout.UNDONE}


def files_in(folder, *skipped):
    paths = (path for path in folder.rglob("*") if path.is_file())
    found = {path.relative_to(folder): path for path in paths}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in found.items()
        if not set(skipped) & set(name.parts)
    }


def private_copies(box):
    return {
        path.name.removeprefix("claude-") for path in box.home.glob(".local/share/sess/transcripts/claude-*")
    }

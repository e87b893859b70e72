"""What the tests that every agent must pass have in common."""

import shlex

from sesstree import agents
from support.sandbox import SESS

# A login shell resets the PATH, so the model calls sess by its path, as the skills say.
SESS_IN_SHELL = shlex.quote(str(SESS))


def can(name, capability):
    return capability not in agents.adapter(name).lacks


def contents(folder, *left_out):
    """Every file below `folder`, and every empty folder, but for the named top folders."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
        if path.relative_to(folder).parts[0] not in left_out and (path.is_file() or not any(path.iterdir()))
    }


def parents(box):
    """Each session of the project, with the one that it was forked from."""
    return {session["id"]: session["parent"] for session in box.json("log", "--all")["sessions"]}


def history(agent, session_id):
    return agent.adapter.read(agent.adapter.find(session_id)).events


def result_in(request):
    return [text for role, text in request.messages if role == "tool"][-1]

"""Finding a branch's transcript for a command that only reads, and so restores nothing."""

import os
from contextlib import suppress

from sesstree.actions.project import Project
from sesstree.model.transcript import Session
from sesstree.store import keepsakes
from sesstree.store.snapshot import Binding


def private_copy(project: Project, bound: Binding) -> Session | None:
    path = str(keepsakes.path(project.env, bound.agent, bound.session))
    with suppress(OSError):
        return Session(bound.agent, bound.session, path, bound.cwd, updated=os.path.getmtime(path))
    return None

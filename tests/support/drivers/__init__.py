"""The real agents, driven as their users drive them. Each module here has a `Driver`."""

import importlib
from pathlib import Path

import pytest

from sesstree import agents
from support import pinned
from support.model import Model


def drive(name, box):
    return importlib.import_module(f"{__name__}.{name}").Driver(box)


class AgentDriver:
    name = ""
    wire = None  # see Model
    terminal_arguments = ()  # with which its terminal interface runs commands unasked

    def __init__(self, box):
        commands = pinned.install()
        if not commands:
            pytest.skip("needs Node and npm, to install the pinned agents")
        self.box = box
        (box.bin / self.name).symlink_to(commands / self.name)
        self.model = Model(self.wire)
        box.cleanups.append(self.model.close)
        self.configure()

    @property
    def adapter(self):
        return agents.adapter(self.name)(self.box.env, self.box.env, self.name, self.box.folder / "cache")

    def configure(self):
        """Point the agent at the model, through `box.env` and files in `box.home`."""
        raise NotImplementedError

    def trust(self, folder: Path):
        """Answer for a further folder, such as a worktree, what the agent asks on first entering one."""

    def consent(self):
        """Do what the user must, if anything, before the agent runs the hooks that sess has installed."""

    def serve(self):
        """Start what the agent's terminal interface would, by default, leave running in the background."""

    def start(self, prompt, cwd=None):
        """Run one headless turn in a new session, with the shell allowed. Returns the session's id."""
        raise NotImplementedError

    def send(self, session_id, prompt, cwd=None):
        """Resume with the agent's own command for one headless turn. Returns the turn's last request."""
        raise NotImplementedError

    def open(self, session_id=None, cwd=None):
        """The agent's terminal interface, on a new or an old session, ready for a prompt: a Terminal."""
        raise NotImplementedError

    def wait_ready(self, terminal):
        """Wait until the agent that is starting in `terminal` takes a prompt."""
        raise NotImplementedError

    def say(self, terminal, prompt):
        """Type a prompt and wait until the turn is over. Returns the turn's last request."""
        raise NotImplementedError

    def fork_natively(self, session_id, prompt):
        """Fork with the agent's own command, and run one turn there. Returns the fork's id."""
        raise NotImplementedError

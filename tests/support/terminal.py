"""A real terminal: a window of the sandbox's private tmux server."""

import itertools
import os
import shlex
import signal
import time
from contextlib import suppress

import pytest

from support import pinned
from support.sandbox import wait_until

_numbers = itertools.count()


class Terminal:
    def __init__(self, box, *argv, cwd=None, width=120, height=40):
        """Runs `argv`, or else a shell. The screen stays after the program has ended."""
        if not pinned.machine_tool("tmux"):
            pytest.skip("needs tmux")
        self.box = box
        self.name = f"t{next(_numbers)}"
        command = shlex.join(map(str, argv or ("env", "PS1=$ ", "bash", "--norc", "--noprofile")))
        variables = [f"-e{key}={value}" for key, value in box.env.items()]
        self.pid = int(
            self.tmux(
                *("new-session", "-d", "-P", "-F", "#{pane_pid}", "-s", self.name, "-x", width, "-y", height),
                *("-c", cwd or box.project, *variables, f'{command}; echo "[exited $?]"; exec sleep 600'),
            )
        )
        box.cleanups.append(self.close)

    def tmux(self, *arguments, check=True):
        return self.box.run("tmux", "-u", "-f", os.devnull, *arguments, check=check).stdout

    def screen(self, colours=False):
        return self.tmux("capture-pane", "-p", "-J", *(["-e"] if colours else []), "-t", f"={self.name}:")

    def wait_for(self, text, seconds=40):
        wait_until(lambda: text in self.screen(), lambda: f"{text!r} on:\n{self.screen()}", seconds)
        return self.screen()

    def wait_for_shell(self):
        """An agent that is still closing swallows what is typed."""
        wait_until(lambda: self.screen().rstrip().endswith("\n$"), lambda: f"a prompt on:\n{self.screen()}")

    def press(self, *keys):
        self.tmux("send-keys", "-t", f"={self.name}:", *keys)

    def enter(self, text, pause=0.5):
        """Agents take text that is followed at once by Enter for a paste, hence the pause."""
        self.press("-l", "--", text)
        time.sleep(pause)
        self.press("Enter")

    def close(self):
        if self.pid:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.tmux("kill-session", "-t", f"={self.name}", check=False)
            self.pid = None

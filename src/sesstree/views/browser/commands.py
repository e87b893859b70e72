"""Running a command of sess for the browser.

In a process of its own, it can be stopped as Ctrl-C stops it, which ends the agent that is writing; and it
reports in the words that it has on the command line.
"""

import asyncio
import sys
from contextlib import suppress

from sesstree.actions.project import Project


class Command:
    def __init__(self, project: Project, *arguments: str) -> None:
        self._project = project
        self._arguments = arguments
        self._process: asyncio.subprocess.Process | None = None
        self.is_stopped = False

    async def run(self) -> tuple[bool, str]:
        """Whether it succeeded, and what it said."""
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "sesstree", "--color=never", *self._arguments),
            cwd=self._project.cwd,
            env=self._project.child_env,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        try:
            if self.is_stopped:
                process.terminate()
            said, _ = await process.communicate()
        except asyncio.CancelledError:
            self.stop()
            await process.wait()
            raise
        return process.returncode == 0, said.decode("utf-8", "replace").strip()

    def stop(self) -> None:
        """Once only: a second signal would interrupt its clearing up."""
        if self._process and not self.is_stopped:
            with suppress(ProcessLookupError):
                self._process.terminate()
        self.is_stopped = True

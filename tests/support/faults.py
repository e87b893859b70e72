"""Making a chosen step of a process's work on the filesystem go wrong, by way of Python's audit hooks."""

import errno
import os
import signal
import sys

_NEEDS_SPACE = ("open", "os.mkdir", "os.rename", "os.link", "os.fsync")
_STEPS = (*_NEEDS_SPACE, "os.remove", "os.rmdir", "os.chmod")


def at_each_step(action):
    """Call `action(event, path)` before all that changes a file. It lasts, so use it in a child process."""
    real_fsync = os.fsync

    def fsync(handle):
        sys.audit("os.fsync", "")
        real_fsync(handle)

    def hook(event, arguments):
        if event not in _STEPS:
            return
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            return
        if event == "os.mkdir" and os.path.isdir(arguments[0]):
            return
        if arguments[0] != os.devnull and not _is_pipe(arguments[0]):
            action(event, str(arguments[1 if event in ("os.rename", "os.link") else 0]))

    os.fsync = fsync
    sys.addaudithook(hook)


def _is_pipe(target):
    return isinstance(target, int) and not os.path.isfile(target)


class Fault:
    """As a child's `prepare`. `kind` is kill, interrupt, full (once) or stays-full."""

    def __init__(self, kind, step):
        self.kind, self.step = kind, step
        self._seen = 0
        self._reader, self._writer = os.pipe()

    def __call__(self):
        at_each_step(self._before)

    def _before(self, event, path):
        if "full" in self.kind and event not in _NEEDS_SPACE:
            return
        if self.kind == "kill" and event == "os.fsync":  # leaves what a kill at the next step leaves
            return
        self._seen += 1
        if self._seen == self.step:
            os.write(self._writer, os.fsencode(f"{self.kind} at step {self.step}: {event} {path}"))
        elif self._seen < self.step or self.kind != "stays-full":
            return
        if self.kind == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.kind == "interrupt":
            raise KeyboardInterrupt
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def struck(self):
        """Where, or "" if the command ended before that step. Ask once, after the child has ended."""
        os.close(self._writer)
        with open(self._reader, "rb") as pipe:
            return os.fsdecode(pipe.read())

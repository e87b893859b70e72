"""Running a command with its output in a log instead of the conversation."""

import os
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import msgspec

from sesstree.actions.run_logs import new_log
from sesstree.errors import SessError
from sesstree.model.output import Ends

HEAD, TAIL = 10, 30
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")
_PASSED_ON = (*_FROM_KEYBOARD, "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
# How long to go on reading after the command has ended, if something that it started holds its output open.
_GRACE_SECONDS = 1.0


class CannotStart(SessError):
    """Carries the status that a shell would give: 127 if there is no such command, else 126."""

    def __init__(self, command: Sequence[str], cause: OSError) -> None:
        missing = isinstance(cause, FileNotFoundError)
        if len(command) == 1 and " " in command[0]:
            hint = f"for a shell line, use `sess run -- sh -c {shlex.quote(command[0])}`"
        elif "=" in command[0]:
            hint = f"to set a variable, use `sess run -- env {shlex.join(command)}`"
        else:
            hint = f"see what it is with `type {shlex.quote(command[0])}`; aliases and functions do not work"
        super().__init__(f"cannot run '{command[0]}': {'not found' if missing else cause.strerror}", hint)
        self.status = 127 if missing else 126


class Outcome(msgspec.Struct):
    command: list[str]
    status: int  # as a shell reports it: 128 + N after signal N
    signal: int | None
    seconds: float
    lines: int
    bytes: int
    head: list[str]
    tail: list[str]
    omitted: int
    last_line: str
    log: str
    log_error: str  # why the log is incomplete, if it is


def run(command: Sequence[str], head: int = HEAD, tail: int = TAIL) -> Outcome:
    log, path = new_log(command[0])
    started = time.monotonic()
    with log:
        try:
            # A pipe, since a command that reopens /dev/stderr would truncate a file.
            child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0)
        except OSError as cause:
            log.close()
            os.unlink(path)
            raise CannotStart(command, cause) from cause
        with _signals_passed_to(child):
            recorder = _Recorder(child, log)
            recorder.start()
            code = child.wait()
            seconds = time.monotonic() - started
            recorder.finish()
    ends = recorder.ends
    first, last = ends.excerpt(head, tail)
    return Outcome(
        command=list(command),
        status=code if code >= 0 else 128 - code,
        signal=-code if code < 0 else None,
        seconds=round(seconds, 3),
        lines=ends.lines,
        bytes=ends.size,
        head=first,
        tail=last,
        omitted=ends.lines - len(first) - len(last),
        last_line=ends.last_words(),
        log=path,
        log_error=recorder.error,
    )


class _Recorder(threading.Thread):
    def __init__(self, child: subprocess.Popen[bytes], log: BinaryIO) -> None:
        super().__init__(daemon=True)
        assert child.stdout
        self._source, self._log = child.stdout, log
        self._writing, self._finished = threading.Lock(), False
        self.ends = Ends()
        self.error = ""

    def run(self) -> None:
        while data := self._source.read(1 << 16):
            with self._writing:
                if self._finished:
                    break
                self.ends.add(data)
                try:
                    while data and not self.error:
                        data = data[self._log.write(data) :]
                except OSError as error:
                    # A full disk must not stop the command, nor hide how it ended.
                    self.error = error.strerror or str(error)
        self._source.close()

    def finish(self) -> None:
        self.join(_GRACE_SECONDS)
        with self._writing:
            self._finished = True


@contextmanager
def _signals_passed_to(child: subprocess.Popen[bytes]) -> Iterator[None]:
    def pass_on(number: int, _frame: object) -> None:
        # A terminal has signalled the child itself, and many programs take a second Ctrl-C as "stop at once".
        if not (signal.Signals(number).name in _FROM_KEYBOARD and _in_foreground()):
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name)]
    before = {n: signal.signal(n, pass_on) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _in_foreground() -> bool:
    if os.name != "posix":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False

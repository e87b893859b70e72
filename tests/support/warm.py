"""Running sess in a fork of the test's own process: a real process that can be killed, with no start-up cost."""

import gc
import importlib
import os
import pkgutil
import subprocess
import sys
import tempfile
import traceback
from functools import cache

import sesstree
from sesstree.cli import app
from sesstree.live import hook
from sesstree.redaction import redact

_NOT_NEEDED = ("sesstree.__main__", "sesstree.views", "sesstree.cli.browse")


@cache
def warm_up():
    names = [module.name for module in pkgutil.walk_packages(sesstree.__path__, "sesstree.")]
    for name in ("filelock", "git", *names):
        if not name.startswith(_NOT_NEEDED):
            importlib.import_module(name)
    redact("Tried this.", [], "")


class Child:
    """`prepare` runs in the new process, before the command."""

    def __init__(self, box, *arguments, stdin="", cwd=None, env=None, prepare=lambda: None):
        warm_up()
        self.arguments = [str(word) for word in arguments]
        self.streams = [tempfile.TemporaryFile("w+", encoding="utf-8") for _ in range(3)]  # noqa: SIM115
        self.streams[0].write(stdin)
        self.streams[0].seek(0)
        self.pid = os.fork()
        if not self.pid:
            gc.disable()  # it would touch, and so copy, all of the parent's memory
            try:
                os._exit(self._run(cwd or box.project, box.env | (env or {}), prepare))
            except BaseException:
                traceback.print_exc()
                sys.stderr.flush()
            finally:
                os._exit(app.BUG_EXIT)

    def _run(self, cwd, env, prepare):
        for number, stream in enumerate(self.streams):
            os.dup2(stream.fileno(), number)
        sys.stdin, sys.stdout, sys.stderr = self.streams
        sys.argv = ["sess", *self.arguments]
        sys.dont_write_bytecode = True
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        prepare()
        status = (hook if self.arguments[0] == "hook" else app).run(self.arguments)
        sys.stdout.flush()
        sys.stderr.flush()
        return status

    def wait(self, check=True):
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        texts = []
        for stream in self.streams:
            with stream:
                stream.seek(0)
                texts.append(stream.read())
        _, stdout, stderr = texts
        assert not check or status == 0, f"{self.arguments} exited {status}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(self.arguments, status, stdout, stderr)


def run(box, *arguments, check=True, **options):
    """As `box.sess`."""
    return Child(box, *arguments, **options).wait(check)

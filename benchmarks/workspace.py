"""What is measured, and where: a fresh install, the peers, and projects with scratch homes."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
INSTALLED = HERE.parent / ".cache/benchmark"
PEERS = HERE.parent / ".cache/peers"
PYTHON = INSTALLED / "bin/python"
SESS = INSTALLED / "bin/sess"
CCTX = PEERS / "venv/bin/cctx"
FAST_RESUME = PEERS / "venv/bin/fr"
CCLINE = PEERS / "node_modules/@cometix/ccline-linux-x64/ccline"
CCSTATUSLINE = PEERS / "node_modules/.bin/ccstatusline"


def install():
    """sess as a user gets it: built, not editable, and with its bytecode compiled."""
    wanted = {INSTALLED: [HERE.parent], PEERS / "venv": ["lykos-cctx==0.3.0", "fast-resume==2.14.0"]}
    for folder, packages in wanted.items():
        if not folder.exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
    packages = ["ccstatusline@2.2.30", "@cometix/ccline-linux-x64@1.1.2"]
    subprocess.run(
        ["npm", "install", "--silent", "--ignore-scripts", "--prefix", PEERS, *packages], check=True
    )
    CCLINE.chmod(0o755)


class Workspace:
    """A git project whose commands see a scratch home, no agent and no network."""

    def __init__(self, folder, sessions, megabytes, seed):
        self.home, self.project, tools = folder / "home", folder / "project", folder / "bin"
        for made in (self.home, self.project, tools):
            made.mkdir(parents=True)
        for tool in ("git", "node", "sh", "true", "ps"):
            (tools / tool).symlink_to(shutil.which(tool))
        self.env = {"HOME": str(self.home), "PATH": str(tools), "LANG": "C.UTF-8", "TERM": "xterm-256color"}
        self.env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:9")
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.run("git", "init", "-q")
        self.run(PYTHON, HERE / "corpus.py", self.home, self.project, sessions, megabytes, seed)
        self.transcript = max(self.home.glob(".claude/projects/*/*.jsonl"), key=os.path.getmtime)

    def fill(self, branches, pointers_each):
        self.run(PYTHON, HERE / "filling.py", branches, pointers_each)
        self.run("git", "add", "-A")
        self.run("git", "commit", "-qm", "start")
        self.sess("init", "--agent", "claude")
        return self

    def event(self, **fields):
        common = {"session_id": self.transcript.stem, "transcript_path": str(self.transcript)}
        return json.dumps({**common, "cwd": str(self.project), **fields})

    def forget_caches(self):
        shutil.rmtree(self.home / ".cache", ignore_errors=True)

    def sess(self, *arguments, **options):
        return self.run(SESS, *arguments, **options)

    def run(self, *argv, stdin="", env=None, statuses=(0,)):
        """Returns the milliseconds, the peak memory in MB, and the output of the whole process."""
        (source := self.home / "stdin").write_text(stdin)
        with source.open() as given, (self.home / "output").open("w+") as output:
            streams = {"stdin": given, "stdout": output, "stderr": output}
            start = time.perf_counter()
            child = subprocess.Popen(
                list(map(str, argv)), cwd=self.project, env=self.env | (env or {}), **streams
            )
            _, status, usage = os.wait4(child.pid, 0)
            elapsed = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            printed = output.read()
        if child.returncode not in statuses:
            sys.exit(f"{argv} exited {child.returncode}:\n{printed}")
        return elapsed * 1000, usage.ru_maxrss / 1024, printed

    def first_paint(self, sign, *argv):
        """The milliseconds until `sign` has been drawn on a terminal."""
        ours, theirs = os.openpty()
        start = time.perf_counter()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        child = subprocess.Popen(
            argv, cwd=self.project, env=self.env | {"COLUMNS": "120", "LINES": "40"}, **streams
        )
        os.close(theirs)
        drawn = b""
        while sign.encode() not in drawn:
            drawn += os.read(ours, 1 << 16)
        elapsed = time.perf_counter() - start
        child.kill()
        *_, usage = os.wait4(child.pid, 0)
        child.returncode = 0
        os.close(ours)
        return elapsed * 1000, usage.ru_maxrss / 1024, sign


class Timing:
    """Medians of a command, and of the floor run in between, so that a slow minute slows both."""

    def __init__(self, space, action, runs, expect="", before=None, after=None):
        samples, floors = [], []
        for _ in range(runs + 1):
            if before:
                before()
            floors += [space.run(PYTHON, "-c", "pass")[0] for _ in range(2)]
            samples.append(action())
            if expect not in samples[-1][2]:
                sys.exit(f"expected {expect!r} in:\n{samples[-1][2]}")
            if after:
                after()
        self.ms = statistics.median(sample[0] for sample in samples[1:])  # the first run warms the caches
        self.mb = max(sample[1] for sample in samples)
        self.floor = statistics.median(floors)
        self.ratio = self.ms / self.floor

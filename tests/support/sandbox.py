"""A scratch home, a scratch project and an allow-listed environment. Every test runs in one."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from support import pinned

SESS = Path(sys.executable).with_name("sess")
# Nothing listens there, so a program that honours proxies cannot leave the machine.
DEAD_PROXY = "http://127.0.0.1:9"


def link_system_tools(folder):
    """A PATH with the system's tools and sess, but no agent that this machine may have."""
    folder.mkdir(exist_ok=True)
    wanted = {path.name: path for system in ("/bin", "/usr/bin") for path in Path(system).iterdir()}
    wanted |= {name: pinned.machine_tool(name) for name in ("git", "node", "tmux")}
    wanted |= {"sess": SESS}
    for name, path in wanted.items():
        if path and name not in pinned.AGENT_COMMANDS:
            (folder / name).symlink_to(path)
    return folder


def wait_until(condition, what, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return found


class Sandbox:
    def __init__(self, folder, system_tools):
        self.folder = folder
        self.home = folder / "home"
        self.project = folder / "project"
        self.bin = folder / "bin"  # a driver links its agent here
        self.temp = folder / "tmp"
        for made in (self.home, self.project, self.bin, self.temp):
            made.mkdir(parents=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}{os.pathsep}{system_tools}",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/bash",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(folder),
            **dict.fromkeys(("TMPDIR", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"), str(self.temp)),
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), DEAD_PROXY),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "127.0.0.1,localhost"),
        }
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )
        self.git("init", "-q")
        self.cleanups = []

    @property
    def store(self):
        return self.project / "cc-branches"

    def run(self, *argv, stdin="", cwd=None, env=None, check=True):
        done = subprocess.run(
            [str(word) for word in argv],
            input=stdin,
            cwd=cwd or self.project,
            env={**self.env, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=150,
        )
        assert not check or done.returncode == 0, (
            f"{argv} exited {done.returncode}\n{done.stdout}{done.stderr}"
        )
        return done

    def sess(self, *arguments, **options):
        return self.run(SESS, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.sess(*arguments, "--json", **options).stdout)

    def refused(self, *arguments, **options):
        """The message of a command that must refuse, with a hint."""
        done = self.sess(*arguments, check=False, **options)
        assert done.returncode == 1, f"{arguments} exited {done.returncode}\n{done.stdout}{done.stderr}"
        assert "error: " in done.stderr and "hint: " in done.stderr, done.stderr
        return done.stderr

    def git(self, *arguments, **options):
        return self.run("git", *arguments, **options).stdout.strip()

    def write(self, name, text):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def commit(self, message="work", **options):
        self.git("add", "-A", **options)
        self.git("commit", "-q", "--allow-empty", "-m", message, **options)
        return self.git("rev-parse", "HEAD", **options)

    def close(self):
        while self.cleanups:
            self.cleanups.pop()()

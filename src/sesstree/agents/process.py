"""Running an agent's command line to completion."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sesstree.agents.base import Agent, Failure
from sesstree.agents.wire import QUIET_VARIABLE
from sesstree.errors import SessError

MODEL_SECONDS = 900


def require(agent: Agent) -> str:
    if executable := agent.executable():
        return executable
    raise SessError(
        f"{agent.title} is not installed: `{agent.command}` is not on the PATH", "run `sess doctor`"
    )


def run(
    agent: Agent,
    arguments: Sequence[str],
    *,
    cwd: Path | str | None = None,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    seconds: float = 60,
) -> subprocess.CompletedProcess[str]:
    """Run the agent with the hook of sess silenced. Ctrl-C and the deadline end its children too."""
    argv = [require(agent), *arguments]
    with subprocess.Popen(
        argv,
        cwd=cwd,
        env={**agent.child_env, QUIET_VARIABLE: "1", **(env or {})},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout=seconds)
        except subprocess.TimeoutExpired:
            end(child)
            raise SessError(f"{agent.title} did not answer in {seconds:.0f} s", "run `sess doctor`") from None
        except BaseException:
            end(child)
            raise
    return subprocess.CompletedProcess(argv, child.returncode, stdout, stderr)


def watch(
    agent: Agent,
    arguments: Sequence[str],
    *,
    cwd: Path,
    stdin: Path,
    env: Mapping[str, str],
    see: Callable[[str], None],
) -> int:
    """Run a model's turn, showing `see` each line of either stream. If it raises, the agent is ended.

    For agents that would go on retrying a refused request for minutes. Returns the exit status.
    """
    import threading

    with (
        stdin.open("rb") as source,
        subprocess.Popen(
            [require(agent), *arguments],
            cwd=cwd,
            env={**agent.child_env, QUIET_VARIABLE: "1", **env},
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as child,
    ):
        deadline = threading.Timer(MODEL_SECONDS, end, [child])
        deadline.start()
        try:
            for line in child.stdout or ():
                see(line.decode("utf-8", "replace"))
            return child.wait()
        except BaseException:
            end(child)
            raise
        finally:
            deadline.cancel()


def end(child: "subprocess.Popen[str] | subprocess.Popen[bytes]") -> None:
    """Kill a child that was started in a session of its own, with all that it started."""
    with suppress(ProcessLookupError):
        if os.name == "posix":
            os.killpg(child.pid, signal.SIGKILL)
        else:
            child.kill()


def classify(status: int | None, message: str) -> Failure:
    """What a provider's refusal means for the user."""
    words = message.lower()
    if any(sign in words for sign in ("too long", "context length", "context window", "context_length")):
        return "too-long"
    if status == 429 or any(sign in words for sign in ("quota", "usage limit", "rate limit")):
        return "quota"
    if status in (401, 403) or any(sign in words for sign in ("not logged in", "api key", "unauthorized")):
        return "login"
    return "other"

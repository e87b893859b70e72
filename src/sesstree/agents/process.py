"""Running an agent's command line."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sesstree.agents.base import Agent, Failure, ModelError
from sesstree.agents.wire import QUIET_VARIABLE
from sesstree.errors import SessError
from sesstree.model.text import printable, shorten

MODEL_SECONDS = 900


def require(agent: Agent) -> str:
    if executable := agent.executable():
        return executable
    raise SessError(
        f"{agent.title} is not installed: `{agent.command}` is not on the PATH", "run `sess doctor`"
    )


@contextmanager
def started(
    agent: Agent,
    arguments: Sequence[str],
    *,
    cwd: Path | str | None,
    env: Mapping[str, str] | None = None,
    stdin: int | IO[bytes] = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.STDOUT,
) -> Iterator["subprocess.Popen[str]"]:
    """The agent, with the hook of sess silenced. If it still runs afterwards, it ends with its children."""
    with subprocess.Popen(
        [require(agent), *arguments],
        cwd=cwd,
        env={**agent.child_env, QUIET_VARIABLE: "1", **(env or {})},
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as child:
        try:
            yield child
        finally:
            if child.returncode is None:
                end(child)


@contextmanager
def deadline(child: "subprocess.Popen[str]", seconds: float) -> Iterator[None]:
    """For a caller that blocks on the child's output."""
    import threading

    timer = threading.Timer(seconds, end, [child])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def run(
    agent: Agent,
    arguments: Sequence[str],
    *,
    cwd: Path | str | None = None,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    seconds: float = 60,
) -> subprocess.CompletedProcess[str]:
    with started(agent, arguments, cwd=cwd, env=env, stderr=subprocess.PIPE) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise SessError(f"{agent.title} did not answer in {seconds:.0f} s", "run `sess doctor`") from None
    return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)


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
    with (
        stdin.open("rb") as source,
        started(agent, arguments, cwd=cwd, env=env, stdin=source) as child,
        deadline(child, MODEL_SECONDS),
    ):
        for line in child.stdout or ():
            see(line)
        return child.wait()


def end(child: "subprocess.Popen[str]") -> None:
    """Kill a child that was started in a session of its own, with all that it started."""
    with suppress(ProcessLookupError):
        if os.name == "posix":
            os.killpg(child.pid, signal.SIGKILL)
        else:
            child.kill()


def model_error(failure: Failure, said: str) -> ModelError:
    return ModelError(failure, shorten(printable(said), 300))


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

"""Codex's app-server: JSON-RPC to a private process, or to the daemon that the terminal interface shares."""

import itertools
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sesstree.agents import process
from sesstree.agents.base import Agent
from sesstree.errors import SessError
from sesstree.model.text import printable

Message = dict[str, Any]

_DAEMON_SECONDS = 5
_EXIT_SECONDS = 10


class Refusal(SessError):
    """The server answered a request with an error."""


class Server:
    def __init__(self, send: Callable[[str], object], receive: Callable[[], str | bytes]) -> None:
        self._send = send
        self._receive = receive
        self._ids = itertools.count(1)
        self._early: list[Message] = []
        # Forking before a turn, and listing queued prompts, are "experimental".
        client = {"name": "sess", "version": "1"}
        self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        send(json.dumps({"method": "initialized"}))

    def call(self, method: str, **params: object) -> Message:
        request = next(self._ids)
        self._send(json.dumps({"id": request, "method": method, "params": params}))
        while "method" in (message := self._next()) or message.get("id") != request:
            self._early.append(message)
        if "error" in message:
            raise Refusal(f"Codex refused: {message['error'].get('message')}", "run `sess doctor`")
        result: Message = message["result"]
        return result

    def notifications(self) -> Iterator[tuple[str, Message]]:
        """All since the start. Nobody is there to answer the server's own requests, so they are declined."""
        while True:
            message = self._early.pop(0) if self._early else self._next()
            if "id" in message:
                self._send(json.dumps({"id": message["id"], "error": {"code": -32601, "message": "no user"}}))
            else:
                yield message["method"], message.get("params") or {}

    def _next(self) -> Message:
        while True:
            with suppress(ValueError):  # the user's wrapper may print lines of its own
                if isinstance(message := json.loads(self._receive()), dict):
                    return message

    def without_mcp(self, cwd: Path) -> Message:
        """Settings for a thread that starts none of the user's MCP servers. No one switch does that."""
        servers = self.call("config/read", cwd=str(cwd))["config"].get("mcp_servers") or {}
        return {"mcp_servers": {name: {"enabled": False} for name in servers}}


@contextmanager
def private(agent: Agent, cwd: Path, *, off: Sequence[str] = (), seconds: float = 120) -> Iterator[Server]:
    """A server for this command alone. It runs no hooks, and does not pursue a loaded thread's goal."""
    # Unlike --disable, -c passes over a feature that this version of Codex does not have.
    switches = [f"-cfeatures.{feature}=false" for feature in ("hooks", "goals", *off)]
    with (
        tempfile.TemporaryFile() as log,
        process.started(agent, ["app-server", *switches], cwd=cwd, stderr=log) as child,
        process.deadline(child, seconds),
    ):
        stdin, stdout = child.stdin, child.stdout
        assert stdin and stdout

        def send(line: str) -> None:
            with suppress(BrokenPipeError):  # `receive` says why
                stdin.write(f"{line}\n")
                stdin.flush()

        def receive() -> str:
            if line := stdout.readline():
                return line
            if child.wait() < 0:
                raise SessError(
                    f"Codex was stopped, or did not answer in {seconds:.0f} s", "run `sess doctor`"
                )
            log.seek(0)
            said = printable(log.read().decode("utf-8", "replace")).strip()[-500:]
            raise SessError(f"Codex stopped: {said}", "run `codex doctor`")

        try:
            yield Server(send, receive)
            with suppress(subprocess.TimeoutExpired):  # on the end of its input it saves and exits
                child.communicate(timeout=_EXIT_SECONDS)
        finally:
            process.end(child)
            with suppress(BrokenPipeError):
                stdin.close()


@contextmanager
def daemon(home: Path) -> Iterator[Server]:
    """The user's background server, if one is running; OSError otherwise. It is never started."""
    socket = (home / "app-server-control/app-server-control.sock").resolve(strict=True)
    from websockets.exceptions import WebSocketException
    from websockets.sync.client import unix_connect

    try:
        with unix_connect(
            str(socket), compression=None, max_size=None, open_timeout=_DAEMON_SECONDS, close_timeout=0.2
        ) as link:
            yield Server(link.send, lambda: link.recv(_DAEMON_SECONDS))
    except WebSocketException as error:
        raise ConnectionError(str(error)) from error

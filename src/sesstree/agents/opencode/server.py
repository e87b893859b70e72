"""A private `opencode serve`: on loopback, behind a password, for as long as one job takes."""

import base64
import http.client
import json
import re
import secrets
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sesstree.agents import process
from sesstree.agents.base import Agent
from sesstree.errors import SessError
from sesstree.model.text import printable, shorten

_LISTENING = re.compile(r"listening on http://127\.0\.0\.1:(\d+)")
_START_SECONDS = 60


class Server:
    def __init__(self, port: int, password: str) -> None:
        self.port = port
        self.login = base64.b64encode(f"opencode:{password}".encode()).decode()

    def post(self, path: str, body: object, cwd: Path) -> Any:
        with self._response("POST", path, json.dumps(body), cwd) as response:
            return json.loads(response.read() or "null")

    def get(self, path: str, cwd: Path) -> Any:
        with self._response("GET", path, None, cwd) as response:
            return json.load(response)

    @contextmanager
    def events(self, cwd: Path) -> Iterator[Iterator[dict[str, Any]]]:
        with self._response("GET", "/event", None, cwd) as response:
            stream = (json.loads(line[5:]) for line in response if line.startswith(b"data:"))
            next(stream, None)  # the greeting: nothing is missed from here on
            yield stream

    @contextmanager
    def _response(
        self, method: str, path: str, body: str | None, cwd: Path
    ) -> Iterator[http.client.HTTPResponse]:
        headers = {
            "authorization": f"Basic {self.login}",
            "content-type": "application/json",
            "x-opencode-directory": quote(str(cwd)),
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=process.MODEL_SECONDS)
        try:
            with closing(connection):
                connection.request(method, path, body, headers)
                with connection.getresponse() as response:
                    if response.status >= 400:
                        raise _failure(response.read().decode("utf-8", "replace"))
                    yield response
        except (OSError, http.client.HTTPException) as error:
            raise _failure(str(error)) from None


@contextmanager
def serving(agent: Agent, cwd: Path, env: Mapping[str, str]) -> Iterator[Server]:
    password = secrets.token_hex()
    arguments = ["serve", "--hostname", "127.0.0.1", "--port", "0", "--no-mdns"]
    env = {**env, "OPENCODE_SERVER_USERNAME": "opencode", "OPENCODE_SERVER_PASSWORD": password}
    with process.started(agent, arguments, cwd=cwd, env=env, stdin=subprocess.DEVNULL) as child:
        yield Server(_port(child), password)


def _port(child: "subprocess.Popen[str]") -> int:
    output: list[str] = []
    settled = threading.Event()

    def drain() -> None:
        """To the end, since a full pipe would stall the server."""
        for line in child.stdout or ():
            if not settled.is_set():
                output.append(line)
            if _LISTENING.search(line):
                settled.set()
        settled.set()

    threading.Thread(target=drain, daemon=True).start()
    settled.wait(_START_SECONDS)
    if found := _LISTENING.search(said := "".join(output)):
        return int(found[1])
    raise _failure(said or "it did not start")


def _failure(reason: str) -> SessError:
    return SessError(f"`opencode serve` failed: {shorten(printable(reason), 300)}", "run `sess doctor`")

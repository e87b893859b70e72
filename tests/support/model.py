"""A scripted model on loopback. It records what the agent sends; a driver supplies the wire format."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.sandbox import wait_until


@dataclass
class Reply:
    text: str = ""
    shell: str = ""  # call the agent's shell tool with this command, whether it is on offer or not
    tool: str = ""  # call any tool, with `arguments`
    arguments: dict = field(default_factory=dict)
    status: int = 200  # an error is repeated for every retry, until the next `script`
    tokens: int = 0  # the size of context to report; by default a quarter of the request's bytes
    delay: float = 0


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    # The conversation as the model reads it: (role, text), with the role "tool" for a result.
    messages: list = field(default_factory=list)
    kind: str = "main"  # anything else is the agent's own side request, such as a title: it takes no Reply

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)


class Model(ThreadingHTTPServer):
    """`wire` has `parse(request)`, which fills in its messages and kind, and `respond(request, reply)`,
    which returns (status, content type, body)."""

    daemon_threads = True

    def __init__(self, wire):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.wire = wire
        self.all_requests = []
        self.replies = deque()
        self.closing = threading.Event()
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *replies):
        """The next replies, as Reply or text. After them the model says "ack N"."""
        with self.lock:
            self.replies = deque(Reply(reply) if isinstance(reply, str) else reply for reply in replies)

    @property
    def requests(self):
        return [request for request in self.all_requests if request.kind == "main"]

    def request_with(self, text, since=0):
        """Wait for the first request from number `since` on that holds `text`."""
        return wait_until(
            lambda: next((request for request in self.requests[since:] if text in request.text), None),
            f"a request with {text!r}",
        )

    def reply_to(self, request):
        with self.lock:
            self.all_requests.append(request)
            if request.kind != "main" or not self.replies:
                return Reply(f"ack {len(self.requests)}")
            return self.replies[0] if self.replies[0].status != 200 else self.replies.popleft()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):  # the agent was interrupted
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        headers = {key.lower(): value for key, value in self.headers.items()}
        request = Request(self.path.partition("?")[0], headers, json.loads(raw or "{}"))
        self.server.wire.parse(request)
        reply = self.server.reply_to(request)
        reply.tokens = reply.tokens or len(raw) // 4
        self.server.closing.wait(reply.delay)
        self.send(*self.server.wire.respond(request, reply))

    def do_GET(self):
        self.send(404, "text/plain", "")

    do_HEAD = do_GET

    def send(self, status, content_type, body):
        data = body.encode()
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

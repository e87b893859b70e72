"""OpenCode. Starting it takes seconds, so one `opencode serve` runs all the headless turns of a test.

That server is what `opencode run` starts inside itself. After each turn it is told to forget the folder,
so the next turn reads config and plugins again as a new process would.
"""

import json
from contextlib import ExitStack
from functools import cached_property

from sesstree.agents.opencode.server import serving
from sesstree.agents.wire import QUIET_VARIABLE
from support.drivers import AgentDriver, chat_wire
from support.sandbox import wait_until
from support.terminal import Terminal

_BUSY = "interrupt"  # in the hint under the prompt


class Driver(AgentDriver):
    name = "opencode"
    wire = chat_wire

    def configure(self):
        switches = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.box.env |= {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}
        self.box.env["npm_config_offline"] = "true"
        self.config = self.box.home / ".config/opencode"
        # As OpenCode leaves the folder after its first start with a network.
        (self.config / "node_modules/@opencode-ai/plugin").mkdir(parents=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        (self.config / "package-lock.json").write_text(json.dumps(lock))
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"m": {"limit": {"context": 200_000, "output": 8000}}},
        }
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/m",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
            "permission": "allow",
            "snapshot": False,
        }
        (self.config / "opencode.json").write_text(json.dumps(settings))

    @cached_property
    def server(self):
        stack = ExitStack()
        self.box.cleanups.append(stack.close)
        return stack.enter_context(serving(self.adapter, self.box.project, {QUIET_VARIABLE: ""}))

    def post(self, session_id, action, body=None):
        """Act on a session in the folder that it works in."""
        cwd = self.adapter.find(session_id).cwd
        answer = self.server.post(f"/session/{session_id}/{action}", body or {}, cwd)
        self.server.post("/global/dispose", {}, cwd)
        return answer

    def start(self, prompt, cwd=None):
        session_id = self.server.post("/session", {"title": prompt[:60]}, cwd or self.box.project)["id"]
        self.send(session_id, prompt)
        return session_id

    def send(self, session_id, prompt, cwd=None):
        seen = len(self.model.requests)
        answer = self.post(session_id, "message", {"parts": [{"type": "text", "text": prompt}]})
        assert len(self.model.requests) > seen, answer
        return self.model.requests[-1]

    def fork_natively(self, session_id, prompt):
        fork_id = self.post(session_id, "fork")["id"]
        self.send(fork_id, prompt)
        return fork_id

    def open(self, session_id=None, cwd=None):
        terminal = Terminal(self.box, self.name, *(["--session", session_id] if session_id else []), cwd=cwd)
        self.wait_ready(terminal)
        return terminal

    def wait_ready(self, terminal):
        terminal.wait_for("ctrl+p", seconds=90)

    def say(self, terminal, prompt):
        seen = len(self.model.requests)
        terminal.press("-l", "--", prompt)
        terminal.wait_for(prompt[:40])
        terminal.press("Enter")
        self.model.request_with(prompt, seen)
        wait_until(lambda: self._is_idle() and _BUSY not in terminal.screen(), terminal.screen)
        return self.model.requests[-1]

    def _is_idle(self):
        latest = max(self.adapter.sessions([self.box.folder]), key=lambda session: session.updated)
        return self.adapter.read(latest).events[-1].kind in ("reply", "error")

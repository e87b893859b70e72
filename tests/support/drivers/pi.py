"""pi."""

import json

from support.drivers import AgentDriver, chat_wire
from support.sandbox import wait_until
from support.terminal import Terminal

_MODEL = "scripted-model"


class Driver(AgentDriver):
    name = "pi"
    wire = chat_wire

    def configure(self):
        self.box.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        home = self.box.home / ".pi/agent"
        home.mkdir(parents=True)
        provider = {
            "baseUrl": f"{self.model.url}/v1",
            "api": "openai-completions",
            "apiKey": "dummy",
            "models": [{"id": _MODEL, "contextWindow": 200_000}],
        }
        (home / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        (home / "settings.json").write_text(
            json.dumps({"defaultProvider": "scripted", "defaultModel": _MODEL})
        )

    def turn(self, prompt, *arguments, cwd=None):
        done = self.box.run("pi", "-p", "--mode", "json", *arguments, stdin=prompt, cwd=cwd)
        return json.loads(done.stdout.partition("\n")[0])["id"]

    def start(self, prompt, cwd=None):
        return self.turn(prompt, cwd=cwd)

    def send(self, session_id, prompt, cwd=None):
        self.turn(prompt, "--session", session_id, cwd=cwd)
        return self.model.requests[-1]

    def fork_natively(self, session_id, prompt):
        return self.turn(prompt, "--fork", session_id)

    def open(self, session_id=None, cwd=None):
        terminal = Terminal(self.box, "pi", *(("--session", session_id) if session_id else ()), cwd=cwd)
        self.wait_ready(terminal)
        return terminal

    def wait_ready(self, terminal):
        terminal.wait_for(_MODEL)

    def say(self, terminal, prompt):
        since = len(self.model.requests)
        terminal.enter(prompt, pause=0.1)
        self.model.request_with(prompt, since)
        wait_until(lambda: not self.model.replies and "Working..." not in terminal.screen(), terminal.screen)
        return self.model.requests[-1]

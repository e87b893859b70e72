"""Gemini CLI."""

import json

from support.drivers import AgentDriver, gemini_wire
from support.sandbox import wait_until
from support.terminal import Terminal

_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "model": {"name": "gemini-2.5-pro"},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "tools": {"useRipgrep": False},
    "ui": {"showSpinner": False},
}
_READY = "Type your message"


class Driver(AgentDriver):
    name = "gemini"
    wire = gemini_wire
    terminal_arguments = ("--yolo",)

    def configure(self):
        self.box.env |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_NO_RELAUNCH": "true",  # else every run loads the program twice
        }
        self.home = self.box.home / ".gemini"
        self.home.mkdir()
        (self.home / "settings.json").write_text(json.dumps(_SETTINGS))
        self.trusted = {}
        self.trust(self.box.project)

    def trust(self, folder):
        self.trusted[str(folder)] = "TRUST_FOLDER"
        (self.home / "trustedFolders.json").write_text(json.dumps(self.trusted))

    def turn(self, prompt, *arguments, cwd=None):
        done = self.box.run("gemini", "--yolo", "-o", "json", *arguments, f"--prompt={prompt}", cwd=cwd)
        return json.loads(done.stdout)["session_id"]

    def start(self, prompt, cwd=None):
        return self.turn(prompt, cwd=cwd)

    def send(self, session_id, prompt, cwd=None):
        self.turn(prompt, "--resume", session_id, cwd=cwd)
        return self.model.requests[-1]

    def fork_natively(self, session_id, prompt):
        return self.turn(prompt, "--session-file", self.adapter.find(session_id).path)

    def open(self, session_id=None, cwd=None):
        resume = ("--resume", session_id) if session_id else ()
        terminal = Terminal(self.box, "gemini", "--yolo", *resume, cwd=cwd, height=60)
        self.wait_ready(terminal)
        return terminal

    def wait_ready(self, terminal):
        terminal.wait_for(_READY)

    def type(self, terminal, text):
        """A busy machine can hand it the text and Enter together, which it takes for a paste."""
        terminal.press("-l", "--", text)
        terminal.wait_for(text[:40])
        terminal.enter("")

    def say(self, terminal, prompt):
        since = len(self.model.requests)
        self.type(terminal, prompt)

        def is_sent():
            # It drops an Enter that comes while it is still resuming, and leaves the text in place.
            if f" * {prompt[:40]}" in terminal.screen():
                terminal.enter("")
            return any(prompt in sent.text for sent in self.model.requests[since:])

        wait_until(is_sent, terminal.screen)
        wait_until(
            lambda: not self.model.replies and "esc to cancel" not in terminal.screen(), terminal.screen
        )
        return self.model.requests[-1]

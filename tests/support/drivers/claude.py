"""The real Claude Code."""

import json
import time
import uuid

from support.drivers import AgentDriver, claude_wire
from support.model import Reply
from support.sandbox import wait_until
from support.terminal import Terminal

_KEY = "sk-ant-dummy-00000000000000000000"


class Driver(AgentDriver):
    name = "claude"
    wire = claude_wire
    terminal_arguments = ("--permission-mode", "manual", "--allowedTools=Bash")

    def configure(self):
        self.config = self.box.home / ".claude"
        self.box.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_MAX_RETRIES": "1",
            **dict.fromkeys(("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"), "1"),
        }
        state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [_KEY[-20:]]}}
        (self.box.home / ".claude.json").write_text(json.dumps(state))
        self.trust(self.box.project)

    def trust(self, folder):
        path = self.box.home / ".claude.json"
        state = json.loads(path.read_text())
        state.setdefault("projects", {}).setdefault(str(folder), {})["hasTrustDialogAccepted"] = True
        path.write_text(json.dumps(state))

    def headless(self, prompt, *arguments, cwd=None):
        argv = ("claude", "-p", "--permission-mode", "manual", "--allowedTools=Bash", *arguments)
        return self.box.run(*argv, stdin=prompt, cwd=cwd).stdout

    def start(self, prompt, cwd=None):
        self.headless(prompt, "--session-id", session_id := str(uuid.uuid4()), cwd=cwd)
        return session_id

    def send(self, session_id, prompt, cwd=None):
        self.headless(prompt, "--resume", session_id, cwd=cwd)
        return self.model.requests[-1]

    def fork_natively(self, session_id, prompt):
        fork = str(uuid.uuid4())
        self.headless(prompt, "--resume", session_id, "--fork-session", "--session-id", fork)
        return fork

    def open(self, session_id=None, cwd=None, arguments=("--allowedTools=Bash",)):
        resume = ("--resume", session_id) if session_id else ()
        terminal = Terminal(self.box, "claude", "--permission-mode", "manual", *resume, *arguments, cwd=cwd)
        terminal.wait_for("manual mode")
        self.wait_idle(terminal)
        return terminal

    def state(self, terminal):
        """The entry in the agent's list of running sessions for the copy that runs in `terminal`."""
        for path in self.config.glob("sessions/*.json"):
            try:
                state = json.loads(path.read_text())
            except (ValueError, FileNotFoundError):  # caught while being written
                continue
            if state.get("tmux", "").startswith(f"{terminal.name}:"):
                return state
        return {}

    def session_in(self, terminal):
        return wait_until(lambda: self.state(terminal), "the session to register")["sessionId"]

    def wait_idle(self, terminal):
        wait_until(
            lambda: self.state(terminal).get("status") == "idle",
            lambda: f"the agent to be idle: {self.state(terminal)}\n{terminal.screen()}",
        )

    wait_ready = wait_idle

    def rewind(self, terminal):
        """Take back the last turn."""
        self.type(terminal, "/rewind")
        terminal.wait_for("(current)")
        time.sleep(0.3)
        terminal.press("Up")
        time.sleep(0.3)
        terminal.press("Enter")
        terminal.wait_for("Restore conversation")
        time.sleep(0.3)
        terminal.press("Enter")
        wait_until(lambda: "Restore conversation" not in terminal.screen(), "the rewind")
        self.clear_input(terminal)

    def cancel(self, terminal, prompt):
        """Submit a prompt, and take it back with Esc before the model answers."""
        self.model.script(Reply("too late", delay=60))
        since = len(self.model.requests)
        self.type(terminal, prompt)
        self.model.request_with(prompt, since)
        terminal.press("Escape")
        self.wait_idle(terminal)
        self.clear_input(terminal)

    def clear_input(self, terminal):
        time.sleep(0.3)
        terminal.press("C-u")

    def compact(self, terminal):
        self.type(terminal, "/compact")
        terminal.wait_for("Compacted")
        self.wait_idle(terminal)

    def type(self, terminal, text):
        """Submit a prompt or a command, and wait for nothing."""
        # A running copy takes about a second to load changed settings, and gives no sign of it.
        for path in self.box.project.glob(".claude/settings.local.json"):
            if (changed := path.stat().st_mtime) > self.state(terminal).get("startedAt", 0) / 1000:
                time.sleep(max(0, changed + 2.5 - time.time()))
        terminal.enter(text, pause=0.3)

    def say(self, terminal, prompt):
        since = len(self.model.requests)
        self.type(terminal, prompt)
        wait_until(lambda: self.model.requests[since:], lambda: f"a request after:\n{terminal.screen()}")
        # The agent turns busy only after its first request, so a first "idle" may be the old one.
        for _ in range(2):
            self.wait_idle(terminal)
            self.wait_saved(terminal)
        return self.model.requests[-1]

    def wait_saved(self, terminal):
        """The transcript is written a moment after the turn has ended."""
        pattern = f"projects/*/{self.session_in(terminal)}.jsonl"
        reply = getattr(self.model.requests[-1], "reply_id", "").encode()
        wait_until(
            lambda: any(reply in path.read_bytes() for path in self.config.glob(pattern)), "the saved reply"
        )

import json
import os
import re
import signal
import subprocess

from sesstree.agents.codex import catalog
from support.drivers import AgentDriver, codex_wire
from support.sandbox import wait_until
from support.terminal import Terminal

CODE_MODE_MODEL = "gpt-6.2-sol"  # a model that Codex does not know gets plain tools
READY = re.compile(r"(?P<review>Hooks need review)| default · ")  # the footer names the model's effort

CONFIG = """\
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[sandbox_workspace_write]
exclude_slash_tmp = true  # the scratch home is there, and a real one is not

[tui]
animations = false

[analytics]
enabled = false

[features]
plugins = false
apps = false
daemon_auto_start = false
shell_snapshot = false
"""


class Driver(AgentDriver):
    name = "codex"
    wire = codex_wire
    consented = None

    def configure(self):
        self.box.env["SCRIPTED_API_KEY"] = "dummy"
        self.config = self.box.home / ".codex/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(CONFIG.format(url=self.model.url))
        self.trust(self.box.project)

    def add_config(self, text):
        self.config.write_text(f"{self.config.read_text()}\n{text}\n")

    def change_config(self, old, new):
        assert old in self.config.read_text()
        self.config.write_text(self.config.read_text().replace(old, new, 1))

    def use_code_mode(self):
        self.change_config('model = "scripted"', f'model = "{CODE_MODE_MODEL}"')

    def use_sandbox(self):
        """As Codex does by default in a trusted folder."""
        self.change_config('sandbox_mode = "danger-full-access"\n', "")

    def trust(self, folder):
        if (table := f"[projects.{json.dumps(str(folder))}]") not in self.config.read_text():
            self.add_config(f'{table}\ntrust_level = "trusted"')

    def consent(self):
        """Open Codex once and answer its question about new hooks."""
        if self.consented == (hooks := (self.box.project / ".codex/hooks.json").read_bytes()):
            return
        terminal = Terminal(self.box, "codex")
        terminal.wait_for("Trust all and continue")
        wait_until(lambda: terminal.press("2") or "› 1." not in terminal.screen(), "the choice to be taken")
        terminal.press("Enter")
        wait_until(lambda: "Hooks need review" not in terminal.screen(), "the question to go")
        wait_until(lambda: "trusted_hash" in self.config.read_text(), "the consent to be saved")
        terminal.close()
        self.consented = hooks

    def serve(self):
        """Run the background server that terminals share, as this test's own child."""
        daemon = subprocess.Popen(
            ["codex", "app-server", "--listen", "unix://"],
            env=self.box.env,
            cwd=self.box.project,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        link = self.config.parent / "app-server-control/app-server-control.sock"

        def stop():
            os.killpg(daemon.pid, signal.SIGKILL)
            daemon.wait()
            link.resolve().unlink(missing_ok=True)  # the socket itself is outside the scratch folder

        self.box.cleanups.append(stop)
        wait_until(link.exists, "the background server's socket")

    def open(self, session_id=None, cwd=None):
        terminal = Terminal(self.box, "codex", *(["resume", session_id] if session_id else []), cwd=cwd)
        self.wait_ready(terminal)
        if session_id:
            wait_until(lambda: catalog.is_open(self.config.parent, session_id), "the session to be loaded")
        return terminal

    def wait_ready(self, terminal):
        if wait_until(lambda: READY.search(terminal.screen()), terminal.screen)["review"]:
            terminal.press("Escape")  # go on without the hooks
            wait_until(
                lambda: (found := READY.search(terminal.screen())) and not found["review"], terminal.screen
            )

    def say(self, terminal, prompt):
        since, finished = len(self.model.requests), self.finished_turns()
        terminal.enter(prompt, pause=0.3)
        wait_until(lambda: self.finished_turns() > finished, lambda: f"the turn's end:\n{terminal.screen()}")
        return [request for request in self.model.requests[since:] if prompt in request.text][-1]

    def finished_turns(self):
        rollouts = self.config.parent.glob("sessions/*/*/*/*.jsonl")
        return sum(path.read_bytes().count(b'"type":"task_complete"') for path in rollouts)

    def run(self, *arguments, prompt, cwd=None):
        done = self.box.run(
            "codex", "exec", "--skip-git-repo-check", "--json", *arguments, "-", stdin=prompt, cwd=cwd
        )
        return json.loads(done.stdout.partition("\n")[0])["thread_id"]

    def start(self, prompt, cwd=None):
        return self.run(prompt=prompt, cwd=cwd)

    def send(self, session_id, prompt, cwd=None):
        assert self.run("resume", session_id, prompt=prompt, cwd=cwd) == session_id
        return self.model.requests[-1]

    def fork_natively(self, session_id, prompt):
        return self.run("fork", session_id, prompt=prompt)

"""The whole loop through the real commands, on a sample conversation in a temporary project."""

import json
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from sesstree.agents import sample
from sesstree.errors import SessError

_KEPT_VARIABLES = ("LANG", "LC_ALL", "PYTHONPATH", "SYSTEMROOT", "TERM")


class Sample(Struct):
    conclusion: str
    files: dict[str, str]
    turns: dict[str, list[sample.SampleTurn]]


class Step(Struct, frozen=True):
    text: str  # a command's output, or else a remark
    command: tuple[str, ...] = ()


class Stage:
    """A project with a home of its own and an empty PATH, so that no agent of the user's is seen."""

    def __init__(self, folder: Path, env: Mapping[str, str], colour: str) -> None:
        self.home, self.project = folder / "home", folder / "project"
        self.env = {name: env[name] for name in _KEPT_VARIABLES if name in env}
        self.env |= {"HOME": str(self.home), "USERPROFILE": str(self.home), "PATH": str(folder / "bin")}
        self._colour = colour

    def run(self, *arguments: str, stdin: str = "") -> str:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "sesstree", *arguments],
            cwd=self.project,
            env=self.env,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if done.returncode:
            raise SessError(
                f"the demo's `sess {' '.join(arguments)}` failed:\n{done.stdout}", "run `sess doctor`"
            )
        return done.stdout

    def sess(self, *arguments: str) -> Step:
        return Step(self.run(f"--color={self._colour}", *arguments), ("sess", *arguments))

    def talk(self, name: str, turns: list[sample.SampleTurn]) -> None:
        branches = json.loads(self.run("log", "--json"))["branches"]
        session_id = next(branch["sessions"][-1] for branch in branches if branch["name"] == name)
        sample.add_turns(self.home, self.project, session_id, turns)


def play(env: Mapping[str, str], *, keep: bool, colour: str) -> Iterator[Step]:
    stage = Stage(folder := Path(tempfile.mkdtemp(prefix="sess-demo-")).resolve(), env, colour)
    try:
        yield from script(stage)
        ending = (
            f"cd {stage.project} && HOME={stage.home} sess browse"
            if keep
            else "run `sess fork NAME` in your own project."
        )
        yield Step(f"Now {'look around: ' * keep}{ending}")
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


def script(stage: Stage) -> Iterator[Step]:
    given = msgspec.toml.decode(Path(__file__).with_name("demo_sample.toml").read_bytes(), type=Sample)
    for name, text in {**given.files, "conclusion.md": given.conclusion}.items():
        (stage.project / name).parent.mkdir(parents=True, exist_ok=True)
        (stage.project / name).write_text(text, "utf-8")
    (stage.project / "cc-branches").mkdir()
    (stage.project / "cc-branches/config.yaml").write_text("format: 1\n", "utf-8")
    sample.add_turns(stage.home, stage.project, main := str(uuid.uuid4()), given.turns["main"])

    yield Step("You are shipping OAuth login when a bug turns up. Take it to a branch.")
    yield stage.sess("fork", "debug-auth", "Why does login return 401 after an hour?")
    stage.talk("debug-auth", given.turns["debug-auth"])
    yield Step(
        "The branch makes its mess. Your agent would now write the conclusion; here a sample stands in."
    )
    yield stage.sess("conclude", "--type", "investigation", "--file", "conclusion.md")
    yield stage.sess("merge")
    yield Step(
        "With your next prompt in main, the hook hands the model this, and nothing else of the branch:"
    )
    answer = stage.run("hook", sample.AGENT, stdin=sample.prompt_event(stage.project, main))
    yield Step(sample.context_of(answer) + "\n", ("sess", "hook", sample.AGENT))
    yield Step("A dead end leaves only its lesson.")
    yield stage.sess("fork", "try-redis", "Should the signing keys be cached in Redis?")
    stage.talk("try-redis", given.turns["try-redis"])
    yield stage.sess("abandon", "--lesson", "Tried Redis for the cache; it failed because CI has no server.")
    yield stage.sess("fork", "rate-limits", "Which endpoints need a limit?")
    stage.talk("rate-limits", given.turns["rate-limits"])
    yield Step("The tree, and what a fresh session would be told.")
    yield stage.sess("log")
    yield stage.sess("brief")

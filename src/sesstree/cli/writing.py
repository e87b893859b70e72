"""The options that choose who writes a conclusion or a handoff."""

import shlex
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from sesstree.actions import writers
from sesstree.actions.writers import Job, Writer
from sesstree.cli import options, output
from sesstree.model.template import TEXT_LIMIT

T = TypeVar("T")

Fresh = Annotated[bool, typer.Option("--fresh", help="Let a clean context write it from a digest.")]
File = Annotated[
    Path | None, typer.Option("--file", "-f", metavar="FILE", help="Take the text from a file; - is stdin.")
]
Edit = Annotated[bool, typer.Option("--edit", "-e", help="Write it yourself, in $EDITOR.")]
Offline = Annotated[bool, typer.Option("--offline", help="Extract it from the transcript, with no model.")]
Instructions = Annotated[bool, typer.Option("--instructions", help="Only print what the text should say.")]


def chosen(fresh: bool, file: Path | None, edit: bool, offline: bool) -> tuple[Writer | None, str]:
    """The writer, and the file's text."""
    options.at_most_one({"--fresh": fresh, "--file": file, "--edit": edit, "--offline": offline})
    if not file:
        return "fresh" if fresh else "edit" if edit else "offline" if offline else None, ""
    is_stdin = str(file) == "-"
    return "file", writers.decode(
        sys.stdin.buffer.read(TEXT_LIMIT * 4 + 1), "stdin"
    ) if is_stdin else writers.read(file)


def run(
    action: Callable[[Job, Writer, str, Callable[[str], None]], T],
    job: Job,
    writer: Writer | None,
    text: str,
    json: bool,
) -> T:
    options.flush_remarks()
    # A closed terminal must end the agent that is writing, as Ctrl-C does.
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.default_int_handler)
    try:
        with output.waiting() as announce:
            return action(job, writer or writers.default(job), text, announce)
    except writers.DraftWritten as draft:
        path = writers.shown(job.project, draft.path)
        if json:
            output.say_json({"name": job.branch.name, "draft": path})
        else:
            output.say(f"Wrote a draft to {path}.")
        output.remark(f"Fill it in, then run `{draft.command} --file {shlex.quote(path)}`.")
        raise typer.Exit from None
    except KeyboardInterrupt:
        output.remark(f"Interrupted. {job.branch.name} is as it was.")
        raise

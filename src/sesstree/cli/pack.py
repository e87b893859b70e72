from typing import Annotated

import typer

from sesstree.actions import pack as action
from sesstree.cli import options, output
from sesstree.cli.options import Json, OnBranch
from sesstree.model.pack import DEFAULT_BUDGET
from sesstree.model.text import count


def pack(
    task: Annotated[str, typer.Argument(metavar="TASK", help="What the session is to do.")],
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...",
            help="A file, a folder, path:from-to, path::symbol or path#heading; by default what is relevant.",
        ),
    ] = None,
    budget: Annotated[
        int, typer.Option(min=1, metavar="TOKENS", help="The most it may take.")
    ] = DEFAULT_BUDGET,
    branch: OnBranch = None,
    json: Json = False,
) -> None:
    """Print a small labelled block of context to start a session on.

    \b
      sess pack "Tokens expire an hour early" src/auth/token.py::is_expired 'docs/login.md#Expiry'
    """
    project = options.project()
    meant = project.snapshot.tree.named(branch) if branch else action.current_branch(project)
    packed = action.pack(project, task, paths or [], budget, meant)
    if json:
        return output.say_json(packed)
    output.say(packed.text.removesuffix("\n"))
    pointed = f" Left as pointers: {count(len(packed.pointers), 'range')}." if packed.pointers else ""
    return output.remark(f"Tokens: ~{packed.raw_tokens:,} raw, ~{packed.tokens:,} packed.{pointed}")

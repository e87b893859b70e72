"""The command table. Only the module of the command that was asked for is loaded."""

import importlib
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from sesstree.cli import options, output
from sesstree.errors import SessError

# By help panel: each command's name and its module in this package. The function has the command's name.
COMMANDS = {
    "The loop": {
        "fork": "fork",
        "conclude": "conclude",
        "merge": "merge",
        "abandon": "abandon",
        "switch": "switch",
    },
    "Look around": {
        "log": "log",
        "status": "status",
        "show": "show",
        "search": "search",
        "browse": "browse",
        "context": "context",
    },
    "Keep the brief true": {
        "brief": "brief",
        "note": "notes",
        "lesson": "notes",
        "retract": "notes",
        "check": "check",
        "handoff": "handoff",
    },
    "Keep the window lean": {"start": "fork", "pack": "pack", "run": "run"},
    "Tidy up": {"adopt": "tidy", "rename": "tidy", "rm": "tidy", "undo": "tidy"},
    "Set up": {"init": "setup", "doctor": "setup", "templates": "setup", "demo": "demo"},
}
ALIASES = {"continue": "switch"}
# These hand what follows `--` to the agent. For the others it only ends the options.
FORWARDING = ("fork", "switch", "continue", "start", "handoff")
BUG_EXIT = 70
INTERRUPTED_EXIT = 130


def main_options(
    context: typer.Context,
    color: Annotated[output.Colour, typer.Option(help="When to use colour.")] = "auto",
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Git for conversations with a coding agent.

    \b
      sess fork debug-auth "Why does login return 401?"   take a detour
      sess conclude --type investigation                  distil it
      sess merge                                          bring only the result back
    """
    output.colour = color
    if version:
        from importlib.metadata import version as installed

        output.say(f"sess {installed('sesstree')}")
        raise typer.Exit
    if not context.invoked_subcommand:
        from sesstree.cli.status import status

        status()


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        name="sess",
        add_completion=only is None,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        cls=_group(only),
    )
    app.callback(invoke_without_command=True)(main_options)
    modules = {name: module for panel in COMMANDS.values() for name, module in panel.items()}
    for name in (*modules, *ALIASES) if only is None else filter(None, [only]):
        real = ALIASES.get(name, name)
        function = getattr(importlib.import_module(f"sesstree.cli.{modules[real]}"), real)
        settings = {"allow_interspersed_args": False} if name == "run" else {}
        app.command(name, hidden=name in ALIASES, context_settings=settings)(function)
    return app


def _group(only: str | None) -> "type[typer.core.TyperGroup] | None":
    if only is not None:
        return None
    from sesstree.cli.help import GroupedHelp

    return GroupedHelp


def run(arguments: Sequence[str]) -> int:
    words = list(arguments)
    names = {name for panel in COMMANDS.values() for name in panel} | ALIASES.keys()
    typed = os.environ.get("COMP_WORDS", "").split()[1:-1] if "_SESS_COMPLETE" in os.environ else words
    first = next(
        (word for word in typed if not word.startswith("-") and word not in ("auto", "always", "never")), ""
    )
    wants_all = bool(words) or "_SESS_COMPLETE" in os.environ
    only = first if first in names and not {"-h", "--help"} & set(typed[: typed.index(first)]) else None
    if first in FORWARDING and "--" in words:
        words, options.passed_on = words[: words.index("--")], words[words.index("--") + 1 :]
    try:
        try:
            build(only or (None if wants_all else ""))(words, prog_name="sess")
        finally:
            options.flush_remarks()
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else 1
    except SessError as error:
        output.refuse(error)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED_EXIT
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        output.refuse(SessError(f"{where}{error.strerror or error}", "fix that, then run the command again"))
        return 1
    except Exception:
        sys.excepthook(*sys.exc_info())
        output.refuse(SessError("this is a fault in sess", "`sess check` tells whether the store is sound"))
        return BUG_EXIT
    return 0

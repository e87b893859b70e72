"""The command table. Only the module of the command that was asked for is loaded."""

import importlib
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperGroup

from sesstree.cli import options, output
from sesstree.errors import SessError, refusal_of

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
MODULES = {name: module for panel in COMMANDS.values() for name, module in panel.items()}
ALIASES = {"continue": "switch"}
# What git and the agents call these.
_HABITS = {
    **dict.fromkeys(("list", "ls", "tree", "branch", "branches"), "log"),
    **dict.fromkeys(("checkout", "resume", "open"), "switch"),
    **dict.fromkeys(("delete", "remove"), "rm"),
}
# These hand what follows `--` to the agent. For the others it only ends the options.
FORWARDING = ("fork", "switch", "continue", "start", "handoff")
BUG_EXIT = 70
INTERRUPTED_EXIT = 130
_COMPLETING = "_SESS_COMPLETE"


class GroupedHelp(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in _HABITS and not ctx.resilient_parsing:
            ctx.fail(f"No such command '{args[0]}'. Did you mean '{_HABITS[args[0]]}'?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, self.commands))
        for title, names in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(widest), self.commands[name].get_short_help_str(66)) for name in names]
                )


def main_options(
    context: typer.Context,
    color: Annotated[output.Colour, typer.Option(help="When to use colour.")] = "auto",
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Git for conversations with a coding agent.

    \b
      sess fork debug-auth "Why the 401?"   take a detour
      sess conclude --type investigation    distil it
      sess merge                            bring only the result back
    """
    output.colour = color
    if version:
        from importlib.metadata import version as installed

        output.say(f"sess {installed('sesstree')}")
        raise typer.Exit
    if not context.invoked_subcommand:
        from sesstree.cli.status import status

        status()


def build(names: Sequence[str] = (*MODULES, *ALIASES)) -> typer.Typer:
    app = typer.Typer(
        name="sess",
        cls=GroupedHelp,
        add_completion=len(names) > 1 or _COMPLETING in os.environ,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(invoke_without_command=True)(main_options)
    for name in names:
        real = ALIASES.get(name, name)
        function = getattr(importlib.import_module(f"sesstree.cli.{MODULES[real]}"), real)
        # The options of the command that `run` runs are not ours.
        settings = {"allow_interspersed_args": name != "run"}
        settings["ignore_unknown_options"] = name == "search"  # `sess search --force`
        app.command(name, hidden=name in ALIASES, context_settings=settings)(function)
    return app


def _command_in(words: Sequence[str]) -> str | None:
    """None where the words need the whole table: for help, completion of a command, or a typing error."""
    for word in words:
        if word in MODULES or word in ALIASES:
            return word
        if word.removeprefix("--color=") not in ("--color", *get_args(output.Colour)):
            return None
    return None


def _spelt_out(words: list[str]) -> list[str]:
    """`sess help fork`, `sess --json` and `sess log --color never` mean what they seem to."""
    if words[:1] == ["help"]:
        return [*words[1:2], "--help"]
    if words == ["--json"]:
        return ["status", "--json"]
    if words and words[0] in MODULES and words[0] != "run":
        for place, word in enumerate(words[: words.index("--")] if "--" in words else words):
            if word.partition("=")[0] == "--color":
                end = place + (1 if "=" in word else 2)
                if words[place:end][-1].removeprefix("--color=") in get_args(output.Colour):
                    return [*words[place:end], *words[:place], *words[end:]]
    return words


def run(arguments: Sequence[str]) -> int:
    words = _spelt_out(list(arguments))
    line = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
    command = _command_in(line.split()[1:] if _COMPLETING in os.environ else words or ["status"])
    if command in FORWARDING and "--" in words:
        words, options.passed_on = words[: words.index("--")], words[words.index("--") + 1 :]
    try:
        try:
            (build([command]) if command else build())(words, prog_name="sess")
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
        output.refuse(refusal_of(error))
        return 1
    except Exception:
        sys.excepthook(*sys.exc_info())
        output.refuse(SessError("this is a fault in sess", "`sess check` tells whether the store is sound"))
        return BUG_EXIT
    return 0

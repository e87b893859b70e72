"""Writes docs/commands.md from the commands' own help."""

import inspect
from pathlib import Path

import typer

from sesstree.cli import app

PAGE = Path(__file__).parents[1] / "docs/commands.md"
LEAD = """\
# Commands

<!-- Written by scripts/reference.py from the commands' help. -->

Results go to stdout and remarks to stderr. Every command that reports takes `--json`, and every question has a
flag. Without a terminal, or inside an agent, a command that would open a session says how to get there instead.
See also [which branch is meant](workflow.md#which-branch-is-meant) and the
[exit statuses](configuration.md#exit-status)."""


def describe(name, command):
    text, _, examples = inspect.cleandoc(command.help).partition("\b")
    shown = [each for each in command.params if each.help and "--json" not in each.opts]
    arguments = [each.metavar for each in shown if each.param_type_name == "argument"]
    rows = [f"| `{label(each)}` | {each.help.replace('|', '&#124;')} |" for each in shown]
    session = [f"$ {line.strip()}" for line in examples.strip().splitlines()]
    parts = [
        f"### {' '.join(['sess', name, *arguments])}",
        text.strip(),
        "\n".join(["```console", *session, "```"]),
    ]
    return "\n\n".join(parts + (["\n".join(["| | |", "|---|---|", *rows])] if rows else []))


def label(parameter):
    if parameter.param_type_name == "argument":
        return parameter.metavar.strip("[].")
    value = (
        "" if parameter.is_flag else parameter.metavar or "/".join(getattr(parameter.type, "choices", ["N"]))
    )
    return f"{', '.join(parameter.opts)} {value}".strip()


def page():
    commands = typer.main.get_command(app.build()).commands
    parts = [LEAD]
    for title, names in app.COMMANDS.items():
        parts += [f"## {title}", *(describe(name, commands[name]) for name in names)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

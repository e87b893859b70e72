"""`sess --help`, with the commands in groups and the loop first."""

from typing import Any

from typer.core import TyperGroup


class GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        from sesstree.cli.app import COMMANDS

        widest = max(map(len, self.commands))
        for title, names in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(widest), self.commands[name].get_short_help_str(70)) for name in names]
                )

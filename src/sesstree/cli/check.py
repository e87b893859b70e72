from collections import Counter
from typing import Annotated

import typer

from sesstree.actions import check as action
from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.model.text import count
from sesstree.views import lines


def check(
    fix: Annotated[bool, typer.Option("--fix", help="Rewrite the pointers that have moved.")] = False,
    accept: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="This branch's claims, or this lesson, still hold: anchor their pointers to the code as it is now.",
            autocompletion=options.complete_branch,
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Hold pointers against the code, and validate the store.

    It exits 1 on a finding, and needs no agent or transcript, so it can run in CI.

    \b
      sess check --fix
    """
    for name in accept or []:
        action.accept(options.project(), name)
    report = action.check(options.project(), fix=fix)
    if json:
        output.say_json(report)
    else:
        findings = [each for each in report.pointers if each.state != "ok"]
        output.say(
            *lines.table(
                [
                    (each.state, "yellow" if each.now else "red"),
                    (each.file, "dim"),
                    each.pointer + (f" → {each.now}" if each.now else ""),
                ]
                for each in findings
            ),
        )
        for problem in report.problems:
            output.say([("damaged  ", "red"), problem])
        states = Counter(each.state for each in report.pointers)
        tally = ", ".join(f"{number:,} {state}" for state, number in states.items())
        fixed = f"Rewrote {count(report.fixed, 'pointer')}. " if report.fixed else ""
        sound = count(len(report.problems), "problem") if report.problems else "no problems"
        output.say(
            f"{fixed}{count(len(report.pointers), 'pointer')}{f' ({tally})' if tally else ''}; {sound} in the store."
        )
        if states["moved"]:
            output.remark("`sess check --fix` rewrites the moved ones.")
        if states["changed"] or states["gone"]:
            output.remark(
                "Read the others' claims again. If one still holds: `sess check --accept NAME`. If not: `sess retract`."
            )
    raise typer.Exit(0 if report.is_clean else 1)

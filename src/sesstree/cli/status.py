from sesstree.actions.status import status as find_status
from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.model.gauge import compact
from sesstree.views import lines, results, tree
from sesstree.views.lines import Line


def status(json: Json = False) -> None:
    """Say where you are and what to do next. So does `sess` alone.

    \b
      sess status --json
    """
    project = options.project()
    found = find_status(project)
    if json:
        return output.say_json(found)
    rows: list[Line] = []
    if here := found.details:
        facts = [tree.state(here), f"forked from {here.parent}" if here.parent else "thread", here.agent]
        facts += [
            f"{compact(here.tokens)} tokens in context" if here.tokens else "",
            "live" if here.live else "",
        ]
        rows += [["On ", (here.name, "bold"), f" ({', '.join(filter(None, facts))})"]]
        rows += [[(f"  {here.summary}", "dim")]] if here.summary else []
    elif project.snapshot.tree.by_id:
        rows += [[f"This {'session' if found.session else 'terminal'} is on no branch."]]
    else:
        rows += [["No branches here yet. `sess --help` shows the commands."]]
    rows += [[("To merge: ", "yellow"), results.listing(found.waiting)]] if found.waiting else []
    others = [name for name in found.open if not here or name != here.name]
    rows += [[("Open: ", "cyan"), results.listing(others)]] if others else []
    steps = lines.table([(f"  {step.command}", "bold"), (step.why, "dim")] for step in found.next)
    rows += [[], ["Next:"], *steps] if steps else []
    output.say_cropped(rows)
    return output.report_damage(found.problems)

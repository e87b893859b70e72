from typing import Annotated

import typer

from sesstree.actions import conclude as action
from sesstree.cli import options, output, writing
from sesstree.cli.options import AgentName, BranchName, Json
from sesstree.model.gauge import compact
from sesstree.model.text import estimate_tokens
from sesstree.views import results


def conclude(
    name: BranchName = None,
    type_name: Annotated[
        str | None,
        typer.Option(
            "--type",
            "-t",
            metavar="TYPE",
            help="See `sess templates`; by default investigation.",
            autocompletion=options.complete_type,
        ),
    ] = None,
    merge: Annotated[bool, typer.Option("--merge", "-m", help="Merge it too.")] = False,
    fresh: writing.Fresh = False,
    agent: AgentName = None,
    file: writing.File = None,
    edit: writing.Edit = False,
    offline: writing.Offline = False,
    instructions: writing.Instructions = False,
    json: Json = False,
) -> None:
    """Distil a branch into one short file.

    By default a throw-away fork of the branch's session writes it; with --agent, that agent reads a digest.
    Concluding a thread by name closes it.

    \b
      sess conclude --type investigation
      sess conclude try-redis --file notes.md --merge
    """
    writer, text = writing.chosen(fresh or bool(agent), file, edit, offline)
    project = options.project()
    job = action.job(project, action.meant(project, name), type_name, agent)
    if instructions:
        return output.say_json({"instructions": job.request}) if json else output.say(job.request)
    done = writing.run(action.conclude, job, writer, text, json)
    branch, conclusion = done.branch, done.branch.conclusion
    assert conclusion
    kept = estimate_tokens(conclusion.text)
    report: dict[str, object] = {
        "name": branch.name,
        "file": branch.file,
        "type": branch.type,
        "explored": branch.explored or 0,
        "kept": kept,
    }
    if not done.is_foreign:
        lessons = [{"id": lesson.id, "text": lesson.text} for lesson in conclusion.lessons]
        report |= {"summary": conclusion.summary, "lessons": lessons, "unverified": done.doubts}
        if not json:
            output.say(conclusion.summary, *results.lessons(conclusion.lessons))
            output.remark(*results.doubts(done.doubts))
    if not json:
        explored = (
            f"{compact(branch.explored)} tokens explored, ~{compact(kept)}"
            if branch.explored
            else f"~{compact(kept)} tokens"
        )
        output.say(
            f"Wrote {branch.file}: {explored} kept.",
            *([f"The thread {branch.name} is closed."] if branch.is_thread else []),
        )
    if merge:
        from sesstree.actions.merge import Request
        from sesstree.cli.merge import run_merge

        report |= run_merge([branch], Request(), quiet=json)
    return output.say_json(report) if json else None

from datetime import datetime
from typing import Annotated

import typer

from sesstree.actions import sessions
from sesstree.cli import options, output
from sesstree.cli.options import Json
from sesstree.model.text import age
from sesstree.views import lines


def adopt(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[NAME]", help="A new name, or a branch to join.", autocompletion=options.complete_branch
        ),
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="The start of the session's id.")] = None,
    json: Json = False,
) -> None:
    """Make a branch of a native fork, or join a session to a branch.

    With no name, it gives each branch its first session back, as is needed after `git clean -x`.

    \b
      sess adopt clock-theory --session 9e953218
    """
    from sesstree.actions import adopt as action

    project = options.project()
    if session and not name:
        raise typer.BadParameter("--session needs a NAME")
    done = [action.adopt(project, name, session)] if name else action.restore_all(project)
    parents = [project.snapshot.tree.parent(each.branch) for each in done]
    if json:
        adopted = [
            {
                "name": each.branch.name,
                "parent": parent and parent.name,
                "session": each.session.id,
                "joined": each.joined,
            }
            for each, parent in zip(done, parents, strict=True)
        ]
        return output.say_json({"adopted": adopted})
    for each, parent in zip(done, parents, strict=True):
        role = "is now on" if each.joined else "is now the branch" if parent else "is now the thread"
        more = (
            ", and gets its brief with the next prompt"
            if each.joined
            else f", under {parent.name}"
            if parent
            else ""
        )
        output.say(f"Session {sessions.short_id(each.session.id)} {role} {each.branch.name}{more}.")
    return None


def rename(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="The branch.", autocompletion=options.complete_branch)
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name.")],
    json: Json = False,
) -> None:
    """Rename a branch.

    \b
      sess rename main oauth-login
    """
    from sesstree.actions import tidy

    project = options.project()
    branch = project.snapshot.tree.named(old)
    renamed = tidy.rename(project, branch, new)
    if json:
        return output.say_json({"old": branch.name, "name": renamed.name, "file": renamed.file})
    return output.say(f"Renamed {branch.name} to {renamed.name}.")


def rm(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="The branches.", autocompletion=options.complete_branch),
    ],
    recursive: Annotated[
        bool, typer.Option("--recursive", "-r", help="Remove the branches below it too.")
    ] = False,
    json: Json = False,
) -> None:
    """Remove a branch, with its conclusion and lessons.

    The agent's own transcript stays, and so does a worktree with changes.

    \b
      sess rm try-redis
    """
    from sesstree.actions import tidy

    project = options.project()
    removed = tidy.remove(project, [project.snapshot.tree.named(name) for name in names], recursive=recursive)
    if json:
        return output.say_json({"removed": [branch.name for branch in removed]})
    output.say(f"Removed {', '.join(branch.name for branch in removed)}.")
    merged = (
        " What it had merged has left the brief, but sessions are not told."
        if any(b.merged for b in removed)
        else ""
    )
    return output.remark(f"`sess undo` brings it back.{merged}")


def undo(
    listing: Annotated[
        bool, typer.Option("--list", "-l", help="Only list the operations, newest first.")
    ] = False,
    redo: Annotated[bool, typer.Option("--redo", help="Take back the last undo.")] = False,
    json: Json = False,
) -> None:
    """Take back the last operation. Repeat it to go further back.

    \b
      sess undo --list
    """
    from sesstree.actions import undo as action

    options.at_most_one({"--list": listing, "--redo": redo})
    if listing:
        entries = action.history(options.project())
        if json:
            return output.say_json({"operations": entries})
        return output.say_cropped(
            lines.table(
                [
                    (f"{each.number:>3}", "cyan"),
                    (age(datetime.fromisoformat(each.at).timestamp()), "dim"),
                    (f"{each.summary} (undone)", "dim") if each.undone else each.summary,
                ]
                for each in entries
            )
        )
    done = action.undo(options.project(), redo=redo)
    if json:
        return output.say_json(done)
    output.say(f"{'Redid' if redo else 'Undid'} operation {done.number}: {done.summary}.", *done.blocks)
    return output.remark(
        *(["A session that has already read it is corrected with its next prompt."] if done.withdrew else [])
    )

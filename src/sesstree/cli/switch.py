from sesstree.actions import choose, launch
from sesstree.actions import switch as action
from sesstree.cli import opening, options, output
from sesstree.cli.options import AgentName, BranchName, Detach, Json, Pane
from sesstree.model.branch import Branch


def switch(
    name: BranchName = None,
    agent: AgentName = None,
    detach: Detach = False,
    pane: Pane = False,
    json: Json = False,
) -> None:
    """Resume a branch's session. Also `sess continue`.

    A closed branch is reopened. One with no transcript starts on its brief. Arguments after `--` go to the agent.

    \b
      sess switch main
      sess switch debug-auth -- --model opus
    """
    project = options.project()
    if pane:
        launch.require_tmux(project)
    enter(action.meant(project, name), agent, detach=detach, pane=pane, json=json)


def enter(branch: Branch, agent: str | None, *, detach: bool, pane: bool, json: bool = False) -> None:
    project = options.project()
    done = action.switch(project, branch, agent)
    choose.remember(project, done.branch)
    if done.is_running:
        project.remarks.append(
            f"{branch.name} is already open in another terminal. The two will not see each other's turns."
        )
    if pane or (opening.is_possible() and not (detach or json)):
        if done.is_running and not pane and not opening.is_wanted("Open it here too?", default=False):
            return
        opening.go(done.branch, done.session, detach=False, pane=pane)
    if json:
        output.say_json(
            {"name": branch.name, "agent": done.session.agent, "session": done.session.id, "new": done.is_new}
        )
    elif not pane:
        command = launch.command_line(project, done.session, options.passed_on)
        output.say(
            f"{branch.name} is ready. Open it from a terminal with `sess switch {branch.name}`, or:",
            f"  {command}",
        )

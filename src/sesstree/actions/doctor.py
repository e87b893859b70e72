"""Whether sess can do its work here."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import Struct

from sesstree.actions import sessions, setup
from sesstree.actions.project import Project
from sesstree.agents import process
from sesstree.agents.base import Agent
from sesstree.errors import SessError


class AgentReport(Struct, frozen=True):
    name: str
    title: str
    tested_version: str
    lacks: list[str]
    executable: str | None = None
    version: str | None = None
    sessions: int = 0
    used: bool = False  # a branch of this project has one of its sessions
    setup: str = "missing"
    advice: str = ""


class Diagnosis(Struct, frozen=True):
    store: str | None
    branches: int
    agents: list[AgentReport]
    problems: list[str]


def diagnose(project: Project) -> Diagnosis:
    tree = project.snapshot.tree
    found = [session.agent for session in sessions.everything(project)]
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(partial(_examine, project, found), project.agents))
    problems = list(map(str, tree.problems))
    for report in reports:
        if report.used and not report.executable:
            problems.append(f"{report.title} has sessions in the tree, but is not on the PATH")
        elif report.used and report.setup != "ready":
            problems.append(f"{report.title} does not call the hook: {report.advice}")
    return Diagnosis(
        project.store.folder if project.store.exists else None, len(tree.by_id), reports, problems
    )


def _examine(project: Project, found: list[str], agent: Agent) -> AgentReport:
    used = any(bound.agent == agent.name for bound in project.snapshot.all_bindings.values())
    report = partial(
        AgentReport, agent.name, agent.title, agent.tested_version, sorted(agent.lacks), used=used
    )
    if not (executable := agent.executable()):
        return report(sessions=found.count(agent.name))
    version = None
    try:
        answer = process.run(agent, ["--version"], seconds=30)
        version = (
            number[0] if (number := re.search(r"\d+\.\d+\.\d+", answer.stdout or answer.stderr)) else None
        )
        readiness = agent.readiness(setup.site(project, project.cwd))
        state, advice = readiness.state, readiness.advice
    except (SessError, OSError) as error:
        state, advice = "missing", str(error)
    return report(executable, version, found.count(agent.name), setup=state, advice=advice)

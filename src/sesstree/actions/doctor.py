"""Whether sess can do its work here."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from sesstree.actions import sessions, setup
from sesstree.actions.project import Project
from sesstree.agents import process
from sesstree.agents.base import Agent, Readiness
from sesstree.errors import SessError


class AgentReport(Struct, frozen=True):
    name: str
    title: str
    tested_version: str
    lacks: list[str]
    consent: str
    executable: str | None
    version: str | None = None
    sessions: int = 0
    used: bool = False  # an open branch of this project has one of its sessions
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
            problems.append(f"{report.title} has sessions of open branches, but is not on the PATH")
        elif report.used and report.setup != "ready":
            problems.append(f"{report.title} does not call the hook: {report.advice}")
    return Diagnosis(
        project.store.folder if project.store.exists else None, len(tree.by_id), reports, problems
    )


def _examine(project: Project, found: list[str], agent: Agent) -> AgentReport:
    snapshot = project.snapshot
    current = (snapshot.current(branch) for branch in snapshot.tree if not branch.is_closed)
    folders = [
        sessions.folder(project, bound.cwd) for bound in current if bound and bound.agent == agent.name
    ]
    report = AgentReport(
        agent.name,
        agent.title,
        agent.tested_version,
        sorted(agent.lacks),
        agent.consent,
        agent.executable(),
        sessions=found.count(agent.name),
        used=bool(folders),
    )
    if not report.executable:
        return report
    try:
        answer = process.run(agent, ["--version"], seconds=30)
        number = re.search(r"\d+\.\d+\.\d+", answer.stdout or answer.stderr)
        report = structs.replace(report, version=number[0] if number else None)
        readiness = _readiness(project, agent, folders or [project.cwd])
    except (SessError, OSError) as error:
        readiness = Readiness("missing", str(error))
    return structs.replace(report, setup=readiness.state, advice=readiness.advice)


def _readiness(project: Project, agent: Agent, folders: list[Path]) -> Readiness:
    """Some agents are set up, or trusted, folder by folder. The first that is not ready stands for all."""
    for folder in dict.fromkeys(folders):
        readiness = agent.readiness(setup.site(project, folder))
        if readiness.state == "missing" and folder != project.cwd:
            return Readiness("missing", f"in {folder}, {readiness.advice}")
        if readiness.state != "ready":
            break
    return readiness

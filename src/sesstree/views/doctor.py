"""The diagnosis as lines."""

from sesstree.actions.doctor import AgentReport, Diagnosis
from sesstree.agents.base import CAPABILITIES
from sesstree.model.text import count
from sesstree.views.lines import Line

_SETUP = {
    "ready": ("hook and skills are set up", "green"),
    "needs-consent": ("set up, but not active", "yellow"),
    "missing": ("not set up here", "dim"),
}


def report(diagnosis: Diagnosis) -> list[Line]:
    branches = count(diagnosis.branches, "branch", "branches")
    rows: list[Line] = [
        [("Store", "bold"), f"  {diagnosis.store}, {branches}" if diagnosis.store else "  none yet"]
    ]
    for agent in diagnosis.agents:
        rows += _agent(agent) if agent.executable else [[(agent.title, "bold"), ("  not installed", "dim")]]
    problems: list[Line] = [[("problem: ", "red"), problem] for problem in diagnosis.problems]
    return [*rows, [], *(problems or [[("No problems.", "green")]])]


def _agent(agent: AgentReport) -> list[Line]:
    tested = (
        ("as tested", "green")
        if agent.version == agent.tested_version
        else (f"tested with {agent.tested_version}", "yellow")
    )
    advice = f"`sess init --agent {agent.name}`" if agent.advice == "run `sess init`" else agent.advice
    works = [
        "fork",
        "conclude",
        "merge",
        *(text for name, text in CAPABILITIES.items() if name not in agent.lacks),
    ]
    lacking = [text for name, text in CAPABILITIES.items() if name in agent.lacks]
    rows: list[Line] = [
        [
            (agent.title, "bold"),
            f"  {agent.version or 'version unknown'}, ",
            tested,
            f"; {count(agent.sessions, 'session')} here",
        ],
        ["  ", _SETUP[agent.setup], f": {advice}" if advice else ""],
        [("  works: ", "dim"), ", ".join(works)],
    ]
    limits = {"lacks": ", ".join(lacking), "you must trust": agent.consent}
    return rows + [[(f"  {label}: ", "dim"), text] for label, text in limits.items() if text]

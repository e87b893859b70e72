"""The report on one session's window."""

import os
from pathlib import Path

from msgspec import Struct

from sesstree.actions import choose, origin, overview, reading, sessions
from sesstree.actions.project import Project
from sesstree.agents.base import Agent, Standing
from sesstree.errors import SessError
from sesstree.model import advice, gauge, signs, window
from sesstree.model.branch import Branch
from sesstree.model.text import estimate_tokens, shorten
from sesstree.model.transcript import Session, Transcript
from sesstree.model.window import Result, Share, Step

_ADVISED_LINES = 200
_DESCRIPTION_CHARACTERS = 1536
_SKILLS_PERCENT = 1


class Loaded(Struct, frozen=True):
    kind: str
    name: str
    tokens: int | None  # estimated; an MCP server's cannot be known
    lines: int


class Saved(Struct, frozen=True):
    branches: int
    explored: int
    merged: int  # estimated


class Report(Struct, kw_only=True):
    branch: str | None
    session: str | None
    agent: str
    title: str
    cwd: str
    tokens: int
    measured: bool
    window: int | None
    yellow: int
    red: int
    turns: int
    compactions: int
    growth: list[Step]
    contents: list[Share]
    largest: list[Result]
    facts: list[signs.Sign]
    standing: list[Loaded]
    flags: list[str]
    saved: Saved | None
    recommendation: advice.Advice


def report(project: Project, source: str | None) -> Report:
    """`source` is a branch's name, the start of a session's id, or a transcript's path."""
    if source and not _names_branch(project, source) and os.path.exists(source):
        agent, transcript, session = _from_file(project, Path(source))
    else:
        session = _named(project, source) if source else _meant(project)
        agent = project.agent(session.agent)
        transcript = agent.read(session)
    project.remarks += [f"In the transcript: {warning}." for warning in transcript.warnings]

    snapshot = project.snapshot
    bound = snapshot.all_bindings.get(session.id) if session else None
    branch = snapshot.branch_of(session.id) if session else None
    name = sessions.short_id(session.id) if session else ""
    name = branch.name if branch and snapshot.current(branch) == bound else name
    seen, facts = window.of(transcript), signs.of(transcript.events)
    peak = max([seen.tokens, *(step.peak for step in seen.growth)])
    known_size = transcript.window or (overview.reported_window(project, session.id) if session else None)
    size = known_size or overview.assumed_window(peak)
    yellow, red = (round(gauge.limit(line, size)) for line in (project.settings.yellow, project.settings.red))
    situation = advice.Situation(yellow, red, name, bound.inherited if bound else 0, agent.compact_command)
    cwd = (session.cwd if session else "") or transcript.cwd
    standing = agent.standing_load(Path(cwd)) if os.path.isabs(cwd) and os.path.isdir(cwd) else []
    prompts = (event.text for event in transcript.events if event.kind == "prompt")
    return Report(
        branch=branch.name if branch else None,
        session=session.id if session else None,
        agent=agent.name,
        title=transcript.title or (session and session.title) or shorten(next(prompts, ""), 80),
        cwd=cwd,
        tokens=seen.tokens,
        measured=seen.measured,
        window=known_size,
        yellow=yellow,
        red=red,
        turns=len(seen.growth),
        compactions=sum(event.kind == "compaction" for event in transcript.events),
        growth=seen.growth,
        contents=seen.contents,
        largest=seen.largest,
        facts=facts,
        standing=[
            Loaded(each.kind, each.name, estimate_tokens(each.text) if each.text else None, _lines(each))
            for each in standing
        ],
        flags=_flags(standing, size, cwd),
        saved=_saved(project, branch) if branch else None,
        recommendation=(branch and _finished(project, branch)) or advice.recommend(seen, facts, situation),
    )


def _names_branch(project: Project, source: str) -> bool:
    """`logs/auth` is a file even if a branch is named logs-auth, but a folder never hides a branch."""
    is_exact = os.path.basename(source) == source or source.endswith(".md")
    return bool(project.snapshot.tree.find(source)) and (is_exact or not os.path.isfile(source))


def _from_file(project: Project, path: Path) -> tuple[Agent, Transcript, Session | None]:
    hint = "give an agent's transcript file, or a session from `sess log --all`"
    if not path.is_file():
        raise SessError(f"{path} is not a file", hint)
    if not path.stat().st_size:
        raise SessError(f"{path} is empty", hint)
    for agent in project.agents:
        if transcript := agent.read_file(path):
            if not transcript.events:
                raise SessError(f"{path} is a file of {agent.title}, but it holds no conversation", hint)
            ours = agent.sessions(project.checkouts) if os.path.isdir(transcript.cwd) else []
            real = os.path.realpath(path)
            held = [each for each in ours if os.path.realpath(each.path) == real]
            return agent, transcript, held[0] if len(held) == 1 else None  # a database holds many
    titles = ", ".join(agent.title for agent in project.agents)
    raise SessError(f"{path} holds no conversation in a format that sess reads ({titles})", hint)


def _named(project: Project, source: str) -> Session:
    tree = project.snapshot.tree
    if not tree.find(source):
        if session := sessions.by_prefix(project, source):
            return session
        for bound in project.snapshot.all_bindings.values():
            if bound.session.startswith(source) and (copy := reading.private_copy(project, bound)):
                return copy
        if os.path.dirname(source) or source.endswith((".json", ".jsonl")):
            raise SessError(f"there is no file {source}", "check the path, or run `sess log --all`")
        if session := next(filter(None, (agent.find(source) for agent in project.agents)), None):
            return session
    return _of_branch(project, tree.named(source))


def _meant(project: Project) -> Session:
    if not project.inside and (last := choose.last_opened(project)):
        return _of_branch(project, last)
    found = origin.find(project, None, "sess context {}")
    if found.session:
        return found.session
    if found.branch:
        return _of_branch(project, found.branch)
    fault = "this session has no transcript yet" if project.inside else "there is no session in this project"
    raise SessError(fault, "name a transcript: `sess context FILE`")


def _of_branch(project: Project, branch: Branch) -> Session:
    bound = project.snapshot.current(branch)
    if bound and (
        session := project.agent(bound.agent).find(bound.session) or reading.private_copy(project, bound)
    ):
        return session
    fault = f"the transcript of '{branch.name}' is gone" if bound else f"'{branch.name}' has no session here"
    raise SessError(fault, f"`sess switch {branch.name}` starts one on its brief")


def _finished(project: Project, branch: Branch) -> advice.Advice | None:
    """Once a branch's work is over, its window no longer matters."""
    if branch.is_waiting:
        return advice.Advice(
            "carry-on", f"sess merge {branch.name}", f"{branch.name} is concluded: merge it."
        )
    if not branch.is_closed:
        return None
    above = project.snapshot.tree.open_ancestor(branch)
    command = f"sess switch {above.name}" if above else "sess start NAME"
    return advice.Advice(
        "carry-on", command, f"{branch.name} is {branch.status}: the work goes on elsewhere."
    )


def _lines(loaded: Standing) -> int:
    return loaded.text.rstrip("\n").count("\n") + 1 if loaded.text else 0


def _flags(standing: list[Standing], size: int, cwd: str) -> list[str]:
    flags = [
        f"{each.name.removeprefix(cwd + os.sep)} has {_lines(each):,} lines; under {_ADVISED_LINES} is advised"
        for each in standing
        if each.kind in ("instructions", "rule") and _lines(each) > _ADVISED_LINES
    ]
    skills = [each for each in standing if each.kind == "skill"]
    flags += [
        f"skill {each.name}: its description has {len(each.text):,} characters, past {_DESCRIPTION_CHARACTERS:,}"
        for each in skills
        if len(each.text) > _DESCRIPTION_CHARACTERS
    ]
    listing = sum(estimate_tokens(each.name + each.text[:_DESCRIPTION_CHARACTERS]) for each in skills)
    if listing * 100 > size * _SKILLS_PERCENT:
        share = f"{_SKILLS_PERCENT}% of a {gauge.compact(size)} window"
        flags.append(f"skill descriptions take ~{gauge.compact(listing)} tokens, past {share}")
    return flags


def _saved(project: Project, branch: Branch) -> Saved | None:
    """Over the closed branches below this one."""
    tree = project.snapshot.tree
    closed = [each for each in tree.descendants(branch) if each.is_closed and each.explored]
    explored = sum(each.explored or 0 for each in closed)
    merged = sum(overview.kept(tree, each) or 0 for each in closed)
    return Saved(len(closed), explored, merged) if closed else None

"""Making Codex's threads and adding to them, with no model call."""

import os
from contextlib import suppress
from pathlib import Path

from sesstree.agents.base import Agent, Forked
from sesstree.agents.codex import catalog, history, server
from sesstree.agents.codex.server import Message, Refusal, Server
from sesstree.errors import SessError
from sesstree.model.transcript import Session


def require_access(agent: Agent, home: Path) -> None:
    """Codex cannot even start without writing to its home, which its own sandbox makes read-only."""
    if _can_write(home):
        return
    if agent.inside():
        raise SessError(
            f"Codex's sandbox keeps this command from writing to {home}, where sessions are kept",
            "have the user type the same command after `!` in Codex, as in `!sess fork NAME`, "
            "or run it again with approval to leave the sandbox",
        )
    raise SessError(f"cannot write to {home}, where Codex keeps its sessions", "run this outside any sandbox")


def _can_write(home: Path) -> bool:
    return os.access(home, os.W_OK) or not home.exists()


def fork(
    agent: Agent, home: Path, session: Session, through: int | None, cwd: Path, title: str, seed: str
) -> Forked:
    require_access(agent, home)
    past = history.read(session.path)
    cut = _first_left_out(past, through, catalog.is_open(home, session.id))
    with server.private(agent, cwd) as codex:
        made = copy(codex, session, past, codex.without_mcp(cwd), cwd=str(cwd), beforeTurnId=cut)
        child = _prepare(codex, made, title, seed)
    turn_ids = [start.turn_id for start in past.starts]
    return Forked(child, turn_ids.index(cut) if cut in turn_ids else len(turn_ids))


def copy(
    codex: Server, session: Session, past: history.History, config: Message, **params: object
) -> Message:
    """Left to itself, Codex would hand the fork, and so the history, to the default model and provider."""
    params |= {"model": past.model, "modelProvider": past.provider}
    effort = {"model_reasoning_effort": past.effort} if past.effort else {}
    try:
        return codex.call(
            "thread/fork", threadId=session.id, excludeTurns=True, config=config | effort, **params
        )
    except Refusal as refusal:
        if "archived" in refusal.message:
            raise SessError(
                "Codex has archived this session", f"run `codex unarchive {session.id}`"
            ) from None
        raise


def _first_left_out(past: history.History, through: int | None, is_open: bool) -> str | None:
    """Cutting before a turn, not after one, keeps what was appended between the two."""
    if through is None or through >= len(past.starts):
        return past.unfinished_turn if past.unfinished_turn and is_open else None
    turn_ids = [start.turn_id for start in past.starts]
    if not (cut := turn_ids[through]):
        raise SessError("this session is too old for Codex to fork it at a turn", "fork all of it")
    if (first := turn_ids.index(cut)) < through:
        raise SessError(
            f"prompt {through + 1} was typed while turn {first + 1} ran, and Codex cannot fork between them",
            f"use `--at {first + turn_ids.count(cut)}` to keep both",
        )
    return cut


def create(agent: Agent, home: Path, cwd: Path, title: str, seed: str) -> Session:
    require_access(agent, home)
    with server.private(agent, cwd) as codex:
        made = codex.call("thread/start", config=codex.without_mcp(cwd))
        # A thread with nothing in it is not saved.
        return _prepare(codex, made, title, seed or "A new session begins here.")


def _prepare(codex: Server, made: Message, title: str, seed: str) -> Session:
    thread = made["thread"]
    try:
        if seed:
            _inject(codex, thread["id"], seed)
        if title:
            codex.call("thread/name/set", threadId=thread["id"], name=title)
    except Refusal:
        codex.call("thread/delete", threadId=thread["id"])
        raise
    return Session("codex", thread["id"], thread["path"], thread["cwd"], title, thread["updatedAt"])


def _inject(codex: Server, thread_id: str, text: str) -> None:
    """As the user's message, since compaction drops the developer's."""
    content = [{"type": "input_text", "text": text.encode("utf-8", "replace").decode()}]
    message = {"type": "message", "role": "user", "content": content}
    codex.call("thread/inject_items", threadId=thread_id, items=[message])


def discard(agent: Agent, home: Path, session: Session) -> None:
    with server.private(agent, home) as codex:
        codex.call("thread/delete", threadId=session.id)


def append(agent: Agent, home: Path, session: Session, text: str) -> bool:
    if not _can_write(home):
        return False
    with suppress(OSError, SessError):
        if catalog.is_open(home, session.id):
            with server.daemon(home) as codex:
                # Text sent during a turn costs a further request, and is lost if the user interrupts.
                # A thread that another process has open is "notLoaded".
                status = codex.call("thread/read", threadId=session.id)["thread"]["status"]["type"]
                if status in ("active", "notLoaded"):
                    return False
                _inject(codex, session.id, text)
            return True
        cwd = Path(session.cwd) if os.path.isdir(session.cwd) else home
        with server.private(agent, cwd, seconds=30) as codex:
            # Loading a thread sends its queued prompts to the model.
            if codex.call("thread/queue/list", threadId=session.id)["data"]:
                return False
            codex.call("thread/resume", threadId=session.id, excludeTurns=True, config=codex.without_mcp(cwd))
            _inject(codex, session.id, text)
        return True
    return False

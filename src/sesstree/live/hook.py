"""`sess hook AGENT`: runs with every prompt, so it is quick, and whatever happens it lets the prompt through."""

import os
import sys

from sesstree import agents
from sesstree.agents import readings, wire
from sesstree.live.glance import Glance
from sesstree.model import gauge
from sesstree.store import layout
from sesstree.store.progress import Progress, load_json, save_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from sesstree.model.flights import Occasion


def run(arguments: "Sequence[str]") -> int:
    try:
        if not os.environ.get(wire.QUIET_VARIABLE):
            agent = arguments[1] if len(arguments) > 1 else agents.NAMES[0]
            event = wire.HookEvent(sys.stdin.buffer.read())
            if agent in agents.NAMES and event.kind and wire.is_session_id(event.session):
                sys.stdout.write(event.answer(*_respond(agent, event)))
    except Exception as error:
        sys.stderr.write(f"sess hook: {error!r}\n")
    return 0


def _respond(agent: str, event: wire.HookEvent) -> tuple[str, str]:
    """The text for the model, and the notice for the user."""
    glance = Glance(event.cwd, event.session)
    if not glance.is_set_up:
        return "", ""
    try:
        return _handle(agent, glance, event)
    except Exception as error:
        if not glance.binding or event.kind != "prompt":
            raise
        # A merge may have been promised for this prompt, so silence would mislead.
        Progress.forget(glance.store, event.session)
        return "", f"sess could not look for merges: {str(error)[:200]!r}. Run `sess doctor`."


def _handle(agent: str, glance: Glance, event: wire.HookEvent) -> tuple[str, str]:
    peek = agents.peek(agent)
    process = os.environ.get(peek.PROCESS_VARIABLE, "")
    if event.kind in ("clearing", "cleared") and (notice := _follow_clear(glance, event, process)):
        return "", notice
    if event.kind in ("clearing", "end"):
        _end(agent, glance, event, process)
        return "", ""

    path = event.path if os.path.exists(event.path) else str(glance.binding.get("path", ""))
    progress = Progress(glance.store, event.session)
    reading = readings.last(glance.cache(agent), event.session)
    is_rewound = "rewound_from" in reading and reading["process"] == process
    warning, restate = "", False
    if event.kind == "prompt":
        tokens = reading["tokens"] if is_rewound else peek.context_tokens(event.session, path)
        warning, restate = _watch(agent, glance, event, progress, tokens)
    context, notice = "", ""
    if glance.binding:
        stamp, cursor = progress.idle.pop(process, (None, ""))
        is_idle = event.kind == "prompt" and stamp == glance.stamp and not restate and not is_rewound
        cursor = peek.advance(event.session, path, cursor) if is_idle else None
        if cursor is None:
            from sesstree.actions.attend import attend

            # Taken before the history is read, so that nothing written meanwhile is passed over.
            cursor = peek.advance(event.session, path, "")
            occasion: Occasion = (
                "prompt" if event.kind == "prompt" else "compacted" if event.kind == "compacted" else "start"
            )
            context, notice, is_idle = attend(
                glance.project, event.session, progress, occasion, turn=event.turn, restate=restate
            )
        if is_idle:
            progress.idle[process] = [glance.stamp, cursor]
    progress.save()
    return context, " ".join(filter(None, (notice, warning)))


def _watch(
    agent: str, glance: Glance, event: wire.HookEvent, progress: Progress, tokens: int | None
) -> tuple[str, bool]:
    """A warning on crossing the red line, and whether it is time to restate the goal."""
    if not tokens:
        return "", False
    summary = glance.summary()
    window = (
        load_json(glance.window_file(event.session)).get("tokens") if summary["red"].endswith("%") else None
    )
    is_red = tokens >= gauge.limit(summary["red"], window or gauge.DEFAULT_WINDOW)
    warning = ""
    if is_red and not progress.warned:
        _, parent, state, _ = summary["branches"].get(glance.binding.get("branch"), ("", "", "open", 0))
        call = agents.adapter(agent).skill_prefix
        step = f"{call}handoff to go on in a fresh session"
        if state != "open":
            step = f"This branch is {state}: `sess` says where to go on"
        elif parent:
            step = f"{call}conclude this branch, or {step}"
        warning = f"sess: {gauge.compact(tokens)} tokens are in context. {step}; `sess context` shows what fills it."
    progress.warned = is_red
    if not glance.binding:
        return warning, False
    since = tokens if progress.restated_at is None else min(progress.restated_at, tokens)
    restate = 0 < summary["restate_every"] <= tokens - since
    progress.restated_at = tokens if restate else since
    return warning, restate


def _follow_clear(glance: Glance, event: wire.HookEvent, process: str) -> str:
    """/clear ends one session and starts another. Only the process links the two."""
    link = os.path.join(glance.store, layout.PROGRESS, f"cleared-{process if process.isalnum() else ''}")
    if event.kind == "clearing":
        save_json(link, {"session": event.session if glance.binding else ""})
    elif old := load_json(link).get("session"):
        from sesstree.actions.attend import after_clear

        os.unlink(link)
        notice = after_clear(glance.project, old, event.session, event.path)
        glance.binding = load_json(os.path.join(glance.store, layout.binding(event.session)))
        return notice
    return ""


def _end(agent: str, glance: Glance, event: wire.HookEvent, process: str) -> None:
    readings.forget(glance.cache(agent), event.session)
    progress = Progress(glance.store, event.session)
    if process in progress.views:
        progress.set_view(process, progress.views[process])
        progress.save()
    if glance.binding and os.path.isfile(event.path) and agents.adapter(agent).expires:
        from sesstree.store import keepsakes

        keepsakes.keep(event.path, keepsakes.path(os.environ, agent, event.session))

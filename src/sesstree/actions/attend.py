"""What the hook does once it knows that there may be something to do."""

from sesstree.actions import deliver, sessions
from sesstree.actions.deliver import Parcel
from sesstree.actions.project import Project
from sesstree.model import blocks
from sesstree.model.branch import now
from sesstree.model.flights import Occasion
from sesstree.model.text import count, utf16_length
from sesstree.store.progress import Progress
from sesstree.store.snapshot import Binding

_REMINDER_LIMIT = 4000
_LISTED = 3


def attend(
    project: Project, session_id: str, progress: Progress, occasion: Occasion, *, turn: str, restate: bool
) -> tuple[str, str, bool]:
    """The text for the model, the notice for the user, and whether the session is up to date."""
    snapshot = project.snapshot
    bound, branch = snapshot.all_bindings.get(session_id), snapshot.branch_of(session_id)
    if not bound or not branch:
        return "", "", True
    parcel = deliver.collect(project, bound, progress, occasion, turn=turn)
    if session := project.agent(bound.agent).find(session_id):
        sessions.keep(project, session)
    text = parcel.text
    if restate and not branch.is_closed and (reminder := blocks.reminder(snapshot.tree, branch)):
        if utf16_length(text + reminder.text) < 2 * _REMINDER_LIMIT:
            text = "\n\n".join(filter(None, [text, deliver.seed(project, reminder)]))
        else:
            progress.restated_at = 0 if text else progress.restated_at  # there is room with the next prompt
    return text, _notice(parcel), parcel.confirmed


def _notice(parcel: Parcel) -> str:
    messages = [block.message for block in parcel.blocks]
    merged = list(dict.fromkeys(message.source for message in messages if message.tag == "report"))
    more = f" and {len(merged) - _LISTED} more" if len(merged) > _LISTED else ""
    news = [f"merged {', '.join(merged[:_LISTED])}{more} into this conversation"] if merged else []
    news += ["sent a correction" for message in messages if message.tag == "correction"][:1]
    news += [f"loaded the brief of {message.source}" for message in messages if message.tag == "brief"][:1]
    news += [f"{count(len(parcel.waiting), 'more block')} will follow"] if parcel.waiting else []
    return f"sess: {'; '.join(news)}." if news else ""


def after_clear(project: Project, old_id: str, new_id: str, path: str) -> str:
    """A plain /clear means an unrelated task; after a handoff it carries the branch on. Returns a notice."""
    old, branch = project.snapshot.all_bindings.get(old_id), project.snapshot.branch_of(old_id)
    if not old or not branch or branch.is_closed:
        return ""
    if not old.handed_to or project.snapshot.current(branch) != old:
        return f"sess: this new conversation is not on {branch.name}. To rejoin it: !sess adopt {branch.name}"
    with project.change("continue") as change:
        change.summary = f"continue {branch.name} after /clear"
        change.bind(Binding(new_id, old.agent, branch.id, now(), path, old.cwd, opening="brief"))
    return ""

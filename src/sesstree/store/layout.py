"""Where the store and its parts are. Loaded by the hook: strings and the standard library only."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

STORE = "cc-branches"
CONFIG = "config.yaml"
LESSONS = "lessons"
TEMPLATES = "templates"
BRIEFS = "briefs"
LOCAL = ".local"
JOURNAL = ".local/journal"
BINDINGS = ".local/sessions"
WORKTREES = ".local/worktrees"
UNDONE = ".local/undone.json"
RECEIPTS = ".local/receipts"
PROGRESS = ".local/progress"
TERMINALS = ".local/terminals"
DRAFTS = ".local/drafts"
CACHE = ".local/cache"
GLANCE = ".local/cache/glance.json"
FOLDERS = (
    LESSONS,
    TEMPLATES,
    BRIEFS,
    LOCAL,
    JOURNAL,
    BINDINGS,
    WORKTREES,
    RECEIPTS,
    PROGRESS,
    TERMINALS,
    DRAFTS,
    CACHE,
)


def projects(cwd: str) -> "Iterator[tuple[str, str]]":
    """The (root, checkout) of each project around `cwd`, nearest first. They differ in a git worktree."""
    folder = os.path.realpath(cwd)
    while True:
        git = os.path.join(folder, ".git")
        if os.path.exists(git):
            yield _main_checkout(git) or folder, folder
        elif os.path.isfile(os.path.join(folder, STORE, CONFIG)):
            yield folder, folder
        if (above := os.path.dirname(folder)) == folder:
            return
        folder = above


def project(cwd: str) -> tuple[str, str]:
    """A submodule with no store of its own belongs to the project around it, if that has one."""
    nearest = None
    for root, checkout in projects(cwd):
        nearest = nearest or (root, checkout)
        if os.path.lexists(os.path.join(root, STORE)):
            return root, checkout
        if root != checkout or os.path.isdir(os.path.join(root, ".git")):
            break
    return nearest or (os.path.realpath(cwd),) * 2


def _main_checkout(git: str) -> str | None:
    if not os.path.isfile(git):
        return None
    with open(git, "rb") as file:
        target = os.fsdecode(file.read(4096).removeprefix(b"gitdir:").strip())
    own = os.path.realpath(os.path.join(os.path.dirname(git), target))
    common = os.path.dirname(os.path.dirname(own))
    is_worktree = os.path.isfile(os.path.join(own, "commondir"))
    return os.path.dirname(common) if is_worktree and os.path.basename(common) == ".git" else None


def binding(session_id: str) -> str:
    return f"{BINDINGS}/{session_id}.json"


def window(session_id: str) -> str:
    """Agents tell the window's size to the status line alone, and it leaves that here for the rest."""
    return f"{PROGRESS}/{session_id}.window"


def user_folder(env: "Mapping[str, str]", variable: str, default: str) -> str:
    """An XDG folder. The same on every system, as for git; an empty or relative value does not count."""
    base = env.get(variable, "")
    home = env.get("HOME") or env.get("USERPROFILE") or os.path.expanduser("~")
    return os.path.join(base if os.path.isabs(base) else os.path.join(home, default), "sess")


def user_config(env: "Mapping[str, str]") -> str:
    return os.path.join(user_folder(env, "XDG_CONFIG_HOME", ".config"), CONFIG)


def stamp(store: str, env: "Mapping[str, str]") -> list[int]:
    """Changes with every operation, checkout and setting, and with an edit that is saved in place."""
    times = []
    for folder in (store, os.path.join(store, LESSONS)):
        try:
            with os.scandir(folder) as entries:
                visible = (entry for entry in entries if entry.name not in (LOCAL, BRIEFS))
                times.append(sum(entry.stat(follow_symlinks=False).st_mtime_ns for entry in visible))
        except OSError:
            times.append(0)
    for path in (store, os.path.join(store, JOURNAL), user_config(env)):
        try:
            times.append(os.stat(path).st_mtime_ns)
        except OSError:
            times.append(0)
    return times

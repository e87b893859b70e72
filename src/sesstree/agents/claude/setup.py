"""The hooks, skills and status line, in the project's machine-local settings."""

import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from sesstree.agents import settings, skills
from sesstree.agents.base import Change, Readiness, Site
from sesstree.agents.claude import places
from sesstree.agents.settings import Settings
from sesstree.errors import SessError

_EVENTS: dict[str, Settings] = {"SessionStart": {}, "UserPromptSubmit": {}, "SessionEnd": {}}
_LOCAL = ".claude/settings.local.json"
_MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}
MANAGED = Path(_MANAGED.get(sys.platform, "/etc/claude-code"))

_OURS = re.compile(r"sess(\.exe)?'? statusline 2>/dev/null \|\| true$")
# The user's command is an argument of this script, from where `uninstall` takes it back. Its $0 says whether
# the command was in the same file, or is a copy from other settings.
_BESIDE = (
    'input=$(cat); printf "%s " "$(printf "%s\\n" "$input" | "$BASH" -c "$1")"; '
    'shift; printf %s "$input" | "$@"'
)
_MOVED, _COPIED = "moved-here", "copied-here"


def levels(config: Path, folder: Path) -> list[tuple[Path, Settings]]:
    """The settings of a session in `folder`, weakest first. The agent ignores a file that it cannot parse."""
    found = []
    roots = (places.main_checkout(folder), places.checkout(folder), folder)
    shared = (config / "settings.json", folder / ".claude/settings.json")
    for path in (*shared, *(root / _LOCAL for root in roots), MANAGED / "managed-settings.json"):
        with suppress(SessError, OSError):
            found.append((path, settings.load(path)))
    return found


def _base(site: Site) -> Path:
    """In a git repository, the root's local settings and skills hold for the sessions of every subfolder."""
    return site.root if places.checkout(site.folder) == site.root else site.folder


def _effective(config: Path, site: Site, key: str) -> tuple[Path | None, object]:
    found = [(path, values[key]) for path, values in levels(config, site.folder) if key in values]
    return found[-1] if found else (None, None)


def readiness(config: Path, site: Site) -> Readiness:
    for key in ("disableAllHooks", "allowManagedHooksOnly"):
        path, value = _effective(config, site, key)
        if value is True and (key == "disableAllHooks" or (path and path.parent == MANAGED)):
            return Readiness("needs-consent", f"Claude Code runs no hook of sess while {path} sets {key}")
    command = settings.hook_command(site, "claude")
    found = [values for _, values in levels(config, site.folder)]
    if all(any(settings.has_hook(values, command, event) for values in found) for event in _EVENTS):
        return Readiness("ready")
    return Readiness("missing", "run `sess init`")


def install(config: Path, site: Site) -> list[Change]:
    command = settings.hook_command(site, "claude")
    changes = settings.edit(
        site, _base(site) / _LOCAL, "hooks", lambda values: settings.set_hooks(values, command, _EVENTS)
    )
    changes += skills.install(site, _base(site) / ".claude/skills")
    return changes + status_line(config, site, beside=False)


def uninstall(site: Site) -> list[Change]:
    path = _base(site) / _LOCAL
    changes = settings.edit(site, path, "status line", _remove_status_line)
    changes += settings.edit(site, path, "hooks", settings.remove_hooks)
    return changes + skills.uninstall(site, _base(site) / ".claude/skills")


def status_line(config: Path, site: Site, *, beside: bool) -> list[Change]:
    """Add ours, or bring it up to date. There is one slot, so the user's own is shared only on request."""
    path = _base(site) / _LOCAL
    others = [
        values["statusLine"]
        for at, values in levels(config, site.folder)
        if at != path and values.get("statusLine")
    ]
    ours = f"{shlex.quote(Path(site.executable).as_posix())} statusline 2>/dev/null || true"

    def change(values: Settings) -> None:
        shared = _BESIDE in _our_words(values)
        _remove_status_line(values)
        theirs = values.get("statusLine") or (others[-1] if others else None)
        if not theirs:
            values["statusLine"] = {"type": "command", "command": ours}
        elif (beside or shared) and not _OURS.search(theirs.get("command")):
            origin = _MOVED if values.get("statusLine") else _COPIED
            script = shlex.join(("bash", "-c", _BESIDE, origin, theirs.get("command")))
            values["statusLine"] = {**theirs, "command": f"{script} {ours}"}

    return settings.edit(site, path, "status line", change)


def _our_words(values: Settings) -> list[str]:
    """The words of the status line's command, if it is as sess wrote it."""
    command = (values.get("statusLine") or {}).get("command", "")
    with suppress(ValueError):
        words = shlex.split(command)
        if _OURS.search(command) and (words[1:2] == ["statusline"] or words[:3] == ["bash", "-c", _BESIDE]):
            return words
    return []


def _remove_status_line(values: Settings) -> None:
    words = _our_words(values)
    if words[3:4] == [_MOVED]:
        values["statusLine"]["command"] = words[4]
    elif words:
        del values["statusLine"]

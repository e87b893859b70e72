"""The hooks and skills of sess in a project, and whether the user has let Codex run the hooks."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from sesstree import files
from sesstree.agents import settings, skills
from sesstree.agents.base import Change, Readiness, Site
from sesstree.agents.codex import config
from sesstree.agents.records import at
from sesstree.agents.settings import Settings

_EVENTS = {"UserPromptSubmit": "user_prompt_submit", "SessionStart": "session_start"}
# Codex's own cap counts bytes, so it would cut a block in another script. sess keeps to a cap of its own.
_HANDLER = {"additionalContextLimit": 0}
# Codex lists skills without their descriptions, and would take "merge" for git's.
_ONLY_WHEN_NAMED = f"# {settings.OWNED}\npolicy:\n  allow_implicit_invocation: false\n"
_RESUME = "quit Codex and run `codex resume`"


def install(site: Site) -> list[Change]:
    changes = []
    for place in _places(site):
        changes += _install_hooks(place)
    changes += skills.install(site, _skills(site))
    for path in _policies(site):
        if settings.OWNED.encode() in (files.read(path.parent.with_name("SKILL.md")) or b""):
            changes += settings.put_owned(site, path, _ONLY_WHEN_NAMED, "skills")
    return changes


def uninstall(site: Site) -> list[Change]:
    changes = settings.edit(site, _hooks(site), "hooks", settings.remove_hooks)
    for path in _policies(site):
        changes += settings.remove_owned(site, path, "skills")
    return changes + skills.uninstall(site, _skills(site))


def _install_hooks(site: Site) -> list[Change]:
    """Codex has no machine-local hooks file, so one that the team shares gets the bare command."""
    path = _hooks(site)
    is_shared = path.exists() and settings.came_with_the_project(site.root, path)
    command = _shared_command(site) if is_shared else settings.hook_command(site, "codex")
    events = dict.fromkeys(_EVENTS, _HANDLER)
    return settings.edit(site, path, "hooks", lambda hooks: settings.set_hooks(hooks, command, events))


def _shared_command(site: Site) -> str:
    return settings.hook_command(replace(site, executable="sess"), "codex")


def _places(site: Site) -> list[Site]:
    """In a worktree Codex runs the main checkout's hooks, but only if the worktree has a .codex too."""
    main = config.main_checkout(site.root)
    return [site] if main == site.root else [replace(site, root=main, folder=main), site]


def _top(site: Site) -> Path:
    """Codex looks above the folder that it runs in only inside a repository."""
    return site.root if (site.root / ".git").exists() else site.folder


def _hooks(site: Site) -> Path:
    return _top(site) / ".codex/hooks.json"


def _skills(site: Site) -> Path:
    return _top(site) / ".agents/skills"


def _policies(site: Site) -> list[Path]:
    return [_skills(site) / name / "agents/openai.yaml" for name in skills.NAMES]


def readiness(site: Site, home: Path) -> Readiness:
    main = _places(site)[0]
    path = _hooks(main)
    commands = [settings.hook_command(site, "codex"), *[_shared_command(site)] * (site.shell_name == "sess")]
    hooks = settings.load(path)
    ours = [next(_identities(path, hooks, event, commands), None) for event in _EVENTS]
    if None in ours or not _hooks(site).parent.is_dir():
        if any(_identities(path, hooks, "UserPromptSubmit", [_shared_command(site)])) and len(commands) == 1:
            return Readiness("missing", f"put {Path(site.executable).parent} on the PATH, then {_RESUME}")
        return Readiness("missing", f"run `sess init`, then {_RESUME}")
    user = config.load(home / "config.toml")
    layers = [user, config.load(_top(site) / ".codex/config.toml")]
    switches = [at(layer, "features", name) for layer in layers for name in ("codex_hooks", "hooks")]
    if next((switch for switch in reversed(switches) if switch is not None), True) is False:
        return Readiness("needs-consent", f"hooks are off: run `codex features enable hooks`, then {_RESUME}")
    if not config.is_trusted(user, _top(site), _top(main)):
        return Readiness("needs-consent", f"{_RESUME}, then trust this folder and the hooks of sess")
    for key, fingerprint in filter(None, ours):
        if at(user, "hooks", "state", key, "enabled") is False:
            return Readiness("needs-consent", "the hooks of sess are switched off: enable them with /hooks")
        if at(user, "hooks", "state", key, "trusted_hash") != fingerprint:
            return Readiness("needs-consent", f"{_RESUME}, then trust the hooks of sess when it asks")
    return Readiness("ready", f"if the session was running before the hooks were trusted, {_RESUME}")


def _identities(path: Path, hooks: Settings, event: str, commands: list[str]) -> Iterator[tuple[str, str]]:
    """The key and hash under which Codex records consent. Asking Codex for them would start a process."""
    label, folder = _EVENTS[event], os.path.realpath(path.parent.parent)
    with suppress(AttributeError, TypeError):
        for group_number, group in enumerate(hooks.get("hooks", {}).get(event, [])):
            for number, handler in enumerate(group.get("hooks", [])):
                if handler.get("command") in commands:
                    handlers = [{"async": False, "timeout": 600, **handler}]
                    identity = {**group, "event_name": label, "hooks": handlers}
                    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
                    key = f"{os.path.join(folder, '.codex', path.name)}:{label}:{group_number}:{number}"
                    yield key, f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"

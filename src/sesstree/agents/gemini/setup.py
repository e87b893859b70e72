"""The hook in `.gemini/settings.json`, whether Gemini CLI will run it, and what else its settings load."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from sesstree import files
from sesstree.agents import jsonc, presence, settings, skills
from sesstree.agents.base import Change, Readiness, Site, Standing
from sesstree.agents.gemini.peek import PROCESS_VARIABLE
from sesstree.agents.records import at
from sesstree.agents.settings import Settings
from sesstree.agents.wire import QUIET_VARIABLE
from sesstree.errors import SessError

_HANDLER = {"name": "sess", "timeout": 10_000}  # milliseconds
_RUNNING = f'"${{GEMINI_CLI_HOME:-$HOME}}"/.gemini/{presence.FOLDER}'
# A hook's parent is the agent, as is an ancestor of every command that the agent runs.
# printenv, because Gemini CLI fills in $NAME on loading its settings and warns of a hook whose text changed.
_ANNOUNCE = (
    f"{{ printenv SANDBOX || printenv {QUIET_VARIABLE} || {{ mkdir -p {_RUNNING} && "
    f"printf '%s\\n' $GEMINI_SESSION_ID $GEMINI_CWD >{_RUNNING}/$PPID; }}; }} >/dev/null 2>&1; "
)
# Context from a session's start does not last: it is dropped on resuming, and in a headless run takes the
# user's prompt with it. So sess hears only of the start that follows /clear.
_IF_CLEAR = 'sess_event=$(grep \'":"clear"\') && printf %s "$sess_event" | '
_RESTART = (
    "a session that has been open since before `sess init` must be quit and resumed (`gemini --resume`)"
)


def _commands(executable: str) -> dict[str, str]:
    call = f"{PROCESS_VARIABLE}=$PPID {executable} hook gemini 2>/dev/null || true"
    return {"BeforeAgent": _ANNOUNCE + call, "SessionStart": _ANNOUNCE + _IF_CLEAR + call, "SessionEnd": call}


def _path(site: Site) -> Path:
    return site.folder / ".gemini/settings.json"


def _quoted(site: Site) -> str:
    return settings.hook_command(site, "gemini").partition(" hook gemini ")[0]


def install(site: Site) -> list[Change]:
    # Gemini CLI has no settings file for one machine, so a committed one names sess by the PATH if it can.
    shared = _path(site).exists() and settings.came_with_the_project(site.root, _path(site))

    def add(config: Settings) -> None:
        for event, command in _commands(site.shell_name if shared else _quoted(site)).items():
            settings.set_hooks(config, command, {event: _HANDLER})

    return _edit(site, add) + skills.install(site, site.folder / ".agents/skills")


def uninstall(site: Site) -> list[Change]:
    ours = b" hook gemini " in (files.read(_path(site)) or b"")
    changes = _edit(site, settings.remove_hooks) if ours else []
    return changes + skills.uninstall(site, site.folder / ".agents/skills")


def _edit(site: Site, change: Callable[[Settings], None]) -> list[Change]:
    """In a file with comments, which Gemini CLI allows, only the text of the hooks is replaced."""
    target = settings.destination(site, _path(site))
    text = jsonc.read(target)
    plain = jsonc.plain(text)
    if plain == text:
        return settings.edit(site, _path(site), "hooks", change)
    try:
        config = json.loads(plain)
        change(config)
        if config == json.loads(plain):
            return []
        edited = jsonc.with_member(text, "hooks", config.get("hooks"))
    except (ValueError, AttributeError, TypeError) as error:
        raise SessError(f"cannot edit {target}: {error}", "repair that file, then run `sess init`") from None
    files.replace(target, edited.encode("utf-8", "surrogateescape"))
    return [Change(_path(site), "hooks")]


def readiness(site: Site, home: Path, env: Mapping[str, str]) -> Readiness:
    project, user = jsonc.load(_path(site)), jsonc.load(home / "settings.json")
    commands = (_commands(name)["BeforeAgent"] for name in (_quoted(site), site.shell_name))
    if not any(settings.has_hook(project, command, "BeforeAgent") for command in commands):
        return Readiness("missing", f"run `sess init`; {_RESTART}")
    if not _trusted(site.folder, home, user, env):
        return Readiness(
            "needs-consent", f"start Gemini CLI in {site.folder} and trust the folder when it asks"
        )
    switches = [at(config, "hooksConfig", "enabled") for config in (project, user)]
    if next((switch for switch in switches if switch is not None), True) is False:
        return Readiness(
            "needs-consent", "turn `hooksConfig.enabled` on in Gemini CLI's /settings, then restart it"
        )
    disabled = [at(config, "hooksConfig", "disabled") for config in (project, user)]
    if any(isinstance(names, list) and _HANDLER["name"] in names for names in disabled):
        return Readiness("needs-consent", "run `/hooks enable sess` in Gemini CLI")
    return Readiness("ready", _RESTART)


def _trusted(folder: Path, home: Path, user: Settings, env: Mapping[str, str]) -> bool:
    """By Gemini CLI's rule: the environment, else the longest entry that covers the folder."""
    if (forced := env.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return forced == "true"
    if at(user, "security", "folderTrust", "enabled") is False:
        return True
    rules = jsonc.load(Path(env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json"))
    for path in sorted(rules, key=len, reverse=True):
        covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if folder.resolve().is_relative_to(covered.resolve()):
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def standing_load(folder: Path, home: Path) -> list[Standing]:
    from sesstree.agents import standing

    layers = [jsonc.load(folder / ".gemini/settings.json"), jsonc.load(home / "settings.json")]
    names = next(filter(None, (at(layer, "context", "fileName") for layer in layers)), "GEMINI.md")
    paths = [
        step / str(name)
        for step in (home, *reversed(standing.up_to_repository(folder)))
        for name in (names if isinstance(names, list) else [names])
    ]
    shelves = [step / name / "skills" for step in (folder, home.parent) for name in (".agents", ".gemini")]
    return [*standing.instructions(paths), *standing.skills(shelves), *standing.servers(layers, "mcpServers")]

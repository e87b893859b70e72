"""The plugin and the skills, in the project.

The usual place for a plugin is `.opencode/`. But OpenCode installs a package from npm into every such
folder, and once there is a plugin it waits for all of those installs before it starts. So the plugin lives
elsewhere, a config file of its own names it, and it is left out where it would cause a wait.
"""

import json
from pathlib import Path

from sesstree import files
from sesstree.agents import settings, skills
from sesstree.agents.base import Change, Readiness, Site

_SKILLS = ".agents/skills"
_PLUGIN = ".agents/sess/opencode.js"
# OpenCode reads both and joins their plugins, so sess takes a name that the project does not use.
_CONFIG_NAMES = ("opencode.jsonc", "opencode.json")
# Without "$schema" OpenCode would rewrite the file to add it.
_CONFIG = f"""\
// Written by `sess init` for this machine. `sess init --remove` deletes it, unless it has been edited.
{{
  "$schema": "https://opencode.ai/config.json",
  "plugin": ["./{_PLUGIN}"]
}}
""".encode()
_WITHOUT_PLUGIN = "merges arrive, but after a compaction or /undo only `sess switch` sends what was lost"


def readiness(site: Site, user_config: Path) -> Readiness:
    if _configs_naming_the_plugin(site) and (site.root / _PLUGIN).is_file():
        is_current = files.read(site.root / _PLUGIN) == _plugin(site).encode()
        return Readiness("ready") if is_current else Readiness("missing", "run `sess init`")
    obstacle = _obstacle(site, user_config)
    return Readiness("missing", f"{_WITHOUT_PLUGIN}: {obstacle}" if obstacle else "run `sess init`")


def install(site: Site, user_config: Path) -> list[Change]:
    changes = skills.install(site, site.root / _SKILLS)
    if not _configs_naming_the_plugin(site):
        if _obstacle(site, user_config):
            return changes
        files.replace(config := _free_configs(site)[0], _CONFIG)
        changes.append(Change(config, "plugin", created=True))
    return changes + settings.put_owned(site, site.root / _PLUGIN, _plugin(site), "plugin")


def uninstall(site: Site) -> list[Change]:
    changes = skills.uninstall(site, site.root / _SKILLS)
    for config in _configs_naming_the_plugin(site):
        if files.read(config) == _CONFIG:
            settings.remove(site, config)
            changes.append(Change(config, "plugin"))
    return changes + settings.remove_owned(site, site.root / _PLUGIN, "plugin")


def _plugin(site: Site) -> str:
    source = Path(__file__).with_name("plugin.js").read_text("utf-8")
    return f"// {settings.OWNED}\n" + source.replace('"{sess}"', json.dumps(site.executable))


def _configs_naming_the_plugin(site: Site) -> list[Path]:
    paths = (site.root / name for name in _CONFIG_NAMES)
    return [path for path in paths if path.is_file() and _PLUGIN.encode() in path.read_bytes()]


def _free_configs(site: Site) -> list[Path]:
    paths = (site.root / name for name in _CONFIG_NAMES)
    return [path for path in paths if not path.exists() and not path.is_symlink()]


def _obstacle(site: Site, user_config: Path) -> str:
    """What the user has to do before the plugin can be added."""
    # Only the user's folder is asked: if npm could be reached for that, it can for a project's.
    if not (user_config / "node_modules/@opencode-ai/plugin").is_dir():
        return "start OpenCode once while it can reach npm, then run `sess init`"
    if not _free_configs(site):
        return f'add "./{_PLUGIN}" to "plugin" in opencode.json, then run `sess init`'
    return ""

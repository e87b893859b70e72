"""The pinned agents, installed from npm into an ignored folder."""

import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

REPOSITORY = Path(__file__).parents[2]
MANIFEST = REPOSITORY / "tests/agents/package.json"
FOLDER = REPOSITORY / ".cache/agents"
AGENT_COMMANDS = ("claude", "codex", "opencode", "gemini", "pi")

# Taken before any test replaces it: npm needs the machine's own network settings.
_MACHINE_ENV = dict(os.environ)
IN_CI = bool(_MACHINE_ENV.get("CI"))


def machine_env():
    """For package installers only. Neither sess nor an agent ever runs with it."""
    return dict(_MACHINE_ENV)


def machine_tool(name):
    return shutil.which(name, path=_MACHINE_ENV.get("PATH"))


def install():
    """The folder of the agents' commands, or None without npm."""
    npm = machine_tool("npm")
    if not npm:
        return None
    FOLDER.mkdir(parents=True, exist_ok=True)
    done = FOLDER / "installed.json"
    with FileLock(FOLDER / "lock"):
        if not done.exists() or done.read_bytes() != MANIFEST.read_bytes():
            shutil.copy(MANIFEST, FOLDER)
            # Install scripts start the agents, so they too get a scratch home.
            user_config = _MACHINE_ENV.get("NPM_CONFIG_USERCONFIG", f"{_MACHINE_ENV.get('HOME')}/.npmrc")
            env = {**_MACHINE_ENV, "HOME": str(FOLDER / "home"), "NPM_CONFIG_USERCONFIG": user_config}
            subprocess.run([npm, "install", "--no-audit", "--no-fund"], cwd=FOLDER, env=env, check=True)
            shutil.copy(MANIFEST, done)
    return FOLDER / "node_modules/.bin"


if __name__ == "__main__" and not install():
    print("Node and npm are missing, so the tests on the real agents will be skipped.")

"""Whether something came with a clone."""

import os
import subprocess
from pathlib import Path


def is_tracked(path: Path) -> bool:
    """Whether git tracks `path` or anything below it, in any letter case.

    Git is asked beside the nearest .git, which no clone can supply. Any other folder can pose as a bare
    repository, whose settings would have git run a command.
    """
    top = next((folder for folder in path.parents if os.path.lexists(folder / ".git")), None)
    if not top:
        return False
    pattern = f":(icase,literal){path.relative_to(top).as_posix()}"
    command = [
        "git",
        "-c",
        "safe.bareRepository=explicit",
        "-c",
        "core.fsmonitor=false",
        "ls-files",
        "--",
        pattern,
    ]
    try:
        return bool(subprocess.run(command, cwd=top, capture_output=True, stdin=subprocess.DEVNULL).stdout)
    except FileNotFoundError:  # git is optional
        return False

"""Private copies of transcripts, outside the repository, so that branches outlive an agent's clean-up."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from sesstree.store import layout


def path(env: Mapping[str, str], agent: str, session_id: str) -> Path:
    return Path(
        layout.user_folder(env, "XDG_DATA_HOME", ".local/share"), "transcripts", f"{agent}-{session_id}"
    )


def keep(transcript: str, copy: Path) -> None:
    """A hard link takes no time or space and follows every later turn. Across file systems it is a copy."""
    with suppress(OSError):  # a sandbox forbids it; the hook or the next command tries again
        source = os.stat(transcript)
        if copy.exists() and (copy.samefile(transcript) or copy.stat().st_mtime_ns >= source.st_mtime_ns):
            return
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        temporary = copy.with_name(f".{os.urandom(6).hex()}")
        try:
            try:
                os.link(transcript, temporary)
            except OSError:
                import shutil

                shutil.copyfile(transcript, temporary)
            temporary.chmod(0o600)
            temporary.replace(copy)
        finally:
            temporary.unlink(missing_ok=True)

"""Editing an agent's files as a guest: only our own entries, and nothing that cannot be parsed."""

import copy
import json
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sesstree import files
from sesstree.agents.base import Change, Site
from sesstree.errors import SessError
from sesstree.tracked import is_tracked

Settings = dict[str, Any]

_OUR_HOOK = re.compile(r"sess(\.exe)?'? hook \w+ 2>/dev/null \|\| true$")
_HOOK_SECONDS = 10


def hook_command(site: Site, agent: str) -> str:
    """It succeeds in silence even after sess has been moved or uninstalled."""
    return f"{shlex.quote(Path(site.executable).as_posix())} hook {agent} 2>/dev/null || true"


def destination(site: Site, path: Path) -> Path:
    """Follow the user's own links, such as into their dotfiles, but never one that came with a clone."""
    target = path.resolve()
    if not path.is_relative_to(site.root) or target.is_relative_to(site.root.resolve()):
        return target
    links = [step for step in (path, *path.parents) if site.root in step.parents and step.is_symlink()]
    for link in links:
        if came_with_the_project(site.root, link):
            raise SessError(
                f"{link} came with the project and links out of it, so sess will not write there",
                f"remove it with `git rm {shlex.quote(str(link))}`, then run `sess init`",
            )
    return target


def came_with_the_project(root: Path, link: Path) -> bool:
    place = link.parent.resolve() / link.name
    return place.is_relative_to(root.resolve()) and is_tracked(place)


def load(path: Path) -> Settings:
    return _parse(path, files.read(path) or b"")


def _parse(path: Path, data: bytes) -> Settings:
    try:
        settings = json.loads(data.decode("utf-8-sig").strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise SessError(f"cannot read {path}: {error}", "repair that file, then run `sess init`") from None
    if not isinstance(settings, dict):
        raise SessError(f"cannot read {path}: it is not a JSON object", "repair it, then run `sess init`")
    return settings


def edit(site: Site, path: Path, what: str, change: Callable[[Settings], None]) -> list[Change]:
    """Apply `change` to a JSON file, keeping the text of all else. A file of ours that is left empty goes."""
    from sesstree.agents import jsontext

    target = destination(site, path)
    old = files.read(target)
    before = _parse(target, old or b"")
    after = copy.deepcopy(before)
    try:
        change(after)
    except (AttributeError, TypeError):
        raise SessError(
            f"cannot edit {path}: its {what} are not in the form that the agent documents",
            "repair that file, then run `sess init`",
        ) from None
    if after == before:
        return []
    if not after and not path.is_symlink() and not came_with_the_project(site.root, path):
        remove(site, path)
        return [Change(path, what)]
    text = jsontext.updated((old or b"").decode(), after)
    _write(target, text.encode("utf-8", "backslashreplace"))
    return [Change(path, what, created=old is None)]


def _write(target: Path, data: bytes) -> None:
    files.remove_leftovers(target.parent)
    files.replace(target, data)


def set_hooks(settings: Settings, command: str, events: Mapping[str, Settings]) -> None:
    """Make `command` the one hook of ours for each event; an event's value adds fields to the handler."""
    for event, fields in events.items():
        handler = {"type": "command", "command": command, "timeout": _HOOK_SECONDS, **fields}
        groups = settings.setdefault("hooks", {}).setdefault(event, [])
        ours = [hook for group in groups for hook in group.get("hooks", []) if _is_ours(hook)]
        for hook in ours:
            hook["command"] = command
        if not ours:
            groups.append({"hooks": [handler]})


def has_hook(settings: Settings, command: str, event: str) -> bool:
    with suppress(AttributeError, TypeError):
        groups = settings.get("hooks", {}).get(event, [])
        return any(hook.get("command") == command for group in groups for hook in group.get("hooks", []))
    return False


def remove_hooks(settings: Settings) -> None:
    """Take out our handlers, and the containers that held nothing else."""
    events = settings.get("hooks", {})
    for event, groups in list(events.items()):
        for group in [group for group in groups if any(map(_is_ours, group.get("hooks", [])))]:
            group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del events[event]
            if not events:
                del settings["hooks"]


def _is_ours(hook: Settings) -> bool:
    return bool(_OUR_HOOK.search(hook.get("command", "")))


# A file with this line is ours to rewrite and remove. Without it, it is the user's.
OWNED = "Written by `sess init`; `sess init --remove` deletes it. Remove this line to keep your own edits."


def put_owned(site: Site, path: Path, text: str, what: str) -> list[Change]:
    """Write a file whose `text` holds OWNED, unless the user has one of their own there."""
    target = destination(site, path)
    old = files.read(target)
    if old == text.encode() or (old is not None and OWNED.encode() not in old):
        return []
    _write(target, text.encode())
    return [Change(path, what, created=old is None)]


def remove_owned(site: Site, path: Path, what: str) -> list[Change]:
    if OWNED.encode() not in (files.read(destination(site, path)) or b""):
        return []
    remove(site, path)
    return [Change(path, what)]


def remove(site: Site, path: Path) -> None:
    """Delete a file, and the folders in the project that this leaves empty."""
    path.unlink()
    with suppress(OSError):
        for folder in path.parents:
            if site.folder not in folder.parents and site.root not in folder.parents:
                break
            folder.rmdir()

"""What the files in .git say, read without starting git."""

import os
import re
from pathlib import Path

from sesstree.repo.command import ask


def git_folder(root: Path) -> Path | None:
    """The folder with this checkout's HEAD and index. In a worktree or submodule, .git only names it."""
    folder = root / ".git"
    if (link := _text(folder)).startswith("gitdir: "):
        folder = root / link.removeprefix("gitdir: ")
    return folder if os.path.isfile(folder / "HEAD") else None


def common_folder(root: Path) -> Path | None:
    """The folder that all worktrees of the repository share."""
    folder = git_folder(root)
    return folder and (folder / _text(folder / "commondir")).resolve()


def checkouts(root: Path) -> list[Path]:
    """`root`, then the other checkouts of its repository that still exist."""
    common = common_folder(root)
    if not common:
        return [root]
    links = [link.parent / _text(link) for link in sorted(common.glob("worktrees/*/gitdir"))]
    others = [link.parent.resolve() for link in [common, *links] if link.name == ".git"]
    return [root, *(other for other in others if other != root.resolve() and common_folder(other) == common)]


def owning_checkout(root: Path, path: Path) -> Path:
    """The submodule or nested repository under `root` that holds `path`, else `root`."""
    for folder in path.parents[: len(path.parts) - len(root.parts) - 1]:
        if git_folder(folder):
            return folder
    return root


def branch_and_commit(root: Path) -> tuple[str, str] | None:
    """The branch is "" on a detached HEAD, and the full commit id is "" before the first commit."""
    folder, common = git_folder(root), common_folder(root)
    if not folder or not common:
        return None
    content = _text(folder / "HEAD")
    if not content.startswith("ref: "):
        return "", _commit_id(content)
    ref = content.removeprefix("ref: ")
    if ref == "refs/heads/.invalid":  # the refs are in a reftable, which only git reads
        branch = ask(root, "branch", "--show-current") or b""
        commit = ask(root, "rev-parse", "--verify", "HEAD") or b""
        return os.fsdecode(branch).strip(), commit.decode().strip()
    loose_or_packed = (
        _text(common / ref)
        or (f"{_text(common / 'packed-refs')}\n".rpartition(f" {ref}\n")[0].rpartition("\n")[2])
    )
    return ref.removeprefix("refs/heads/"), _commit_id(loose_or_packed)


def _commit_id(text: str) -> str:
    return text if re.fullmatch("[0-9a-f]{40,64}", text) else ""


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""

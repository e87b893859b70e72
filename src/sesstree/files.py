"""Writing a file so that a reader, or a crash, finds the old contents or the new. Loaded by the hook."""

import os


def replace(path: str | os.PathLike[str], data: bytes, *, private: bool = False, sync: bool = True) -> None:
    """Replace or create `path`. It keeps its mode; a new `private` file is for its owner alone.

    A link at `path` is replaced, not followed. `sync=False` is for data that can be derived again.
    """
    swap_in(path, data, private=private, sync=sync)
    if sync:
        sync_folder(os.path.dirname(path))


def swap_in(path: str | os.PathLike[str], data: bytes, *, private: bool, sync: bool = True) -> None:
    """As `replace`, for a writer of many files that syncs their folder once, at the end."""
    folder = os.path.dirname(path)
    os.makedirs(folder, mode=0o700 if private else 0o777, exist_ok=True)
    temporary = os.path.join(folder, f".{os.urandom(6).hex()}.sess-tmp")
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    try:
        with open(os.open(temporary, flags, 0o600 if private else 0o666), "wb") as file:
            file.write(data)
            if sync:
                # Sync before renaming, or a power cut can leave an empty file.
                file.flush()
                os.fsync(file.fileno())
        if os.path.isfile(path) and not os.path.islink(path):
            os.chmod(temporary, os.stat(path).st_mode)
        os.replace(temporary, path)
    finally:
        if os.path.lexists(temporary):
            os.unlink(temporary)


def sync_folder(folder: str | os.PathLike[str]) -> None:
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def read(path: str | os.PathLike[str]) -> bytes | None:
    """The file's contents, or None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def remove_leftovers(folder: str | os.PathLike[str]) -> None:
    """Delete the temporary files of a writer that was killed. No other may be at work in the folder."""
    for name in names(folder):
        if name.endswith(".sess-tmp"):
            os.unlink(os.path.join(folder, name))


def names(folder: str | os.PathLike[str]) -> list[str]:
    """What is in the folder; nothing if it cannot be listed."""
    try:
        return os.listdir(folder)
    except OSError:
        return []

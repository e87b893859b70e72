"""Kingfisher's rule set, in a form that loads in a millisecond.

Kingfisher's own scanner takes 0.4 s to start, and 4 s the first time. So its rules are read once, each is
given the keywords without which it cannot match, and the result is kept like bytecode.
"""

import marshal
import os
import zlib
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

from sesstree import files

# A pattern; the group that holds the secret (0: the first that matched, else the whole match); the length
# of the shortest secret.
Rule = tuple[str, int, int]
Catalog = dict[str, list[Rule]]


@cache
def rules_by_keyword() -> Catalog:
    name = f"secret-rules-{_version()}.marshal"
    for folder in _folders():
        try:
            with open(os.path.join(folder, name), "rb") as file:
                cached: Catalog = marshal.loads(file.read())
        except (OSError, EOFError, ValueError):
            continue
        return cached
    from sesstree.redaction.derive import derive

    catalog = derive()
    for folder in _folders():
        try:
            files.replace(os.path.join(folder, name), marshal.dumps(catalog))
        except OSError:
            continue
        break
    return catalog


def _folders() -> Iterator[str]:
    yield os.path.join(os.path.dirname(__file__), "__pycache__")
    from sesstree.scratch import private_folders

    yield from private_folders("rules")


def _version() -> str:
    """Changes when the library or the derivation does. Asking for its version would cost 20 ms."""
    library = find_spec("kingfisher_sdk")
    if library is None or library.origin is None:
        raise ModuleNotFoundError("kingfisher_sdk")
    sources = (library.origin, os.path.join(os.path.dirname(__file__), "derive.py"))
    stamps = [(status.st_mtime_ns, status.st_size) for status in map(os.stat, sources)]
    return f"{zlib.crc32(repr(stamps).encode()):08x}"

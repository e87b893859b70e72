"""Templates: the built-in ones, and the project's, which win."""

from pathlib import Path
from typing import TYPE_CHECKING

from sesstree import files
from sesstree.errors import Damage, SessError
from sesstree.store import layout
from sesstree.store.snapshot import FILE_LIMIT
from sesstree.store.store import Store

if TYPE_CHECKING:
    from sesstree.model.template import Template

_PACKAGE = Path(__file__).parents[1]
# The wheel carries them inside the package; a checkout has them at its root.
_BUILT_IN = (_PACKAGE / "templates", _PACKAGE.parents[1] / "templates")


def paths(store: Store) -> dict[str, Path]:
    folders = (next(folder for folder in _BUILT_IN if folder.is_dir()), store.path(layout.TEMPLATES))
    listed = [folder / name for folder in folders for name in sorted(files.names(folder))]
    found = {path.stem.lower(): path for path in listed if path.suffix.lower() == ".md"}
    return {name: path for name, path in found.items() if name != "readme" and not name.startswith(".")}


def load(store: Store, name: str) -> "Template":
    from sesstree.store import parsing

    known = paths(store)
    if not (path := known.get(name.lower())):
        raise SessError(f"there is no type '{name}'", f"use one of {', '.join(known)}; see `sess templates`")
    builtin = path.parent in _BUILT_IN
    try:
        if not builtin and (path.is_symlink() or not path.is_file() or path.stat().st_size > FILE_LIMIT):
            raise Damage(1, "it is a link, or no ordinary template file")
        return parsing.template(name.lower(), path.read_bytes(), builtin)
    except Damage as damage:
        raise damage.refusal(path if builtin else path.relative_to(store.root)) from None

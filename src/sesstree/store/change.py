"""One operation on the store, built up in memory."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from sesstree.errors import SessError
from sesstree.model.branch import Branch, LessonFile
from sesstree.model.tree import Tree
from sesstree.store import layout
from sesstree.store.journal import Edit
from sesstree.store.snapshot import Binding, Checkout, Parser, Snapshot

if TYPE_CHECKING:
    from sesstree.model.body import Body

_HIDDEN_FROM_FRONT_MATTER = ("name", "body", "notes", "conclusion", "earlier", "lessons")


class Change:
    """Nothing is written until the `with` block of `Store.change` ends without an error."""

    def __init__(self, before: Snapshot, parser: Parser) -> None:
        self.before = before
        self.summary = ""  # as `undo` names it
        self.undoes: int | None = None
        self._contents = dict(before.contents)
        self._parser = parser
        self._snapshot: Snapshot | None = before

    @property
    def snapshot(self) -> Snapshot:
        """With what has been changed so far. It is rebuilt after each change, so a loop asks once, before."""
        self._snapshot = self._snapshot or Snapshot(dict(self._contents), self._parser)
        return self._snapshot

    @property
    def tree(self) -> Tree:
        return self.snapshot.tree

    def fresh(self, branch: Branch) -> Branch:
        """The branch as it is now, for one that was looked up before the lock was taken."""
        if found := self.tree.by_id.get(branch.id):
            return found
        self.tree.refuse_damaged(branch.name)
        raise SessError(f"'{branch.name}' has been removed meanwhile", "see `sess undo --list`")

    def put(self, name: str, data: bytes | None) -> None:
        self._contents.pop(name, None)
        if data is not None:
            self._contents[name] = data
        self._snapshot = None

    def edits(self) -> list[Edit]:
        old, new = self.before.contents, self._contents
        names = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
        return [Edit(name, old.get(name), new.get(name)) for name in names]

    def check(self) -> None:
        """An operation never adds damage: no unreadable file, orphan, cycle or twin."""
        before, after = self.before.tree.problems, self.tree.problems
        if len(after) > len(before):  # counted, since a rename or an edit moves old damage
            added = min(set(after) - set(before), key=str)
            raise SessError(f"this would damage {added}", "nothing was changed; see `sess check`")

    def add(self, record: Branch | LessonFile, body: str = "") -> None:
        name = _path(record)
        if name in self._contents:
            raise SessError(f"{record.file} already exists", "choose another name, or move that file away")
        fields = msgspec.structs.asdict(record)
        self._contents[name] = b""
        self.edit(record, body, **{k: v for k, v in fields.items() if k not in _HIDDEN_FROM_FRONT_MATTER})

    def edit(self, record: Branch | LessonFile, body: str | None = None, /, **fields: Any) -> None:
        """Set the body or keys of the front matter. The rest of the file stays as it was."""
        from sesstree.model.document import Document

        document = Document(self._contents[_path(record)])
        if isinstance(record, Branch) and "id" not in document.fields:
            fields = {"id": record.id, **fields}  # a hand-made file gets its id from its name
        document.update(msgspec.json.decode(msgspec.json.encode(fields)))
        if body is not None:
            document.body = body
        self.put(_path(record), document.encode())

    def edit_body(self, branch: Branch, rewrite: "Callable[[Body], str]", /, **fields: Any) -> Branch:
        branch = self.fresh(branch)
        self.edit(branch, rewrite(body_of(branch)), **fields)
        return self.fresh(branch)

    def text(self, record: Branch | LessonFile) -> str:
        """The file's body."""
        from sesstree.model.document import Document

        return Document(self._contents[_path(record)]).body

    def rename(self, branch: Branch, name: str) -> None:
        if f"{name}.md" in self._contents:
            raise SessError(f"{layout.STORE}/{name}.md already exists", "choose another name")
        # A link by name, written by hand, becomes a link by id.
        tree = self.tree
        for child in tree.children(branch):
            if child.parent != branch.id:
                self.edit(child, parent=branch.id)
        for file in tree.lesson_files:
            if file.branch == branch.id and branch.id.encode() not in self._contents[_path(file)]:
                self.edit(file, branch=branch.id)
        self.edit(branch)  # writes down an id that so far came from its name
        self.put(f"{name}.md", self._contents[_path(branch)])
        self.remove(branch)

    def remove(self, record: Branch | LessonFile) -> None:
        self.put(_path(record), None)

    def bind(self, binding: Binding) -> None:
        self.put(layout.binding(binding.session), msgspec.json.encode(binding))

    def unbind(self, binding: Binding) -> None:
        self.put(layout.binding(binding.session), None)

    def set_checkout(self, branch: Branch, checkout: Checkout | None) -> None:
        self.put(f"{layout.WORKTREES}/{branch.id}.json", msgspec.json.encode(checkout) if checkout else None)


def body_of(branch: Branch) -> "Body":
    from sesstree.model.body import Body

    return Body(branch.body, branch.id, bool(branch.type), branch.moved)


def _path(record: Branch | LessonFile) -> str:
    return record.file.removeprefix(f"{layout.STORE}/")

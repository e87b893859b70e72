"""What the keys that change something do: each asks what it needs, then runs the real action or command."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from sesstree.actions import conclude, fork, launch, switch, undo, writers
from sesstree.actions.fork import Fork
from sesstree.actions.overview import Entry, SessionEntry
from sesstree.actions.project import Project
from sesstree.actions.sessions import short_id
from sesstree.actions.undo import Entry as Operation
from sesstree.errors import SessError
from sesstree.model.branch import Branch, slug
from sesstree.model.transcript import Session
from sesstree.store import templates
from sesstree.views import lines, results
from sesstree.views.browser.commands import Command
from sesstree.views.browser.dialogs import Answers, Choice, Field, Form, entry
from sesstree.views.browser.state import anew
from sesstree.views.lines import Line

if TYPE_CHECKING:
    from sesstree.views.browser.app import Browser

T = TypeVar("T")

_WRITERS = {"its agent": [], "a clean context": ["--fresh"], "no model": ["--offline"]}
_EDITOR = "my editor"


class Verbs:
    """Each public method is one key's. It returns what there is to say, or raises SessError."""

    def __init__(self, app: "Browser", node: Entry | SessionEntry | None) -> None:
        self._app = app
        self._node = node
        self._shown = app.state.branch(node)
        self.project: Project = anew(app.project)

    @property
    def _entry(self) -> Entry:
        assert isinstance(self._node, Entry)
        return self._node

    def _branch(self) -> Branch:
        """The one that was on screen: its name may since have gone to another."""
        branch = self.project.snapshot.tree.named(self._entry.name)
        if self._shown and branch.id != self._shown.id:
            raise SessError(f"'{branch.name}' is now the name of another branch", "look at the tree again")
        return branch

    async def switch(self) -> str:
        node = self._entry
        doubts = [
            *["It is closed, and this reopens it."] * node.closed,
            *["It is open in another terminal. The two will not see each other's turns."] * node.live,
        ]
        if doubts and await self._ask(Form("switch", f"Switch to {node.name}", [" ".join(doubts)])) is None:
            return ""
        done = await self._work(f"Opening {node.name}", lambda: switch.switch(self.project, self._branch()))
        return self._open(done.branch, done.session)

    async def fork(self) -> str:
        node = self._node
        source = node.name if isinstance(node, Entry) else node.id if node else None
        title = (
            f"Fork {short_id(node.id) if isinstance(node, SessionEntry) else source or 'the latest session'}"
        )
        about: Line = ["Take a detour. Only its conclusion comes back."]
        given: Answers | None = {"Name": "", "Question": "", "With": "", "Files": "", "Then": ""}
        while given:
            fields: dict[str, Field] = {
                "Name": entry("debug-auth", given["Name"]),
                "Question": entry("What is it to find out?", given["Question"]),
                "With": Choice(["the history", "only the brief"], given["With"]),
                "Files": Choice(["this checkout", "its own worktree"], given["Files"]),
                "Then": Choice(["open it", "stay here"], given["Then"]),
            }
            if given := await self._ask(Form("fork", title, about, fields)):
                try:
                    made = await self._fork(source, given)
                except SessError as error:
                    about = _refusal(error)
                else:
                    return await self._forked(made, opens=given["Then"] == "open it")
        return ""

    async def _fork(self, source: str | None, given: Answers) -> Fork:
        request = fork.Request(
            given["Name"],
            given["Question"] or None,
            source,
            fresh=given["With"] != "the history",
            worktree=given["Files"] != "this checkout",
        )
        return await self._work("Forking", lambda: fork.fork(self.project, request))

    async def _forked(self, made: Fork, *, opens: bool) -> str:
        self._app.wanted = made.branch.name
        said = [f"Forked {made.branch.name} from {made.parent.name}."]
        if seen := [f"Seen before: {memory.text}" for memory in made.recalled]:
            # Now, not after the detour has been taken again.
            question = Form("open it", f"Open {made.branch.name}", ["\n".join(seen)])
            opens = opens and bool(made.session) and await self._ask(question) is not None
        self.project.remarks[:0] = [*said, *seen]
        return self._open(made.branch, made.session) if made.session and opens else ""

    async def conclude(self) -> str:
        node = self._entry
        fields = {
            "Type": Choice(
                list(templates.paths(self.project.store)), node.type or self.project.settings.type
            ),
            "Writer": Choice([*_WRITERS, _EDITOR] if node.sessions else [_EDITOR]),
        }
        about = "Distil it into one short file." if node.parent else "Concluding a thread closes it."
        if not (given := await self._ask(Form("conclude", f"Conclude {node.name}", [about], fields))):
            return ""
        if given["Writer"] != _EDITOR:
            arguments = ["conclude", f"--type={given['Type']}", *_WRITERS[given["Writer"]], "--", node.name]
            return await self._run(f"Concluding {node.name}", *arguments, can_stop=True)
        job = await self._work("Reading", lambda: conclude.job(self.project, self._branch(), given["Type"]))
        with self._app.aside():
            done = conclude.conclude(job, "edit")
        return "\n".join([f"Wrote {done.branch.file}.", *map(lines.plain, results.doubts(done.doubts))])

    async def merge(self) -> str:
        node = self._entry
        into = self.project.snapshot.tree.open_ancestor(self._branch())
        target = into.name if into else node.parent
        fields = {"Send": Choice(["the conclusion", "only its lessons"])}
        if self.project.snapshot.checkout(self._branch()):
            fields["Code"] = Choice(["leave it", "bring it over"])
        given = await self._ask(Form("merge", f"Merge {node.name} into {target}", [node.summary], fields))
        if not given:
            return ""
        flags = ["--lessons-only"] * (given["Send"] != "the conclusion") + ["--code"] * (
            given.get("Code") == "bring it over"
        )
        return await self._run(f"Merging {node.name}", "merge", f"--into={target}", *flags, "--", node.name)

    async def abandon(self) -> str:
        name = self._entry.name
        about: Line = ["Close this dead end. Only its lesson goes to the parent."]
        lesson = ""
        while given := await self._ask(
            Form(
                "abandon",
                f"Abandon {name}",
                about,
                {"Lesson": entry("Tried X; it failed because Y.", lesson)},
            )
        ):
            lesson = given["Lesson"]
            try:
                return await self._run(
                    f"Abandoning {name}", "abandon", *[f"--lesson={lesson}"] * bool(lesson), "--", name
                )
            except SessError as error:
                about = _refusal(error)
        return ""

    async def adopt(self) -> str:
        session = self._node
        assert isinstance(session, SessionEntry)
        title, fields = (
            f"Make a branch of {short_id(session.id)}",
            {"Name": entry("a new name, or a branch to join")},
        )
        if not (given := await self._ask(Form("adopt", title, [session.title], fields))) or not given["Name"]:
            return ""
        self._app.wanted = slug(given["Name"])
        return await self._run("Adopting", "adopt", f"--session={session.id}", "--", given["Name"])

    async def edit(self) -> str:
        with self._app.aside():
            writers.edit(self.project, self.project.root / self._entry.file)
        return ""

    async def undo(self) -> str:
        """It is named first: the last operation may be another terminal's."""
        if last := self._last_operation():
            if await self._ask(Form("undo", "Undo", [f"Take back: {last.summary}"])) is None:
                return ""
            if self._last_operation() != last:
                raise SessError("something else has happened since, so nothing was undone", "press u again")
        return await self._run("Undoing", "undo")

    async def redo(self) -> str:
        return await self._run("Redoing", "undo", "--redo")

    def _last_operation(self) -> Operation | None:
        standing = (each for each in undo.history(self.project) if not each.undone)
        return next((each for each in standing if each.kind not in ("undo", "redo")), None)

    async def _ask(self, form: Form) -> Answers | None:
        given = await self._app.ask(form)
        self.project.refresh()  # the form may have been open for hours
        if given is not None and self._shown:
            self._branch()
        return given

    async def _work(self, what: str, action: Callable[[], T]) -> T:
        with self._app.busy(what):
            return await asyncio.to_thread(action)

    async def _run(self, what: str, *arguments: str, can_stop: bool = False) -> str:
        command = Command(self.project, *arguments)
        with self._app.busy(what, self._entry.name if can_stop else "", command.stop if can_stop else None):
            succeeded, said = await command.run()
        if succeeded:
            return said
        if command.is_stopped:
            return said or "Stopped."
        remarks, _, refusal = f"\n{said}".rpartition("\nerror: ")
        self.project.remarks += remarks.strip().splitlines()
        raise SessError(*refusal.strip().split("\nhint: ", 1))

    def _open(self, branch: Branch, session: Session) -> str:
        with self._app.aside():
            status = launch.here(self.project, branch, session, [])
        if status:
            raise SessError(
                f"the agent exited with status {status}", f"`sess switch {branch.name}` shows what it says"
            )
        return ""


def _refusal(error: SessError) -> Line:
    return [("error: ", "bold red"), error.message, (f"\n{error.hint}", "dim")]

"""The branches of a project, and what each can see of the others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct, structs

from sesstree.errors import SessError
from sesstree.model.branch import NAME_LIMIT, Branch, Claim, Conclusion, LessonFile, Merge, is_reserved, slug


class Problem(Struct, frozen=True):
    file: str
    line: int
    fault: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.fault}"


class Held(Struct, frozen=True, gc=False):
    """A claim with the file that it stands in."""

    claim: Claim
    branch: Branch | None  # none for a lesson of the whole project
    source: Branch | LessonFile
    at: str


class Finding(Struct, frozen=True, gc=False):
    """What one merge gave its target."""

    branch: Branch
    merge: Merge
    conclusion: Conclusion | None  # none once retracted, or where only lessons went
    lessons: list[Held]

    @property
    def is_remnant(self) -> bool:
        """Its conclusion was retracted. Other lessons, and what was merged into it, still stand."""
        return not self.conclusion and not self.merge.lessons_only

    @property
    def key(self) -> str:
        """A remnant has its own, or a session that is sent it would be corrected and sent it again."""
        kind = "remnant" if self.is_remnant else "merge"
        return f"{kind}:{self.branch.id}:{self.merge.into}:{self.merge.revision}"


class Tree:
    def __init__(
        self,
        branches: Iterable[Branch],
        lesson_files: Iterable[LessonFile] = (),
        problems: Iterable[Problem] = (),
    ) -> None:
        self.problems = list(problems)
        self.by_id: dict[str, Branch] = {}
        self._by_name: dict[str, Branch] = {}
        # Of a file and its copy, the shorter name is the original.
        for branch in sorted(branches, key=lambda branch: (branch.created, len(branch.name), branch.name)):
            if twin := self.by_id.get(branch.id) or self._by_name.get(slug_of(branch)):
                self.problems.append(Problem(branch.file, 1, f"it has the same id or name as {twin.file}"))
            else:
                self.by_id[branch.id] = self._by_name[slug_of(branch)] = branch
        self._parents = self._link()
        self.lesson_files = sorted(
            map(self._with_id, lesson_files), key=lambda file: (file.created, file.name)
        )
        self._children: dict[str, list[Branch]] = defaultdict(list)
        self._merged: dict[str, list[tuple[Branch, Merge]]] = defaultdict(list)
        self._findings: dict[str, list[Finding]] = {}
        self._lesson_files: dict[str, list[LessonFile]] = defaultdict(list)
        for branch in self:
            self._children[parent.id if (parent := self.parent(branch)) else ""].append(branch)
            for merge in branch.merged:
                self._merged[merge.into].append((branch, merge))
        for file in self.lesson_files:
            self._lesson_files[file.branch].append(file)

    def __iter__(self) -> Iterator[Branch]:
        return iter(self.by_id.values())

    def _with_id(self, file: LessonFile) -> LessonFile:
        """A file that was written by hand may give its branch by name."""
        if file.branch and file.branch not in self.by_id and (owner := self.find(file.branch)):
            return structs.replace(file, branch=owner.id)
        return file

    def _link(self) -> dict[str, Branch]:
        """A branch whose parent is missing, or is its own descendant, is reported and shown as a root."""
        parents = {}
        for branch in self:
            if parent := branch.parent and (self.by_id.get(branch.parent) or self.find(branch.parent)):
                parents[branch.id] = parent
            elif branch.parent:
                self.problems.append(
                    Problem(branch.file, 1, f"its parent {branch.parent} is not in the store")
                )
        first_reached_from: dict[str, str] = {}
        for branch in self:
            step: Branch | None = branch
            while step and step.id not in first_reached_from:
                first_reached_from[step.id] = branch.id
                step = parents.get(step.id)
            if step and first_reached_from[step.id] == branch.id:
                self.problems.append(Problem(step.file, 1, "it is its own ancestor"))
                del parents[step.id]
        return parents

    # Names

    def find(self, name: str) -> Branch | None:
        return self._by_name.get(name) or self._by_name.get(slug(name.removeprefix("cc-branches/")))

    def named(self, name: str) -> Branch:
        if branch := self.find(name):
            return branch
        self.refuse_damaged(name)
        from difflib import get_close_matches

        wish = slug(name)
        close = get_close_matches(wish, self._by_name, 1) or [each for each in self._by_name if wish in each]
        guess = f"did you mean '{close[0]}'? " if close else ""
        raise SessError(f"there is no branch named '{name}'", f"{guess}`sess log --all` lists them")

    def refuse_damaged(self, name: str) -> None:
        for problem in self.problems:
            if problem.file.lower() == f"cc-branches/{slug(name)}.md" and not self.find(name):
                raise SessError(f"cannot read {problem}", "repair that file, then run `sess check`")

    def free_name(self, wish: str, taken: Iterable[str] = ()) -> str:
        stem = slug(slug(wish)[: NAME_LIMIT - 5]) or "session"
        used = {*taken, *(problem.file.lower()[len("cc-branches/") : -3] for problem in self.problems)}
        name, number = stem, 1
        while name in self._by_name or name in used or is_reserved(name):
            number += 1
            name = f"{stem.replace('.', '-')}-{number}"
        return name

    # Shape

    def parent(self, branch: Branch) -> Branch | None:
        return self._parents.get(branch.id)

    def children(self, branch: Branch | None) -> list[Branch]:
        """Oldest first. None gives the roots."""
        return self._children.get(branch.id if branch else "", [])

    def lineage(self, branch: Branch) -> list[Branch]:
        """From its thread down to the branch."""
        line = [branch]
        while parent := self.parent(line[-1]):
            line.append(parent)
        return line[::-1]

    def descendants(self, branch: Branch) -> list[Branch]:
        found = list(self.children(branch))
        for descendant in found:
            found.extend(self.children(descendant))
        return found

    def open_ancestor(self, branch: Branch) -> Branch | None:
        return next((above for above in self.lineage(branch)[-2::-1] if not above.is_closed), None)

    # Claims

    def claims(self, branch: Branch | None) -> list[Held]:
        """What was recorded on the branch itself, withdrawn or not. None gives the project's lessons."""
        own = []
        if branch:
            concluded = branch.conclusion.lessons if branch.conclusion else ()
            own = [
                Held(claim, branch, branch, branch.concluded or branch.created)
                for claim in (*branch.notes, *concluded)
            ]
        return own + self._loose_lessons(branch)

    @cached_property
    def all_claims(self) -> list[Held]:
        found = [held for branch in (None, *self) for held in self.claims(branch)]
        for branch in self:
            for earlier in branch.earlier.values():
                found += [Held(lesson, branch, branch, branch.created) for lesson in earlier.lessons]
        return found

    @cached_property
    def withdrawn(self) -> dict[str, Claim]:
        """By key. A lesson that is struck through in one file is withdrawn in all."""
        return {held.claim.key: held.claim for held in self.all_claims if held.claim.withdrawn is not None}

    def lessons(self, branch: Branch | None) -> list[Held]:
        """The standing lessons of the branch's own work."""
        if not branch:
            return self._standing(self._loose_lessons(None))
        return self._lessons_with(branch, None if branch.retracted else branch.conclusion, branch.created)

    def finding(self, branch: Branch, merge: Merge) -> Finding:
        earlier = branch.earlier.get(merge.into)
        retracted = merge.retracted if earlier else branch.retracted
        conclusion = None if retracted else earlier or branch.conclusion
        lessons = self._lessons_with(branch, conclusion, merge.at)
        return Finding(branch, merge, None if merge.lessons_only else conclusion, lessons)

    def merges_into(self, branch: Branch) -> list[Finding]:
        """Oldest first. Remembered, since each ancestor of a nested branch asks again."""
        if branch.id not in self._findings:
            merges = sorted(self._merged.get(branch.id, []), key=lambda pair: pair[1].at)
            self._findings[branch.id] = [self.finding(child, merge) for child, merge in merges]
        return list(self._findings[branch.id])

    def with_nested(self, findings: list[Finding]) -> list[Finding]:
        """Add what had been merged into each, at any depth: it travels up with them."""
        found = list(findings)
        seen = {finding.branch.id for finding in found}
        for finding in found:
            for nested in self.merges_into(finding.branch):
                # What a reopened branch has gained since stays there until it is merged again.
                travelled = finding.branch.is_closed or nested.merge.at <= finding.merge.at
                if travelled and nested.branch.id not in seen:
                    seen.add(nested.branch.id)
                    found.append(nested)
        return found

    def _loose_lessons(self, branch: Branch | None) -> list[Held]:
        files = self._lesson_files.get(branch.id if branch else "", [])
        return [Held(lesson, branch, file, file.created) for file in files for lesson in file.lessons]

    def _lessons_with(self, branch: Branch, conclusion: Conclusion | None, at: str) -> list[Held]:
        in_file = (*(conclusion.lessons if conclusion else ()), *branch.live_notes("lesson"))
        return self._standing(
            [Held(lesson, branch, branch, at) for lesson in in_file] + self._loose_lessons(branch)
        )

    def _standing(self, lessons: list[Held]) -> list[Held]:
        return unique(held for held in lessons if held.claim.key not in self.withdrawn)


def slug_of(branch: Branch) -> str:
    return (
        branch.name if branch.name.replace("-", "").isalnum() and branch.name.islower() else slug(branch.name)
    )


def unique(claims: Iterable[Held]) -> list[Held]:
    first: dict[str, Held] = {}
    for held in claims:
        first.setdefault(held.claim.key, held)
    return list(first.values())

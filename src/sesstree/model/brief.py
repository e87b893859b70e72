"""What a fresh session needs, assembled item by item to fit a budget."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct, structs

from sesstree.model.branch import SECTION_TITLES, Branch, ClaimKind
from sesstree.model.text import count, estimate_tokens
from sesstree.model.tree import Finding, Held, Tree, unique

Kind = ClaimKind | Literal["question", "summary", "git"]
Format = Literal["markdown", "xml"]
Anchored = tuple[str, str]  # a pointer and its anchor
# Says, for each pointer that no longer holds, what became of it.
StaleCheck = Callable[[Sequence[Anchored]], Mapping[Anchored, str]]

# The next step comes last, because models attend least to the middle.
TITLES: dict[Kind, str] = {
    "goal": SECTION_TITLES["goal"],
    "constraint": SECTION_TITLES["constraint"],
    "question": "This branch's question",
    "decision": SECTION_TITLES["decision"],
    "state": SECTION_TITLES["state"],
    "git": "Git",
    "summary": "Merged conclusions",
    "lesson": SECTION_TITLES["lesson"],
    "verify": SECTION_TITLES["verify"],
    "next": SECTION_TITLES["next"],
}
_NEVER_DROPPED = ("goal", "constraint", "question")
_USEFULNESS = ("next", "decision", "state", "lesson", "summary", "git", "verify")
_LEFT_OUT_NOUNS = {"summary": ("summary", "summaries"), "lesson": ("lesson", "")}


class Item(Struct, frozen=True, gc=False):
    kind: Kind
    text: str
    id: str = ""  # what `sess retract` takes
    file: str = ""
    key: str = ""
    anchored: tuple[Anchored, ...] = ()
    stale: str = ""


class Brief(Struct, frozen=True):
    branch: str
    lineage: list[str]  # the names above it, from its thread down
    items: list[Item]
    left_out: dict[str, int] = {}


def gather(tree: Tree, branch: Branch) -> list[Item]:
    """Everything that the brief could hold, oldest first within each kind."""
    lineage = tree.lineage(branch)
    items = []
    for level in lineage:
        for held in tree.claims(level):
            # The next step of the work above is not this branch's.
            kind = held.claim.kind
            if held.claim.withdrawn is None and kind != "lesson" and (kind != "next" or level is branch):
                items.append(_claim_item(held))
    if branch.question:
        items.append(Item("question", branch.question))
    merged = sorted(findings(tree, branch), key=lambda finding: finding.merge.at)
    items += [summary_item(finding) for finding in merged if finding.conclusion]
    lessons = [held for level in (None, *lineage) for held in tree.lessons(level)]
    lessons += [held for finding in merged for held in finding.lessons]
    return items + [_claim_item(held) for held in sorted(unique(lessons), key=lambda held: held.at)]


def findings(tree: Tree, branch: Branch) -> list[Finding]:
    """All that has been merged into the branch or above it."""
    direct = {found.branch.id: found for level in tree.lineage(branch) for found in tree.merges_into(level)}
    return tree.with_nested(list(direct.values()))


def summary_item(finding: Finding) -> Item:
    branch, conclusion = finding.branch, finding.conclusion
    assert conclusion
    anchored = tuple((pointer, branch.anchors.get(pointer, "")) for pointer in conclusion.pointers)
    return Item("summary", conclusion.headline, branch.name, branch.file, finding.key, anchored)


def _claim_item(held: Held) -> Item:
    claim = held.claim
    anchored = tuple((pointer, held.source.anchors.get(pointer, "")) for pointer in claim.pointers)
    return Item(claim.kind, claim.text, claim.id, "", claim.key, anchored)


def lesson_items(lessons: Sequence[Held]) -> list[Item]:
    return [_claim_item(held) for held in unique(lessons)]


def flag(items: Sequence[Item], check: StaleCheck) -> list[Item]:
    stale = check([anchored for item in items for anchored in item.anchored])
    flagged = []
    for item in items:
        faults = [stale[anchored] for anchored in item.anchored if anchored in stale]
        more = f" and {len(faults) - 2} more" if len(faults) > 2 else ""
        flagged.append(structs.replace(item, stale=", ".join(faults[:2]) + more) if faults else item)
    return flagged


def assemble(
    tree: Tree,
    branch: Branch,
    items: Sequence[Item],
    budget: int,
    check: StaleCheck,
    form: Format = "markdown",
) -> Brief:
    frame = Brief(branch.name, [above.name for above in tree.lineage(branch)[:-1]], [])
    # Only what has a chance of a place is held against the code.
    kept = _fit(frame, flag(_fit(frame, items, len(items), budget, form), check), len(items), budget, form)
    left_out = Counter(_left_out_as(item) for item in items) - Counter(_left_out_as(item) for item in kept)
    order = list(TITLES)
    return structs.replace(
        frame, items=sorted(kept, key=lambda item: order.index(item.kind)), left_out=dict(left_out)
    )


def _left_out_as(item: Item) -> str:
    return item.kind if item.kind in _LEFT_OUT_NOUNS else "note"


def _fit(frame: Brief, items: Sequence[Item], total: int, budget: int, form: Format) -> list[Item]:
    """The kinds take turns, newest first, so that no kind starves another; stale items come last."""
    whole = structs.replace(frame, items=list(items))
    if len(items) == total and len(items) <= budget and estimate_tokens(render(whole, form)) <= budget:
        return list(items)
    chosen = {place for place, item in enumerate(items) if item.kind in _NEVER_DROPPED}
    worst_case = dict.fromkeys((*_LEFT_OUT_NOUNS, "note"), total)
    base = structs.replace(frame, items=[items[place] for place in sorted(chosen)], left_out=worst_case)
    room = budget - estimate_tokens(render(base, form))
    seen: Counter[str] = Counter()
    queue = []
    for place, item in reversed(list(enumerate(items))):
        if place not in chosen:
            seen[item.kind] += 1
            turn = place - len(items) if item.kind == "next" else seen[item.kind]
            queue.append((item.kind != "next", bool(item.stale), turn, _USEFULNESS.index(item.kind), place))
    titled = set()
    for *_, place in sorted(queue):
        item = items[place]
        title = "" if item.kind in titled or form == "xml" else f"\n## {TITLES[item.kind]}\n"
        cost = estimate_tokens(f"{title}{line(item, form)}\n")
        if cost <= room:
            room -= cost
            chosen.add(place)
            titled.add(item.kind)
    return [items[place] for place in sorted(chosen)]


def line(item: Item, form: Format = "markdown") -> str:
    if form == "xml":
        attributes = {"id": item.id, "file": item.file, "stale": item.stale}
        return _element(item.kind, attributes, item.text)
    stale = f" [stale: {item.stale}]" if item.stale else ""
    if item.kind == "summary":
        return f"- {item.id}: {item.text} ({item.file}){stale}"
    return f"- {item.text}{stale}" + (f" [{item.id}]" if item.id else "")


def render(brief: Brief, form: Format = "markdown") -> str:
    left_out = ""
    if brief.left_out:
        amounts = [
            count(number, *_LEFT_OUT_NOUNS.get(kind, (kind, ""))) for kind, number in brief.left_out.items()
        ]
        left_out = f"Left out for space: {', '.join(amounts)}. See cc-branches/ or `sess brief {brief.branch} --all`."
    before = [item for item in brief.items if item.kind != "next"]
    last = [item for item in brief.items if item.kind == "next"]
    if form == "xml":
        opening = _element("brief", {"branch": brief.branch, "under": " > ".join(brief.lineage)}, "")
        lines = [opening.removesuffix("</brief>"), *(line(item, form) for item in before)]
        lines += [_element("left_out", {}, left_out)] if left_out else []
        return "\n".join([*lines, *(line(item, form) for item in last), "</brief>"])
    title = f"# Brief: {' > '.join([*brief.lineage, brief.branch])}"
    return "\n\n".join(filter(None, [title, *_sections(before), left_out, *_sections(last)]))


def _sections(items: Sequence[Item]) -> list[str]:
    groups: dict[Kind, list[str]] = {}
    for item in items:
        groups.setdefault(item.kind, [f"## {TITLES[item.kind]}"]).append(line(item))
    return ["\n".join(lines) for lines in groups.values()]


def _element(name: str, attributes: Mapping[str, str], text: str) -> str:
    from html import escape

    pairs = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items() if value)
    return f"<{name}{pairs}>{escape(text, quote=False)}</{name}>"

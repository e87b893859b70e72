"""Whether a new question has been here before."""

import math
import re
from collections import Counter

from msgspec import Struct

from sesstree.model.tree import Tree, unique

_COMMON = frozenset(
    """about after again all and any are because been before but can could debug did does fail failed fails find fix
    for from get has have how into its make need needs not our out should still than that the their them then there
    this tried try use using was were what when where whether which while who why will with work would you""".split()  # noqa: SIM905
)
_ENDINGS = re.compile(r"(?<=...)(ation|ing|ies|ed|es|e|s|y)$")
_WORD = re.compile(r"[\u3040-\u9fff]+|[^\W_]{3,}")
_LIKENESS = 0.45


class Memory(Struct, frozen=True):
    id: str  # a branch's name, or a lesson's id
    branch: str
    text: str


def recall(tree: Tree, question: str, limit: int = 2) -> list[Memory]:
    """Conclusions and lessons that share at least two of the question's words, and about half its weight."""
    wanted = _terms(question)
    if len(wanted) < 2:
        return []
    known = [
        (Memory(branch.name, branch.name, found.headline), f"{branch.name} {branch.question} {found.summary}")
        for branch in tree
        if (found := branch.conclusion) and not branch.retracted
    ]
    for held in unique(held for branch in (None, *tree) for held in tree.lessons(branch)):
        name, asked = (held.branch.name, held.branch.question) if held.branch else ("", "")
        about = "" if held.branch and held.branch.conclusion else asked
        known.append((Memory(held.claim.id, name, held.claim.text), f"{about} {held.claim.text}"))
    shared = [(memory, wanted & _terms(text)) for memory, text in known]
    frequency = Counter(term for _, terms in shared for term in terms)
    weight = {term: math.log(2 + len(known) / max(frequency[term], 1)) for term in wanted}
    scored = [(sum(map(weight.__getitem__, terms)), memory) for memory, terms in shared if len(terms) >= 2]
    enough = _LIKENESS * sum(sorted(weight.values())[:6])
    return [memory for score, memory in sorted(scored, key=lambda pair: -pair[0])[:limit] if score >= enough]


def _terms(text: str) -> set[str]:
    terms: set[str] = set()
    for word in set(_WORD.findall(text.casefold())) - _COMMON:
        if "\u3040" <= word[0] <= "\u9fff":  # written without spaces: take pairs
            terms.update(word[place : place + 2] for place in range(len(word) - 1))
        else:
            terms.add(_ENDINGS.sub("", word))
    return terms

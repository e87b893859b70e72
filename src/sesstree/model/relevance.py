"""How much a text has to do with a task: BM25 over word stems, with names counting extra."""

import math
import re
from collections.abc import Iterable

_FILLER = frozenset(
    re.findall(
        r"\w+",
        "about add after all also and any are because before but can could does fix for from get has have "
        "how into its make more must new not only our out should than that the their them then there they "
        "this too use was what when where which while why will with without would you",
    )
)
_MOST_TERMS = 40
_NAME_WEIGHT = 2.0


def terms(task: str) -> list[str]:
    """The task's stems. `refreshToken` and `refresh_token` give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", task).lower()
    words = [word for word in re.findall(r"[^\W_]+", spaced) if word not in _FILLER]
    stems = []
    for word in words:
        if re.search("[\u3040-\u9fff]", word):  # written without spaces
            stems += [word[at : at + 2] for at in range(max(1, len(word) - 1))]
        elif len(word) > 2:
            stems.append(re.sub(r"(?<=\w{4})(?:ations?|ions?|[eo]rs?|ing|ies|ed|es|ly|[esy])$", "", word))
    return list(dict.fromkeys(stems))[:_MOST_TERMS]


def scores(stems: list[str], documents: Iterable[tuple[str, str]]) -> list[float]:
    """A score for each (name, text), 0 if it has none of the stems. One text is in memory at a time."""
    rows = []
    for name, text in documents:
        lower, title = text.lower(), name.lower()
        rows.append((len(text), [lower.count(stem) for stem in stems], [stem in title for stem in stems]))
    usual_length = max(1, sum(length for length, _, _ in rows)) / max(1, len(rows))
    holders = [sum(bool(counts[n] or named[n]) for _, counts, named in rows) for n in range(len(stems))]
    rarities = [math.log(1 + (len(rows) - held + 0.5) / (held + 0.5)) for held in holders]
    result = []
    for length, counts, named in rows:
        parts = [
            rarity * (2.2 * times / (times + 0.3 + 0.9 * length / usual_length) + _NAME_WEIGHT * in_name)
            for rarity, times, in_name in zip(rarities, counts, named, strict=True)
        ]
        # Several of the task's words say more than one of them many times.
        result.append(sum(parts) * math.sqrt(sum(map(bool, parts))))
    return result

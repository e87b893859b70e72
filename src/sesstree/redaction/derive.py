"""Reading Kingfisher's rules, and working out the keywords that each one needs."""

import re
import warnings
from collections.abc import Iterable
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from kingfisher_sdk import Rules

from sesstree.redaction.catalog import Catalog

# Made for source files, the rules want a quote or a space after a key. In prose, punctuation follows.
_END_IN_CODE = r"""(?:\\?['"\x60]|[\s;]|\\[nr]|$)"""
_END_ANYWHERE = r"(?:[^\w-]|$)"
# A rule that needs no more than one of these takes `cache key: <hash>` for a secret. See named.py.
_COMMON_NAMES = {"key", "secret", "token", "access"}
_MOST_KEYWORDS = 40


def derive() -> Catalog:
    rules = Rules(cache=False)
    catalog: Catalog = {}
    for rule in (rules.detail(entry["id"]) for entry in rules.metadata()):
        # Hidden rules find a key's companions, such as account names; others apply to certain files only.
        if not rule["visible"] or rule["path"]:
            continue
        pattern = rule["detection_regex"].replace(_END_IN_CODE, _END_ANYWHERE).removeprefix("(?x)")
        pattern = re.sub(r",\d{4,}\}", ",}", pattern)  # RE2 counts to 1,000 at most
        needed = keywords(pattern)
        group = rule["betterleaks_secret_group"] or 0
        # Passwords in URLs are for places.py, which knows every scheme and costs less to start.
        if not needed & _COMMON_NAMES and needed != {"://"}:
            for keyword in needed:
                catalog.setdefault(keyword, []).append((pattern, group, _shortest_secret(pattern, group)))
    return catalog


def keywords(pattern: str) -> set[str]:
    """Lower-case strings of which every match holds one. The empty string if none is known."""
    try:
        return _needed(parse(pattern))
    except re.error:
        return {""}


def _shortest_secret(pattern: str, group: int) -> int:
    try:
        tree = parse(pattern)
    except re.error:
        return 0
    widths = [tree.getwidth(), *tree.state.groupwidths[1:]]
    if not group and any(kind is _parser.SUBPATTERN and value[0] == 1 for kind, value in tree):
        group = 1
    # Enough to rule out a hash. A longer secret may have a space in it.
    return min(70, int(widths[group][0] if group else min(least for least, _ in widths)))


def parse(pattern: str) -> Any:
    """The syntax tree of an RE2 pattern, less its flags."""
    plain = re.sub(r"\(\?[a-z-]+\)", "", pattern).replace(r"\z", r"\Z").replace("[:alnum:]", "a-zA-Z0-9")
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(plain)


def _needed(sequence: Iterable[tuple[Any, Any]]) -> set[str]:
    choices, run = [], {""}
    for node in sequence:
        spellings = _spellings([node])
        if spellings and len(run) * len(spellings) <= _MOST_KEYWORDS:
            run = {start + end for start in run for end in spellings}
            choices.append(run)
            continue
        run = spellings or {""}
        choices.append(run)
        kind, value = node
        if kind is _parser.SUBPATTERN or (kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[0]):
            choices.append(_needed(value[-1]))
        elif kind is _parser.BRANCH:
            choices.append(set().union(*map(_needed, value[1])))
    return max(choices, key=_rarity, default={""})


def _rarity(words: set[str]) -> tuple[int, int]:
    # A common name is worse than any other three characters, and better than punctuation.
    lengths = (5 if word in _COMMON_NAMES else 2 * len(word) for word in words)
    return min(*lengths, 14), -len(words)


def _spellings(sequence: Iterable[tuple[Any, Any]]) -> set[str] | None:
    """Every string that the sequence matches, if there are few."""
    result = {""}
    for kind, value in sequence:
        options: set[str] | None = None
        if kind is _parser.LITERAL:
            options = {chr(value).lower()}
        elif kind is _parser.IN and all(member is _parser.LITERAL for member, _ in value):
            options = {chr(code).lower() for _, code in value}
        elif kind is _parser.SUBPATTERN:
            options = _spellings(value[-1])
        elif kind is _parser.BRANCH and all(branches := [_spellings(branch) for branch in value[1]]):
            options = {word for branch in branches for word in branch or ()}
        if not options or len(result) * len(options) > _MOST_KEYWORDS:
            return None
        result = {start + end for start in result for end in options}
    return result

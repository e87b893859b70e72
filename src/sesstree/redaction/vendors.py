"""Credentials known by their shape, from Kingfisher's rule set."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from sesstree.redaction.opaque import is_opaque, opaque_runs
from sesstree.redaction.spans import Span, united

# How far from a key the rules look for the vendor's name, or for the rest of the key.
_BEFORE, _AFTER = 160, 80


def find(text: str, lower: str) -> Iterator[Span]:
    """Ordinary text has no opaque run, or none that is long enough for a rule whose keyword is near."""
    windows = united((max(0, start - _BEFORE), end + _AFTER) for start, end in opaque_runs(text))
    if not windows:
        return
    from sesstree.redaction.catalog import rules_by_keyword

    nearby = "\n".join(lower[start:end] for start, end in windows)
    longest = max(map(len, nearby.split()))
    rules = {
        (pattern, group)
        for keyword, found in rules_by_keyword().items()
        if keyword in nearby
        for pattern, group, shortest in found
        if shortest <= longest
    }
    # An escaped line break or tab, as in JSON, ends a word.
    data = text.encode("ascii", "replace").replace(rb"\n", b" \n").replace(rb"\t", b"  ")
    for pattern, group in rules:
        for match in _compiled(pattern).finditer(data):
            groups = [group] if group else range(1, match.re.groups + 1)
            start, end = next((match.span(number) for number in groups if match[number]), match.span())
            if end - start < 12 and len(match[0].split()) == 1:
                start, end = match.span()  # the group is only a part of the key
            secret = text[start:end].rstrip(" \t\r\n\"'`,.;)")
            # Several lines are a block around a secret, and the other rules take the secret alone.
            if "\n" not in secret and is_opaque(secret):
                yield start, start + len(secret)


@cache
def _compiled(pattern: str) -> Any:
    # The rules are written for an engine that never backtracks. With `re`, some take cubic time.
    import re2  # type: ignore[import-untyped]

    return re2.compile(pattern.encode())

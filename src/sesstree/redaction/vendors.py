"""Credentials known by their shape, from Kingfisher's rule set."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from sesstree.redaction.opaque import is_opaque, opaque_runs
from sesstree.redaction.spans import Span, united

# How far from a key the rules look for the vendor's name, or for the rest of the key.
_BEFORE, _AFTER = 160, 80


def find(text: str) -> Iterator[Span]:
    """Ordinary text stops at the first of two sieves: it has no opaque run, or no keyword near one."""
    windows = united((max(0, start - _BEFORE), end + _AFTER) for start, end in opaque_runs(text))
    if not windows:
        return
    from sesstree.redaction.catalog import rules_by_keyword

    nearby = "\n".join(text[start:end] for start, end in windows).lower()
    rules = {rule for keyword, found in rules_by_keyword().items() if keyword in nearby for rule in found}
    # One byte for each character, so that offsets carry over.
    data = text.encode("ascii", "replace")
    for pattern, group in rules:
        for match in _compiled(pattern).finditer(data):
            groups = [group] if group else range(1, match.re.groups + 1)
            start, end = next((match.span(number) for number in groups if match[number]), match.span())
            secret = text[start:end]
            # What has spaces is a block around a secret, and context.py takes the secret alone.
            if len(secret.split()) == 1 and is_opaque(secret):
                yield start, end


@cache
def _compiled(pattern: str) -> Any:
    # The rules are written for an engine that never backtracks. With `re`, some take cubic time.
    import re2  # type: ignore[import-untyped]

    return re2.compile(pattern.encode())

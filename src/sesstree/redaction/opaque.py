"""Telling what a machine generated from words, names and paths."""

import re
from collections.abc import Iterator

from sesstree.redaction.spans import Span

# The shortest secret in the rule set has 14 characters.
_RUN = re.compile(r"[A-Za-z0-9_+/=.:~-]{14,}")
_MARKER = re.compile(r"sess:\w{12}\.?")
_PIECE = re.compile(r"[A-Za-z0-9]+")
# Words with perhaps a version, or a small number.
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,12})(?:[A-Z][a-z]{2,14})*+\d{0,3}|\d{1,8}")


def opaque_runs(text: str) -> Iterator[Span]:
    """Long runs that are not made of words and small numbers: keys, but also hashes and ids."""
    for run in _RUN.finditer(text):
        if not is_wordy(run[0]) and len(set(run[0])) > 4 and not _MARKER.fullmatch(run[0]):
            yield run.span()


def is_wordy(text: str) -> bool:
    return all(map(_WORDS.fullmatch, _PIECE.findall(text)))


def is_opaque(text: str) -> bool:
    return any(opaque_runs(text))

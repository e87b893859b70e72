"""The one redactor for text that sess commits, injects or exports."""

from collections.abc import Sequence

from sesstree.redaction import named, places, vendors
from sesstree.redaction.paths import relative_paths
from sesstree.redaction.spans import PLACEHOLDER, blank

__all__ = ["PLACEHOLDER", "redact", "redact_personal"]


def redact(text: str, roots: Sequence[str] = (), home: str = "", *, keep_lines: bool = False) -> str:
    """Replace credentials, make paths under `roots` relative and write `home` as `~`.

    A second pass changes nothing. Lines are kept, except those of a private key: `keep_lines` leaves
    those blank, for text whose lines are numbered.
    """
    # A replacement can bring a further value within reach of a name, so go on until nothing changes.
    while True:
        # One character for each of the text's, so that offsets carry over.
        lower = text.encode("ascii", "replace").lower().decode()
        spans = [span for rules in (vendors, named, places) for span in rules.find(text, lower)]
        clean = relative_paths(blank(text, spans, keep_lines), roots, home)
        if clean == text:
            return text
        text = clean


def redact_personal(text: str) -> str:
    """Replace e-mail addresses and phone, card, account and national id numbers."""
    from sesstree.redaction import personal

    return blank(text, personal.find(text))

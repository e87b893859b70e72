"""Credentials known by where they stand, and shapes that the rule set lacks.

Every repeat here is bounded or cannot be entered twice, so the time is linear.
"""

import re
from collections.abc import Callable, Iterator

from sesstree.redaction.named import is_literal
from sesstree.redaction.opaque import is_opaque, is_wordy
from sesstree.redaction.spans import Span


def _is_generated(value: str) -> bool:
    return not is_wordy(value)


_BREAK = r"(?:[\s\"'`,+>#]|\\+[rn])"
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_BREAK}{{1,80}}+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,100}}){{0,4}}"
    # A line of the key may be numbered, or marked as in a diff. The key may be cut short.
    rf"(?:(?:{_BREAK}|\d{{1,6}}[\t→:]|-(?!-)){{0,80}}+[A-Za-z0-9+/=]{{16,}}+)++"
    r"(?:[^-]{0,120}+-{5,6}END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?)"
)
# Model providers' and GitHub's keys at any length, since people paste them cut short, and keys with no rule.
_PREFIXES = ("sk-", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "whsec_", "GOCSPX-", "ya29.")

# Lower-case text without which the pattern cannot match; the pattern; a test for its group.
_RULES: list[tuple[str, str, Callable[[str], bool]]] = [
    ("private key", _PRIVATE_KEY, bool),
    ("@", r"""://[^\s:/@"'`]{0,128}:([^\s/"'`]{1,256})@[\w\[]""", is_literal),
    ("@", r"://([\w-]{20,256})@\w", is_opaque),
    ("bearer ", r"(?i:bearer) ([\w.~+/=-]{8,}[\w=])", _is_generated),
    (
        "authorization",
        r"""(?i)(?<![a-z])authorization\\?["']?\]?[:=, ]{1,4}"""
        r"""\\?["']?(?:[a-z-]{3,12} )?([\w.~+/=:-]{8,}[\w=])""",
        _is_generated,
    ),
    ("cookie:", r"""(?i:cookie): ([\w.-]{1,80}=[^\n"'`\\]+)""", is_opaque),
    ("curl", r""" (?:-u|--user)[ =]?["']?[\w.@+-]{0,128}:(?!\d{1,5}\s)([^\s"'`]{4,})""", is_literal),
    *(
        (tool, rf"""{tool}[^\n|;&]{{0,200}}? {flag}["']?([^\s"'`]{{4,}})""", is_literal)
        for tool, flag in (
            *(("mysql", "-p"), ("mariadb", "-p"), ("redis-cli", "-a ")),
            *(("sshpass", "-p ?"), ("docker login", "-p ?")),
        )
    ),
    *(
        (prefix.lower(), rf"({re.escape(prefix)}(?<![^\W_nt]{re.escape(prefix)})[\w-]{{20,}})", is_opaque)
        for prefix in _PREFIXES
    ),
    (":aa", r"(?<!\d)(\d{8,10}:AA[\w-]{33})", is_opaque),  # a Telegram bot
    # The secret half of an AWS key has no shape of its own.
    *(
        (start.lower(), rf"(?s){start}[A-Z2-7]{{16}}.{{1,80}}?(?<![\w/+])([\w/+]{{40}})(?![\w/+])", is_opaque)
        for start in ("AKIA", "ASIA")
    ),
]


def find(text: str, lower: str) -> Iterator[Span]:
    for hint, pattern, is_secret in _RULES:
        if hint in lower:
            yield from (found.span(1) for found in re.finditer(pattern, text) if is_secret(found[1]))

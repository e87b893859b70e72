"""Credentials known by where they stand: after a name, in a URL, a header or a command.

The rule set knows vendors' keys. It has no rule for a password that a person chose, for the key of an
unknown service, or for a key that was cut short. Every repeat here is bounded or cannot be entered twice.
"""

import re
from collections.abc import Callable, Iterator

from sesstree.redaction.opaque import is_opaque, is_wordy
from sesstree.redaction.spans import Span

_PASSWORD = r"pass(?:word|wd|phrase|code)|(?<=[_.-])(?:pass|pwd|pw)|(?<=;)pwd|secret(?:[_-]?key(?:_base)?)?"
_KEY = (
    r"token|credentials?|(?<![a-z])auth|(?<=[?&])(?:key|sig)|(?<=[?&-])signature|session_?id(?==)"
    r"|(?:api|access|account|app|auth|client|encryption|license|master|private|service|signing|subscription)"
    r"[_ -]?key(?:-data)?|(?-i:_KEY)"
)
_VALUE = (
    r"""(?:\\?(?P<quote>["'`])(?P<quoted>(?:(?!\\?(?P=quote))[^\n]){1,4096}+)\\?(?P=quote)"""
    r"""|["'`]?(?P<bare>[^\s"'`\\]++))"""
)
_LINK = (
    r"""(?:\\?["'`]|\*\*)?\]?(?P<link>(?:: ?str)?[ \t]{0,40}(?::=|=>|[:=])(?:\*\*)?[ \t]{0,40}|>| is:? | )"""
)
_NAMED = rf"(?i)(?=[_acekmlpst])(?:(?P<password>{_PASSWORD})|{_KEY}){_LINK}"
_NAME_HINTS = ("pass", "pw", "secret", "token", "credential", "auth", "key", "sig", "session")

# A variable, a template's gap, a mask, a path, a URL, or our own placeholder.
_REFERENCE = (
    r"\$[({]|\$[A-Za-z_]+\d?$|[{<\[(]|%[(s]|%\w+%|[*x.…#-]+$|[~.]{0,2}/[\w.-]+/|\w+://|.*(?:\.\.\.|…)$"
)
_CODE = (
    r"[*&!-]{0,2}[A-Za-z_][\w.]*(?:[(\[<]|::|->|\?\.)|[\w./-]+\.\w+:\d+|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+!?$"
)
_NOT_A_PASSWORD = (
    r"(?i).*(?:pass|secret|your|example|redacted)[a-z_ -]*$"
    r"|(?:true|false|none|null|yes|string|required|optional|undefined|unchanged|incorrect|disabled)$"
)


def find(text: str) -> Iterator[Span]:
    lower = text.lower()
    if any(hint in lower for hint in _NAME_HINTS):
        yield from _named_values(text)
    for hints, pattern, is_secret in _PLACES:
        if any(hint in lower for hint in hints):
            yield from (found.span(1) for found in re.finditer(pattern, text) if is_secret(found[1]))


def _named_values(text: str) -> Iterator[Span]:
    value_at, examined = re.compile(_VALUE).match, 0
    for name in re.finditer(_NAMED, text):
        if name.end() < examined or not (value := value_at(text, name.end())):
            continue
        start, end = value.span("quoted" if value["quote"] else "bare")
        before = text[max(0, name.start() - 40) : name.start()]
        if not value["quote"]:
            end = start + len(_trimmed(value["bare"]))
            examined = end - 40
        if _is_secret(text[start:end], name, before, bool(value["quote"]), text[end : end + 1]):
            yield start, end


def _trimmed(value: str) -> str:
    """An unquoted value, less the next field of a query or connection string and closing punctuation."""
    value = re.split(r"[&;,][\w -]{1,40}=|</", value, maxsplit=1)[0]
    return value.rstrip(".,;:)]}")


def _is_secret(value: str, name: re.Match[str], before: str, quoted: bool, after: str) -> bool:
    link = name["link"]
    if len(value) < 4 or re.match(_REFERENCE, value):
        return False
    if not quoted and re.match(_CODE, value) and (not is_opaque(value) or "(" in value):
        return False
    if " " not in value and is_opaque(value):
        return True
    is_flag = bool(re.search(r"(?:^|\s)--[\w-]*$", before))
    has_digit = bool(re.search(r"[A-Za-z][^A-Za-z]{0,9}\d|\d[A-Za-z]", value))
    if not name["password"]:
        return link != " " and len(value) >= 8 and has_digit and " " not in value and not is_wordy(value)
    if re.match(_NOT_A_PASSWORD, value):
        return False
    if link.strip() in ("", "is", "is:", ">") and not is_flag:
        return (has_digit and len(value) >= 8 and " " not in value) or (link == ">" and after == "<")
    is_setting = link == "=" and (name[0].isupper() or before.endswith((";", "&", "?", ".")))
    if quoted:
        return value == value.strip() and (" " not in value or ("=" in link and not value[0].isupper()))
    if is_setting or has_digit or value.isdigit() or (is_flag and not value.isupper() and value[0] != "-"):
        return True
    is_yaml = (
        link == ": " and after in ("", "\r", "\n") and bool(re.search(r"(?:^|\n)[ \t]*[\w.-]*$", before))
    )
    return is_yaml and len(value) >= 8 and value.islower() and "_" not in value


def _is_literal(value: str) -> bool:
    return not re.match(_REFERENCE, value) and not re.match(_NOT_A_PASSWORD, value)


def _is_generated(value: str) -> bool:
    return not is_wordy(value)


_BREAK = r"(?:[\s\"'`,+>#]|\\+[rn])"
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_BREAK}{{1,80}}+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{1,100}}){{0,4}}"
    # A line of the key may be numbered, or marked as in a diff.
    rf"(?:(?:{_BREAK}|\d{{1,6}}[\t→:]|-(?!-)){{0,80}}+[A-Za-z0-9+/=]{{16,}}+)++"
    r"(?:[^-]{0,120}+-{5,6}END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?)"
)
_PLACES: list[tuple[tuple[str, ...], str, Callable[[str], bool]]] = [
    (("private key",), _PRIVATE_KEY, bool),
    (("://",), r"""://[^\s:/@"'`]{0,128}:([^\s/"'`]{1,256})@[\w\[]""", _is_literal),
    (("://",), r"://([\w-]{20,256})@\w", is_opaque),
    (("bearer ",), r"(?i:bearer) +([\w.~+/=-]{8,}[\w=])", _is_generated),
    (
        ("authorization",),
        r"""(?i)authorization\\?["']?\]?[:=, ]{1,4}\\?["']?(?:[a-z-]{3,12} )?([\w.~+/=:-]{8,}[\w=])""",
        _is_generated,
    ),
    (("cookie:",), r"""(?i:cookie): ([\w.-]{1,80}=[^\n"'`\\]+)""", is_opaque),
    (("curl",), r"""\s(?:-u|--user)[ =]?["']?[\w.@+-]{0,128}:(?!\d{1,5}\s)([^\s"'`]{4,})""", _is_literal),
    (
        ("mysql", "mariadb", "sshpass", "redis-cli", "docker login"),
        r"(?:(?:mysql|mariadb)[^\n|;&]{0,200}? -p|(?:sshpass|docker login[^\n|;&]{0,200}?) -p ?"
        r"""|redis-cli[^\n|;&]{0,200}? -a )["']?([^\s"'`]{4,})""",
        _is_literal,
    ),
    # Keys of model providers and GitHub, which agents' users handle daily, at any length.
    (("sk-", "gh", "github_pat_"), r"(?<![\w-])((?:sk-|gh[opsur]_|github_pat_)[\w-]{20,})", is_opaque),
    # The secret half of an AWS key has no shape of its own.
    (("akia", "asia"), r"(?s)A[KS]IA[A-Z2-7]{16}.{1,80}?(?<![\w/+])([A-Za-z0-9/+]{40})(?![\w/+])", is_opaque),
]

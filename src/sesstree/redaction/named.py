"""Values that follow the name of a credential: in settings, code, queries, flags and prose.

The rule set knows vendors' keys. It has no rule for a password that a person chose, or for the key of an
unknown service. Patterns are compiled when first needed, and each is cheap to reject.
"""

import re
from collections.abc import Iterator

from sesstree.redaction.opaque import is_opaque, is_wordy
from sesstree.redaction.spans import Span

# For lower-case text. Each name starts with a letter, which lets the engine skip ahead.
_NAME = (
    r"(pass(?:word|wd|phrase|code)?|pwd?|secret(?:[_-]?key(?:_base)?)?"
    r"|token|credentials?|auth|key(?:-data)?|sig(?:nature)?|session_?id)"
    r"""(?:\\{0,7}["'`]|\*\*)?\]?((?:: ?str)?[ \t]{0,40}(?::=|=>|[:=])(?:\*\*)?[ \t]{0,40}|>| is:? | )"""
    # A short word after a space is prose.
    r"(?!(?<=\w )(?<!password )[a-z-]{1,14}[.,:;)]?\s)"
)
_VALUE = r"""(\\{0,7}["'`])((?:(?!\1)[^\n]){1,4096}+)\1|(?:\\{0,7}["'`])?([^\s"'`\\]++)"""
_KINDS_OF_KEY = (
    *("api", "access", "account", "app", "auth", "client", "encryption", "license", "master", "private"),
    *("service", "signing", "subscription", "?", "&"),
)
_LONGEST_MASK = 8
_NEXT_FIELD = r"[&;,][\w -]{1,40}=|</|\)?\]\("
# A variable, a template's gap, a mask, a path, a URL, or our own placeholder.
_REFERENCE = r"\$[({]|\$[A-Za-z_]+\d?$|[{<\[(]|%[(s]|%\w+%|[*x.…#-]+$|[~.]{0,2}/[a-z_.-]+/|\w+://"
# A call, an index or a generic type; a pointer; an attribute.
_CODE = (
    r"[*&!-]{0,2}[A-Za-z_][\w.]*(?:[(\[<]|::|->|\?\.)|[\w./-]+\.\w+:\d+|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+!?$"
)
# The end of a line or of a quotation, or the id that follows a note in a brief.
_ENDING = r"""[ \t]{0,8}(?:[\r\n]|\Z)|[\\"'`]| \[[0-9a-f]{6}\]"""
_STAND_INS = {"pass", "passwd", "password", "pwd", "secret", "your", "yourpassword", "example", "redacted"}
_PLAIN_WORDS = {"true", "false", "none", "null", "string", "required", "optional", "undefined", "unchanged"}
_PLAIN_WORDS |= {"incorrect", "disabled", "omit", "include", "same-origin", "option", "options", "flag"}


def find(text: str, lower: str) -> Iterator[Span]:
    examined = 0
    for name in re.finditer(_NAME, lower):
        before = lower[max(0, name.start() - 40) : name.start()]
        word = text[name.start() : name.end(1)]
        if name.end() < examined or not _names_a_credential(word, before, name[2]):
            continue
        if not (value := re.compile(_VALUE).match(text, name.end())):
            continue
        quoted = bool(value[1])
        start, end = value.span(2 if quoted else 3)
        if not quoted:
            if field := re.compile(_NEXT_FIELD).search(text, start, end):
                end = field.start()
            # Names inside a long value are passed over, or the time would be quadratic.
            examined = end - 40 if value.end() - start < 4096 else value.end()
            end = start + len(text[start:end].rstrip(".,;:)]}"))
        if _is_secret(text[start:end], word, name[2], before, text[end : end + 10], quoted):
            yield start, end


def is_literal(value: str) -> bool:
    """Not a reference to a password, nor what a manual puts in its place."""
    lower = value.lower()
    words = re.split("[-_ ]", lower)
    stands_in = is_wordy(value) and not _STAND_INS.isdisjoint(words[-1:] if _has_digit(value) else words)
    return not (stands_in or lower in _PLAIN_WORDS or _is_reference(value))


def _is_reference(value: str) -> bool:
    """`sk-…` is a mask, but a whole password can also stand where a text was shortened."""
    return (value.endswith("…") and len(value) <= _LONGEST_MASK) or bool(re.match(_REFERENCE, value))


def _names_a_credential(word: str, before: str, link: str) -> bool:
    match word.lower():
        case "key" | "key-data":
            return before.rstrip("_- ").endswith(_KINDS_OF_KEY) or (word == "KEY" and before.endswith("_"))
        case "pass" | "pw" | "pwd":
            return before.endswith(("_", ".", ";")) and link != " "
        case "sig" | "signature":
            return before.endswith(("?", "&", "-")) and link == "="
        case "sessionid" | "session_id":
            return word.lower() == "sessionid" and word != "sessionId" and link == "="
        case "auth":
            return not before[-1:].isalpha() and link != " "
    return True


def _is_secret(value: str, word: str, link: str, before: str, after: str, quoted: bool) -> bool:
    if len(value) < 4:
        return False
    is_password = word.lower().startswith(("p", "secret"))
    is_flag = link in (" ", "=") and before.rsplit(" ", 1)[-1].startswith("--")
    in_prose = link.strip() in ("", "is", "is:") and not is_flag
    if (in_prose or not is_password) and (
        len(value) < 8 or " " in value or not _stands_out(value, is_password)
    ):
        return False
    if _is_reference(value):
        return False
    is_setting = link == "=" and (word.isupper() or before.endswith((";", "&", "?", ".")))
    if not quoted and re.match(_CODE, value) and not _is_like_code(value, is_setting and is_password):
        return False
    if " " not in value and is_opaque(value):
        return True
    if not is_password:
        return not in_prose and _has_digit(value)
    if not is_literal(value):
        return False
    if in_prose or link == ">":
        return link != ">" or after.startswith("<")
    if quoted:
        return value == value.strip() and (" " not in value or ("=" in link and not value[0].isupper()))
    if is_flag:
        return not value.isupper() and value[0] != "-" and not after.startswith("`")
    if is_setting or _has_digit(value) or value.isdigit():
        return True
    is_yaml = link == ": " and (value.endswith("…") or bool(re.match(_ENDING, after)))
    return is_yaml and len(value) >= 8 and value.islower() and "_" not in value


def _stands_out(value: str, is_password: bool) -> bool:
    return not is_wordy(value) or (is_password and _has_digit(value))


def _is_like_code(value: str, in_env_file: bool) -> bool:
    """A secret that happens to read as code: one with dots in it, or a password with a bracket."""
    return (is_opaque(value) and "(" not in value) or (in_env_file and bool(re.match(r"[^\W_]*\d", value)))


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))

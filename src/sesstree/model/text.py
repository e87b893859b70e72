"""Measuring and trimming text."""

import re
import time

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_UNPRINTABLE = re.compile(f"{_ESCAPE_SEQUENCE}|{_CONTROL}")
_WORD = "".join(map(chr, range(ord("!"), ord("~") + 1)))  # scripts without spaces can be cut anywhere
_STUB = 12  # what is shown of a word that is longer than the whole line
_SENTENCE_END = r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)[.!?][)\"'*`]*(?=\s)|[。！？]"
_SENTENCE_LIMIT = 300


def printable(text: str) -> str:
    """Drop what a terminal would obey or UTF-8 cannot carry. Newlines and tabs stay."""
    return text if text.isprintable() else _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = one_line(head(text, limit * 4))
    if len(line) <= limit and len(text) <= limit * 4:
        return line
    return (head(line, limit - 1).rstrip() or text.lstrip()[: min(_STUB, limit - 1)]) + "…"


def head(text: str, limit: int) -> str:
    """The start of a text. It never ends inside a word: the redactor would not know half a credential."""
    is_inside = len(text) > limit and text[limit] in _WORD
    return text[:limit].rstrip(_WORD) if is_inside else text[:limit]


def tail(text: str, limit: int) -> str:
    return head(text[-limit - 1 :][::-1], limit)[::-1]


def first_sentence(text: str) -> str:
    end = re.search(_SENTENCE_END, text)
    return shorten(text[: end.end()] if end else text, _SENTENCE_LIMIT)


def estimate_tokens(text: str) -> int:
    """Four ASCII characters to a token, and a token for every two further bytes of other scripts."""
    further_bytes = 0 if text.isascii() else len(text.encode("utf-8", "replace")) - len(text)
    return (len(text) + 2 * further_bytes + 3) // 4


def utf16_length(text: str) -> int:
    """The unit in which agents cap hook output."""
    return len(text.encode("utf-16-le", "replace")) // 2


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def age(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit} ago"
    return "just now"

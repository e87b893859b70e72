"""What a search asks for, and the part of a text that answers it."""

import re
import unicodedata
from functools import cache

from msgspec import Struct

from sesstree.model.text import one_line, printable

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: a run of these is not one word.
_UNSPACED = (
    ("\u0e00", "\u0eff"),
    ("\u1000", "\u109f"),
    ("\u1780", "\u17ff"),
    ("\u3005", "\u9fff"),
    ("\uac00", "\ud7a3"),
    ("\U00020000", "\U0003ffff"),
)
_SENTENCE_MARKS = ",.;:?!'\"`“”‘’。、"
_SHORTEST_PREFIX = 4
_EXCERPT = 150
_LEAD = 40
_MATCHES_WEIGHED = 200


class Term(Struct, frozen=True):
    text: str  # folded
    words: list[str]
    is_prefix: bool

    @property
    def is_literal(self) -> bool:
        """`C++`, `--force` and `=>` mean more than their letters."""
        return not (self.text[0].isalnum() and self.text[-1].isalnum())


@cache
def _is_unspaced(letter: str) -> bool:
    return any(first <= letter <= last for first, last in _UNSPACED)


@cache
def _plain(letter: str) -> str:
    """Lower case, in ordinary width, and without a Latin accent."""
    parts = unicodedata.normalize("NFKD", letter)
    if parts[0].isascii() and all(map(unicodedata.combining, parts[1:])):
        return parts[0].lower()
    return unicodedata.normalize("NFKC", letter)[0].lower()[0]


def folded(text: str) -> str:
    """As long as `text`, so that a match in one is at the same place in the other."""
    return text.lower() if text.isascii() else "".join(map(_plain, text))


def spelled(text: str) -> str:
    """The text as the index takes it: each letter of a script without spaces is a word of its own."""
    if text.isascii():
        return text
    foreign = text.encode().translate(None, bytes(range(128))).decode()
    if not any(map(str.isalpha, foreign)):
        return text
    return folded(text).translate({ord(each): f" {each} " for each in folded(foreign) if _is_unspaced(each)})


def terms(query: str) -> list[Term]:
    """Words, and phrases in double quotes. Nothing else is syntax."""
    found = []
    query = folded(unicodedata.normalize("NFC", printable(query)))
    for phrase, word in dict.fromkeys(re.findall(r'(?<!\S)"([^"]*\w[^"]*)"(?!\S)|(\S+)', query)):
        text = one_line(phrase) or word.rstrip(_SENTENCE_MARKS).lstrip("'\"`“‘") or word
        words = re.findall(r"[^\W_]+", spelled(text))
        is_prefix = not phrase and text[-1].isalpha() and len(words[-1]) >= _SHORTEST_PREFIX
        found.append(Term(text, words, is_prefix))
    return found


def expression(wanted: list[Term]) -> str:
    """For FTS5; "" if no term has a word. The alternatives add no hits: they rank exact ones higher."""
    worded = [term for term in wanted if term.words]
    phrases = [f'"{" ".join(term.words)}"' for term in worded]
    parts = [
        f"({each} OR {each}*)" if term.is_prefix else each for term, each in zip(worded, phrases, strict=True)
    ]
    return " AND ".join(parts) + (f" OR {' + '.join(phrases)}" * 2 if len(phrases) > 1 else "")


def excerpt(text: str, wanted: list[Term]) -> tuple[str, list[tuple[int, int]]]:
    """One line from where most of the terms meet, and the places of the matches in it."""
    line = one_line(printable(text))
    plain = folded(line)
    matches = sorted(
        (*match.span(), number)
        for number, term in enumerate(wanted)
        for match in list(re.finditer(_pattern(term, plain), plain))[:_MATCHES_WEIGHED]
    )

    def company(place: int) -> int:
        first = matches[place][0]
        return len({term for _, end, term in matches[place : place + 20] if end <= first + _EXCERPT - _LEAD})

    best = matches[max(range(len(matches)), key=company)][0] if matches else 0
    start = max(min(best - _LEAD, len(line) - _EXCERPT), 0)
    start = line.find(" ", start - 1, best) + 1 or start if start else 0
    end = start + _EXCERPT
    end = max(line.rfind(" ", end - 20, end + 1), 0) or end if end < len(line) else len(line)
    lead = "…" if start else ""
    shift = len(lead) - start
    marks: list[tuple[int, int]] = []
    for first, last, _ in matches:
        if start <= first < end and not (marks and first + shift < marks[-1][1]):
            marks.append((first + shift, min(last, end) + shift))
    return lead + line[start:end] + "…" * (end < len(line)), marks


def _pattern(term: Term, plain: str) -> str:
    if not term.words or (term.is_literal and term.text in plain):
        return re.escape(term.text)
    before = "(?<![a-z0-9])" if term.words[0].isascii() else ""
    after = "[a-z0-9]*" if term.is_prefix else "(?![a-z0-9])" if term.words[-1].isascii() else ""
    return before + r"[\W_]*".join(term.words) + after


def holds(text: str, literals: list[str]) -> bool:
    # Folding is slow outside ASCII, so it is spared the texts that lack the symbols.
    if not all(
        each in text for literal in literals for each in literal if each.isascii() and not each.isalnum()
    ):
        return False
    plain = one_line(folded(text))
    return all(literal in plain for literal in literals)

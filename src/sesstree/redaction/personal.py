"""Personal data that has a recognisable form. A bare number in code is never taken for it."""

import re
from collections.abc import Iterator

from sesstree.redaction.spans import Span

_EMAIL = re.compile(
    r"(?<![\w.%+/\\-])\w[\w.%+-]{0,63}+@(?:[^\W_][\w-]{0,62}+\.){1,8}(?P<top>[a-zA-Z]{2,24})"
    r"(?![\w(@-]|:[\w~/])"
)
_NOT_A_PERSON = re.compile(r"git@|no-?reply@|.*[@.]example\.(?:com|org|net)$", re.IGNORECASE)
# Names reserved for examples, and what follows the `@` in `icon@2x.png` or `a@b.shape`.
_NOT_A_DOMAIN = {"example", "invalid", "test", "localhost", "local", "service", "shape", "png", "jpg", "jpeg"}
_NOT_A_DOMAIN |= {"svg", "gif", "webp", "js", "ts", "css", "json", "tgz", "patch"}

_START, _END = r"(?<![\w.+/-])", r"(?![\w-]|\.\d)"
_PHONE = re.compile(
    rf"{_START}(?<![)\]])(?:\+[1-9]\d{{0,2}}(?:[ .-]?\(\d{{1,4}}\))?(?:[ .-]?\d){{6,12}}"
    rf"|(?:\([2-9]\d\d\) ?|[2-9]\d\d-)\d{{3}}-\d{{4}}){_END}"
)
_NAMED_NUMBER = re.compile(
    r"(?i)(?<![a-z])(?:(?:tele)?phone|mobile|tel|fax|ssn|passport|national[_ ]id|aadhaar|cpf)"
    r"(?:[_ ]?(?:number|no))?"
    r"""["']?[ :=]{1,4}["']?([A-Z]{0,2}[+(]?\d(?:[ .()-]{0,2}\d){6,14})(?!\w)"""
)
_CARD = re.compile(
    rf"{_START}(?:4\d|5[1-5]|2[2-7]|3[47]|6[025])\d\d([ -]?)\d{{4}}(?:(?:\1\d{{4}}){{2}}|\d\d\1\d{{5}}){_END}"
)
_IBAN = re.compile(rf"{_START}[A-Z]{{2}}\d\d(?: ?[A-Z0-9]{{4}}){{2,7}}(?: ?\d{{1,3}})?{_END}")
# A US social security number, or a UK national insurance number.
_NATIONAL_ID = re.compile(
    rf"{_START}(?:(?!000|666|9)\d{{3}}-\d\d-\d{{4}}|[A-CEGHJ-PR-TW-Z]{{2}}(?: ?\d\d){{3}} ?[A-D]){_END}"
)


def find(text: str) -> Iterator[Span]:
    for found in _EMAIL.finditer(text):
        if found["top"].lower() not in _NOT_A_DOMAIN and not _NOT_A_PERSON.match(found[0]):
            yield found.span()
    yield from (found.span() for found in _PHONE.finditer(text) if _is_phone(found[0]))
    yield from (found.span(1) for found in _NAMED_NUMBER.finditer(text))
    yield from (found.span() for found in _CARD.finditer(text) if _passes_luhn(found[0]))
    yield from (found.span() for found in _IBAN.finditer(text) if _is_iban(found[0]))
    yield from (found.span() for found in _NATIONAL_ID.finditer(text))


def _is_phone(number: str) -> bool:
    """Not a signed decimal, nor a signed 32-bit integer."""
    return sum(map(str.isdigit, number)) >= 10 and not re.fullmatch(r"\+(?:\d+\.\d+|\d{10})", number)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _is_iban(number: str) -> bool:
    plain = number.replace(" ", "")
    return len(plain) >= 15 and int("".join(str(int(sign, 36)) for sign in plain[4:] + plain[:4])) % 97 == 1

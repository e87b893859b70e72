"""Reading JSON-lines transcripts, where one bad line must not cost the rest."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec

T = TypeVar("T")

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(line: bytes, decoder: "msgspec.json.Decoder[T]") -> T | None:
    """The record, or None. Invalid UTF-8 and lone surrogates, which agents do write, become U+FFFD."""
    try:
        return decoder.decode(line)
    except (msgspec.ValidationError, RecursionError):
        return None
    except ValueError:
        pass
    try:
        text = json.dumps(json.loads(line.decode("utf-8-sig", "replace")), ensure_ascii=False)
        return decoder.decode(_LONE_SURROGATE.sub("\ufffd", text))
    except (ValueError, RecursionError):
        return None


def records(lines: Iterable[bytes], decoder: "msgspec.json.Decoder[T]", warnings: list[str]) -> Iterator[T]:
    """The records of a file opened in binary. A last line that is still being written is no damage."""
    damaged = []
    for number, line in enumerate(lines, 1):
        if (record := decode(line, decoder)) is not None:
            yield record
        elif line.endswith(b"\n") and line.strip():
            damaged.append(number)
    if damaged:
        more = f" and {len(damaged) - 1} more" if len(damaged) > 1 else ""
        warnings.append(f"could not read line {damaged[0]}{more}")

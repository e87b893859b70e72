"""A file that people edit: YAML front matter above Markdown. An edit leaves every other line as it was."""

import codecs
import re
from collections.abc import Mapping

from sesstree.errors import Damage
from sesstree.model import yaml_text

_LINE_END = re.compile(r"(\r\n|\r|\n)")
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_RULE = re.compile(r"^[ \t]*---[^\S\n]*(?:\n|\Z)", re.MULTILINE)
_OUR_KEY = re.compile(r"^[ \t]*(?:id|parent|status|branch|created|sections)[ \t]*:", re.MULTILINE)
_TITLE_LIMIT = 1000  # characters above the front matter


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Damage(data.count(b"\n", 0, error.start) + 1, "it is not saved as UTF-8") from None
    if "\0" in text:
        raise Damage(text.count("\n", 0, text.index("\0")) + 1, "it holds a NUL, so it is not UTF-8 text")
    text = _LINE_END.sub("\n", text)
    if (conflict := _CONFLICT.search(text)) and text.find("\n>>>>>>> ", conflict.end()) > 0:
        raise Damage(text.count("\n", 0, conflict.start()) + 1, "it has git conflict markers")
    return text


class Document:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.text = decode(data)
        self._opening, self._front, self._closing, self.body = _split(self.text)
        self.fields = yaml_text.load(self._front, self._opening.count("\n") + 1)

    def update(self, fields: Mapping[str, object]) -> None:
        """Set top-level keys; None, "" and empty collections remove theirs."""
        for key, value in fields.items():
            self._front = yaml_text.with_key(self._front, key, value)
        if self._front or self._opening:
            self._opening = self._opening or "---\n"
            self._closing = (self._closing.rstrip("\n") or "---") + "\n"

    def encode(self) -> bytes:
        """Each line ends as it did. A new or blank line ends as the one above it."""
        pieces = _LINE_END.split(self._data.decode("utf-8-sig"))
        ends = {line: end for line, end in zip(pieces[::2], pieces[1::2], strict=False) if line}
        end = pieces[1] if len(pieces) > 1 else "\n"
        *lines, last = (self._opening + self._front + self._closing + self.body).split("\n")
        ended = []
        for line in lines:
            end = ends.get(line, end)
            ended.append(line + end)
        mark = codecs.BOM_UTF8 if self._data.startswith(codecs.BOM_UTF8) else b""
        return mark + "".join([*ended, last]).encode()


def _split(text: str) -> tuple[str, str, str, str]:
    """All down to the first `---`, the YAML, the second `---`, and the body."""
    opening = _RULE.search(text)
    if not opening:
        return "", "", "", text
    closing = _RULE.search(text, opening.end())
    is_on_top = not text[: opening.start()].strip()
    if is_on_top and not closing:
        raise Damage(1, "its front matter has no closing ---")
    if closing:
        front = text[opening.end() : closing.start()]
        # Below a title, two rules are front matter only if they hold a key of ours.
        if is_on_top or (opening.start() <= _TITLE_LIMIT and _OUR_KEY.search(front)):
            return text[: opening.end()], front, closing[0], text[closing.end() :]
    return "", "", "", text

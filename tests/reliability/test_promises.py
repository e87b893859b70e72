"""The page of promises names only tests that exist."""

import re
from pathlib import Path

TESTS = Path(__file__).parents[1]
PAGE = TESTS.parent / "docs/reliability.md"


def test_every_test_named_on_the_page_exists():
    """A name with no file is in the file named last."""
    named = re.findall(r"`(?:([\w/]+\.py)::)?(test_\w+)`", PAGE.read_text("utf-8"))
    assert named
    source = ""
    for file, name in named:
        source = (TESTS / file).read_text("utf-8") if file else source
        assert f"\ndef {name}(" in source, name


def test_every_row_names_a_test():
    rows = re.findall(r"(?m)^\| \w+ \| Test \|\n.*\n((?:\|.*\n)+)", PAGE.read_text("utf-8"))
    assert rows and all("::test_" in row for table in rows for row in table.splitlines())

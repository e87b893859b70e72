"""A store of each released format opens whole. Never edit a fixture: add one for the next format."""

import shutil
from pathlib import Path

import pytest

from support import loop


@pytest.fixture(autouse=True)
def store(box):
    shutil.copytree(Path(__file__).with_name("format-1"), box.store)
    lines = "".join(f"expiry_number_{n} = compute_expiry({n})\n" for n in range(1, 6))
    box.write("src/token.py", f"import time\n{lines}")


def test_format_1_opens_whole(box):
    assert {name: (each["parent"], each["status"]) for name, each in loop.branches(box, "--all").items()} == {
        "main": (None, "open"),
        "debug-auth": ("main", "concluded"),
        "try-redis": ("main", "abandoned"),
        "rate-limits": ("main", "open"),
    }
    assert [(item["id"], item["text"]) for item in box.json("brief", "main")["items"]] == [
        ("67f5e2", "Ship OAuth login."),
        ("5a9366", "Never log tokens."),
        ("cc580b", "Login works."),
        ("debug-auth", "Expiry is compared in local time (src/token.py:3)."),
        ("d04dcb", "Tried a leeway in src/token.py:4; it failed because the offset is whole hours."),
        ("7dccc4", "Tried Redis; it failed because CI has no server."),
        ("6c65d5", "Tried npm; it failed because the lock file is pnpm's."),
        ("44b4ff", "pytest -q"),
        ("ac469f", "Add a test."),
    ]
    assert box.json("show", "debug-auth")["branches"][0]["summary"] == "The cache is affected too."
    assert [each["state"] for each in box.json("check")["pointers"]] == ["ok", "ok"]
    refusal = box.refused(
        "conclude", "rate-limits", "-t", "incident", "-f", "-", stdin="## Summary\nNone do."
    )
    assert "`## Impact` is missing" in refusal


@pytest.mark.parametrize("command", ["log", "brief", "lesson Tried-it", "fork more", "merge debug-auth"])
def test_a_newer_format_is_refused_and_left_as_it_is(box, command):
    box.write("cc-branches/config.yaml", "format: 2\nunheard_of: [1]\n")
    before = {path: path.read_bytes() for path in box.store.rglob("*.md")}
    assert "is format 2; this sess reads up to 1" in box.refused(*command.split())
    assert {path: path.read_bytes() for path in box.store.rglob("*.md")} == before

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesstree.model.pointer import Pointer, find, parse, rewrite, without_lines


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Compared in local time (src/auth/token.py:88).", ["src/auth/token.py:88"]),
        ("`a.py:1-3`, **b.rs:4**, a.py:1-3 and ./c.sh:5–7.", ["a.py:1-3", "b.rs:4", "c.sh:5-7"]),
        ("[the check](src/a.py:3) and [b.py:4](https://example.com/b.py:4)", ["src/a.py:3", "b.py:4"]),
        ("Makefile:3, ci/Dockerfile:3, .gitignore:2", ["Makefile:3", "ci/Dockerfile:3", ".gitignore:2"]),
        ("`my docs/read me.md:3` and `café.py:1`", ["my docs/read me.md:3", "café.py:1"]),
        ("`vim src/a.py:3`, `error: b.py:4`, `x` then c.py:5`", ["src/a.py:3", "b.py:4", "c.py:5"]),
        ("app/(shop)/[id]/page.tsx:9 and bin/deploy:4", ["app/(shop)/[id]/page.tsx:9", "bin/deploy:4"]),
        ("src/a.ts:12:5: error", ["src/a.ts:12"]),
        ("问题在src/a.py:3处，见 文档/说明.md:4", ["src/a.py:3", "文档/说明.md:4"]),
        (r"src\a.py:3 ../up.py:1 /etc/a.conf:2", ["src/a.py:3", "../up.py:1", "/etc/a.conf:2"]),
    ],
)
def test_finds(text, expected):
    assert [str(pointer) for pointer in find(text)] == expected


@pytest.mark.parametrize(
    "text",
    [
        "https://example.com:8080/a.py:3 http://x.y/z?file=a.py:3 postgres://me@db.prod:5432",
        "localhost:3000 127.0.0.1:80 db.internal:5432 api.example.com:443 [::1]:80",
        "at 12:30, 2024-01-02T10:11:12, 16:9, 1.5:1, v1.2.3:4",
        "image:3 key:12 python:3.11 library/redis:7 ghcr.io/me/app.v:2 node:20-alpine build:3",
        "a.py:0 a.py:9-3 a.py:3x a.py:1.5 a.py:12345678901234",
    ],
)
def test_leaves_alone(text):
    assert find(text) == []


def test_parse():
    assert parse("my dir/run:3-4") == Pointer("my dir/run", 3, 4)
    assert [parse(text) for text in ("a.py", ":3", "a.py:4-3", "a\nb.py:1", "http://a:80")] == [None] * 5


def test_rewrites_whole_pointers_all_at_once():
    moves = {"a.py:1": "a.py:2", "a.py:2": "a.py:3"}
    assert (
        rewrite("a.py:1 a.py:2 a.py:12 a.py:1-2 b/a.py:1", moves) == "a.py:2 a.py:3 a.py:12 a.py:1-2 b/a.py:1"
    )


@pytest.mark.parametrize("text", ["See a.py:1.", "See `a.py:1`."])
def test_a_move_to_a_path_with_spaces_is_still_the_same_lesson(text):
    moved = rewrite(text, {"a.py:1": "my code/b.py:7"})
    assert find(moved) == [Pointer("my code/b.py", 7, 7)]
    assert without_lines(moved) == without_lines(text) != without_lines("Saw a.py:1.")


@given(st.lists(st.sampled_from(["a", ".py", ":1", "-2", "/", "`", " ", "(", "]", "\n", "://"])).map("".join))
def test_what_is_found_parses_back(text):
    assert all(parse(str(pointer)) == pointer for pointer in find(text))
    assert rewrite(text, {}) == text


@pytest.mark.parametrize("unit", ["a", "a:1 ", "`", "a/]", "://"])
def test_long_input(unit):
    assert find(unit * 50_000 + "\nz.py:1") == [Pointer("z.py", 1, 1)]

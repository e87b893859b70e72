"""What a query finds, and how a hit is shown."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesstree.actions.project import Project
from sesstree.actions.search import Found, search
from sesstree.model import query
from sesstree.views import lines
from sesstree.views import search as view
from support.drivers.claude_log import Log

TEXTS = [
    "The authentication token expires early",
    "an expired token is refused early on",
    "Written in C++ with std::vector",
    "plain C has no vector",
    "pass --force to overwrite",
    "by brute force",
    "x => x * 2",
    "認証トークンの有効期限が切れた",
    "用户登录失败因为token过期",
    "로그인이 실패했습니다",
    "เข้าสู่ระบบไม่ได้",
    "Ошибка ВХОДА",
    unicodedata.normalize("NFD", "Café Müller"),
    "लॉगिन विफल रहा",
    "call get_user_by_id(7) in src/auth/db.py:88",
    "NEAR AND NOT text: done 🎉",
    "error 4012",
    "before\0afterwards",
]


@pytest.fixture
def find(box):
    log = Log(box)
    for text in TEXTS:
        log.user(text)
        log.assistant("ok")
    return lambda words: search(Project(box.project, box.env), words, 0)


def test_queries_in_any_script_and_punctuation(find):
    expected = {
        "TOKEN early": [0, 1],
        '"token expires"': [0],
        "auth expires?": [0],
        "C++": [2],
        "std::vector": [2],
        "--force": [4],
        "force": [4, 5],
        "=>": [6],
        "*": [6],
        "有効期限": [7],
        "期有": [],
        "登录": [8],
        "败": [8],
        "token过期": [8],
        "로그인": [9],
        "ระบบ": [10],
        "ошибка входа": [11],
        "cafe müller": [12],
        "विफल": [13],
        "get_user_by_id": [14],
        "auth/db.py:88": [14],
        "overwrite()": [4],
        "NEAR AND NOT text:": [15],
        "🎉": [15],
        "401": [],
        "afterwards": [17],
        '"': [],
    }
    found = {words: find(words).hits for words in expected}
    assert {words: sorted(hit.turn - 1 for hit in hits) for words, hits in found.items()} == expected
    assert [words for words, hits in found.items() if not all(hit.highlights for hit in hits)] == []


def test_words_side_by_side_rank_higher(box):
    log = Log(box)
    for text in ("connection reset by peer", "reset the connection", *"abcdefgh"):
        log.user(text)
        log.assistant("ok")
    assert [hit.turn for hit in search(Project(box.project, box.env), "connection reset", 0).hits] == [1, 2]


@given(words=st.text(st.sampled_from("\"'*^:-+(){}\\%_ aAéßİﬁ語ั\u0301\0\x1b①ｱ🎉"), min_size=1, max_size=12))
def test_no_query_is_a_syntax_error(find, words):
    if query.terms(words):
        assert isinstance(find(words), Found)


def test_the_excerpt_is_where_the_words_meet():
    text = "alpha " + "filler " * 100 + "Alphabet\n\x1b[31mbeta" + " filler" * 100
    shown, marks = query.excerpt(text, query.terms("alpha beta"))
    assert [shown[first:last] for first, last in marks] == ["Alphabet", "beta"]
    assert shown.startswith("…filler ") and shown.endswith(" filler…") and len(shown) < 160


def test_wide_excerpts_wrap_and_keep_their_highlights(find):
    rows = view.hits(find("有効期限"), 20)[1:]
    assert len(rows) > 1 and all(lines.width(lines.plain(row)) <= 20 for row in rows)
    assert "".join(span[0] for row in rows for span in row if isinstance(span, tuple)) == "有効期限"

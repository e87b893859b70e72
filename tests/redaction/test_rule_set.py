"""The cached rules and their sieves, held against Kingfisher's own scanner."""

import random
import re
import string
import sys
from re import _parser

import pytest
from kingfisher_sdk import Rules, Scanner

from sesstree.redaction import catalog, derive, redact, vendors

PRINTABLE = string.ascii_letters + string.digits + string.punctuation + " "
CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}


def members(items):
    parts = {
        _parser.NEGATE: lambda _: "^",
        _parser.LITERAL: lambda code: re.escape(chr(code)),
        _parser.RANGE: lambda ends: "-".join(re.escape(chr(code)) for code in ends),
        _parser.CATEGORY: lambda name: CATEGORIES[str(name).removeprefix("CATEGORY_")],
    }
    return re.findall(f"[{''.join(parts[kind](value) for kind, value in items)}]", PRINTABLE) or ["\n"]


def example(tree, chance):
    """A random string that the pattern matches, anchors aside."""
    text = ""
    for kind, value in tree:
        if kind is _parser.LITERAL:
            text += chr(value)
        elif kind is _parser.IN:
            text += chance.choice(members(value))
        elif kind in (_parser.ANY, _parser.NOT_LITERAL):
            text += chance.choice(string.ascii_letters)
        elif kind is _parser.SUBPATTERN:
            text += example(value[-1], chance)
        elif kind is _parser.BRANCH:
            text += example(chance.choice(value[1]), chance)
        elif kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT):
            least, most, body = value
            # A generated secret is long, whatever the least that its rule accepts.
            times = max(least, 24) if most > 200 else chance.choice((least, most) if least > 14 else (most,))
            if body[0][0] is _parser.IN and len(body) == 1:
                text += "".join(chance.choices(members(body[0][1]), k=times))
            else:
                text += "".join(example(body, chance) for _ in range(times))
    return text


@pytest.fixture(scope="module")
def library():
    return Rules(cache=False)


def test_nothing_that_the_scanner_finds_survives(library):
    scanner, chance = Scanner(library, base64=False), random.Random(1)
    exercised, survivors = set(), []
    # The rule for private keys takes any characters for a body. Real keys are in test_redact.py.
    for entry in (entry for entry in library.metadata() if entry["id"] != "betterleaks.private-key"):
        tree = derive.parse(library.detail(entry["id"])["detection_regex"])
        for _ in range(3):
            line = f"It failed with {example(tree, chance)}\n"
            for finding in scanner.scan(line):
                if finding.visible:
                    exercised.add(finding.rule_id)
                    if finding.secret in redact(line):
                        survivors.append((finding.rule_id, line))
    assert not survivors, "\n".join(map(repr, survivors))
    assert len(exercised) > 350


def test_every_rule_compiles_and_has_a_keyword():
    rules = catalog.rules_by_keyword()
    assert "" not in rules
    patterns = {pattern for found in rules.values() for pattern, _, _ in found}
    assert len([vendors._compiled(pattern) for pattern in patterns]) > 400


@pytest.mark.parametrize(
    ("pattern", "keywords"),
    [
        (r"\b(gh[po]_[a-z]{36})", {"ghp_", "gho_"}),
        (r"(?i)(?:Acme|roadrunner)[ =]([a-z]{32})", {"acme ", "acme=", "roadrunner ", "roadrunner="}),
        (r"(?:optional)?ab[0-9]{20}", {"ab"}),
        (r"vendor|[0-9]{20}", {""}),
    ],
)
def test_keywords_are_those_that_no_match_can_lack(pattern, keywords):
    assert derive.keywords(pattern) == keywords


def test_ordinary_text_loads_no_rules_and_a_key_only_the_cached_ones(box):
    catalog.rules_by_keyword()
    script = (
        "import sys; from sesstree.redaction import redact; redact(sys.argv[1]);"
        "print(*sorted({'re2', 'kingfisher_sdk', 'sesstree.redaction.catalog'} & set(sys.modules)))"
    )
    prose = "The token expires early (src/auth/refresh_token.py:88), since 3f78685. sess:0123456789ab"
    assert box.run(sys.executable, "-c", script, prose).stdout.split() == []
    key = "glpat-" + "aB3dE5fG7hI9jK1lM2nO"
    assert box.run(sys.executable, "-c", script, key).stdout.split() == ["re2", "sesstree.redaction.catalog"]


def test_a_damaged_or_unwritable_cache_is_passed_over(box, monkeypatch):
    (box.temp / "file").touch()
    monkeypatch.setattr(catalog, "_folders", lambda: [str(box.temp / "file/rules"), str(box.temp / "rules")])
    monkeypatch.setattr(derive, "derive", lambda: {"first": []})
    load = catalog.rules_by_keyword.__wrapped__
    assert load() == {"first": []}
    monkeypatch.setattr(derive, "derive", lambda: {"second": []})
    assert load() == {"first": []}
    (cached,) = (box.temp / "rules").iterdir()
    cached.write_bytes(cached.read_bytes()[:3])
    assert load() == {"second": []}

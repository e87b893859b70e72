"""A file as people save it gives the same result as a clean one."""

import re
import textwrap

import pytest

from sesstree.errors import Damage
from sesstree.model.body import LIKELY_KEYS
from sesstree.model.claims import KINDS
from sesstree.model.document import decode
from sesstree.model.template import blank, fit
from sesstree.store import parsing, templates
from sesstree.store.store import Store

LESSONS = [
    "Tried a leeway; it failed because the offset is 2 h.",
    "Tried café time; it failed because of 時差.",
]
CONCLUSION = f"""\
## Summary

Expiry is compared in local time. It began in März.

## Cause

The clock is naive.

## Lessons

- {LESSONS[0]}
- {LESSONS[1]}

## Open questions

Is the cache affected?
"""
THREAD = """\
## Goal

- Ship café login.

## Constraints

- Never log tokens.
- Never log names.

## Next

- Add a test.
"""
FRONT = "---\nid: b1\nstatus: concluded\ntype: investigation\nquestion: no\ncreated: 2027-01-04\n---\n\n"
TEMPLATE = """\
---
description: no
sections:
  - title: Résumé
    required: Yes
    says: 2027-01-04
  - Risks
---
Be brief.
"""


def headings(replacement):
    return lambda text: re.sub(r"^## (.*)", replacement, text, flags=re.MULTILINE)


def bullets(replacement):
    return lambda text: re.sub(r"^- ", replacement, text, flags=re.MULTILINE)


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 3),
    "bom": lambda text: "\ufeff" + text,
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "pasted from the web": lambda text: re.sub(
        r"(?m)^ +|(?<=\w:) (?=\w)", lambda s: "\xa0" * len(s[0]), text
    ),
    "blank lines on top": lambda text: "\n\n" + text,
    "no last line end": str.rstrip,
    "a title": lambda text: "# Notes on login\n\n" + text,
    "a comment on top": lambda text: "# by Ana\n" + text,
}
TYPED = {
    "upper case": headings(lambda found: found[0].upper()),
    "lower case": headings(lambda found: found[0].lower()),
    "level 1": headings(r"# \1"),
    "level 3": headings(r"### \1"),
    "colon": headings(r"## \1:"),
    "closing hashes": headings(r"## \1 ##"),
    "no space": headings(r"##\1"),
    "numbered": headings(r"## 1. \1"),
    "emoji": headings(r"## 🔍 \1"),
    "comment": headings(r"## \1 <!-- keep short -->"),
    "bold": headings(r"**\1**"),
    "bold with a colon": headings(r"**\1:**"),
    "bold in a heading": headings(r"## **\1**"),
    "label": headings(r"\1:"),
    "underlined": headings(r"\1\n-----"),
    "text after the label": lambda text: re.sub(r"## (.*)\n\n(?!- )", r"**\1:** ", text),
    "first heading higher": lambda text: text[1:],
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "indented": lambda text: textwrap.indent(text, "  "),
    "numbered items": bullets("1. "),
    "stars": bullets("*   "),
    "word processor's bullets": bullets("•\t"),
    "dashes": bullets("– "),
    "no-break spaces": bullets("-\xa0"),
    "tight bullets": bullets("-"),
    "indented items": bullets("    - "),
    "check boxes": bullets("- [ ] "),
    "no bullets": bullets(""),
    "wrapped": lambda text: text.replace("; it", ";\n  it").replace(" log ", " log\n"),
    "a plain title": lambda text: "Login\n=====\n\n" + text,
    "a title like a section": lambda text: "# Decision: local time\n\n" + text,
}
SENT = {
    "fenced": lambda text: f"```markdown\n{text}```\n",
    "fenced with chat": lambda text: f"# Login\n\nHere it is:\n\n```\n{text}```\n\nAnything else?",
    "chat": lambda text: f"Sure, here it is.\n\n{text}\nLet me know if you need more.\n",
    "front matter": lambda text: f"---\ntitle: Login\nsummary: short\n---\n{text}",
    "much indented": lambda text: textwrap.indent(text, "      "),
}


@pytest.fixture
def investigation(box):
    return templates.load(Store(box.project), "investigation")


def stored(form, body):
    return parsing.branch(
        "auth", (SAVED[form](FRONT + body) if form in SAVED else FRONT + TYPED[form](body)).encode()
    )


def test_a_given_conclusion(investigation):
    for form, change in (SAVED | TYPED | SENT).items():
        draft = fit(investigation, decode(change(CONCLUSION).encode()))
        found = {section.title: " ".join(section.text.split()) for section in draft.sections}
        assert (form, draft.faults, found) == (
            form,
            [],
            {
                "Summary": "Expiry is compared in local time. It began in März.",
                "Cause": "The clock is naive.",
                "Lessons": f"- {LESSONS[0]} - {LESSONS[1]}",
                "Open questions": "Is the cache affected?",
            },
        )


def test_a_conclusion_in_the_store():
    for form in SAVED | TYPED:
        branch = stored(form, CONCLUSION)
        found = branch.conclusion
        assert (form, branch.id, branch.question, branch.notes) == (form, "b1", "no", ())
        assert (form, found.summary) == (form, "Expiry is compared in local time. It began in März.")
        assert (form, [lesson.text for lesson in found.lessons]) == (form, LESSONS)


def test_a_thread():
    clean = parsing.branch("main", (FRONT + THREAD).encode()).notes
    assert [(note.kind, note.text) for note in clean] == [
        ("goal", "Ship café login."),
        ("constraint", "Never log tokens."),
        ("constraint", "Never log names."),
        ("next", "Add a test."),
    ]
    for form in {*SAVED, *TYPED} - {"a title like a section"}:  # in a thread, that is a decision
        assert (form, stored(form, THREAD).notes) == (form, clean)


def test_a_lesson_file():
    listed = "".join(f"- {lesson}\n" for lesson in LESSONS)
    front = "---\nbranch: b1\n---\n"
    texts = [change(front + listed) for change in SAVED.values()]
    texts += [front + change(f"## Lessons\n\n{listed}") for change in TYPED.values()]
    for text in texts:
        found = parsing.lesson_file("a", text.encode())
        lessons = [lesson.text for lesson in found.lessons]
        assert (text, found.branch, lessons) == (text, "b1", LESSONS)


def test_a_template():
    for form, change in SAVED.items():
        found = parsing.template("t", change(TEMPLATE).encode(), False)
        parts = [(part.title, part.required) for part in found.sections]
        assert parts == [("Summary", True), ("Résumé", True), ("Risks", False), ("Lessons", False)], form
        assert (found.description, found.sections[1].says, found.guidance) == (
            "no",
            "2027-01-04",
            "Be brief.",
        )


def test_the_config():
    texts = [change("format: 1\nbudget: 1500\nred: 40%\n") for change in SAVED.values()]
    texts += [
        f"---\nFormat: '1'\nBudget: {amount} # small\nRED: 40%" for amount in ("1,500", "1.5k", "1 500")
    ]
    for text in texts:
        assert parsing.config(text.encode()) == {"budget": 1500, "red": "40%"}, text


@pytest.mark.parametrize(
    "line",
    ["budget: 2.000", "budget: no", "red: 50.000", "red: 1,5%", "budgt: 5", "format: 2", "a: *b", "\tx: 1"],
)
def test_a_setting_that_is_unclear_is_named_with_its_line(line):
    with pytest.raises(Damage) as caught:
        parsing.config(f"format: 1\n\n{line}\n".encode())
    assert caught.value.line == 3


@pytest.mark.parametrize("listed", ["[Risks, risk]", "['']", "[{title: A, requird: true}]", "Risks", "[[A]]"])
def test_a_faulty_template_is_refused(listed):
    with pytest.raises(Damage):
        parsing.template("t", f"---\nsections: {listed}\n---\n".encode(), False)


def test_every_built_in_section_is_known_in_the_store(box):
    store = Store(box.project)
    keys = {part.key for name in templates.paths(store) for part in templates.load(store, name).sections}
    assert keys <= {"summary", *LIKELY_KEYS, *KINDS}


def test_a_blank_draft_leaves_nothing_of_itself(investigation):
    text = blank(investigation, "Why --> this?").replace("\n\n## Cause", "A.\n## Cause")
    draft = fit(investigation, text.replace("\n\n## Evidence", "B.\n## Evidence"))
    assert (draft.text, draft.aside) == ("## Summary\n\nA.\n\n## Cause\n\nB.", [])


def test_a_damaged_file_is_named_with_its_line_and_hides_nothing_else(box):
    box.write("cc-branches/main.md", "---\nid: b0\n---\n" + THREAD)
    box.write("cc-branches/README.md", "## Goal\n- Explain this folder.\n")
    box.write("cc-branches/scratch.md", "Buy milk.\n")
    box.write("cc-branches/bad.md", "---\nid: b2\nstatus: finished\n---\n")
    box.write("cc-branches/latin.md", "---\nid: b3\n---\n\ncafé\n".encode("latin-1"))
    box.write("cc-branches/wide.md", "---\nid: b4\n---\n".encode("utf-16"))
    seen = box.json("log")
    assert [branch["name"] for branch in seen["branches"]] == ["main"]
    for place in ("bad.md:3", "latin.md:5", "wide.md:1"):
        assert place in box.sess("log").stderr
    assert len(seen["problems"]) == 3

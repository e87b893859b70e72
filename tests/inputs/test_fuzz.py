"""Our own parsers on arbitrary input: they refuse or they keep everything."""

import re
from contextlib import suppress

import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from sesstree.errors import Damage
from sesstree.model import yaml_text
from sesstree.model.body import Body
from sesstree.model.document import Document
from sesstree.model.template import Part, Template, fit, with_fixed_parts
from sesstree.store import parsing

TEMPLATE = Template("t", with_fixed_parts([Part("Cause"), Part("Fix")]))
TITLES = ["Summary", "Cause", "Lessons", "Goal", "State", "Next", "@", "Fix (@)"]
STYLES = ["# {}", "## {}", "### {}", "**{}**", "{}:", "{}\n---", "## {}: @", "**{}:** @", "{}: @"]
LINES = [
    "",
    "",
    "@",
    "@.",
    "- @",
    "- @",
    "  - @",
    "  @",
    "    @",
    "1. @",
    "> @",
    "| @ |",
    "---",
    "```",
    "- ~~@~~",
]
LINES += ["<!-- @ -->", "- @ <!-- @ -->", "<!--\n@\n-->", "@:", "```\n@\n```", "•\t@"]
YAML = [
    "id: b1",
    "a:",
    "  b: c # d",
    "# e",
    "- f",
    "g: |",
    "  # h",
    "i: [j,",
    "  k]",
    "{l: m}",
    "? n",
    "'o",
    "p'",
    "",
]
YAML += [
    "status: open # q",
    "...",
    "  ",
    "format: 1",
    "sections:",
    "anchors:",
    "r: &s t",
    "u: !v w",
    "\u2028",
    "%x",
]


def numbered(lines):
    """Each @ becomes a word that stands nowhere else."""
    first, *rest = "\n".join(lines).split("@")
    return first + "".join(f"w{number}x{part}" for number, part in enumerate(rest))


headings = st.builds(str.format, st.sampled_from(STYLES), st.sampled_from(TITLES))
pages = st.lists(headings | st.sampled_from(LINES), max_size=14).map(numbered)
fronts = st.lists(st.sampled_from(YAML), max_size=6).map(lambda lines: "".join(f"{line}\n" for line in lines))


def pages_in_one_style(style):
    lines = [*map(style.format, TITLES), *(line for line in LINES if line != "```")]
    return st.lists(st.sampled_from(lines), max_size=14).map(numbered)


def words(text):
    return set(re.findall(r"w\d+x", text))


def notes(text):
    return [(note.kind, note.text, note.withdrawn) for note in Body(text, "b", False).notes()]


@given(pages)
@example("## Fix (w0x)")
def test_fitting_keeps_every_word(page):
    draft = fit(TEMPLATE, page)
    assert words(draft.text + "".join(draft.aside)) == words(page)


@given(pages)
@example("## Summary\n## Fix (w0x)")
def test_a_first_conclusion_keeps_every_word_of_the_file(page):
    text = Body(page, "b", False).with_conclusion("## Summary\n\nNew.")
    assert words(text) == words(page)


@given(pages, st.integers(0, 9))
@example("## Lessons\n- w0x\n```\nw1x\n```", 1)
@example("## Lessons: w0x\n> w1x", 1)
def test_withdrawing_a_note_keeps_every_word(page, place):
    body = Body(page, "b", False)
    if standing := [note for note in body.notes() if note.withdrawn is None]:
        chosen = standing[place % len(standing)]
        text = body.with_withdrawn(chosen.key, "why")
        assert words(text) == words(page)
        assert (chosen.kind, chosen.text, "why") in notes(text)


@given(pages)
def test_a_stored_conclusion_has_the_words_and_lessons_of_its_draft(page):
    draft = fit(TEMPLATE, f"## Summary\n\nIt is so.\n\n{page}")
    body = Body(Body("", "b", False).with_conclusion(draft.text, aside=draft.aside), "b", True)
    stored, lessons = body.conclusion(), "".join(each.text for each in draft.sections if each.key == "lesson")
    said = [line for line in lessons.split("\n") if line.startswith("- ")]
    assert words(" ".join(lesson.text for lesson in stored.lessons)) >= words(" ".join(said))
    assert not body.notes()


@given(
    st.sampled_from(STYLES).flatmap(pages_in_one_style),
    st.sampled_from(["goal", "decision", "state", "next"]),
)
@example("### Summary", "goal")
def test_adding_a_note_changes_no_other(page, kind):
    text = Body(page, "b", False).with_notes(kind, ["New."])
    assert sorted(notes(text), key=str) == sorted([*notes(page), (kind, "New.", None)], key=str)


@given(pages)
def test_replacing_the_next_step_removes_nothing_else(page):
    body = Body(page, "b", False)
    steps = " ".join(note.text for note in body.notes() if note.kind == "next")
    assert words(body.without_notes(lambda note: note.kind == "next")) == words(page) - words(steps)


@given(
    fronts,
    st.sampled_from(["status", "a", "g", "i", "new"]),
    st.text(max_size=8) | st.just({"k": "a\n---\nb"}),
)
@example("status: open # q\n", "status", "")
@example("? n\n", "status", "0")
def test_setting_a_key_changes_that_key_alone(front, key, value):
    try:
        document = Document(f"---\n{front}---\nbody".encode())
    except Damage:
        return
    document.update({key: value})
    after = Document(document.encode())
    wanted = yaml_text.load(yaml.safe_dump({key: value}, default_style='"')) if value else {}
    assert after.fields == {name: old for name, old in document.fields.items() if name != key} | wanted
    assert after.body == "body"
    assert all(comment in after.text for comment in ("# e", "# q") if comment in front and "'" not in front)


@given(
    st.binary(max_size=40) | st.builds(lambda front, page: f"---\n{front}---\n{page}".encode(), fronts, pages)
)
def test_a_file_is_read_or_called_damaged(data):
    for read in (parsing.branch, parsing.lesson_file, lambda *given: parsing.template(*given, False)):
        with suppress(Damage):
            read("a", data)
    with suppress(Damage, parsing.NewerFormat):
        parsing.config(data)

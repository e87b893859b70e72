"""Nothing that a person wrote is dropped or misfiled, by reading or by an edit."""

import pytest

from sesstree.model.document import Document
from sesstree.store import parsing
from support import loop

BASE = loop.conclusion("It is the clock.")


def notes(body):
    return [
        (note.kind, note.text) for note in parsing.branch("main", f"---\nid: b1\n---\n{body}".encode()).notes
    ]


def concluded(box, text, *flags):
    box.sess("conclude", "auth", "--file", "-", *flags, stdin=text)
    return parsing.branch("auth", (box.store / "auth.md").read_bytes())


@pytest.mark.parametrize(
    "written",
    [
        "## Fix\n\nUse UTC.\n\n### Summary\n\nOne line changes.\n\n### Cause\n\nOf the delay.",
        "## Fix\n\nUse UTC.\n\n### Next steps\n\nTest it.\n\n**Goal**\n\nSpeed.",
        "## Fix\n\nRun:\n\n    # Summary\n    make\n\n```\n## Lessons\n- not one\n```",
        "## Fix\n\n#12 has it.\nCause: unknown\n\n**Do not deploy**\n\nReally.\n---",
        "## Fix\n\nUse UTC.\n\n### Verification\n\nBy hand.\n\n**Result:** fine.",
        "## Fix (untested)\n\nUse UTC.",
        "## Option 1\n\nUTC.\n\n## Option 2\n\nLocal.",
        "## Risk: the cache\n\nStale.\n\n## Do not deploy on Friday",
    ],
)
def test_a_conclusion_reads_back_as_it_was_written(box, forked, written):
    branch = concluded(box, f"{BASE}\n{written}\n")
    assert branch.conclusion.text == f"{BASE}\n{written}"
    assert (branch.notes, branch.conclusion.lessons) == ((), ())


def test_text_outside_the_sections_stays_in_the_file(box, forked):
    text = f"# Login\n\nAsk Ana first.\n\n## Background\n\nIt began in May.\n\n{BASE}<!-- unsure -->\n"
    done = box.sess("conclude", "auth", "--file", "-", stdin=text)
    assert "kept as a comment" in done.stderr
    branch = concluded(box, text)
    assert branch.conclusion.text == f"{BASE}\n## Background\n\nIt began in May."
    assert [branch.body.count(each) for each in ("Login", "Ask Ana first.", "unsure", "in May")] == [
        1,
        1,
        1,
        1,
    ]


def test_concluding_again_keeps_what_was_added_by_hand(box, forked):
    forked[1].call("a", command="pytest")
    forked[1].result("a", "ok")
    concluded(box, f"{BASE}\n## Advice\n\nOld advice.\n\n## Fix\n\nOld fix.\n")
    path = box.store / "auth.md"
    text = path.read_text().replace(
        "## Fix", "<!-- ask Ana -->\n## From the review\n\nBob objects.\n\n## Fix"
    )
    path.write_text(f"{text}- Appended later.\n")
    branch = concluded(box, loop.conclusion("It is the zone."))
    above = branch.body.partition("## Summary")[0]
    for each in ("<!-- ask Ana -->", "## From the review\n\nBob objects.", "Appended later."):
        assert each in above
    assert "Old" not in branch.body and "clock." not in branch.body and branch.body.count("pytest") == 1


def test_a_conclusion_by_hand_is_not_overwritten(box, forked):
    with (box.store / "auth.md").open("a") as file:
        file.write("\n## Summary\n\nMy guess.\n\n## Lessons\n\n- Tried A; it failed.\n\n## Next\n\n- Ask.\n")
    branch = concluded(box, BASE)
    assert "My guess." in branch.body and branch.conclusion.summary == "It is the clock."
    assert {note.text for note in branch.notes} == {"Tried A; it failed.", "Ask."}


def test_editing_a_conclusion_keeps_text_below_its_facts(box, forked):
    facts = "\n## Facts\n\nComputed by sess:\n\n- Ran 2 commands; none failed.\n\nAlso check the cron job.\n"
    assert concluded(box, BASE + facts).conclusion.text == f"{BASE}\n## Notes\n\nAlso check the cron job."


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("## State\n- It returns\n  401. Then it stops.", [("state", "It returns 401. Then it stops.")]),
        ("## State\n- [x] Login\n- [ ] Logout", [("state", "[x] Login"), ("state", "Logout")]),
        ("## State\n- Done\n  - login\n  - logout", [("state", "Done; login; logout")]),
        ("## Verify\n```\nmake\nmake test\n```", [("verify", "make; make test")]),
        ("## Decisions\n### State\n- Redux\n## State", [("decision", "State:"), ("decision", "Redux")]),
        ("## State\n### Summary\n- Half", [("state", "Summary:"), ("state", "Half")]),
        ("## Goal\n- A\n### Decisions\n- B", [("goal", "A"), ("decision", "B")]),
        ("## Goal\n- A\n## Archive\n### Next\n- Old", [("goal", "A")]),
        ("**Next**\n- A\n\n**Scratch**\n- Mine", [("next", "A")]),
        ("Goal: A\nState: B\nGoal: C", [("goal", "A"), ("state", "B"), ("goal", "C")]),
        ("## Goal\n```\nA\n## Next\n- B", [("goal", "A"), ("next", "B")]),
        (
            "## Goal\n<!--\n## Next\n-->\n- Drop the <!-- x --> mark <!-- why -->",
            [("goal", "Drop the <!-- x --> mark")],
        ),
        ("## Lessons\nThese failed:\n- Tried:\n### Redis\n- None.", [("lesson", "Tried:")]),
        ("## Goal\n- ~~A~~ then ~~B~~", [("goal", "~~A~~ then ~~B~~")]),
    ],
)
def test_notes_are_filed_under_their_own_section(body, expected):
    assert notes(body) == expected


THREAD = """\
# Login
---
# Ana's thread
id: b0  # do not change
owner: {name: Ana}
anchors:
  # checked in May
  gone.py:1: old  # stale
---
Some words on top.

{0}Goal{1}
1. Ship it. <!-- by June -->

{0}Constraints{1}
* Never log
  <!-- legal asked -->
  tokens.
* Keep `a.py:2` pure.

{0}Next{1}
- Old step. <!-- Bob's -->

{0}Links{1}
- wiki
"""


@pytest.mark.parametrize(
    ("style", "end"), [(("## ", ""), "\r\n"), (("### ", ":"), "\r"), (("**", "**"), "\n")]
)
def test_every_edit_keeps_comments_keys_sections_line_ends_and_the_bom(box, style, end):
    text = THREAD.replace("{0}", style[0]).replace("{1}", style[1])
    path = box.write("cc-branches/main.md", "\ufeff" + text.replace("\n", end))
    source = "".join(f"value_number_{n} = compute_the_value({n})\n" for n in range(9))
    box.write("a.py", source)
    box.sess("note", "decision", "Use a.py:4.")
    box.sess("note", "next", "New step.")
    box.sess("retract", box.json("brief")["items"][0]["id"], "--why", "Cancelled.")
    box.sess(
        "handoff", "main", "--file", "-", stdin="Summary: Half done. <!-- I think -->\nNext: Last step.\n"
    )
    box.write("a.py", "import os\n" + source)
    box.sess("check", "--fix", check=False)
    box.sess("conclude", "main", "--file", "-", stdin=BASE)

    data = path.read_bytes().decode()
    assert data.startswith("\ufeff# Login") and not {"\r", "\n"} & set(data.replace(end, ""))
    changed = {line.strip() for line in text.split("\n") if line not in data[1:].split(end)}
    assert changed <= {"1. Ship it. <!-- by June -->", "- Old step. <!-- Bob's -->"} | {
        "# checked in May",
        "gone.py:1: old  # stale",
    }
    for kept in (
        "1. ~~Ship it.~~ (withdrawn: Cancelled.) <!-- by June -->",
        "Bob's",
        "in May",
        "# stale",
        "I think",
    ):
        assert kept in data
    assert [(note.kind, note.text) for note in parsing.branch("main", path.read_bytes()).notes][-3:] == [
        ("decision", "Use a.py:5."),
        ("state", "Half done."),
        ("next", "Last step."),
    ]


def test_notes_on_their_titles_line_can_be_edited(box):
    path = box.write("cc-branches/main.md", "Goal: Goal one\nConstraint: No \x1b[1mlogs\nNext: Next thing\n")
    box.sess("note", "decision", "Use UTC")
    box.sess("note", "next", "Test")
    for item in box.json("brief")["items"][:2]:
        box.sess("retract", item["id"], "--why", "no")
    assert [item["text"] for item in box.json("brief")["items"]] == ["Use UTC", "Test"]
    assert "Goal: ~~Goal one~~ (withdrawn: no)\n" in path.read_text()


def test_a_withdrawal_outlasts_curled_quotes_and_an_afterthought(box):
    lesson = box.json("lesson", "--project", "Tried Ana's fix; it failed.")
    box.write(
        "cc-branches/lessons/b.md", "- ~~Tried Ana’s fix; it failed.~~ (withdrawn: it works) says Bob\n"
    )
    assert [(each["id"], each["retracted"]) for each in box.json("lesson")["lessons"]] == [
        (lesson["id"], True)
    ]


def test_mixed_line_ends_stay():
    document = Document(b"---\r\nid: b1\nstatus: open\n---\r\n\r\nA\nB\r\n")
    document.update({"status": "merged"})
    assert document.encode() == b"---\r\nid: b1\nstatus: merged\n---\r\n\r\nA\nB\r\n"


def test_a_handoff_says_what_it_replaces_and_files_other_sections_under_state(box, forked):
    box.sess("note", "state", "Written by hand.", "--branch", "main")
    text = "## Summary\nHalf done.\n## Risks\n- The cache.\n## Next\nTest."
    assert "replaces 1 earlier note" in box.sess("handoff", "main", "--file", "-", stdin=text).stderr
    state = [item["text"] for item in box.json("brief", "main")["items"] if item["kind"] == "state"]
    assert state == ["Half done.", "Risks: The cache."]


@pytest.mark.parametrize("command", [("note", "constraint"), ("lesson",)])
def test_notes_that_differ_in_a_pointer_are_two_and_keep_their_ids_when_it_moves(box, command):
    source = "".join(f"value_number_{n} = compute_the_value({n})\n" for n in range(9))
    box.write("a.py", source)
    ids = [box.json(*command, f"Do not touch a.py:{line}.")["id"] for line in (2, 3)]
    for added in (1, 2):
        box.write("a.py", "import os\n" * added + source)
        box.sess("check", "--fix")
    held = {item["id"]: item["text"] for item in box.json("brief")["items"]}
    assert held == {ids[0]: "Do not touch a.py:4.", ids[1]: "Do not touch a.py:5."}
    assert not box.json(*command, "Do not touch a.py:4.")["new"]
    box.sess("retract", ids[0], "--why", "It can go.")
    assert [item["id"] for item in box.json("brief")["items"]] == ids[1:]

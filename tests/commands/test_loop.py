"""The loop with no agent, and on hand-made transcripts."""

import re

import pytest

from support.drivers.claude_log import Log
from support.loop import branches, conclude, conclusion, prompt


def inside(session_id):
    return {"CLAUDE_CODE_SESSION_ID": session_id}


def test_the_loop_works_with_no_agent(box):
    assert box.sess("fork", "Debug Auth", "Why 401?").stdout == "Forked debug-auth from main.\n"

    draft = box.project / re.search(r"Wrote a draft to (\S+)\.\n", box.sess("conclude").stdout)[1]
    assert "## Cause" in draft.read_text()
    assert branches(box)["debug-auth"]["status"] == "open"
    draft.write_text(conclusion("The clock is local. More.", "Tried leeway; it failed because of hours."))
    assert "The clock is local. More.\n  lesson " in box.sess("conclude").stdout

    assert box.sess("merge").stdout == (
        "Merged debug-auth into main. There is no session to deliver to; `sess brief main` has it.\n"
    )
    brief = box.sess("brief").stdout
    assert "- debug-auth: The clock is local. (cc-branches/debug-auth.md)" in brief
    assert "Tried leeway" in brief
    assert (box.store / "briefs/main.md").read_text() == brief
    assert box.git("status", "--short", "-uall").split() == [
        *("??", "cc-branches/config.yaml", "??", "cc-branches/debug-auth.md", "??", "cc-branches/main.md")
    ]


@pytest.mark.parametrize(
    "command",
    ["", "log", "log --all", "status", "search x", "lesson", "check", "templates", "undo --list", "doctor"],
)
def test_reading_creates_no_store(box, command):
    done = box.sess(*command.split())
    assert done.stdout or done.stderr or command == "undo --list"
    assert not box.store.exists()


def test_two_forks_in_a_row_are_siblings_and_a_fork_from_inside_nests(box):
    main = Log(box)
    main.turn("Ship OAuth login")
    first = box.json("fork", "one")["session"]
    box.sess("fork", "two")
    box.sess("fork", "deeper", env=inside(first))

    assert {name: branch["parent"] for name, branch in branches(box).items()} == {
        "main": None,
        "one": "main",
        "two": "main",
        "deeper": "one",
    }
    assert "## Goal\n- Ship OAuth login" in box.sess("brief").stdout


def test_an_ambiguous_command_lists_the_choices(box):
    box.sess("fork", "one", "First?")
    box.sess("fork", "two", "Second?")
    message = box.refused("conclude", "--file", "-", stdin=conclusion())
    assert "one (open)  First?" in message and "two (open)  Second?" in message
    assert {branch["status"] for branch in branches(box).values()} == {"open"}


def test_inside_a_branch_its_neighbour_is_never_meant(box):
    Log(box).turn("Ship it")
    mine = box.json("fork", "mine")["session"]
    box.sess("fork", "neighbour")
    conclude(box, "neighbour")
    assert "cannot merge 'mine': it has no conclusion yet" in box.refused("merge", env=inside(mine))


def test_concluding_from_another_session_shows_only_path_and_sizes(box):
    (main := Log(box)).turn("Ship it")
    box.sess("fork", "side")
    done = conclude(box, "side", "The secret finding.", "Tried a thing; it failed.", env=inside(main.id))
    assert re.fullmatch(r"Wrote cc-branches/side.md: ~\d+ tokens kept.\n", done.stdout)


def test_an_invalid_text_is_kept_and_changes_nothing(box):
    box.sess("fork", "side")
    before = (box.store / "side.md").read_bytes()
    text = "## Summary\nFound it.\n## Lessons\n- " + "long " * 50
    message = box.refused("conclude", "--file", "-", stdin=text)
    assert "`## Cause` is missing" in message and "the limit is 200" in message
    assert (box.project / re.search(r"--file (\S+)`", message)[1]).read_text() == text
    assert (box.store / "side.md").read_bytes() == before


def test_what_was_merged_into_a_branch_travels_up_with_it(box):
    box.sess("fork", "child")
    box.sess("fork", "found", "--from", "child")
    box.sess("fork", "dead", "--from", "child")
    conclude(box, "found", "The grandchild found it.", merge=True)
    box.sess("abandon", "dead", "--lesson", "Tried locks; it failed because nothing is shared.")
    assert "grandchild" not in box.sess("brief", "main").stdout

    conclude(box, "child", "The child sums up.", merge=True)
    brief = box.sess("brief", "main").stdout
    assert all(text in brief for text in ("The grandchild found it.", "The child sums up.", "Tried locks"))


def test_a_merge_into_a_closed_branch_names_the_way_out(box):
    box.sess("fork", "child")
    box.sess("fork", "late", "--from", "child")
    conclude(box, "child", merge=True)
    conclude(box, "late", "Late news.")
    assert "sess merge late --into main" in box.refused("merge")
    box.sess("merge", "late", "--into", "main")
    assert "Late news." in box.sess("brief").stdout


def test_the_merged_text_stands_until_the_next_merge(box):
    (main := Log(box)).turn("Ship it")
    box.sess("fork", "side")
    lesson = "Tried A; it failed because B."
    conclude(box, "side", "First answer.", lesson, merge=True)
    assert "First answer." in prompt(box, main)
    ids = box.json("lesson")["lessons"]

    conclude(box, "side", "Second answer.", lesson)
    assert "First answer." in box.sess("brief").stdout and "Second" not in box.sess("brief").stdout
    assert prompt(box, main) == ""

    assert "replacing its earlier conclusion" in box.sess("merge").stdout
    block = prompt(box, main)
    assert "Second answer." in block and "replaces the earlier report" in block
    assert "First" not in box.sess("brief").stdout + (box.store / "side.md").read_text()
    assert box.json("lesson")["lessons"] == ids
    assert box.sess("merge", "side").stdout == "side is already merged into main.\n"
    assert prompt(box, main) == ""


def test_a_dry_run_shows_exactly_what_is_sent(box):
    (main := Log(box)).turn("Ship it")
    box.sess("fork", "side")
    conclude(box, "side", "The answer.", "Tried A; it failed because B.")
    preview = box.sess("merge", "--dry-run")
    assert f"{len(preview.stdout) - 1:,} characters" in preview.stderr
    assert branches(box)["side"]["status"] == "concluded"
    box.sess("merge")
    assert prompt(box, main) + "\n" == preview.stdout


def test_lessons_only_sends_no_summary(box):
    (main := Log(box)).turn("Ship it")
    box.sess("fork", "side")
    conclude(box, "side", "The doubtful answer.", "Tried A; it failed because B.")
    box.sess("merge", "--lessons-only")
    for text in (prompt(box, main), box.sess("brief").stdout):
        assert "Tried A" in text and "doubtful" not in text


def test_superseding_withdraws_the_old_conclusion_and_corrects_the_session(box):
    (main := Log(box)).turn("Ship it")
    for name in ("locks", "clocks"):
        box.sess("fork", name)
    conclude(box, "locks", "It is the lock.", merge=True)
    prompt(box, main)
    conclude(box, "clocks", "It is the clock.")
    box.sess("merge", "--supersedes", "locks")

    block = prompt(box, main)
    assert '"It is the lock." Reason: superseded by clocks' in block and "It is the clock." in block
    assert "lock." not in box.sess("brief").stdout.replace("clock.", "")
    assert "Withdrawn:** superseded by clocks" in box.sess("show", "locks").stdout


def test_abandon_lists_the_edits_that_are_still_there(box):
    box.write("kept.py", "old\n")
    box.write("reverted.py", "old\n")
    box.commit()
    (main := Log(box)).turn("Ship it")
    side = main.copy(mark="forkedFrom")
    side.user("Try it")
    for name in ("kept.py", "reverted.py"):
        side.call(name, "Edit", file_path=str(box.project / name))
        side.result(name, "done")
    side.assistant("No luck.")
    box.write("kept.py", "new\n")
    box.sess("adopt", "side")
    assert box.json("abandon", "--lesson", "Tried it; it failed because no.")["edits"] == ["kept.py"]


def test_a_question_that_was_asked_before_is_recalled_across_threads(box):
    box.sess("fork", "try-redis", "Should the session cache live in Redis?")
    box.sess("abandon", "--lesson", "Tried Redis for the cache; it failed because CI has no server.")
    box.sess("start", "billing", "Move invoices")

    again = box.sess("fork", "caching", "Could Redis cache the invoices?", "--from", "billing")
    assert "Seen before" in again.stderr and "CI has no server" in again.stderr
    assert (
        "Seen before"
        not in box.sess("fork", "pdf", "Why are invoice PDFs blank?", "--from", "billing").stderr
    )


def test_concluding_a_thread_by_name_closes_it_and_keeps_its_notes(box):
    box.sess("start", "billing", "Move invoices")
    box.refused("conclude", "--file", "-", stdin=conclusion())
    conclude(box, "billing", "Invoices have moved.")
    assert branches(box)["billing"]["closed"]
    assert "Move invoices" in (box.store / "billing.md").read_text()
    assert not (box.store / "briefs/billing.md").exists()


def test_old_closed_work_is_folded(box):
    box.sess("fork", "current")
    main_id = re.search(r"id: (\w+)", (box.store / "main.md").read_text())[1]
    for number in range(12):
        box.write(
            f"cc-branches/old-{number}.md", f"---\nid: o{number}\nparent: {main_id}\nstatus: abandoned\n---\n"
        )
    assert "4 older closed branches" in box.sess("log").stdout
    assert box.sess("log", "--all").stdout.count("abandoned") == 12
    assert len(branches(box)) == 14


def test_a_lesson_struck_by_hand_in_place_is_corrected_with_the_next_prompt(box):
    (main := Log(box)).turn("Ship it")
    box.sess("fork", "side")
    conclude(box, "side", "The answer.", lesson := "Tried A; it failed because B.", merge=True)
    assert [bool(prompt(box, main)) for _ in range(3)] == [True, False, False]
    path = box.store / "side.md"
    path.write_text(path.read_text().replace(lesson, f"~~{lesson}~~ (withdrawn: B is false)"))
    assert "Reason: B is false" in prompt(box, main)

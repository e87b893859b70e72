"""Taking back, renaming and removing, through the command."""

import pytest

from support.loop import branches, conclude, conclusion, prompt, session_of
from support.stores import contents, files_in, private_copies, records

LESSON = "Tried Redis; it failed because CI has no server."


def test_undo_and_redo_restore_every_byte_of_each_command(box, main):
    box.sess("fork", "first")
    box.write("conclusion.md", conclusion("It was the clock.", LESSON))
    commands = [
        ("fork", "clock", "Why 401?"),
        ("conclude", "clock", "--file", "conclusion.md"),
        ("merge", "clock"),
        ("note", "next", "Add logout.", "--branch", "main"),
        ("lesson", "Tried waiting; it failed because nothing changed.", "--project"),
        ("retract", "clock", "--why", "It was the cache."),
        ("fork", "clock"),
        ("abandon", "first", "--lesson", "Tried this; it failed because of that."),
        ("rename", "main", "login"),
        ("rm", "login", "--recursive"),
    ]
    states = [records(box)]
    for command in commands:
        box.sess(*command)
        states.append(records(box))
    for state in reversed(states[:-1]):
        box.sess("undo")
        assert records(box) == state
    assert sum(entry["undone"] for entry in box.json("undo", "--list")["operations"]) == len(commands)
    for state in states[1:]:
        box.sess("undo", "--redo")
        assert records(box) == state
    assert "nothing to redo" in box.refused("undo", "--redo")


@pytest.mark.parametrize("command", [("undo",), ("undo", "--redo")])
def test_undo_refuses_over_a_hand_edit(box, command):
    box.sess("fork", "clock")
    conclude(box, "clock")
    if "--redo" in command:
        box.sess("undo")
    with (box.store / "clock.md").open("a") as file:
        file.write("\nBy hand.\n")
    before = contents(box)
    assert "cc-branches/clock.md has been changed since" in box.refused(*command)
    assert contents(box) == before


def test_undo_does_not_orphan_a_branch_that_came_from_elsewhere(box):
    box.sess("fork", "clock")
    box.write("cc-branches/theirs.md", "---\nparent: clock\n---\n")
    assert "this would damage cc-branches/theirs.md" in box.refused("undo")


def test_an_undone_merge_is_cancelled_if_unread_and_corrected_if_read(box, main):
    box.sess("fork", "clock")
    conclude(box, "clock", "It was the clock.", merge=True)
    box.sess("undo")
    assert not prompt(box, main)
    box.sess("undo", "--redo")
    assert "<sess-report" in prompt(box, main)
    box.sess("undo")
    assert "it was undone" in prompt(box, main)
    box.sess("undo", "--redo")
    assert "<sess-report" in prompt(box, main)
    (box.store / "clock.md").unlink()
    assert not prompt(box, main)


def test_going_back_to_an_earlier_conclusion_is_delivered(box, main):
    box.sess("fork", "clock")
    for summary in ("It was the clock.", "It was the cache.", "It was the clock."):
        conclude(box, "clock", summary, merge=True)
        assert summary in prompt(box, main)


@pytest.mark.parametrize("was_read", [False, True])
def test_the_lessons_beside_a_retracted_conclusion_arrive_once(box, main, was_read):
    box.sess("fork", "clock")
    box.sess("lesson", LESSON, "--branch", "clock")
    conclude(box, "clock", "It was the clock.", merge=True)
    before = prompt(box, main) if was_read else ""
    box.sess("retract", "clock", "--why", "It was the cache.")
    after = prompt(box, main)
    assert (before + after).count(LESSON) == 1 and ("It was the clock." in after) == was_read
    assert not prompt(box, main)


def test_lessons_alone_cannot_replace_a_merged_conclusion_in_silence(box):
    box.sess("fork", "clock")
    conclude(box, "clock", "It was the clock.", LESSON, merge=True)
    assert "sess retract clock" in box.refused("merge", "clock", "--lessons-only")
    assert "It was the clock." in box.sess("brief").stdout


def test_abandoning_a_reopened_branch_does_not_send_its_conclusion_again(box, main):
    box.sess("fork", "clock")
    conclude(box, "clock", "It was the clock.", merge=True)
    prompt(box, main)
    box.sess("switch", "clock", "--detach")
    box.sess("abandon", "clock")
    assert not prompt(box, main)
    assert "It was the clock." in box.sess("brief", "main").stdout


def test_a_rename_keeps_children_sessions_and_what_was_delivered(box, main):
    box.sess("fork", "clock")
    box.sess("fork", "offset", "--from", "clock")
    box.write("cc-branches/by-hand.md", "---\nparent: clock\n---\n")
    box.write("cc-branches/lessons/by-hand.md", f"---\nbranch: clock\n---\n- {LESSON}\n")
    conclude(box, "clock", merge=True)
    prompt(box, main)
    session = session_of(box, "clock")
    box.sess("rename", "clock", "Local Time")
    box.sess("rename", "main", "login")
    assert {name: branch["parent"] for name, branch in branches(box, "--all").items()} == {
        "login": None,
        "local-time": "login",
        "offset": "local-time",
        "by-hand": "local-time",
    }
    assert [lesson["branch"] for lesson in box.json("lesson")["lessons"]] == ["local-time"]
    assert session_of(box, "local-time") == session and not prompt(box, main)
    assert [path.name for path in box.store.glob("briefs/*.md")] == ["login.md"]
    assert "already a branch named 'offset'" in box.refused("rename", "login", "OFFSET")


@pytest.mark.parametrize("source", ["main", "clock", "below"])
def test_a_closed_branch_gives_up_its_name(box, main, source):
    box.sess("fork", "clock")
    box.sess("fork", "below", "--from", "clock")
    conclude(box, "clock", "It was the clock.", merge=True)
    assert "now called clock-2" in box.sess("fork", "clock", "--from", source).stderr
    found = branches(box)
    assert (found["clock"]["status"], found["clock"]["parent"]) == (
        "open",
        source.replace("clock", "clock-2"),
    )
    assert (found["clock-2"]["status"], found["below"]["parent"]) == ("merged", "clock-2")
    assert "It was the clock." in prompt(box, main)


def test_rm_deletes_the_private_copy_and_never_the_agents_transcript(box, main):
    box.sess("fork", "clock")
    box.sess("fork", "offset", "--from", "clock")
    box.sess("lesson", LESSON, "--branch", "offset")
    copies, transcripts = private_copies(box), files_in(main.path.parent)
    assert len(copies) == 3
    assert "--recursive" in box.refused("rm", "clock")
    box.sess("rm", "clock", "--recursive")
    assert private_copies(box) == {main.id} and files_in(main.path.parent) == transcripts
    assert not box.json("lesson")["lessons"]
    box.sess("undo")
    assert private_copies(box) == copies


def test_undo_keeps_the_last_copy_of_a_transcript(box, main):
    box.sess("fork", "clock")
    session = session_of(box, "clock")
    transcript = main.path.with_stem(session)
    transcript.unlink()
    box.sess("undo")
    assert private_copies(box) == {session}
    box.sess("undo", "--redo")
    assert b"Ship OAuth login" in transcript.read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        ("fork", "con"),
        ("fork", "a", "--from", "nobody"),
        ("fork", "a", "--at", "9"),
        ("fork", "a", "--worktree"),
        ("fork", "a", "--agent", "nobody"),
        ("start", "?"),
        ("conclude", "a"),
        ("merge",),
        ("merge", "--all"),
        ("abandon",),
        ("switch", "a"),
        ("note", "goal", " "),
        ("note", "goal", "x", "--branch", "a"),
        ("lesson", "x" * 201),
        ("retract", "abcdef", "--why", "No."),
        ("check", "--accept", "a"),
        ("adopt", "a", "--session", "nobody"),
        ("rename", "a", "b"),
        ("rm", "a"),
        ("undo",),
        ("undo", "--redo"),
        ("init", "--agent", "nobody"),
    ],
    ids=lambda command: " ".join(command)[:30],
)
def test_a_refused_command_creates_no_store(box, main, command):
    box.refused(*command)
    assert [path.name for path in box.project.iterdir()] == [".git"]
    assert list(main.path.parent.iterdir()) == [main.path]

"""Fork, conclude and merge on the real Claude Code."""

from pathlib import Path

from support.loop import branches, conclude, conclusion, session_of
from support.model import Reply
from support.sandbox import wait_until
from support.terminal import Terminal

SUMMARY = "Expiry is compared in local time."
LESSON = "Tried raising the leeway; it failed because the offset is whole hours."
CAUSE = "Verified: the clock is naive."


def test_the_three_commands_need_no_further_arguments(box, claude):
    parent = claude.start("Ship OAuth login")
    path = Path(claude.adapter.find(parent).path)
    before, calls = path.read_bytes(), len(claude.model.all_requests)
    box.sess("fork", "debug-auth")
    assert (path.read_bytes(), len(claude.model.all_requests)) == (before, calls)

    text = claude.send(session_of(box, "debug-auth"), "NOISE of the detour").text
    assert "Ship OAuth login" in text and text.count("is now the branch 'debug-auth'") == 1
    claude.model.script(conclusion(SUMMARY, LESSON))
    assert SUMMARY in box.sess("conclude", "--type", "investigation").stdout
    assert "NOISE" in claude.model.requests[-1].text
    assert "when you resume it" in box.sess("merge").stdout
    assert path.read_bytes() == before
    for prompt in ("back", "and on"):
        text = claude.send(parent, prompt).text
        assert text.count(SUMMARY) == text.count(LESSON) == 1 and "NOISE" not in text


def test_of_two_terminals_from_before_the_set_up_only_the_right_one_gets_the_merge(box, claude):
    right, wrong = claude.open(), claude.open()
    claude.say(right, "Ship OAuth login")
    claude.say(wrong, "Fix the docs")
    ids = [claude.session_in(terminal)[:8] for terminal in (right, wrong)]
    refusal = box.refused("fork", "debug-auth")
    assert all(each in refusal for each in ids) and not box.store.exists()

    box.sess("fork", "debug-auth", "--from", ids[0])
    assert "with your next prompt" in conclude(box, "debug-auth", SUMMARY, LESSON, merge=True).stdout
    assert "<sess-" not in claude.say(wrong, "go on").text
    assert claude.say(right, "go on").text.count(CAUSE) == 1
    right.wait_for("merged debug-auth into this conversation")

    claude.compact(right)
    for prompt in ("after it", "and on"):
        text = claude.say(right, prompt).text
        assert text.count(SUMMARY) == text.count(LESSON) == 1 and CAUSE not in text


def test_the_skills_run_the_loop_without_a_question_or_a_repeat(box, claude):
    box.sess("init")
    parent = claude.open(arguments=())
    claude.say(parent, "Ship OAuth login")
    claude.model.script(Reply(shell="sess fork --detach debug-auth 'Why is it 401?'"))
    assert "sess switch debug-auth" in claude.say(parent, "/detour debug-auth Why is it 401?").text

    detour = claude.open(session_of(box, "debug-auth"), arguments=())
    written = conclusion(SUMMARY, LESSON, cause='Verified: `now()` isn\'t aware, and $TZ is "Asia/Tokyo".')
    claude.model.script(
        Reply(shell="sess conclude --instructions"),
        Reply(shell=f"sess conclude --file - <<'END_OF_CONCLUSION'\n{written}END_OF_CONCLUSION"),
    )
    text = claude.say(detour, "/conclude").text
    assert "Wrote cc-branches/debug-auth.md" in text and "/detour debug-auth" not in text
    claude.model.script(Reply(shell="sess merge"))
    assert claude.say(parent, "/merge").text.count(SUMMARY) == 1

    box.sess("fork", "second", "--from", "main")
    conclude(box, "second", "By the shell.")
    assert claude.say(parent, "!sess merge").text.count("By the shell.") == 1

    # The hook has just sent it, with the very prompt that calls the skill.
    box.sess("fork", "third", "--from", "main")
    conclude(box, "third", "By the hook.", merge=True)
    claude.model.script(Reply(shell="sess merge third"))
    claude.say(parent, "/merge third")
    text = claude.say(parent, "go on").text
    assert [text.count(each) for each in (SUMMARY, "By the shell.", "By the hook.")] == [1, 1, 1]

    claude.model.script(Reply(shell="sess run -- touch made"))
    claude.type(parent, "/merge")
    parent.wait_for("Do you want to proceed?")


def test_a_fork_opens_on_a_terminal_and_is_what_that_terminal_then_means(box, claude):
    parent = claude.start("Ship OAuth login")
    claude.send(parent, "SECOND turn")
    box.sess("fork", "other")
    box.sess("fork", "waiting")
    conclude(box, "waiting", "Not this one.")
    shell = Terminal(box)
    shell.enter("sess fork debug-auth --at pick -- --permission-mode manual", pause=0)
    assert "SECOND turn" in shell.wait_for("Number:")
    shell.enter("1", pause=0)
    shell.wait_for("manual mode")
    claude.wait_idle(shell)
    text = claude.say(shell, "dig").text
    assert "Ship OAuth login" in text and "SECOND" not in text
    assert claude.session_in(shell) == session_of(box, "debug-auth")
    claude.type(shell, "/exit")
    shell.wait_for("Next: `sess conclude`")

    calls = len(claude.model.requests)
    claude.model.script(Reply("never", delay=60))
    shell.enter("clear; sess conclude", pause=0)
    wait_until(lambda: claude.model.requests[calls:], "the request")
    assert "Claude Code is writing" in shell.wait_for("0:00:")
    shell.press("C-c")
    shell.wait_for("debug-auth is as it was", seconds=10)
    assert branches(box)["debug-auth"]["status"] == "open" and not claude.adapter.live([box.project])

    claude.model.script(conclusion(SUMMARY))
    shell.enter("sess conclude && sess merge", pause=0)
    shell.wait_for("Merged debug-auth into main")
    states = {name: branch["status"] for name, branch in branches(box).items()}
    assert states == {"main": "open", "other": "open", "waiting": "concluded", "debug-auth": "merged"}

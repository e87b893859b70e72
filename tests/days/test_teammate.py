"""A side pull request, a handoff to a teammate's clone, a lesson that he disproves, and no transcripts."""

import shutil

from support.loop import conclusion, session_of
from support.model import Reply

REDIS = "Tried Redis for the cache; it failed because CI has no server."
MOCKS = "Tried a mock bank; it failed because it speaks no TLS."
RETRIES = "Tried three retries; it failed because the bank locks the card."


def test_the_work_travels_through_git_alone(box, claude):
    box.write("pay.py", "def charge():\n    return 1\n")
    box.commit()
    claude.model.script(Reply("LONG REVIEW", tokens=300_000))
    hers = claude.start("Fix the review comments")
    box.sess("note", "constraint", "Keep the API stable.")
    lesson = box.json("lesson", REDIS)["id"]

    side = box.json("fork", "cleanup", "Remove the old client", "--fresh", "--worktree")
    told = claude.send(side["session"], "Go ahead", cwd=side["worktree"]).text
    assert all(text in told for text in ("Remove the old client", "Keep the API stable.", REDIS))
    assert "LONG REVIEW" not in told
    claude.model.script(conclusion("Nothing calls the old client."))
    box.sess("conclude", "--merge")

    claude.model.script("## Summary\nHalf done (pay.py:2).\n## Next\n- Answer the fourth comment.\n")
    box.sess("handoff", "--detach")
    box.commit()
    assert not box.git("grep", "-l", str(box.folder), check=False)

    clone = box.folder / "clone"
    box.git("clone", "-q", ".", clone)
    assert "sess switch main" in box.sess(cwd=clone).stdout
    his = box.json("switch", "main", cwd=clone)["session"]
    told = claude.send(his, "Where are we?", cwd=clone).text
    assert all(
        text in told for text in ("Answer the fourth comment.", "Nothing calls the old client.", REDIS)
    )
    assert "LONG REVIEW" not in told

    box.sess("retract", lesson, "--why", "CI has had Redis since March.", cwd=clone)
    box.sess("lesson", MOCKS, cwd=clone)
    box.commit(cwd=clone)
    box.sess("lesson", RETRIES)
    box.commit()
    box.git("pull", "-q", "--no-rebase", "--no-edit", clone, "main")
    assert "Reason: CI has had Redis since March." in claude.send(hers, "I am back").text

    for folder in (claude.config / "projects", box.home / ".local", box.store / ".local"):
        shutil.rmtree(folder)
    assert box.json("search", "old", "client")["hits"][0]["branch"] == "cleanup"
    box.sess("check")
    box.sess("switch", "main")
    told = claude.send(session_of(box, "main"), "Why did the old client go?").text
    assert all(text in told for text in ("Nothing calls the old client.", MOCKS, RETRIES))
    assert REDIS not in told and "LONG REVIEW" not in told

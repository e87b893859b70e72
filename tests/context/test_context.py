"""The report on a window."""

import os
import shlex
import shutil
import uuid

import pytest

from sesstree.actions import context
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.views import context as view
from sesstree.views import lines
from support import loop
from support.drivers.claude_log import Log


def report(box, source=None, **env):
    return context.report(Project(box.project, box.env | env), source)


def shown(found, columns=80):
    return "\n".join(lines.plain(row).rstrip() for row in view.report(found, columns))


def tool(log, tokens, text="", name="Bash", error=False, **arguments):
    call = {"type": "tool_use", "id": uuid.uuid4().hex, "name": name, "input": arguments}
    log.assistant(call, tokens)
    log.result(call["id"], text, error)


def grown(box, *sizes):
    log = Log(box)
    for size in sizes:
        log.turn("go on", size)
    return log


def struggle(log, *sizes):
    for size in sizes:
        log.user("try again")
        tool(log, size, "1 failed", error=True, command="pytest -q")
        log.assistant("still failing", size)


def test_a_whole_report(box):
    log = grown(box, 20_000, 60_000)
    log.compact(postTokens=21_000)
    log.user("read it")
    tool(log, 22_000, "x" * 40_000, "Read", file_path=f"{box.project}/src/db.py")
    log.assistant("read", 37_000)
    log.user("test it")
    tool(log, 37_100, "y" * 8000, command="pytest -q")
    log.assistant("fine", 39_100)
    box.write("CLAUDE.md", "A rule.\n" * 201)
    found = box.json("context")
    assert (found["tokens"], found["measured"], found["turns"], found["compactions"]) == (39_100, True, 4, 1)
    assert sum(share["tokens"] for share in found["contents"]) == 39_100
    assert not box.store.exists()
    assert box.sess("context").stdout.replace(log.id[:8], "ID") == WHOLE


WHOLE = """\
go on  claude ID
39,100 tokens, 4 turns, 1 compaction (measured; ~ marks estimates)

   60k ┤      █████
       │      █████ ▁▁▁▁▁ ▂▂▂▂▂
       │      █████ █████ █████
       │▅▅▅▅▅ █████ █████ █████
       │█████ █████ █████ █████
       └──────c─────────────────
  turn  1     c compaction     4

In the window
   ~20k  system prompt, tools   51%  ■■■■■■■■■■■■
   ~15k  files read             38%  ■■■■■■■■■
  ~2.1k  unaccounted for         5%  ■
    ~2k  command output          5%  ■

Largest results
   ~15k  turn 3  Read src/db.py
    ~2k  turn 4  Bash pytest -q

Loaded before the first prompt
   ~402  CLAUDE.md
      !  CLAUDE.md has 201 lines; under 200 is advised

Carry on
  39k is below the red line of 100k. Take the next side question to a branch.
  sess fork NAME --from ID
"""


def test_a_size_that_was_not_recorded_is_called_an_estimate(box):
    log = grown(box, 20_000, 150_000)
    log.compact()
    found = report(box)
    assert not found.measured and 19_900 < found.tokens < 20_100
    assert "~20k tokens" in shown(found) and "estimated" in shown(found)


def test_facts_are_only_what_repeats_without_cause(box):
    log = grown(box, 1000)
    struggle(log, 1000, 1000, 1000)
    for text, span in (("a", 1), ("a", 1), ("changed", 1), ("a", 2)):
        tool(log, 1000, text, "Read", file_path="/src/db.py", offset=span)
    for error in (True, True, False, True, True):
        tool(log, 1000, error=error, command="make")
    for _ in range(3):
        tool(log, 1000, "The user doesn't want to proceed", error=True, command="rm x")
    log.user("[Request interrupted by user]")
    log.compact(postTokens=500)
    tool(log, 1000, "a", "Read", file_path="/src/db.py", offset=1)
    assert [fact.text for fact in report(box).facts] == [
        "`pytest -q` failed 3 times (turns 2-4)",
        "`db.py` was read twice (turn 4), unchanged",
        "You interrupted once (turn 4)",
    ]
    tool(log, 1000, command="pytest -q")
    assert report(box).facts[0].text.endswith("then passed")


def test_the_recommended_fork_cuts_the_detour_off(box):
    log = grown(box, 20_000, 22_000)
    struggle(log, 30_000, 40_000, 45_000)
    advice = report(box).recommendation
    assert advice.command == f"sess fork NAME --from {log.id[:8]} --since 3"
    box.sess(*shlex.split(advice.command.replace("NAME", "tests"))[1:])
    assert (report(box, "main").tokens, report(box, "main").turns) == (22_000, 2)
    assert report(box, "tests").recommendation.action == "carry-on"


def test_each_recommendation(box):
    def action(log):
        return report(box, log.id).recommendation.action

    assert action(grown(box, 20_000, 60_000)) == "carry-on"
    assert action(grown(box, 20_000, 21_000, 22_000, 23_000, 70_000)) == "fork"
    assert action(grown(box, 80_000, 120_000)) == "handoff"

    noisy = grown(box, 20_000)
    tool(noisy, 20_000, "x" * 400_000, command="cat log")
    noisy.assistant("long", 120_000)
    assert action(noisy) == "compact"
    for _ in range(2):
        noisy.compact(postTokens=20_000)
        noisy.turn("go on", 60_000)
    assert action(noisy) == "handoff"

    turned = grown(box, 110_000)
    for _ in range(3):
        struggle(turned, 120_000)
        turned.user("[Request interrupted by user]")
    assert report(box, turned.id).recommendation.command == f"sess handoff {turned.id[:8]} --offline"

    stuck = grown(box, 190_000)
    stuck.user("go on")
    stuck.assistant("Prompt is too long", 0, model="<synthetic>", isApiErrorMessage=True)
    assert action(stuck) == "handoff-offline"


def test_the_standing_load_and_its_flags(box):
    grown(box, 1000)
    box.write("CLAUDE.md", "@docs/style.md\n" + "A rule.\n" * 199)
    box.write("docs/style.md", "A rule.\n" * 201)
    box.write(".mcp.json", '{"mcpServers": {"tracker": {}}}')
    for number, length in enumerate([1537, *[1536] * 4]):
        box.write(f".claude/skills/s{number}/SKILL.md", f"---\ndescription: {'d' * length}\n---\n")
    found = report(box)
    assert [flag.split()[:2] for flag in found.flags] == [["docs/style.md", "has"], ["skill", "s0:"]]
    assert "5 skill descriptions" in shown(found) and "?  1 MCP server: tracker" in shown(found)
    box.write(".claude/skills/more/SKILL.md", f"---\ndescription: {'d' * 400}\n---\n")
    assert "past 1% of a 200k window" in report(box).flags[-1]


def test_merges_are_marked_and_savings_counted(box):
    main = grown(box, 20_000, 21_000)
    box.sess("fork", "side")
    side = Log(box)
    side.id = loop.session_of(box, "side")
    side.path, side.leaf = main.path.with_stem(side.id), main.leaf
    side.turn("dig", 61_000)
    loop.conclude(box, "side", merge=True)
    loop.prompt(box, main, tokens=21_300)
    found = report(box, "main")
    assert [step.merges for step in found.growth] == [[], [], ["side"]]
    assert "merged conclusions" in [share.kind for share in found.contents]
    assert "m merge" in shown(found) and "Saved by branching: 40k tokens explored in 1 branch" in shown(found)

    assert report(box, CLAUDE_CODE_SESSION_ID=side.id).branch == "side"
    assert report(box, str(side.path)).branch == "side"
    assert report(box, "side").recommendation.command == "sess switch main"
    side.path.unlink()
    assert report(box, "side").tokens == 61_000 and not side.path.exists()


def test_a_file_from_elsewhere_and_files_that_are_no_transcript(box):
    log = grown(box, 1234)
    shutil.move(log.path, box.project / "saved.jsonl")
    found = report(box, "saved.jsonl")
    assert (found.tokens, found.session) == (1234, None)
    box.write("empty", "")
    box.write("image.png", b"\x89PNG\xff\0" * 99)
    os.mkdir("folder")
    causes = {"empty": "is empty", "image.png": "format", "folder": "not a file", "a/b.jsonl": "no file"}
    for source, cause in (causes | {"typo": "no branch", None: "no session"}).items():
        with pytest.raises(SessError, match=cause):
            report(box, source)


@pytest.mark.parametrize("turns", [2, 13, 72, 73, 300])
def test_the_chart_fits_the_terminal(box, turns):
    grown(box, *range(1000, 1000 * (turns + 1), 1000))
    found = report(box)
    for columns in (40, 80):
        chart = shown(found, columns).split("\n\n")[1].split("\n")
        assert max(map(len, chart)) <= columns
        assert chart[0].endswith("█") and chart[-1].endswith(str(turns))

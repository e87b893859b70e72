"""The commands that the docs show are run here."""

import re
import runpy
import shutil
import sys
from pathlib import Path

from support import pinned
from support.drivers import drive
from support.drivers.claude_log import Log
from support.loop import branches, conclude, conclusion
from support.terminal import Terminal

ROOT = pinned.REPOSITORY
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
STORIES = [ROOT / "README.md", ROOT / "docs/workflow.md"]  # their commands follow from one another
TOKEN_MODULE = (
    "from datetime import datetime\n\n\n# Expiry\n\n\n"
    "def is_expired(expiry):\n    return datetime.now() > expiry\n"
)
# Fits the types that the examples use.
REPLY = conclusion() + "\n## Findings\n\nNo findings.\n\n## Next\n\nFix the clock.\n"


def commands(page):
    blocks = re.findall(r"^```(console|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    pattern = {"console": r"^\$ (sess.*)", "sh": r"^(sess.*)"}
    return [line for kind, block in blocks for line in re.findall(pattern[kind], block, re.MULTILINE)]


def furnish(box):
    for name in ("src/auth/token.py", "src/billing/invoices.py"):
        box.write(name, TOKEN_MODULE)
    for name in ("notes.md", "review.md"):
        box.write(name, REPLY)
    box.write("docs/login.md", "# Login\n\n## Expiry\n\nA token lasts an hour.\n")
    box.commit()


def test_the_readme_and_the_workflow_play_through(box, claude):
    furnish(box)
    claude.send(claude.start("Ship OAuth login"), "Add the callback route")
    lines = [line for page in STORIES for line in commands(page)]
    for line in lines:
        claude.model.script(REPLY)
        box.run("bash", "-c", line)
        if line.startswith("sess fork"):
            session = branches(box)[line.split()[2]]["sessions"][-1]
            claude.send(session, "Look into it")
            if "--since" in line:
                conclude(box, line.split()[2], merge=True)
    assert len(lines) > 20
    assert branches(box)["clock-theory"]["retracted"] and branches(box)["cleanup"]["status"] == "merged"


def test_every_other_example_runs(box, claude):
    for name in ("codex", "opencode"):
        drive(name, box)
    (box.bin / "pytest").symlink_to(Path(sys.executable).with_name("pytest"))
    box.write("test_it.py", "def test_it():\n    assert 1 + 1 == 2\n")
    box.write("Makefile", "all test:\n\t@true\n")
    furnish(box)
    main = Log(box)
    for number in range(15):
        main.turn(f"Work on the token expiry, step {number}")
    for name in ("debug-auth", "lock-theory", "try-sqlite", "clock-theory"):
        box.sess("fork", name)
        conclude(box, name, "The leeway is too short.", merge=name != "clock-theory")
    box.sess("fork", "try-redis")
    box.sess("lesson", "Tried Redis for the cache; it failed because CI has no server.")
    stray = main.copy(mark="forkedFrom")
    stray.turn("A native fork")
    (box.store / "templates").mkdir()
    state = [box.project, box.home / ".claude"]
    for folder in state:
        shutil.copytree(folder, box.temp / folder.name)

    lines = dict.fromkeys(line for page in PAGES if page not in STORIES for line in commands(page))
    for line in lines:
        claude.model.script(REPLY)
        if line.startswith("sess browse"):
            (terminal := Terminal(box, "bash", "-c", line)).wait_for("try-redis")
            terminal.press("q")
            terminal.wait_for("[exited 0]")
            continue
        box.run("bash", "-c", line.replace("9e953218", stray.id[:8]))
        for folder in state:
            shutil.rmtree(folder)
            shutil.copytree(box.temp / folder.name, folder)
    assert len(lines) > 40


def test_the_command_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts/reference.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/reference.py"


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                page
            )

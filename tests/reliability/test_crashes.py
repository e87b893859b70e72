"""Every changing command, cut short at each of its steps on the filesystem."""

import itertools
import json
import re
import resource
import shutil
import signal

import pytest

from sesstree.store.snapshot import read_contents
from sesstree.store.store import Store
from support.faults import Fault
from support.loop import conclude, conclusion, prompt
from support.stores import THOROUGH, contents, files_in

FINDING = "Expiry is compared in local time."
LESSON = "Tried Redis; it failed because CI has no server."
HANDOFF = "## Summary\n\nLogin works.\n\n## State\n\n- Tokens refresh.\n\n## Next\n\n- Add logout.\n"
COMMANDS = {
    "fork": ["fork", "new", "Why?"],
    "fork-over-closed": ["fork", "closed"],
    "fork-since": ["fork", "late", "--since", "2"],
    "start": ["start", "billing", "Move invoices"],
    "conclude": ["conclude", "open", "--file", "conclusion.md"],
    "merge": ["merge", "waiting"],
    "merge-all": ["merge", "--all"],
    "abandon": ["abandon", "open", "--lesson", LESSON],
    "switch": ["switch", "closed", "--detach"],
    "note": ["note", "constraint", "Never log tokens."],
    "lesson": ["lesson", LESSON],
    "retract": ["retract", "closed", "--why", "It was the cache."],
    "handoff": ["handoff", "main", "--file", "handoff.md", "--detach"],
    "adopt": ["adopt", "native", "--session", "{native}"],
    "check-fix": ["check", "--fix"],
    "rename": ["rename", "waiting", "clock"],
    "rm": ["rm", "waiting", "--recursive"],
    "undo": ["undo"],
    "redo": ["undo", "--redo"],
}
FAULTS = ("kill", "interrupt", "full", "stays-full")
# All commands write through one journal, so by default only those with most to undo meet every fault.
QUICK = {"fork": FAULTS, "merge": FAULTS, "rm": ("stays-full",)}
CASES = [
    (name, kind)
    for name in COMMANDS
    for kind in (FAULTS if THOROUGH else dict.fromkeys(("kill", *QUICK.get(name, ()))))
]
_RANDOM = re.compile(
    r"[0-9a-f]{8}-[0-9a-f-]{27}|\bb[0-9a-f]{10}\b|\d{4}-\d\d-\d\dT[\d:.]+Z|-[0-9a-f]{4}(?=\.md)"
)


@pytest.fixture
def scene(box, main):
    """main has an open branch, a merged one, and a concluded one with a concluded child."""
    main.turn("Why 401?")
    box.write("token.py", "def expired(token):\n    return token.expiry < local_now()\n")
    box.write("conclusion.md", conclusion("The cache is stale.", LESSON))
    box.write("handoff.md", HANDOFF)
    for name in ("open", "closed", "waiting"):
        box.sess("fork", name)
    box.sess("fork", "nested", "--from", "waiting")
    conclude(box, "closed", "The check is at token.py:2.", merge=True)
    conclude(box, "nested", "The offset is whole hours.")
    conclude(box, "waiting", FINDING)
    box.write("token.py", "import time\ndef expired(token):\n    return token.expiry < local_now()\n")
    box.sess("note", "state", "Taken back.")
    box.sess("undo")


def saved(box, name="saved"):
    """Returns a function that puts the project and the home back as they are now."""
    folders = {box.project: box.folder / name / "project", box.home: box.folder / name / "home"}
    shutil.rmtree(box.project / ".git/hooks", ignore_errors=True)
    for folder, copy in folders.items():
        shutil.copytree(folder, copy)

    def restore():
        for folder, copy in folders.items():
            for entry in folder.iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            shutil.copytree(copy, folder, dirs_exist_ok=True)

    return restore


def faults(box, kind, *arguments, restore=None, stride=1, **options):
    """Run the command once for each step, from the same start. Yields where it was struck, and its result."""
    restore = restore or saved(box)
    for step in itertools.count(1, stride):
        restore()
        fault = Fault(kind, step)
        done = box.sess(*arguments, prepare=fault, check=False, **options)
        if not (where := fault.struck()):
            assert step > 3 and done.returncode == 0, done.stderr
            return
        assert "Traceback" not in done.stderr, f"{where}\n{done.stderr}"
        yield where, done


def shape(found):
    """A store's contents, less the ids and times that differ from run to run."""
    return sorted(_RANDOM.sub("*", f"{name}\n{data.decode()}") for name, data in found.items())


def recovered(box):
    """What is on disk once the next writer has been there."""
    with Store(box.project).change("nothing"):
        pass
    assert not [*box.store.glob("*.sess-tmp"), *box.store.glob("lessons/*.sess-tmp")]
    return read_contents(str(box.store))


@pytest.mark.parametrize(("name", "kind"), CASES)
def test_a_command_happens_fully_or_not_at_all(box, main, scene, name, kind):
    native = main.copy("forkedFrom")
    native.turn("A detour")
    arguments = [word.format(native=native.id) for word in COMMANDS[name]]
    restore, old = saved(box), contents(box)
    box.sess(*arguments)
    new = shape(contents(box))
    assert new != shape(old)

    outcomes = set()
    for where, done in faults(box, kind, *arguments, restore=restore):
        snapshot = Store(box.project).read()
        happened = snapshot.contents != old
        outcomes.add(happened)
        assert not happened or shape(snapshot.contents) == new, where
        assert recovered(box) == snapshot.contents, where
        transcripts = {path.stem for path in main.path.parent.glob("*.jsonl")}
        assert snapshot.all_bindings.keys() <= transcripts, where
        if "full" in kind:
            assert happened or transcripts - snapshot.all_bindings.keys() == {native.id}, where
            assert done.returncode == (0 if happened else 1), f"{where}\n{done.stderr}"
            assert happened or ("No space left" in done.stderr and "hint: " in done.stderr), where
    assert outcomes == {False, True}


@pytest.mark.parametrize("kind", ["kill", "stays-full"])
def test_recovery_can_be_cut_short_too(box, scene, kind):
    old = contents(box)
    for _ in faults(box, "kill", "rm", "waiting", "--recursive"):
        if not (box.store / "waiting.md").exists():
            break
    assert read_contents(str(box.store)) != old
    # `init` recovers, and then has nothing to change.
    for where, _ in faults(box, kind, "init", restore=saved(box, "crashed")):
        assert contents(box) == old, where
        assert recovered(box) == old, where


def test_recovery_spares_a_file_edited_since_the_crash(box, scene):
    for _ in faults(box, "kill", "merge", "--all"):
        if b"status: merged" in (box.store / "nested.md").read_bytes():
            break
    edited = (box.store / "nested.md").read_bytes() + b"\nAn afterthought.\n"
    (box.store / "nested.md").write_bytes(edited)
    assert recovered(box)["nested.md"] == edited


def test_a_write_that_is_cut_off_half_way_changes_nothing(box, scene):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    old = contents(box)
    assert "Nothing was changed" in box.refused("merge", "--all", prepare=small_disk)
    assert read_contents(str(box.store)) == old
    assert not list(box.store.rglob("*.sess-tmp"))


@pytest.mark.parametrize("is_inside", [False, True], ids=["from-a-shell", "inside-the-parent"])
def test_a_killed_merge_that_is_run_again_arrives_once(box, main, scene, is_inside):
    prompt(box, main)
    leaf, env = main.leaf, {"CLAUDE_CODE_SESSION_ID": main.id} if is_inside else {}
    for where, killed in faults(box, "kill", "merge", "waiting", env=env):
        printed = killed.stdout + box.sess("merge", "waiting", env=env).stdout
        main.leaf, heard = leaf, printed if is_inside else ""
        main.call("call", command="sess merge")
        main.result("call", heard)
        heard += prompt(box, main) + prompt(box, main)
        assert heard.count(FINDING) == 1, where


@pytest.mark.parametrize("kind", ["kill", "stays-full"])
def test_a_hook_that_is_cut_short_loses_no_merge(box, main, scene, kind):
    box.sess("merge", "waiting")
    leaf = main.leaf
    event = {"hook_event_name": "UserPromptSubmit", "session_id": main.id, "transcript_path": str(main.path)}
    for where, done in faults(
        box, kind, "hook", "claude", stdin=json.dumps(event | {"cwd": str(box.project)})
    ):
        heard = json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
        main.leaf = leaf
        main.user("go on")
        main.hook(heard)
        main.assistant("Done.")
        assert (heard + prompt(box, main) + prompt(box, main)).count(FINDING) == 1, where


def test_a_killed_first_fork_leaves_no_thread_without_its_branch(box, main):
    for where, _ in faults(box, "kill", "fork", "first"):
        assert [branch.name for branch in Store(box.project).read().tree] in ([], ["main", "first"]), where
        if contents(box):
            break
        box.sess("fork", "first")
        assert [branch.name for branch in Store(box.project).read().tree] == ["main", "first"], where


def test_a_killed_set_up_is_finished_by_the_next(box, main):
    own = b'{"permissions": {"allow": ["Bash(ls)"]}}'
    box.write(".claude/settings.local.json", own)
    box.commit()
    restore = saved(box)
    box.sess("init")
    wanted = files_in(box.project / ".claude"), box.git("status", "--porcelain", "--", ".claude")
    for where, _ in faults(box, "kill", "init", restore=restore, stride=1 if THOROUGH else 3):
        assert (
            b'"permissions": {"allow": ["Bash(ls)"]}'
            in (box.project / ".claude/settings.local.json").read_bytes()
        )
        box.sess("init")
        assert (
            files_in(box.project / ".claude"),
            box.git("status", "--porcelain", "--", ".claude"),
        ) == wanted, where

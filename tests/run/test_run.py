import json
import os
import pty
import re
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from sesstree.actions import run_logs
from sesstree.actions.run import run
from sesstree.model.output import Ends
from support.sandbox import SESS, wait_until


def shell(script, **options):
    return run(["sh", "-c", script], **options)


def test_success_is_one_line_and_leaves_nothing_in_the_project(box):
    done = box.sess("run", "--", "sh", "-c", "seq 500; echo '[bold]12 passed' >&2; echo")
    assert re.fullmatch(
        r"ok: sh -c .* \(\d+\.\d s, 502 lines in /\S+\.log\): \[bold\]12 passed\n", done.stdout
    )
    assert done.stderr == ""
    assert [path.name for path in box.project.iterdir()] == [".git"]


def test_failure_shows_both_ends_and_keeps_the_status(box):
    done = box.sess("run", "--head", "2", "--tail", "1", "sh", "-c", "seq 500; exit 7", check=False)
    *shown, verdict = done.stdout.splitlines()
    assert (done.returncode, shown) == (7, ["1", "2", "… 497 lines …", "500"])
    log = Path(re.fullmatch(r"failed with status 7: sh -c .* 500 lines in (\S+)\)", verdict)[1])
    assert log.read_text().split() == [str(number) for number in range(1, 501)]
    assert [stat.S_IMODE(path.stat().st_mode) for path in (log, log.parent)] == [0o600, 0o700]


def test_the_command_gets_its_own_options_and_the_input(box):
    done = box.sess(
        "run", "--json", "sh", "-c", 'cat; echo "$@"', "-", "--json", "--", "--help", stdin="in\n"
    )
    assert json.loads(done.stdout)["head"] == ["in", "--json -- --help"]


@pytest.mark.parametrize(
    ("command", "status", "hint"), [("a && b", 127, "sh -c 'a && b'"), ("./", 126, "type")]
)
def test_a_command_that_cannot_start_has_a_shells_status(box, command, status, hint):
    done = box.sess("run", "--", command, check=False)
    assert done.returncode == status
    assert hint in done.stderr


def test_sess_dies_of_the_signal_that_killed_the_command(box):
    done = box.sess("run", "--", "sh", "-c", "echo dying; kill -KILL $$", check=False)
    assert done.returncode == -signal.SIGKILL
    assert done.stdout.startswith("dying\nkilled by SIGKILL: ")


COUNTS_SIGNALS = """
import pathlib, signal, sys, time
got = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: got.append(number))
pathlib.Path("ready").touch()
while not got:
    time.sleep(0.01)
time.sleep(0.2)
sys.exit(10 * len(got) + (got[0] == signal.SIGINT))
"""


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 10), (signal.SIGINT, 11)])
def test_a_signal_to_sess_reaches_the_command(box, number, status):
    argv = [SESS, "run", "--", sys.executable, "-c", COUNTS_SIGNALS]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, start_new_session=True) as sess:
        wait_until((box.project / "ready").exists, "the command")
        sess.send_signal(number)
    assert sess.returncode == status


def test_ctrl_c_reaches_the_command_once(box):
    keyboard, terminal = pty.openpty()
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    argv = [sys.executable, "-c", take_terminal, SESS, "run", "--", sys.executable, "-c", COUNTS_SIGNALS]
    with subprocess.Popen(argv, stdin=terminal) as sess:
        wait_until((box.project / "ready").exists, "the command")
        os.write(keyboard, b"\x03")
    os.close(keyboard)
    os.close(terminal)
    assert sess.returncode == 11


def test_memory_does_not_grow_with_the_output(box):
    script = (
        "import resource; from sesstree.actions.run import run;"
        "peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss;"
        "run(['true']); before = peak();"
        "print(run(['head', '-c', '200000000', '/dev/zero']).bytes, peak() / before)"
    )
    size, growth = box.run(sys.executable, "-c", script).stdout.split()
    assert int(size) == 200_000_000
    assert float(growth) < 1.3


def test_reopening_stderr_loses_nothing():
    assert Path(shell("echo one; echo two > /dev/stderr; echo three").log).read_text() == "one\ntwo\nthree\n"


def test_a_process_left_in_the_background_is_not_waited_for():
    outcome = shell("sleep 600 & echo $!")
    os.kill(int(outcome.last_line), signal.SIGTERM)
    assert outcome.status == 0


def test_a_full_disk_costs_the_log_but_not_the_result(box):
    done = box.run("sh", "-c", f"ulimit -f 1; exec {SESS} run -- sh -c 'seq 9999; exit 3'", check=False)
    assert done.returncode == 3
    assert "\n9999\n" in done.stdout
    assert "the log is incomplete" in done.stderr


def test_logs_go_to_the_temporary_folder_when_the_home_cannot_be_written(box):
    home = box.write("not-a-folder", "")
    log = Path(json.loads(box.sess("run", "--json", "echo", "hi", env={"HOME": str(home)}).stdout)["log"])
    assert log.is_relative_to(box.temp)
    assert log.read_text() == "hi\n"


def test_old_logs_are_pruned_by_age_number_and_size(monkeypatch):
    folder = Path(shell("true").log).parent

    def left_of(**ages):
        for name, seconds in ages.items():
            (folder / name).write_text("1234")
            os.utime(folder / name, (time.time() - seconds,) * 2)
        for log in folder.glob("*.log"):
            log.unlink()
        shell("true")
        return "".join(sorted(path.name for path in folder.glob("?")))

    assert left_of(a=1, b=1000, c=2000, d=3000, e=8 * 24 * 3600) == "abcd"
    monkeypatch.setattr(run_logs, "MOST_LOGS", 4)
    assert left_of() == "abc"
    monkeypatch.setattr(run_logs, "MOST_BYTES", 1)
    assert left_of() == "a"


@pytest.mark.parametrize(
    ("output", "head", "tail"),
    [
        (b"", [], []),
        (b"a\r\nb\nc", ["a", "b"], ["c"]),
        (b"\x1b[31mred\x1b[0m \xff\n10%\r100%\n", ["red �", "100%"], []),
        (b"<" + b"x" * 999 + b">", ["<" + "x" * 149 + " … " + "x" * 149 + ">"], []),
    ],
)
def test_what_is_shown_of_the_output(output, head, tail):
    ends = Ends()
    for byte in output:
        ends.add(bytes([byte]))
    assert ends.excerpt(2, 2) == (head, tail)


def test_the_end_of_one_huge_line_is_its_real_end():
    ends = Ends()
    ends.add(b"start" + b"." * 1_000_000 + b"error")
    ((line,), _) = ends.excerpt(2, 2)
    assert line.startswith("start") and line.endswith("error")

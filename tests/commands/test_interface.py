"""What holds for every command."""

import pytest
import typer

from sesstree.cli import app
from support.loop import conclusion
from support.terminal import Terminal

COMMANDS = typer.main.get_command(app.build()).commands


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in app.ALIASES])
def test_every_command_has_an_example_and_json(name):
    command = COMMANDS[name]
    assert f"  sess {name}" in command.help
    assert name in ("browse", "demo") or any("--json" in parameter.opts for parameter in command.params)


def test_help_is_short_and_shows_the_loop_first(box):
    lines = box.sess("--help").stdout.splitlines()
    assert len(lines) <= 60 and max(map(len, lines)) <= 80
    listed = [line.split()[0] for line in lines[lines.index("The loop:") :] if line.startswith("  ")]
    assert listed[:3] == ["fork", "conclude", "merge"]
    assert set(listed) == COMMANDS.keys() - app.ALIASES.keys()


def test_a_refusal_exits_1_and_bad_usage_2(box):
    box.sess("fork", "debug-auth")
    assert "did you mean 'debug-auth'?" in box.refused("show", "debug-ath")
    for arguments in (["fork"], ["frok"], ["fork", "x", "--at", "0"], ["conclude", "--offline", "--edit"]):
        assert box.sess(*arguments, check=False).returncode == 2


def test_colour_is_for_terminals_without_no_color(box):
    box.sess("fork", "side")
    assert "\x1b" not in box.sess("log").stdout
    assert "\x1b[" in box.sess("--color", "always", "log", env={"NO_COLOR": "1"}).stdout
    for variables, is_coloured in (((), True), (("NO_COLOR=1",), False)):
        terminal = Terminal(box, "env", *variables, "sess", "log")
        terminal.wait_for("[exited 0]")
        assert ("\x1b[" in terminal.screen(colours=True)) == is_coloured


def test_a_closed_pipe_prints_nothing(box):
    box.sess("fork", "side")
    assert box.run("sh", "-c", "sess log | true").stderr == ""


def test_the_shell_completes_branch_names(box):
    box.sess("fork", "debug-auth")
    terminal = Terminal(box)
    terminal.enter('eval "$(sess --show-completion)"; echo READY$?', pause=0)
    terminal.wait_for("READY0")
    terminal.press("sess mer", "Tab")
    terminal.wait_for("sess merge ")
    terminal.press("deb", "Tab")
    assert "sess merge debug-auth" in terminal.wait_for("debug-auth")


def test_a_terminal_gets_a_picker_and_an_editor(box):
    for name in ("one", "two"):
        box.sess("fork", name)
    written = box.write("written.md", conclusion("Written by hand."))
    terminal = Terminal(box, "env", f"EDITOR=cp {written}", "sess", "conclude")
    terminal.wait_for("Which branch?")
    terminal.enter("2", pause=0)
    assert "Wrote cc-branches/two.md" in terminal.wait_for("[exited 0]")


def test_sess_alone_says_what_to_do_next(box):
    assert "sess fork NAME" in box.sess().stdout
    box.sess("fork", "side")
    box.sess("conclude", "--file", "-", stdin=conclusion())
    assert "sess merge side" in box.sess().stdout


def test_the_demo_plays_the_loop_and_leaves_nothing(box):
    shown = box.sess("demo").stdout
    assert "sample" in shown.splitlines()[0]
    assert "Merged debug-auth into main." in shown and '<sess-report source="debug-auth"' in shown
    assert (
        not box.store.exists()
        and not list(box.temp.glob("sess-demo-*"))
        and not (box.home / ".claude").exists()
    )

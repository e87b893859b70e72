"""sess as a guest in the user's settings."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sesstree.agents import jsontext
from support.loop import branches
from support.stores import files_in

SETTINGS = ".claude/settings.local.json"
THEIR_HOOK = '{"hooks": [{"type": "command", "command": "lint"}]}'
SAVED = {
    "one-line": b'{"model":"opus","env":{"A":"1"}}',
    "tabs-crlf-bom": b'\xef\xbb\xbf{\r\n\t"permissions": { "allow": ["Bash(ls)", "Read"] }\r\n}\r\n',
    "escapes-and-numbers": b'{\n    "a": "\\u00e9 \xc3\xa9 \\/ \\ud800",\n\n    "b" : 1.50, "c": 1e3\n}\n\n',
    "own-hooks": f'{{"hooks": {{"Stop": [{THEIR_HOOK}],\n  "UserPromptSubmit": [ {THEIR_HOOK} ]}} }}'.encode(),
    "own-status-line": b'{ "statusLine": {"type": "command", "command": "echo hi", "padding": 0} }\n',
}
VALUES = st.recursive(
    st.none() | st.integers(2, 5) | st.text('a"{[,:\\é', max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab:", max_size=2), inner, max_size=3)
    ),
    max_leaves=8,
)
OBJECTS = st.dictionaries(st.text("ab:", max_size=2), VALUES, max_size=3)


@pytest.mark.parametrize("saved", SAVED)
def test_init_twice_is_once_and_remove_restores_every_byte(box, installed, saved):
    path = box.write(SETTINGS, SAVED[saved])
    path.chmod(0o600)
    before = files_in(box.project)
    box.sess("init", "--statusline", "--agents-md")
    after = files_in(box.project, "cache")
    assert "sess" in json.dumps(json.loads(path.read_bytes())["hooks"]["UserPromptSubmit"])
    assert "already" in box.sess("init", "--statusline", "--agents-md").stdout
    assert files_in(box.project, "cache") == after
    box.sess("init", "--remove")
    assert files_in(box.project, "cc-branches") == before and path.stat().st_mode & 0o777 == 0o600


def test_remove_keeps_what_was_added_since_and_the_conclusions(box, main):
    box.sess("fork", "clock")
    path = box.project / SETTINGS
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "opus"}))
    box.sess("init", "--remove")
    box.sess("fork", "later")
    assert json.loads(path.read_text()) == {"model": "opus"}
    assert branches(box).keys() == {"main", "clock", "later"}


@pytest.mark.parametrize("linked", [SETTINGS, ".claude"])
def test_a_link_into_the_users_dotfiles_stays_a_link(box, installed, linked):
    real = box.home / "dotfiles" / SETTINGS
    real.parent.mkdir(parents=True)
    real.write_bytes(SAVED["one-line"])
    link = box.project / linked
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(box.home / "dotfiles" / linked)
    box.sess("init")
    assert b"UserPromptSubmit" in real.read_bytes()
    box.sess("init", "--remove")
    assert link.is_symlink() and files_in(box.home / "dotfiles") == {SETTINGS: SAVED["one-line"]}


@pytest.mark.parametrize(
    "saved",
    [
        b'{"a": 1,}',
        b"[]",
        b'{"hooks": []}',
        b'{"hooks": {"SessionStart": "x"}}',
        "{}".encode("utf-16"),
        b"[" * 99999,
    ],
    ids=["comma", "array", "hooks-array", "event-string", "utf-16", "deep"],
)
def test_settings_that_cannot_be_understood_are_left_alone(box, main, saved):
    path = box.write(SETTINGS, saved)
    assert "settings.local.json" in box.refused("init")
    assert "Could not set up" in box.sess("fork", "clock").stderr
    assert "settings.local.json" in box.refused("init", "--remove")
    assert path.read_bytes() == saved and "clock" in branches(box)


@given(old=OBJECTS, new=OBJECTS, indent=st.sampled_from([None, 1, "\t"]))
def test_a_spliced_text_holds_the_new_value(old, new, indent):
    assert json.loads(jsontext.updated(json.dumps(old, indent=indent), new)) == new

"""No credential, whole or in part, reaches a committable file, a block, a brief, an export or a pack."""

import json

import pytest

from sesstree.model import extracts, facts
from sesstree.model.text import shorten
from sesstree.model.transcript import Event, Tool
from sesstree.redaction import redact
from support import loop
from support.credentials import credentials, keys, private_key
from support.drivers.claude_log import Log

ALL = credentials()
_TELLING = 14  # characters of a secret


def leaks(text, among=ALL):
    """Names are lower case, and have dashes for punctuation."""

    def plain(some):
        return "".join(filter(str.isalnum, some.lower()))

    def pieces(secret):
        body = plain(secret)[-max(len(plain(secret)) * 3 // 4, 9) :]  # less the vendor's prefix
        return [body[at : at + _TELLING] for at in range(max(len(body) - _TELLING + 1, 1))]

    whole = plain(text)
    return [each.name for each in among if any(piece in whole for piece in pieces(each.secret))]


def committable(box):
    names = box.git("ls-files", "-z", "--cached", "--others", "--exclude-standard", "cc-branches").split("\0")
    return "\n".join(f"{name}\n{(box.project / name).read_text()}" for name in names if name)


def shared(box, main):
    """All that sess gives to a model or to other people."""
    commands = [
        ("brief", "main", "--all"),
        ("brief", "main", "--all", "--json"),
        ("brief", "main", "--format", "xml"),
    ]
    commands += [("log", "--format", "html"), ("log", "--format", "mermaid"), ("pack", "login")]
    commands += [("conclude", "auth", "--instructions"), ("handoff", "main", "--instructions")]
    texts = [box.sess(*command).stdout for command in commands]
    texts += [loop.prompt(box, main) for _ in range(3)]
    texts += [
        *loop.hook(box, main, "SessionStart", source="compact"),
        (box.store / "briefs/main.md").read_text(),
    ]
    return "\n".join(texts)


def test_the_check_itself_sees_every_credential_and_most_of_one():
    assert leaks("\n".join(each.line for each in ALL)) == [each.name for each in ALL]
    assert leaks(keys()["github"][:30].lower()) == ["github"]


def test_wherever_a_conversation_is_cut_short():
    for each in ALL:
        for room in (4, 25, len(each.line) - 3):

            def at(limit, each=each, room=room):
                return f"{'so ' * (max(limit - room, 0) // 3)}\n{each.line}\nand so on"

            events = [Event("prompt", at(120)), Event("interruption"), Event("prompt", at(240))]
            events += [Event("tool", each.line, tool=Tool("Bash", "shell", at(100), outcome="failed"))]
            events += [Event("prompt", at(400)), Event("reply", at(600) + at(1066) + "more " * 600)]
            texts = [extracts.conclusion(events, redact), *extracts.state(events, redact)]
            texts += [facts.section(facts.of(events), [], redact, with_failures=True)]
            if each.name != "yaml-password":  # only the end of its line gives it away
                texts += [redact(shorten(at(80), 80))]  # as the adapters make titles
            assert not leaks("\n".join(texts), [each]), "\n".join(texts)


def test_in_a_conversation(box, forked):
    main, auth = forked
    for number, each in enumerate(ALL):
        auth.user(each.line)
        auth.call(f"c{number}", command=f"make # {each.line}")
        auth.result(f"c{number}", each.line, error=True)
    auth.assistant("\n".join(each.line for each in ALL))
    box.sess("handoff", "auth", "--offline")
    box.sess("conclude", "auth", "--offline", "--merge")
    assert "[redacted]" in committable(box)
    assert not leaks(committable(box) + box.sess("log", "--format", "html").stdout + loop.prompt(box, main))


@pytest.mark.parametrize("name", ["anthropic", "github", "jwt", "deepseek"])
def test_in_titles_that_become_names(box, forked, name):
    key = keys()[name]
    other = Log(box)
    other.turn(f"{'w' * (60 if len(key) < 60 else 2)} {key} fails")
    fork = other.copy("forkedFrom")
    fork.turn(f"{key} again")
    fork.note(type="custom-title", customTitle=f"use {key}")
    deeper = fork.copy("forkedFrom")
    deeper.turn("and now?")
    box.sess("adopt", "deeper", "--session", deeper.id)
    assert len(loop.branches(box)) == 5
    assert not leaks(committable(box) + box.sess("log", "--all", "--format", "html").stdout)


def test_typed_as_a_name(box, forked):
    for command in (
        ("fork", keys()["github"]),
        ("rename", "auth", keys()["aws-key-id"]),
        ("start", keys()["npm"]),
    ):
        box.sess(*command, check=False)
    assert not leaks(committable(box))


def test_in_what_is_typed_or_given(box, forked):
    everything = "\n".join(each.line for each in ALL)
    for first in range(0, len(ALL), 6):
        text = "\n".join(each.line for each in ALL[first : first + 6])[:1990]
        box.sess("note", "decision", "--branch", "main", "--", text)
    box.sess("fork", "keys", f"Why is\n{private_key()}\nrefused?", "--from", "main")
    lesson = box.json("lesson", f"Tried {keys()['github']}; it failed.", "--branch", "main")
    box.sess("retract", lesson["id"], "--why", f"It is {keys()['gitlab']} now.")
    box.sess("abandon", "keys", "--lesson", f"Tried {keys()['slack']}; it failed.")
    box.sess("start", "other", f"Rotate {keys()['stripe']}")
    box.sess("handoff", "main", "--file", "-", stdin=f"## Summary\nA.\n## State\n{everything}\n## Next\nB.")
    text = f"{keys()['npm']}\n{loop.conclusion(cause=everything)}\n<!-- {keys()['groq']} -->"
    text += f"\n## Evidence\n`curl -H 'X: {keys()['xai']}' a`\n## {keys()['linear']}\nA."
    box.sess("conclude", "auth", "--file", "-", "--merge", stdin=text)
    assert not leaks(committable(box) + shared(box, forked[0]))


def test_in_hand_edits(box, forked):
    loop.conclude(box, "auth", "SUMMARY", "LESSON")
    auth, main = box.store / "auth.md", box.store / "main.md"
    text = auth.read_text().replace("Why does login fail?", json.dumps(keys()["google"]))
    text = text.replace("SUMMARY", f"{'so ' * 90}{keys()['openai']}").replace(
        "LESSON", f"Tried {keys()['vault']}"
    )
    auth.write_text(text.replace("Verified:", "\n".join(each.line for each in ALL) + "\n"))
    main.write_text(main.read_text() + "".join(f"- {each.line}\n" for each in ALL))
    box.write("login.py", "".join(f"# login: {each.line}\n" for each in ALL))
    box.sess("merge", "auth")
    text = shared(box, forked[0])
    for item in box.json("brief", "main", "--all")["items"][-3:]:
        box.sess("retract", item["id"], "--why", "Old.")
    assert "[redacted]" in text
    assert not leaks(text + loop.prompt(box, forked[0]))


def test_hashes_ids_and_code_are_left_alone(box, forked):
    cause = (
        "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 of run 123e4567-e89b-42d3-a456-426614174000 sets\n"
        "`token = get_token(request)` and `password=settings.DB_PASSWORD`; `API_KEY=$API_KEY` is passed on.\n"
        "The image is sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855."
    )
    box.sess("conclude", "auth", "--file", "-", "--merge", stdin=loop.conclusion(cause=cause))
    assert cause in committable(box) and cause in loop.prompt(box, forked[0])

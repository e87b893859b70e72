"""What sess says of a conversation by itself: `--offline`, and doubts about a conclusion."""

import uuid

import pytest

from sesstree.model import facts
from sesstree.model.transcript import Event, Tool
from support import loop


def run(log, command, error=False):
    log.call(call := uuid.uuid4().hex, command=command)
    log.result(call, "Exit code 1" if error else "fine", error)


def offline(box):
    summary = box.json("conclude", "auth", "--offline")["summary"]
    return summary, (box.store / "auth.md").read_text()


def test_the_summary_quotes_the_answer_and_not_its_filler(box, forked):
    auth = forked[1]
    auth.user("Fix it,\\\nplease")
    auth.assistant(
        "Perfect! All done. Here's a summary:\n\n## Changes\n\n1. A very long first item of the list.\n"
    )
    summary, text = offline(box)
    assert summary.startswith('Extracted: the agent ended with "All done".')
    assert "- Fix it, please" in text and "> ## Changes" in text and "Ship OAuth" not in text
    assert box.json("lesson")["lessons"] == []


def test_an_earlier_answer_is_not_passed_off_as_the_last(box, forked):
    forked[1].user("Now open a pull request")
    forked[1].assistant("I will push first.")
    run(forked[1], "git push")
    assert "then left 1 request unanswered" in offline(box)[0]


def test_outcomes_claim_no_more_than_is_known(box, forked):
    auth = forked[1]
    run(auth, "git commit -m one", error=True)
    run(auth, "make 2>&1", error=True)
    run(auth, "make")
    run(auth, "pytest 2>&1 | tail -5")
    run(auth, "./deploy", error=True)
    assert offline(box)[1].partition("Computed by sess:\n\n")[2].splitlines() == [
        "- Ran 5 commands; 3 failed.",
        "- `make` exited 0 after 1 failure.",
        "- `pytest` ran, but a pipe hid its exit status.",
        "- `./deploy` failed.",
    ]


def test_a_pointer_that_never_existed_and_a_command_that_never_ran_are_flagged(box, forked):
    box.write("src/token.py", "a\nb\n")
    run(forked[1], "pytest tests/auth -q")
    evidence = (
        "\n## Evidence\n\n- `pytest tests/auth` fails at src/token.py:2, src/token.py:9 and src/clock.py:1.\n"
        "- `npm test` passes on localhost:8080 at 10:30.\n\n## Fix\n\nRun `make migrate`.\n"
    )
    assert box.json("conclude", "auth", "--file", "-", stdin=loop.conclusion() + evidence)["unverified"] == [
        "`src/token.py:9` does not exist",
        "`src/clock.py:1` does not exist",
        "`npm test` is quoted as evidence, but this conversation never ran it",
    ]


RAN = [
    "cd api && .venv/bin/python3 -m pytest tests/test_a.py -q 2>&1 | tail",
    "git log --oneline -5",
    "go vet ./...",
]


@pytest.mark.parametrize(
    ("evidence", "flagged"),
    [
        ("`python -m pytest tests/test_a.py`, `git log …` and `go vet ./...`", []),
        ("`token = get_token()`, `pytest.ini`, `make_token()`, `node 22`, `go 1.22`, `python >= 3.11`", []),
        ("`cargo test` was not run. I didn't run `make check`.", []),
        ("```\n$ git log --oneline  # five\nabc123 go faster\nnpm: not found\n```", []),
        ("`pytest <file> -q`", []),
        ("`pytest tests/test_b.py` passes, as does `git log`.", ["pytest tests/test_b.py"]),
        ("```sh\ncargo test\n```\n$ terraform plan", ["cargo test", "terraform plan"]),
    ],
)
def test_little_else_is_flagged(evidence, flagged):
    events = [Event("tool", tool=Tool("Bash", "shell", command)) for command in RAN]
    assert facts.never_run(evidence, events) == flagged

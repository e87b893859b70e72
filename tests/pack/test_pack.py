import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sesstree
from sesstree.errors import SessError
from sesstree.model.pack import Piece, fit
from sesstree.model.text import estimate_tokens
from support.credentials import credentials, private_key

EXPIRY = "def is_expired(token):\n    return token.expiry < now() & 1\n"
SPEC = "# Login\n\nIntro.\n\n## Expiry\n\nAn hour.\n\n## Colours\n\nBlue.\n"


def filler(name, functions=60):
    return "".join(
        f"def {name}_{n}(items):\n    return [item * {n} for item in items]\n\n\n" for n in range(functions)
    )


def packed(box, *arguments, **options):
    result = box.json("pack", *arguments, **options)
    return ElementTree.fromstring(result["text"]), result


def excerpts(block):
    return {
        f"{e.get('path')}:{e.get('lines')}": e.text.strip("\n") for e in block if e.tag in ("code", "spec")
    }


def test_a_pack_has_the_task_then_code_specs_and_git(box):
    box.write("src/token.py", "import time\n\n\n" + EXPIRY + "\n\ndef other(): ...\n")
    box.write("Login spec 1a2b.md", SPEC)
    box.commit("Check expiry")
    box.write("unrelated.txt", "x")
    box.commit("Something else")
    box.write("unrelated.txt", "y")
    paths = ("../Login spec 1a2b.md#expiry", "token.py::is_expired", "src/token.py:1")
    done = box.sess("pack", "Fix <expiry> & more", *paths, cwd=box.project / "src")
    block = ElementTree.fromstring(done.stdout)
    assert [element.tag for element in block] == ["task", "code", "code", "spec", "git"]
    assert block[0].text == "Fix <expiry> & more"
    assert excerpts(block) == {
        "src/token.py:1-1": "import time",
        "src/token.py:4-5": EXPIRY.strip(),
        "Login spec 1a2b.md:5-8": "## Expiry\n\nAn hour.",
    }
    assert "token.expiry < now() & 1" in done.stdout
    git = block.find("git").text
    assert (
        "main" in git and "Check expiry" in git and "M unrelated.txt" in git and "Something else" not in git
    )
    assert f"~{estimate_tokens(done.stdout)} packed" in done.stderr
    assert not box.store.exists()


def test_the_briefs_constraints_follow_the_task(box):
    box.write("cc-branches/main.md", "## Goal\n\nShip login\n\n## Constraints\n\n- Keep the cookie format\n")
    box.write("a.py", EXPIRY)
    block, _ = packed(box, "expiry of the login cookie")
    assert [element.tag for element in block] == ["task", "constraints", "code", "git"]
    assert block[1].text == "- Keep the cookie format"
    box.write("cc-branches/other.md", "## Constraints\n\n- No new tables\n")
    undecided = box.sess("pack", "expiry")
    assert "<constraints>" not in undecided.stdout and "--branch" in undecided.stderr
    assert packed(box, "expiry", "--branch", "other")[0][1].text == "- No new tables"


def test_over_budget_the_least_relevant_parts_become_pointers(box):
    box.write("big.py", filler("scale") + EXPIRY + "\n\n" + filler("shift"))
    box.write("other.py", filler("turn"))
    block, result = packed(box, "Why do tokens expire early?", "other.py", "big.py", "--budget", "300")
    assert result["tokens"] == estimate_tokens(result["text"]) <= 300 < result["raw_tokens"] / 5
    assert any(EXPIRY.strip() in text for text in excerpts(block).values())
    assert "other.py:" in block.find("pointers").text
    covered = [
        (path, number)
        for path, lines in (pointer.split(":") for pointer in result["included"] + result["pointers"])
        for number in range(int(lines.split("-")[0]), int(lines.split("-")[1]) + 1)
    ]
    assert len(covered) == len(set(covered)) == 484 + 240


@pytest.mark.parametrize("paths", [(), ("src",)])
def test_without_a_file_the_relevant_code_is_found(box, paths):
    box.write("src/auth.py", filler("scale") + EXPIRY)
    box.write("src/shapes.py", filler("turn"))
    box.write("src/package-lock.json", '{"token": "expired"}')
    block, _ = packed(box, "Tokens expire early", *paths)
    assert excerpts(block) == {"src/auth.py:241-242": EXPIRY.strip()}


def test_a_task_in_this_code_base_packs_to_a_tenth(box):
    package = Path(sesstree.__file__).parent
    for source in package.rglob("*.py"):
        box.write(source.relative_to(package), source.read_bytes())
    files = [path for folder in ("redaction", "model", "repo") for path in box.project.glob(f"{folder}/*.py")]
    block, result = packed(box, "The redactor misses a password after a flag in a command", *files)
    assert result["tokens"] <= result["raw_tokens"] / 10
    assert "redaction/named.py" in [code.get("path") for code in block.iter("code")]


def test_no_secret_or_personal_data_gets_in(box):
    planted = credentials()
    box.write("notes.txt", "\n".join(line for _, line, _ in planted) + "\nann@mail.co.uk\nlast\n")
    box.write("key.txt", private_key() + "\nafter\n")
    box.commit(planted[0].line)
    task = f"{planted[1].line} See {box.project}/notes.txt"
    block, result = packed(box, task, "notes.txt", "key.txt:3-10", "--budget", "9000")
    assert [name for name, _, secret in planted if secret in str(result)] == []
    assert "ann@" not in result["text"] and "last" in result["text"]
    assert excerpts(block)["key.txt:3-10"] == "after"
    assert block[0].text == "It still fails with [redacted]. See notes.txt"


def test_ignored_binary_and_linked_files_stay_out(box):
    box.write(".gitignore", ".env\n")
    box.write(".env", "needle=hidden")
    box.write("image.png", b"needle hidden\0")
    box.write("kept.txt", "needle")
    (box.home / "diary").write_text("needle hidden")
    (box.project / "out").symlink_to(box.home / "diary")
    (box.project / "in").symlink_to(".env")
    os.mkfifo(box.project / "pipe")
    unfit = [".env", "image.png", "out", "in", ".git/config", "pipe"]
    for paths in ([*unfit, "kept.txt"], ["."], []):
        block, result = packed(box, "needle", *paths)
        assert list(excerpts(block)) == ["kept.txt:1-1"]
        assert [entry["path"] for entry in result["skipped"]] == (unfit if len(paths) > 1 else [])
    assert ".env: git-ignored" in box.sess("pack", "needle", ".env").stderr


def test_a_spec_outside_the_project_can_be_named_and_git_is_optional(box):
    (box.home / "export").mkdir()
    (box.home / "export/spec.md").write_bytes(b"\xef\xbb\xbf" + SPEC.replace("\n", "\r\n").encode())
    block, _ = packed(box, "expiry", "~/export/spec.md#Login", cwd=box.temp)
    assert excerpts(block) == {"~/export/spec.md:1-11": SPEC.strip()}
    assert block.find("git") is None
    assert list(excerpts(packed(box, "expiry", box.home / "export")[0])) == ["~/export/spec.md:1-11"]


def test_mistakes_are_refused_with_a_hint(box):
    box.write("a.py", EXPIRY)
    assert "b.py" in box.refused("pack", "task", "b.py")
    assert "a.py::is_expired" in box.refused("pack", "task", "a.py::expired")
    assert "--budget" in box.refused("pack", "task " * 200, "--budget", "100")
    assert "task" in box.refused("pack", " ")


MARKUP = [
    "]]>",
    "]]",
    ">",
    "</pack>",
    "</code>",
    "<![CDATA[",
    "&",
    "<",
    '"',
    "\n",
    "\0",
    "\x1b[1m",
    "\uffff",
    "\ud800",
]
TEXTS = st.lists(st.sampled_from([*MARKUP, "word ", "語"]), max_size=25).map("".join)


@given(
    TEXTS, st.lists(TEXTS, max_size=2), st.lists(st.tuples(TEXTS, TEXTS), max_size=12), st.integers(1, 500)
)
def test_any_text_gives_xml_within_the_budget(task, constraints, files, budget):
    pieces = [Piece(files[n // 3][0], n + 1, n + 1, name, text) for n, (name, text) in enumerate(files)]
    try:
        text = fit(task, constraints, pieces, [name for name, _ in files], budget).text
    except SessError:
        assert budget < 200
        return
    assert estimate_tokens(text) <= budget
    assert ElementTree.fromstring(text.encode())[0].tag == "task"
    assert text.count("</pack>") == 1

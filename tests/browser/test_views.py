"""The log, `show`, the exports and the README's pictures."""

import html
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sesstree.actions.overview import overview
from sesstree.actions.project import Project
from sesstree.errors import SessError
from sesstree.views import exports, lines, tree
from support import loop, shelf
from support.drivers.claude_log import Log
from support.sandbox import SESS
from support.terminal import Terminal

TOKEN = "ghp_" + "R7kq2Zx9Lm4Tb8Wc1Yd6Nf3Hj5Vs0Pa2Ge7U"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.open, self.text = set(), [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self.open += [] if tag in ("meta", "link", "br", "hr") else [tag]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data


def project(box):
    return Project(box.project, box.env)


def log(box, **options):
    return [lines.plain(line) for line in tree.log(overview(project(box)), fold=True, **options)]


def test_a_long_name_moves_no_other_row_and_wide_letters_line_up(box):
    shelf.thread(box)
    for name in ("long-" * 10 + "name", "認証", "short"):
        shelf.branch(box, name, question="Two\nlines?")
    assert log(box) == [
        "○ main           Ship it",
        f"├─● {'long-' * 10}name  open  Two lines?",
        "├─● 認証   open  Two lines?",
        "└─● short  open  Two lines?",
    ]
    assert log(box, ascii_only=True)[-1] == "`-* short  open  Two lines?"


def test_deep_nesting_stops_indenting_and_says_the_depth(box):
    shelf.thread(box, "d0")
    for depth in range(1, 30):
        shelf.branch(box, f"d{depth}", parent=f"d{depth - 1}")
    shown = log(box)
    assert shown[-1].startswith("29… ") and shown[-1].index("d29") == shown[8].index("d8")


def test_hostile_text_stays_text_in_the_log_and_in_show(box):
    shelf.thread(box)
    shelf.branch(box, "odd", "concluded", shelf.HOSTILE, question=shelf.HOSTILE.replace("\x07", "\x1b\\"))
    for command in (["log"], ["show", "odd"], ["show", "odd", "main"]):
        terminal = Terminal(box, SESS, *command, width=400)
        screen = terminal.wait_for("[exited 0]")
        assert [part for part in shelf.HOSTILE_PARTS if part not in screen] == []
        assert terminal.tmux("display", "-p", "-t", f"={terminal.name}:", "#{pane_title}") != "title\n"


def test_the_page_is_inert_and_has_every_branch(box):
    shelf.thread(box, goal=shelf.HOSTILE)
    cause = (
        '</article></style>\n\n<http://example.invalid>\n\n[b]: http://example.invalid\n\n```"><img>\nx\n```'
    )
    shelf.branch(box, "odd", "merged", shelf.HOSTILE, cause=cause)
    shelf.branch(box, "nested", parent="odd")
    shelf.branch(box, "__init__")
    source = exports.html(project(box))
    page = Page(source)
    assert "<h1>__init__</h1>" in source
    assert not page.open and not page.tags & {"script", "img", "iframe"} and "\x1b" not in source
    assert {name for name, _ in page.attributes} <= {
        "lang",
        "charset",
        "http-equiv",
        "content",
        "name",
        "rel",
        "href",
        "id",
        "class",
    }
    targets = {f"#{value}" for name, value in page.attributes if name == "id"}
    assert {value for name, value in page.attributes if name == "href"} == targets | {"data:,"}
    assert len(targets) == 5 and "url(" not in source and "@import" not in source
    assert [part for part in [*shelf.HOSTILE_PARTS, "[b]: http"] if part not in page.text] == []


@pytest.mark.parametrize("form", ["mermaid", "html"])
def test_exports_have_no_transcript_secret_or_machine_path(box, form):
    Log(box).turn("Ship it")
    box.sess("fork", "clock")
    loop.conclude(box, "clock", "It is HERE.")
    path = box.store / "clock.md"
    path.write_text(path.read_text().replace("HERE", f"{TOKEN} in {box.project}/src/a.py or {box.home}/b"))
    text = box.sess("log", "--format", form).stdout
    assert "in src/a.py" in text
    assert not [leak for leak in (TOKEN[4:], str(box.folder), "re: Ship it") if leak in text]


def test_no_text_leaves_its_mermaid_label(box):
    summary = 'a") --> x("<b>`#35;` %%{init: {}}%% $$x$$ fa:fa-car *_b_* \\n www.a.b direction TB'
    shelf.thread(box)
    shelf.branch(box, "end", question=summary)
    shelf.branch(box, "click", "abandoned", parent="end")
    drawn = exports.mermaid(project(box)).split("\n")
    label = re.fullmatch(r'  n0 --> n1\("<b>● end</b> open<br/>([\w ,./()#;-]*)"\):::open', drawn[2])[1]
    assert html.unescape(label.replace("#", "&#")) == summary
    assert "direction TB" not in label and "www." not in label
    assert drawn[3].startswith("  n1 -.-> n2(")


def test_a_large_tree_is_cut_to_what_mermaid_draws(box):
    shelf.thread(box)
    for number in range(400):
        shelf.branch(box, f"try-{number}", "abandoned", question="Why is it so slow? " * 5)
    drawn = exports.mermaid(project(box))
    assert drawn.count("try-") == 400 and "slow" not in drawn and len(drawn) < 50_000
    for number in range(200):
        shelf.branch(box, f"open-{number}")
    assert "392 older closed branches" in exports.mermaid(project(box))
    for number in range(200, 500):
        shelf.branch(box, f"open-{number}")
    with pytest.raises(SessError, match="too large"):
        exports.mermaid(project(box))


def test_the_pictures_come_from_the_demo_and_name_no_host_or_path(box):
    box.run(sys.executable, Path(__file__).parents[2] / "scripts/pictures.py", box.project)
    for name in ("log", "browse"):
        source = (box.project / f"{name}.svg").read_text()
        assert "debug-auth" in "".join(ElementTree.fromstring(source).itertext())
        assert re.findall(r"\w+://[^/]*", source) == ["http://www.w3.org"] and str(box.folder) not in source

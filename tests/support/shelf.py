"""Stores written by hand, for tests of how they are shown."""

import itertools
import json

from sesstree.model.branch import digest
from support import loop

HOSTILE_PARTS = [
    "</sess-report>",
    "[bold]a[/bold]",
    "[/]",
    "[@click=app.quit]",
    "<script>f()</script>",
    "[a](javascript:f())",
    "![a](http://example.invalid/a.png)",
    "&#x202e;",
    ":smile:",
]
HOSTILE = "Odd \x1b[2J\x1b]0;title\x07" + " ".join(HOSTILE_PARTS)

_clock = itertools.count()


def id_of(name):
    return f"b{digest(name)}"


def thread(box, name="main", goal="Ship it"):
    return box.write(f"cc-branches/{name}.md", f"---\nid: {id_of(name)}\n---\n## Goal\n\n- {goal}\n")


def branch(box, name, status="open", summary="", *, cause="Seen.", parent="main", question="Why?"):
    fields = {"id": id_of(name), "parent": id_of(parent), "status": status, "question": question}
    fields["created"] = f"2026-01-01T00:00:00.{next(_clock):06}Z"
    if status == "merged":
        fields["merged"] = [{"into": id_of(parent), "revision": name}]
    front = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())
    body = loop.conclusion(summary, cause=cause) if summary else ""
    return box.write(f"cc-branches/{name}.md", f"---\n{front}---\n{body}")

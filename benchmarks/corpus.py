"""Synthetic Claude Code sessions with the proportions of real ones: mostly tool output, a few percent prose.

python benchmarks/corpus.py HOME PROJECT SESSIONS MEGABYTES [SEED]
"""

import json
import os
import random
import re
import sys
import sysconfig
import time
import uuid
from pathlib import Path

NEEDLE = "zanzibarquux"  # in the prose of one session in forty
FORK_SHARE = 0.15
COMPACTS_AT = 165_000

_STDLIB = Path(sysconfig.get_path("stdlib"))
_CODE = [line for path in sorted(_STDLIB.glob("*.py")) for line in path.read_text("utf-8").splitlines()]
_WORDS = re.findall(
    r"[A-Za-z]{2,}", (_STDLIB / "pydoc_data/topics.py").read_text("utf-8").replace("\\n", " ")
)


class Conversation:
    def __init__(self, chance, project, moment):
        self.chance, self.project, self.moment = chance, project, moment
        self.id = self.new_id()
        self.lines, self.size = [], 0
        self.leaf, self.tokens = None, 17_000
        self.turn_ends = []

    def new_id(self):
        return str(uuid.UUID(int=self.chance.getrandbits(128), version=4))

    def excerpt(self, source, length, separator):
        start = self.chance.randrange(len(source) - length)
        return separator.join(source[start : start + length])

    def prose(self, least, most):
        return self.excerpt(_WORDS, self.chance.randint(least, most), " ") + "."

    def write(self, record):
        self.lines.append(json.dumps(record, separators=(",", ":"), ensure_ascii=False).encode() + b"\n")
        self.size += len(self.lines[-1])

    def link(self, kind, **fields):
        self.moment += self.chance.uniform(1, 8)
        record = {"parentUuid": self.leaf, "isSidechain": False, "type": kind, **fields}
        self.leaf = self.new_id()
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self.moment))
        ending = {"userType": "external", "entrypoint": "cli", "cwd": self.project, "sessionId": self.id}
        self.write(record | {"uuid": self.leaf, "timestamp": stamp, **ending, "version": "2.1.120"})

    def user(self, content, **fields):
        self.link("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, stop, *blocks):
        self.tokens += 300
        usage = {"input_tokens": 5, "cache_read_input_tokens": self.tokens - 5, "output_tokens": 300}
        head = {
            "model": "claude-sonnet-4-5",
            "id": f"msg_{self.new_id()}",
            "type": "message",
            "role": "assistant",
        }
        for block in blocks:
            self.link("assistant", message=head | {"content": [block], "stop_reason": stop, "usage": usage})

    def call_tool(self):
        output = self.excerpt(_CODE, min(int(self.chance.lognormvariate(4, 1)) + 2, 1500), "\n")
        path = f"{self.project}/src/module_{self.chance.randrange(40)}.py"
        name, arguments = self.chance.choice(
            [("Read", {"file_path": path}), ("Edit", {"file_path": path}), ("Bash", {"command": "pytest -q"})]
        )
        call = {"type": "tool_use", "id": f"toolu_{self.new_id()}", "name": name, "input": arguments}
        thought = {"type": "thinking", "thinking": self.prose(20, 150), "signature": "x" * 800}
        remark = {"type": "text", "text": self.prose(8, 50)}
        self.assistant(
            "tool_use", *(block for block in (thought, remark) if self.chance.random() < 0.45), call
        )
        result = {"tool_use_id": call["id"], "type": "tool_result", "content": output}
        self.user([result], toolUseResult={"stdout": output})
        self.tokens += len(output) // 4

    def take_turn(self, last_word=""):
        if self.tokens > COMPACTS_AT:
            before, self.leaf = self.leaf, None
            metadata = {"trigger": "auto", "preTokens": self.tokens}
            self.link(
                "system", subtype="compact_boundary", logicalParentUuid=before, compactMetadata=metadata
            )
            self.user(self.prose(800, 900), isCompactSummary=True)
            self.tokens = 21_000
        self.user(self.prose(8, 80))
        for _ in range(self.chance.randrange(13)):
            self.call_tool()
        self.assistant("end_turn", {"type": "text", "text": f"{self.prose(40, 300)} {last_word}".strip()})
        self.turn_ends.append((len(self.lines), self.leaf, self.tokens))

    def inherit(self, parent):
        """An unmarked fork, which only shared ids give away."""
        length, self.leaf, self.tokens = self.chance.choice(parent.turn_ends[:-1][:6])
        for line in parent.lines[:length]:
            self.write(json.loads(line) | {"sessionId": self.id})


def generate(home, project, sessions, megabytes, seed):
    chance = random.Random(seed)
    folder = Path(home, ".claude/projects", re.sub(r"[^A-Za-z0-9]", "-", project))
    folder.mkdir(parents=True)
    weights = [min(chance.lognormvariate(0, 1), 15) for _ in range(sessions)]
    recent = []
    for number, weight in enumerate(weights):
        made = Conversation(chance, project, time.time() - 86_400 * (2 + 20 * (1 - number / sessions)))
        if recent and chance.random() < FORK_SHARE:
            made.inherit(chance.choice(recent))
        made.take_turn()
        while made.size < weight / sum(weights) * megabytes * 1e6:
            made.take_turn()
        made.take_turn(NEEDLE if number % 40 == 0 else "")
        path = folder / f"{made.id}.jsonl"
        path.write_bytes(b"".join(made.lines))
        os.utime(path, (made.moment, made.moment))
        recent = [*recent[-9:], made]


if __name__ == "__main__":
    home, project, sessions, megabytes, *seed = sys.argv[1:]
    generate(home, project, int(sessions), float(megabytes), "".join(seed))

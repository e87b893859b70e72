"""Hand-made transcripts in Claude Code's format."""

import itertools
import json
import uuid

from sesstree.agents.claude import places
from sesstree.agents.claude.adapter import Adapter

_clock = itertools.count()


def adapter(box, **variables):
    return Adapter(box.env | variables, box.env, "claude", box.folder / "cache")


class Log:
    """Each method appends to the file and returns the uuid of its last record."""

    def __init__(self, box, cwd=None):
        self.box = box
        self.id = str(uuid.uuid4())
        self.cwd = cwd or box.project
        self.path = places.transcript(box.home / ".claude", self.cwd, self.id)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        self.leaf = None

    @property
    def session(self):
        return adapter(self.box).find(self.id)

    def read(self):
        return adapter(self.box).read(self.session)

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def note(self, **record):
        self.raw(json.dumps({"sessionId": self.id} | record, separators=(",", ":")).encode() + b"\n")

    def add(self, type, **fields):
        tick = next(_clock)
        record = {"parentUuid": self.leaf, "isSidechain": False, "type": type, **fields}
        record |= {
            "uuid": fields.get("uuid", str(uuid.uuid4())),
            "timestamp": f"2026-01-01T00:00:00.{tick:06}Z",
        }
        record |= {"userType": "external", "cwd": str(self.cwd), "sessionId": self.id, "slug": "a-plan"}
        self.raw(json.dumps(record, separators=(",", ":")).encode() + b"\n")
        if not record["isSidechain"]:
            self.leaf = record["uuid"]
        return record["uuid"]

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block, tokens=1000, reply=None, model="model", **fields):
        content = [{"type": "text", "text": block} if isinstance(block, str) else block]
        usage = {"input_tokens": tokens // 2, "cache_read_input_tokens": tokens - tokens // 2}
        message = {"id": reply or uuid.uuid4().hex, "role": "assistant", "model": model, "content": content}
        return self.add("assistant", message=message | {"usage": usage}, **fields)

    def call(self, id, name="Bash", reply=None, **arguments):
        return self.assistant({"type": "tool_use", "id": id, "name": name, "input": arguments}, reply=reply)

    def result(self, id, text, error=False, **fields):
        block = {"tool_use_id": id, "type": "tool_result", "content": text, "is_error": error}
        return self.user([block], **fields)

    def hook(self, text):
        attachment = {"type": "hook_additional_context", "content": [text], "hookEvent": "UserPromptSubmit"}
        return self.add("attachment", attachment=attachment)

    def turn(self, prompt, tokens=1000):
        self.user(prompt)
        return self.assistant(f"re: {prompt}", tokens)

    def compact(self, **metadata):
        link = {"parentUuid": None, "logicalParentUuid": self.leaf}
        self.add("system", subtype="compact_boundary", compactMetadata=metadata, **link)
        return self.user("the summary", isCompactSummary=True)

    def copy(self, mark=None, through=None, after_compaction=False):
        """A fork as the agent makes it. `mark` is the field that names this session, if any."""
        fork = Log(self.box)
        records = [
            record for record in map(json.loads, self.path.read_text().splitlines()) if "uuid" in record
        ]
        if after_compaction:
            records = records[[record.get("subtype") for record in records].index("compact_boundary") :]
        for record in records:
            if mark == "forkedFrom":
                record[mark] = {"sessionId": self.id, "messageUuid": record["uuid"]}
            elif mark and record["type"] == "assistant":
                record.setdefault(mark, self.id)
            elif not mark:
                record.pop("forkedFrom", None)
            fork.note(**record | {"sessionId": fork.id})
            fork.leaf = record["uuid"]
            if fork.leaf == through:
                break
        return fork

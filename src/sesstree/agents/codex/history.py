"""Replaying a rollout's records into the conversation as it stands now."""

import re

from msgspec import Struct
from msgspec.structs import replace

from sesstree.agents.codex import rollout, tools
from sesstree.agents.codex.catalog import title_from
from sesstree.agents.codex.rollout import Item, Payload, Record, text_of
from sesstree.model.transcript import Event, Tool, Transcript

# Older files do not say who wrote a "user" message. Codex's own, and those of sess, begin like this.
_NOT_TYPED = re.compile(r"\s*(<([a-z]+[_-][a-z_ -]+|skill)[ >]|# AGENTS\.md instructions)")
_FOLDER = re.compile(r"<environment_context>\s*<cwd>(.*?)</cwd>")


class Start(Struct):
    """Where a prompt stands."""

    turn_id: str  # Codex's turn, which a prompt typed while the model works shares with the one before
    index: int  # of the first event that a rewind of the prompt takes back


class Call(Struct):
    events: list[Event]
    script: str  # in code mode
    settled: bool = False  # Codex has reported the outcome, so the result's text need not be searched for it


class History:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.starts: list[Start] = []
        self.unfinished_turn = ""
        self.tokens: int | None = None
        self.window: int | None = None
        self.cwd = ""
        self.provider: str | None = None
        self.model: str | None = None
        self.effort: str | None = None
        self.warnings: list[str] = []
        self._thread: str | None = None
        self._turn_index: int | None = None
        self._calls: dict[str, Call] = {}
        self._steps: list[Event] = []  # that scripts have run since the last call
        self._unmeasured: list[Event] = []
        self._appended: list[Event] = []

    def transcript(self, title: str = "") -> Transcript:
        # What survived a compaction is in the list twice. Its later place counts.
        events = list({id(event): event for event in reversed(self.events)}.values())[::-1]
        return Transcript(events, self.tokens, self.window, title or self.title(), self.cwd, self.warnings)

    def title(self) -> str:
        return title_from(next((event.text for event in self.events if event.kind == "prompt"), ""))

    def add(self, record: Record) -> None:
        payload = record.payload or record
        if record.type == "event_msg":
            self._notice(payload)
        elif record.type == "compacted":
            self._compact(payload)
        elif record.type == "session_meta":
            self._header(payload)
        elif record.type == "turn_context":
            self._settle(payload)
        elif not (record.metadata and record.metadata.compaction_output):
            self._response(payload)

    def _header(self, header: Payload) -> None:
        if header.history_base:
            self.unfinished_turn = ""
        elif self._thread and header.id != header.forked_from_id == self._thread:
            self._rewind(0)  # an older fork logged behind its parent, whose history it now repeats
        elif self._thread:
            return  # a parent's header, copied with its history
        self._thread = header.id
        self._settle(header)

    def _settle(self, settings: Payload) -> None:
        self.cwd = settings.cwd or self.cwd
        self.provider = settings.model_provider or settings.model_provider_id or self.provider
        if settings.model:
            self.model, self.effort = settings.model, settings.effort or settings.reasoning_effort

    def _notice(self, notice: Payload) -> None:
        match notice.type:
            case "token_count" if notice.info and notice.info.last_token_usage:
                self.tokens = notice.info.last_token_usage.total_tokens
                self.window = notice.info.model_context_window or self.window
                while self._unmeasured:
                    self._unmeasured.pop().tokens = self.tokens
            case "item_completed" if notice.item:
                self._item(notice.item)
            case "thread_settings_applied" if notice.thread_settings:
                self._settle(notice.thread_settings)
            case "user_message":
                self._confirm_prompt(text_of(notice.message))
            case "task_started" | "turn_started":
                self.unfinished_turn, self._turn_index = notice.turn_id or "", len(self.events)
                self.window = notice.model_context_window or self.window
            case "task_complete" | "turn_complete":
                self.unfinished_turn = ""
                if isinstance(notice.error, dict):
                    self.events.append(Event("error", text_of(notice.error.get("message"))))
            case "turn_aborted":
                self.unfinished_turn = ""
                self.events.append(Event("interruption"))
            case "error":
                self.events.append(Event("error", text_of(notice.message)))
            case "thread_rolled_back" if notice.num_turns > 0:
                self._rewind(max(0, len(self.starts) - notice.num_turns))

    def _rewind(self, prompts: int) -> None:
        if prompts < len(self.starts):
            del self.events[self.starts[prompts].index :]
            del self.starts[prompts:]
            self._turn_index = None
            present = set(map(id, self.events))
            self._appended = [event for event in self._appended if id(event) in present]

    def _response(self, item: Payload) -> None:
        if item.type == "message":
            self._message(item)
        elif item.type == "reasoning":
            if text := text_of(item.summary) or text_of(item.content):
                self._from_model(Event("thinking", text, item.id or ""))
        elif item.type == "agent_message":  # from another agent
            self.events.append(Event("context", text_of(item.content), item.id or ""))
        elif item.type.endswith("_call"):
            self._call(item)
        elif item.type.endswith("_output") and (call := self._calls.get(item.call_id or "")):
            self._result(call, item.output)

    def _from_model(self, event: Event) -> None:
        self.events.append(event)
        self._unmeasured.append(event)

    def _message(self, message: Payload) -> None:
        event = Event("context", text_of(message.content), message.id or "")
        if message.role == "assistant":
            event.kind = "reply"
            self._from_model(event)
            return
        self.events.append(event)
        if message.role != "user":
            return
        kinds = message.provenance and message.provenance.content_item_kinds
        if any(kind.startswith("user.") for kind in kinds) if kinds else not _NOT_TYPED.match(event.text):
            self._begin(event)
        elif tool := tools.run_by_user(event.text):
            event.kind, event.tool = "tool", tool
        elif folder := _FOLDER.match(event.text):
            self.cwd = folder[1]
        elif not kinds or kinds == ["unknown"]:
            self._appended.append(event)

    def _confirm_prompt(self, text: str) -> None:
        """Codex announces what was typed, which settles a prompt that looked like something else."""
        if self._appended and self._appended[-1] is self.events[-1] and self.events[-1].text == text:
            self._begin(self._appended.pop())

    def _begin(self, event: Event) -> None:
        event.kind = "prompt"
        index = len(self.events) - 1 if self._turn_index is None else self._turn_index
        self.starts.append(Start(self.unfinished_turn, index))
        self._turn_index = None

    def _call(self, call: Payload) -> None:
        events = [Event("tool", "", call.id or "", tool) for tool in tools.called(call, self.cwd)]
        for event in events:
            self._from_model(event)
        self._steps = []
        pending = Call(events, text_of(call.input) if call.name == tools.SCRIPT else "")
        if call.call_id:
            self._calls[call.call_id] = pending
        else:  # a tool of the provider's, such as web search, has no separate result
            self._result(pending, "")

    def _item(self, item: Item) -> None:
        if item.type == "UserMessage":
            self._confirm_prompt(text_of(item.content))
        elif item.type in ("CommandExecution", "FileChange") and item.source != "user_shell":
            steps = tools.completed(item, self.cwd)
            if call := self._calls.get(item.id):
                for event, step in zip(call.events, steps, strict=False):
                    _describe(event, step)
                call.settled = len(steps) == len(call.events)
            else:
                for step in steps:
                    self._steps.append(Event("tool", "", item.id, step))
                    self._from_model(self._steps[-1])

    def _result(self, call: Call, output: object) -> None:
        first = call.events[0]
        first.text, outcome = tools.result(output)
        for event in call.events:
            if event.tool and not call.settled:
                event.tool = replace(event.tool, outcome=outcome)
        # A script of one step is that step.
        if call.script and len(self._steps) == 1 and self.events[-1:] == self._steps:
            _describe(first, self.events.pop().tool)
        elif call.script and not self._steps:
            _describe(first, tools.scripted(call.script, first.text))

    def _compact(self, compacted: Payload) -> None:
        self.tokens = None
        self._from_model(Event("compaction", text_of(compacted.message)))
        kept = {text_of(item.content) for item in compacted.replacement_history or []}
        self.events += [event for event in self._appended if event.text in kept]


def _describe(event: Event, step: Tool | None) -> None:
    if step and event.tool:
        event.tool = replace(step, input_size=event.tool.input_size)


def read(path: str, *, until_prompt: bool = False) -> History:
    history = History()
    for record in rollout.records(path, history.warnings):
        history.add(record)
        if until_prompt and history.starts:
            break
    return history

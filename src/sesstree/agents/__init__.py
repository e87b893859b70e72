"""The coding agents, behind one protocol. Loaded by the hook, so adapters are imported on demand.

Each agent has a package with two entry points: `adapter.Adapter` (see `base.Agent`) and `peek`
(see `base.Peek`).
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sesstree.agents.base import Agent, Peek

NAMES = ("claude", "codex", "opencode", "gemini", "pi")  # in order of preference


def adapter(name: str) -> "type[Agent]":
    __import__(module := f"{__name__}.{name}.adapter")
    return sys.modules[module].Adapter  # type: ignore[no-any-return]


def peek(name: str) -> "Peek":
    __import__(module := f"{__name__}.{name}.peek")
    return sys.modules[module]

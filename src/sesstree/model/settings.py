"""What can be set in the project's and the user's config.yaml."""

from typing import Annotated

from msgspec import Meta, Struct

from sesstree.model import gauge

FORMAT = 1

# Tokens (50000, 50k) or a share of the window (40%).
Threshold = Annotated[str, Meta(pattern=r"^(\d{1,3}([,_ ]\d{3}){1,3}|\d{1,12}|\d{1,9}(\.\d{1,3})? ?[kK%])$")]


class Settings(Struct, frozen=True):
    agent: str = ""  # for sessions that sess starts from nothing; by default the first that is installed
    type: str = "investigation"
    budget: Annotated[int, Meta(ge=1)] = 2000
    yellow: Threshold = gauge.YELLOW
    red: Threshold = gauge.RED
    restate_every: Annotated[int, Meta(ge=0)] = 40_000  # 0 is never
    executables: dict[str, str] = {}  # by agent; read from the user's own file only

from functools import partial

import pytest

from support import warm
from support.drivers.claude_log import Log


@pytest.fixture(autouse=True)
def warm_commands(box):
    box.sess = partial(warm.run, box)


@pytest.fixture
def installed(box):
    """sess only has to find the agent: these tests never open it."""
    (box.bin / "claude").write_text("#!/bin/sh\nexit 1\n")
    (box.bin / "claude").chmod(0o755)


@pytest.fixture
def main(box, installed):
    """The transcript of a conversation that has had one turn."""
    log = Log(box)
    log.turn("Ship OAuth login")
    return log

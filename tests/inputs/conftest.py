from functools import partial

import pytest

from support import warm
from support.drivers.claude_log import Log


@pytest.fixture(autouse=True)
def warm_commands(box):
    box.sess = partial(warm.run, box)


@pytest.fixture
def forked(box):
    """The transcripts of `main` and of its branch `auth`. The agent is found but never opened."""
    box.write("../bin/claude", "#!/bin/sh\nexit 1\n").chmod(0o755)
    main = Log(box)
    main.turn("Ship OAuth login")
    auth = main.copy("forkedFrom")
    auth.turn("Why does login fail?")
    box.sess("adopt", "auth", "--session", auth.id)
    return main, auth

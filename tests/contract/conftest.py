import pytest

from sesstree import agents
from support.drivers import drive


@pytest.fixture(params=agents.NAMES)
def agent(request, box):
    """Each real agent in turn, with a scripted model."""
    return drive(request.param, box)

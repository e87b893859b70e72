import pytest

from support.loop import conclude


@pytest.fixture
def merged(box):
    """Merge a finding into a branch, from a plain shell. Returns its summary."""

    def merge(name, *lessons, into="main"):
        box.sess("fork", name, "--from", into)
        conclude(box, name, summary := f"The finding of {name}.", *lessons, merge=True)
        return summary

    return merge

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import pinned
from support.drivers import drive
from support.sandbox import Sandbox, link_system_tools

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def system_tools(tmp_path_factory):
    return link_system_tools(tmp_path_factory.mktemp("tools"))


@pytest.fixture(autouse=True)
def box(system_tools, monkeypatch):
    """No test, and nothing that a test starts, sees this machine's home, logins or agents."""
    # Not tmp_path: agents and tmux put sockets here, and a socket's path must be short.
    folder = Path(tempfile.mkdtemp(prefix="sess-")).resolve()
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    sandbox = Sandbox(folder, system_tools)
    for name, value in sandbox.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(sandbox.project)
    yield sandbox
    sandbox.close()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def claude(box):
    return drive("claude", box)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI every tool is there, so a skip can only hide a test."""
    report = yield
    if report.skipped and pinned.IN_CI:
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report

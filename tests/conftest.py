import os
import sys
import traceback
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import ROOT
from tests.windows.no_links import NO_PRIVILEGE

pytest_plugins = ["tests.cluster.fixtures", "tests.site.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def runback_home(tmp_path_factory, monkeypatch):
    """Keep every test away from the developer's own state, config and clusters."""
    for name in list(os.environ):
        if name.startswith(("RUNBACK_", "METAOPENFOAM_", "GH_AUTODEBUG_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Stale bytecode is among the faults under test.
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("RUNBACK_HOME", str(home))
    return home


@pytest.fixture
def anyio_backend():
    return "asyncio"


_NOT_HERE = "Only on Linux: "


def pytest_runtest_setup(item):
    if sys.platform == "linux":
        return
    if mark := item.get_closest_marker("linux_only"):
        pytest.skip(_NOT_HERE + mark.args[0])
    if "local_cluster" in item.fixturenames:
        pytest.skip(_NOT_HERE + "the cluster `local`")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except OSError as error:
        files = [Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__)]
        is_the_tests_own = not any(file.is_relative_to(ROOT / "src") for file in files)
        if getattr(error, "winerror", None) == NO_PRIVILEGE and is_the_tests_own:
            pytest.skip(_NOT_HERE + "symbolic links")
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure: it would hide that a real component is missing. What needs Linux is exempt."""
    report = yield
    if report.skipped and os.environ.get("CI") and _NOT_HERE not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"Skipped in CI: {report.longrepr}"
    return report

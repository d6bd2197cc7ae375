import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED_DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared"

# Collecting the tests creates many objects and little garbage.
gc.set_threshold(50_000)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_directory():
    """The directory of real collations and peers' results, which is not part of the repository."""
    if not SHARED_DATA_DIRECTORY.is_dir():
        pytest.skip("the directory of real data, ../shared, is absent")
    return SHARED_DATA_DIRECTORY


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    # Before the other hooks, so that `-m` selects by this marker.
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
    yield
    # Browser tests run last, because their shared server runs until the session ends.
    items.sort(
        key=lambda item: (bool(item.get_closest_marker("browser")), not item.get_closest_marker("slow"))
    )


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("STEMMARIUM_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("Tests were skipped, and STEMMARIUM_NO_SKIPS forbids that.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

"""Fixtures for the review tests."""

import pytest

from tests.stemmaweb.reviews.team_driver import TeamDriver


@pytest.fixture
def team(db, client_factory, run_pending_jobs):
    return TeamDriver(client_factory, run_pending_jobs)

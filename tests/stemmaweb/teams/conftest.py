"""Fixtures for the team tests."""

import pytest

from tests.stemmaweb.teams.scenario import Scenario


@pytest.fixture
def scenario(run_pending_jobs):
    return Scenario(run_pending_jobs)


@pytest.fixture
def role_client_factory(scenario, client_factory):
    return lambda role: client_factory(scenario.users[role])

"""Fixtures for the API tests."""

import pytest

from stemmaweb.api import responses
from tests.stemmaweb.api.client import ApiClient
from tests.stemmaweb.teams.scenario import Scenario


@pytest.fixture
def scenario(run_pending_jobs):
    return Scenario(run_pending_jobs)


@pytest.fixture
def inline_job_execution(run_pending_jobs, monkeypatch):
    monkeypatch.setattr(responses, "wait_for_job", lambda job_id, timeout_seconds: run_pending_jobs())


@pytest.fixture
def api_client_factory(scenario, inline_job_execution):
    return lambda role: ApiClient(scenario.users.get(role))


@pytest.fixture
def api_client(api_client_factory):
    return api_client_factory("owner")


@pytest.fixture
def tradition_path(scenario):
    return f"traditions/{scenario.tradition.key}"

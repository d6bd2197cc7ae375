"""Fixtures shared by the site's tests."""

import pytest
from django.test import Client
from django.utils.module_loading import autodiscover_modules

from stemmaweb.accounts.models import User
from stemmaweb.jobs.execution import execute_next_part
from stemmaweb.jobs.heartbeat import PartMonitor
from stemmaweb.traditions.revisions import create_tradition
from tests.builders import build_collation

autodiscover_modules("work")

READINGS_BY_SIGLUM = {
    "A": "aaaaaa",
    "01": "aaaaab",
    "1": "bbaaaa",
    "P46": "bbba?a",
    "33": "bbbbba",
    "L5": "bbbbbb",
}


@pytest.fixture
def client_factory(db):
    def create_client(user):
        client = Client()
        client.force_login(user)
        return client

    return create_client


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner")


@pytest.fixture
def owner_client(client_factory, owner):
    return client_factory(owner)


@pytest.fixture
def outsider_client(client_factory):
    return client_factory(User.objects.create_user("outsider"))


@pytest.fixture
def tradition(owner):
    return create_tradition(
        owner, "Six witnesses", build_collation(READINGS_BY_SIGLUM), "Made for a test"
    ).tradition


@pytest.fixture
def run_pending_jobs(db, monkeypatch):
    """Execute jobs in this process. Heartbeats are off: their thread cannot see the test's transaction."""
    monkeypatch.setattr(PartMonitor, "send_heartbeat", lambda monitor: None)

    def execute_pending_parts():
        while execute_next_part():
            pass

    return execute_pending_parts


@pytest.fixture
def finished_run_factory(owner_client, run_pending_jobs):
    """Return a function that submits an analysis form, runs the job and returns the permalink."""

    def run_analysis(tradition, analysis_name, **form_data):
        response = owner_client.post(
            f"{tradition.get_absolute_url()}analyses/{analysis_name}/", {"seed": 1, **form_data}
        )
        assert response.status_code == 302, response.context["form"].errors
        run_pending_jobs()
        return response.url

    return run_analysis

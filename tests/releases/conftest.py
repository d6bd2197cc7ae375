"""Reuses the site's fixtures for the release compatibility tests."""

from tests.stemmaweb.conftest import client_factory, outsider_client, run_pending_jobs  # noqa: F401

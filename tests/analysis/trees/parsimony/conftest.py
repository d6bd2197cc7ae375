"""Fixtures for the parsimony tests."""

import pytest

from analysis.trees.parsimony.engine import branch_and_bound


@pytest.fixture
def exact_search_disabled(monkeypatch):
    """Disable branch and bound for every witness count."""
    monkeypatch.setattr(branch_and_bound, "MAX_EXACT_WITNESSES", 3)

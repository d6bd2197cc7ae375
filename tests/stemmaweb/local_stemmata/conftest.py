"""Fixtures for the local stemma tests."""

import pytest

from stemmaweb.accounts.models import User


@pytest.fixture
def member_client_factory(client_factory):
    def create_member_client(tradition, role):
        user = User.objects.create_user(role.label.lower())
        tradition.memberships.create(user=user, role=role)
        return client_factory(user)

    return create_member_client

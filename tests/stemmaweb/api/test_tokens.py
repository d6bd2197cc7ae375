"""API tokens: the management page, authentication and the `token` command."""

import os
import subprocess
import sys
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from stemmaweb.accounts.links import create_first_account_path
from stemmaweb.accounts.models import User
from stemmaweb.api.models import Token
from stemmaweb.cli import main, token
from tests.stemmaweb.api.client import ApiClient

pytestmark = pytest.mark.database


def get_status_for_token(secret):
    return Client().get("/api/traditions", headers={"Authorization": f"Bearer {secret}"}).status_code


def test_token_is_shown_once_hashed_and_revocable_only_by_owner(owner_client, outsider_client):
    response = owner_client.post("/tokens/", {"name": "<b>Laptop"})
    secret = response.context["secret"]
    assert "no-store" in response["Cache-Control"]
    assert f"Bearer {secret}&quot; http://testserver/api/traditions" in response.text
    assert secret[4:] not in str(Token.objects.values().get())
    page = owner_client.get("/tokens/").text
    assert secret not in page and "&lt;b&gt;Laptop" in page and "never" in page
    assert "Laptop" not in outsider_client.get("/tokens/").text
    assert outsider_client.post("/tokens/", {"revoke": Token.objects.get().pk}).status_code == 404
    assert get_status_for_token(secret) == 200
    assert "never" not in owner_client.get("/tokens/").text
    owner_client.post("/tokens/", {"revoke": Token.objects.get().pk})
    assert get_status_for_token(secret) == 401


def test_last_used_at_updates_at_most_hourly(owner):
    api_client = ApiClient(owner)
    for minutes, expects_update in ((59, False), (61, True)):
        Token.objects.update(last_used_at=(previous_use := timezone.now() - timedelta(minutes=minutes)))
        api_client.get_json("traditions")
        assert (Token.objects.get().last_used_at > previous_use) == expects_update


def test_missing_or_invalid_token_returns_401_with_hint(owner):
    assert "http://testserver/tokens/" in ApiClient().request_error(401, "GET", "traditions")
    api_client = ApiClient(owner)
    User.objects.update(is_active=False)
    # An invalid token fails on public endpoints too, or the client would silently get anonymous results.
    assert "revoked" in api_client.request_error(401, "GET", "analyses")
    assert [get_status_for_token(secret) for secret in ("", "\0", "é", "x" * 9000)] == [401] * 4


@pytest.fixture
def run_token_command(db, monkeypatch, capsys):
    monkeypatch.setattr(token, "initialize_site", lambda args, create: None)

    def run_command(username):
        main(["token", username])
        return capsys.readouterr().out.removesuffix("\n")

    return run_command


def test_token_command_creates_account_once_and_preserves_sign_up_link(run_token_command):
    assert [get_status_for_token(run_token_command(username)) for username in ("Émilie", "éMILIE")] == [
        200,
        200,
    ]
    assert User.objects.get().username == "Émilie"
    assert create_first_account_path()


@pytest.mark.parametrize("username", ["", "two words", "Ann (imported)", "gone", "x" * 151, "a\udcff"])
def test_token_command_rejects_invalid_username(run_token_command, username):
    for inactive_username in ("Ann (imported)", "gone"):
        User.objects.create(username=inactive_username, is_active=False)
    with pytest.raises(SystemExit) as exc_info:
        run_token_command(username)
    assert exc_info.value.code == 2 and not Token.objects.exists() and User.objects.count() == 2


def test_api_is_imported_lazily():
    code = (
        "import sys, django; django.setup(); from django.urls import reverse; reverse('home');"
        "sys.exit('ninja' in sys.modules)"
    )
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "stemmaweb.settings"}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0

"""Rate limits for password attempts and password reset e-mails."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client

from stemmaweb.accounts import rate_limits
from stemmaweb.accounts.links import create_password_reset_path
from stemmaweb.accounts.models import AttemptCount, User

pytestmark = pytest.mark.database

PASSWORD = "lectio difficilior"
# IP addresses reserved for documentation. The test client opens no connection.
USER_IP, ATTACKER_IP = "192.0.2.1", "198.51.100.1"


@pytest.fixture
def user(db):
    return User.objects.create_user("Anna", "anna@example.org", PASSWORD)


def post_sign_in(username="anna", password="wrong", client_ip=ATTACKER_IP, client=None):
    form_data = {"username": username, "password": password}
    return (client or Client()).post("/sign-in/", form_data, REMOTE_ADDR=client_ip)


def advance_clock(minutes):
    AttemptCount.objects.update(expires_at=F("expires_at") - timedelta(minutes=minutes))


def exhaust_username_limit():
    for index in range(rate_limits.USERNAME_LIMIT.max_attempts):
        assert post_sign_in(client_ip=f"203.0.113.{index}").status_code == 200


def test_sign_in_is_blocked_after_ten_failures_until_expiry(user):
    for username_variant in ["anna", "ANNA", " Anna ", "ａnna", "aNNa"] * 2:
        assert post_sign_in(username_variant).status_code == 200
    advance_clock(5)
    response = post_sign_in(password=PASSWORD)
    assert response.status_code == 429
    assert 590 < int(response["Retry-After"]) <= 600
    assert "wrong passwords were given for this name from your network" in response.text
    assert "in 10 minutes" in response.text
    assert post_sign_in(password=PASSWORD, client_ip=USER_IP).status_code == 302
    advance_clock(10)
    assert post_sign_in(password=PASSWORD).status_code == 302


def test_valid_and_empty_passwords_are_not_counted(user):
    for _ in range(11):
        assert post_sign_in(password=PASSWORD).status_code == 302
        assert post_sign_in(password="").status_code == 200


def test_successful_sign_in_does_not_reset_client_limit(user):
    for index in range(rate_limits.CLIENT_LIMIT.max_attempts):
        assert post_sign_in("anna", PASSWORD).status_code == 302
        assert post_sign_in(f"name{index}").status_code == 200
    assert post_sign_in("one more").status_code == 429


def test_rate_limit_does_not_reveal_account_existence(user):
    post_sign_in(password=PASSWORD)
    advance_clock(10)
    existing_user_responses, unknown_user_responses = (
        [post_sign_in(username) for _ in range(11)] for username in ("anna", "nobody")
    )
    assert [response.status_code for response in existing_user_responses] == [
        response.status_code for response in unknown_user_responses
    ]
    assert existing_user_responses[-1].status_code == 429
    assert existing_user_responses[-1].text == unknown_user_responses[-1].text


def test_username_limit_exempts_trusted_device_and_reset_link(user):
    trusted_client = Client()
    post_sign_in(password=PASSWORD, client=trusted_client)
    trusted_client.post("/sign-out/")
    exhaust_username_limit()
    assert post_sign_in(password=PASSWORD, client_ip=USER_IP).status_code == 429
    assert post_sign_in(password=PASSWORD, client=trusted_client).status_code == 302

    new_client = Client()
    new_client.post(
        new_client.get(create_password_reset_path("anna")).url,
        dict.fromkeys(("new_password1", "new_password2"), "brevior!"),
    )
    new_client.post("/sign-out/")
    assert post_sign_in(password="brevior!", client=new_client).status_code == 302
    assert post_sign_in(password="brevior!", client=trusted_client).status_code == 429


def test_trusted_device_is_per_account_and_rate_limited(user):
    User.objects.create_user("other", password=PASSWORD)
    client = Client()
    post_sign_in("other", PASSWORD, client=client)
    exhaust_username_limit()
    assert post_sign_in(password=PASSWORD, client=client).status_code == 429
    status_codes = [post_sign_in("other", client=client).status_code for _ in range(11)]
    assert status_codes == [200] * 10 + [429]


@pytest.mark.parametrize(
    ("client_ips", "other_network_ip"),
    [
        ([f"2001:db8::{index}" for index in range(11)], "2001:db8:0:1::1"),
        ([USER_IP] * 10 + [f"::ffff:{USER_IP}"], f"::ffff:{ATTACKER_IP}"),
        ([""] * 11, USER_IP),
    ],
)
def test_client_ips_are_grouped_by_network(user, client_ips, other_network_ip):
    assert [post_sign_in(client_ip=client_ip).status_code for client_ip in client_ips] == [200] * 10 + [429]
    assert post_sign_in(client_ip=other_network_ip).status_code == 200


def test_password_confirmation_is_rate_limited(user, client_factory):
    client = client_factory(user)
    new_password_fields = dict.fromkeys(("new_password1", "new_password2"), "brevior!")
    for _ in range(5):
        assert client.post("/password/", {"old_password": "wrong", **new_password_fields}).status_code == 200
        assert client.post("/email/", {"current_password": "wrong"}).status_code == 200
    assert client.post("/password/", {"old_password": PASSWORD, **new_password_fields}).status_code == 429
    assert client.post("/email/", {"current_password": PASSWORD}).status_code == 429
    advance_clock(15)
    assert client.post("/password/", {"old_password": PASSWORD, **new_password_fields}).status_code == 302


def test_reset_emails_are_rate_limited(user, client, settings, mailoutbox):
    settings.SENDS_EMAIL = True

    def request_reset(email):
        return client.post("/password/forgotten/", {"email": email}).status_code

    for username in ("anna", "nobody"):
        assert [
            request_reset(f"{local_part}@example.org") for local_part in (username, username.upper()) * 2
        ] == [302, 302, 302, 429]
    assert len(mailoutbox) == 3
    assert [request_reset(f"{index}@example.org") for index in range(5)] == [302] * 4 + [429]


def test_expired_counters_are_deleted(user):
    post_sign_in("typed a password here", client_ip=USER_IP)
    advance_clock(16)
    post_sign_in()
    assert AttemptCount.objects.count() == 3


def test_concurrent_attempts_respect_exact_limit(transactional_db):
    barrier = Barrier(16)

    def attempt_sign_in(_):
        barrier.wait()
        try:
            return post_sign_in().status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(16) as pool:
        assert Counter(pool.map(attempt_sign_in, range(16))) == {200: 10, 429: 6}

"""Sign-up and password reset links."""

from django.utils import timezone

from stemmaweb.accounts.links import (
    create_first_account_path,
    create_password_reset_path,
    create_sign_up_path,
)
from stemmaweb.accounts.models import SignUpLink, User

PASSWORD = "lectio difficilior"


def post_sign_up(client, path, username):
    return client.post(path, {"username": username, "password1": PASSWORD, "password2": PASSWORD})


def test_first_account_link_is_single_use(client, db):
    path = create_first_account_path()
    assert post_sign_up(client, path, "first").url == "/"
    assert "Your traditions" in client.get("/").text
    assert post_sign_up(client, path, "second").status_code == 404
    assert [user.username for user in User.objects.all()] == ["first"]
    assert create_first_account_path() is None


def test_invalid_password_does_not_consume_link(client, db):
    path = create_sign_up_path()
    assert "too short" in client.post(path, {"username": "a", "password1": "x", "password2": "x"}).text
    assert post_sign_up(client, path, "a").status_code == 302


def test_unknown_and_expired_links_return_404(client, db):
    path = create_sign_up_path()
    assert post_sign_up(client, "/welcome/guess/", "a").status_code == 404
    SignUpLink.objects.update(expires_at=timezone.now())
    assert post_sign_up(client, path, "a").status_code == 404
    assert not User.objects.exists()


def test_reset_link_sets_password_for_case_insensitive_username(client, owner):
    form_url = client.get(create_password_reset_path("OWNER")).url
    client.post(form_url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    client.logout()
    assert client.post("/sign-in/", {"username": "Owner", "password": PASSWORD}).url == "/"


def test_non_ascii_usernames_are_case_insensitive(client, db):
    post_sign_up(client, create_sign_up_path(), "Ἐκδότης")
    assert "Another account has this name" in post_sign_up(client, create_sign_up_path(), "ἐκδότης").text
    assert client.post("/sign-in/", {"username": "ἐκδότης", "password": PASSWORD}).url == "/"

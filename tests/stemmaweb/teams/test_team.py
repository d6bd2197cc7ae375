"""Invitations, roles, sign-up and password reset."""

import re
from datetime import timedelta

from django.core import mail
from django.test import Client
from django.utils import timezone

from stemmaweb.accounts.models import User
from stemmaweb.teams.models import Invitation
from stemmaweb.traditions.models import Role

PASSWORD = "codex sinaiticus"
SIGN_UP_DATA = {"username": "anna", "password1": PASSWORD, "password2": PASSWORD}


def create_invitation_link(client, tradition, role=Role.EDITOR, **form_data):
    response = client.post(
        f"{tradition.get_absolute_url()}invitations/", {"role": role.value, **form_data}, follow=True
    )
    return response.context["invitation_url"]


def get_member_roles(tradition):
    return dict(tradition.memberships.values_list("user__username", "role"))


def test_invitation_creates_one_account_with_role(owner_client, tradition, client):
    invitation_url = create_invitation_link(owner_client, tradition, invitee="anna@example.org")
    assert not mail.outbox
    assert client.get(invitation_url).status_code == 200
    assert client.post(invitation_url, SIGN_UP_DATA | {"password2": "other"}).status_code == 200
    assert client.post(invitation_url, SIGN_UP_DATA).url == tradition.get_absolute_url()
    assert get_member_roles(tradition) == {"owner": Role.OWNER, "anna": Role.EDITOR}
    assert Client().post(invitation_url, SIGN_UP_DATA | {"username": "ben"}).status_code == 404


def test_invitation_adds_existing_user_and_is_not_consumed_by_owner(owner_client, outsider_client, tradition):
    invitation_url = create_invitation_link(owner_client, tradition, Role.READER)
    owner_client.post(invitation_url)
    outsider_client.get(invitation_url)
    assert get_member_roles(tradition) == {"owner": Role.OWNER}
    outsider_client.post(invitation_url)
    assert get_member_roles(tradition) == {"owner": Role.OWNER, "outsider": Role.READER}


def test_expired_and_revoked_invitations_return_404(owner_client, outsider_client, tradition):
    expired_url, revoked_url = (
        create_invitation_link(owner_client, tradition),
        create_invitation_link(owner_client, tradition),
    )
    first_invitation, second_invitation = Invitation.objects.order_by("pk")
    Invitation.objects.filter(pk=first_invitation.pk).update(expires_at=timezone.now() - timedelta(seconds=1))
    owner_client.post(f"{tradition.get_absolute_url()}invitations/{second_invitation.pk}/")
    assert [
        outsider_client.post(invitation_url).status_code for invitation_url in (expired_url, revoked_url)
    ] == [404, 404]


def test_invitation_is_emailed_and_stays_valid_on_smtp_failure(
    owner_client, tradition, settings, monkeypatch
):
    settings.SENDS_EMAIL = True
    assert create_invitation_link(owner_client, tradition, invitee="anna@example.org") in mail.outbox[0].body
    assert create_invitation_link(owner_client, tradition, invitee="anna@") is None

    def raise_connection_refused(*args):
        raise ConnectionRefusedError

    monkeypatch.setattr("stemmaweb.teams.team.send_mail", raise_connection_refused)
    assert (
        Client().get(create_invitation_link(owner_client, tradition, invitee="ben@example.org")).status_code
        == 200
    )


def test_last_owner_is_required_and_demotion_revokes_invitations(owner_client, outsider_client, tradition):
    team_url, owner_membership_id = f"{tradition.get_absolute_url()}team/", tradition.memberships.get().pk
    for path, form_data in (
        ("leave/", {}),
        (f"{owner_membership_id}/", {"role": 30}),
        (f"{owner_membership_id}/", {"remove": ""}),
    ):
        assert "needs an owner" in owner_client.post(team_url + path, form_data, follow=True).text
    outsider_client.post(create_invitation_link(owner_client, tradition, Role.OWNER))
    old_invitation_url = create_invitation_link(owner_client, tradition, Role.OWNER)
    outsider_client.post(f"{team_url}{owner_membership_id}/", {"role": 20})
    assert owner_client.post(old_invitation_url).status_code == 404
    assert get_member_roles(tradition) == {"owner": Role.REVIEWER, "outsider": Role.OWNER}
    owner_client.post(f"{team_url}leave/")
    assert get_member_roles(tradition) == {"outsider": Role.OWNER}


def test_open_sign_up_can_be_enabled(db, client, settings):
    assert client.post("/sign-up/", SIGN_UP_DATA).status_code == 404
    settings.OPEN_SIGN_UP = True
    assert client.post("/sign-up/", SIGN_UP_DATA).url == "/"
    assert User.objects.get().check_password(PASSWORD)


def test_password_can_be_reset_by_email(db, client_factory, client, settings):
    settings.SENDS_EMAIL = True
    user_client = client_factory(User.objects.create_user("anna", password="forgotten"))
    for password in ("wrong", "forgotten"):
        user_client.post("/email/", {"email": f"{password}@example.org", "current_password": password})
        assert client.post("/password/forgotten/", {"email": f"{password}@example.org"}).url == "/sign-in/"
    [email] = mail.outbox
    assert email.to == ["forgotten@example.org"]
    form_url = client.get(re.search(r"http\S+", email.body)[0]).url
    client.post(form_url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert User.objects.get().check_password(PASSWORD)
    assert user_client.get("/email/").status_code == 302

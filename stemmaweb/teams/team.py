"""Memberships and invitations. Membership changes lock the tradition, so that an owner always remains."""

import secrets

from django.core.mail import send_mail
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from analysis.errors import InputError
from stemmaweb.accounts.models import User, hash_token
from stemmaweb.teams.models import Invitation
from stemmaweb.traditions.models import Membership, Role, Tradition
from stemmaweb.traditions.revisions import lock_tradition

ROLE_DESCRIPTIONS = {
    Role.READER: "reads everything, discussions included, and exports",
    Role.REVIEWER: "also proposes, discusses, approves and runs analyses",
    Role.EDITOR: "also changes the collation and local stemmata, and decides on proposals",
    Role.OWNER: "also invites, shares, publishes, archives and deletes",
}


def set_role(membership: Membership, role: Role | None) -> None:
    """Change the member's role. `role=None` removes the member; their work stays attributed to them."""
    with lock_tradition(membership.tradition):
        memberships = Membership.objects.filter(tradition_id=membership.tradition_id)
        if role != Role.OWNER:
            if not memberships.filter(role=Role.OWNER).exclude(pk=membership.pk).exists():
                raise InputError("A tradition needs an owner. Make another member an owner first.")
            # Otherwise a former owner could regain the role through their own invitation.
            Invitation.objects.filter(tradition_id=membership.tradition_id, inviter=membership.user).delete()
        if role is None:
            memberships.filter(pk=membership.pk).delete()
        else:
            memberships.filter(pk=membership.pk).update(role=role)


def list_pending_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now(), tradition__deleted_at=None)


def create_invitation(
    tradition: Tradition, inviter: User, role: Role, invitee: str = ""
) -> tuple[Invitation, str]:
    """Create an invitation, and return it with the token for its URL."""
    Invitation.objects.filter(expires_at__lt=timezone.now()).delete()
    token = secrets.token_urlsafe(24)
    invitation = tradition.invitations.create(
        inviter=inviter,
        invitee=invitee,
        role=role,
        digest=hash_token(token),
        expires_at=timezone.now() + Invitation.LIFETIME,
    )
    return invitation, token


def send_invitation_email(invitation: Invitation, invitation_url: str) -> None:
    """Send the invitation as plain text. Raise OSError if the mail server rejects it or is unreachable."""
    tradition_name = " ".join(invitation.tradition.name.split())
    body = render_to_string(
        "teams/invitation.txt", {"invitation": invitation, "name": tradition_name, "link": invitation_url}
    )
    send_mail(f"An invitation to work on “{tradition_name}”", body, None, [invitation.invitee])


def find_invitation(token: str) -> Invitation | None:
    return (
        list_pending_invitations()
        .filter(digest=hash_token(token))
        .select_related("tradition", "inviter")
        .first()
    )


def accept_invitation(invitation: Invitation, user: User) -> None:
    """Give `user` the invited role. If their role is already as high, the invitation stays unused."""
    with lock_tradition(invitation.tradition):
        memberships = invitation.tradition.memberships
        if memberships.filter(user=user, role__gte=invitation.role).exists():
            return
        if not list_pending_invitations().filter(pk=invitation.pk).delete()[0]:
            raise InputError("This invitation has just been used or withdrawn. Ask for a new one.")
        memberships.update_or_create(user=user, defaults={"role": invitation.role})

"""Views for members and invitations."""

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.core.validators import validate_email
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from analysis.errors import InputError
from stemmaweb.accounts.access import get_authenticated_user, render_expired_link
from stemmaweb.accounts.forms import SignUpForm
from stemmaweb.teams import team
from stemmaweb.traditions.access import get_tradition_for_user, require_membership
from stemmaweb.traditions.models import Membership, Role, Tradition


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(
        choices=Role.choices, coerce=lambda value: Role(int(value)), initial=Role.REVIEWER
    )


class InvitationForm(RoleForm):
    invitee = forms.CharField(max_length=254, required=False)

    @property
    def should_send_email(self) -> bool:
        return settings.SENDS_EMAIL and "@" in self.cleaned_data["invitee"]

    def clean_invitee(self) -> str:
        if self.should_send_email:
            validate_email(self.cleaned_data["invitee"])
        return self.cleaned_data["invitee"]


def list_members(request: HttpRequest, key: str) -> HttpResponse:
    tradition = require_membership(get_tradition_for_user(request.user, key))
    return _render_members_page(request, tradition, InvitationForm())


def _render_members_page(request: HttpRequest, tradition: Tradition, form: InvitationForm) -> HttpResponse:
    context = {
        "tradition": tradition,
        "members": tradition.memberships.select_related("user").order_by("-role", "user__folded_name"),
        "invitations": team.list_pending_invitations().filter(tradition=tradition).order_by("pk"),
        "roles": team.ROLE_DESCRIPTIONS,
        "form": form,
        "invitation_url": request.session.pop(f"invitation to {tradition.key}", None),
    }
    return render(request, "teams/members.html", context)


@require_POST
def invite_member(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key, Role.OWNER)
    form = InvitationForm(request.POST)
    if not form.is_valid():
        return _render_members_page(request, tradition, form)
    invitation, token = team.create_invitation(
        tradition, get_authenticated_user(request), **form.cleaned_data
    )
    invitation_url = request.build_absolute_uri(reverse("invitation", args=[token]))
    request.session[f"invitation to {tradition.key}"] = invitation_url
    if form.should_send_email:
        try:
            team.send_invitation_email(invitation, invitation_url)
        except OSError:
            messages.error(request, "The mail server did not take the invitation. Send the link yourself.")
        else:
            messages.success(request, f"The invitation is on its way to {invitation}.")
    return redirect("team", key)


@require_POST
def revoke_invitation(request: HttpRequest, key: str, number: int) -> HttpResponse:
    get_tradition_for_user(request.user, key, Role.OWNER).invitations.filter(pk=number).delete()
    return redirect("team", key)


@require_POST
def change_member(request: HttpRequest, key: str, number: int) -> HttpResponse:
    membership = get_object_or_404(
        get_tradition_for_user(request.user, key, Role.OWNER).memberships, pk=number
    )
    if "remove" in request.POST:
        return _set_role(request, membership, None)
    form = RoleForm(request.POST)
    if not form.is_valid():
        raise InputError("Choose one of the four roles.")
    return _set_role(request, membership, form.cleaned_data["role"])


@require_POST
def leave_team(request: HttpRequest, key: str) -> HttpResponse:
    tradition = require_membership(get_tradition_for_user(request.user, key))
    return _set_role(
        request, get_object_or_404(tradition.memberships, user=get_authenticated_user(request)), None
    )


def _set_role(request: HttpRequest, membership: Membership, role: Role | None) -> HttpResponse:
    try:
        team.set_role(membership, role)
    except InputError as error:
        messages.error(request, str(error))
    else:
        if role is None and membership.user == request.user:
            messages.success(request, f"You have left “{membership.tradition}”.")
            return redirect("home")
        status_text = f"now has the role of {role.label.lower()}" if role else "is no longer a member"
        messages.success(request, f"{membership.user} {status_text}.")
    return redirect("team", membership.tradition.key)


def accept_invitation(request: HttpRequest, token: str) -> HttpResponse:
    """Accept the invitation on POST. GET has no effect, because mail scanners open links."""
    invitation = team.find_invitation(token)
    if invitation is None:
        return render_expired_link(request)
    form = SignUpForm(request.POST or None, email=invitation.invitee if "@" in invitation.invitee else "")
    if request.method == "POST" and request.user.is_authenticated:
        team.accept_invitation(invitation, get_authenticated_user(request))
    elif form.is_valid():
        with transaction.atomic():
            user = form.save()
            team.accept_invitation(invitation, user)
        login(request, user)
    else:
        context = {"invitation": invitation, "form": form}
        return render(request, "teams/invitation.html", context)
    return redirect(invitation.tradition)

"""Access control: every view fetches its tradition through these functions.

The returned tradition carries the user's `Permissions`, so a view or template can test, for example,
`tradition.permissions.can_edit`.
"""

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.db.models import F, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from analysis.errors import InputError
from stemmaweb.accounts.models import User
from stemmaweb.core.integers import parse_integer
from stemmaweb.traditions.models import Permissions, Revision, Role, Tradition, Upload


def get_tradition_for_user(
    user: User | AnonymousUser, key: str, required_role: Role = Role.READER
) -> Tradition:
    """Return the tradition with this `key`, with `permissions` set for `user`.

    Anyone may read a published tradition.

    Raises:
        Http404: The tradition does not exist, is deleted, or is not accessible to a non-member.
        PermissionDenied: `user` is a member whose role is below `required_role`.
    """
    tradition = get_object_or_404(Tradition, key=key, deleted_at=None)
    role = tradition.memberships.filter(user_id=user.pk or 0).values_list("role", flat=True).first()
    if role is None and not (tradition.published and required_role == Role.READER):
        raise Http404
    if role is not None and role < required_role:
        raise PermissionDenied(f"This needs the role of {required_role.label.lower()}.")
    tradition.permissions = Permissions(can_browse=True) if role is None else Permissions.from_role(role)
    return tradition


def require_membership(tradition: Tradition) -> Tradition:
    """Raise Http404 for non-members. Discussions and member names stay private after publication."""
    if not tradition.permissions.can_view_team:
        raise Http404
    return tradition


def get_requested_revision(request: HttpRequest, key: str, required_role: Role = Role.READER) -> Revision:
    """Return the revision named by `?revision=N`, or the current revision, of the tradition `key`."""
    tradition = get_tradition_for_user(request.user, key, required_role)
    return get_revision_or_404(tradition, request.GET.get("revision") or str(tradition.head))


def get_revision_or_404(tradition: Tradition, number_text: str) -> Revision:
    """Return the revision of `tradition` whose number is the request parameter value `number_text`."""
    if (number := parse_integer(number_text)) is None:
        raise Http404
    return get_object_or_404(tradition.revisions, number=number)


def list_current_revisions(user: User) -> QuerySet[Revision]:
    """Return the current revision of each tradition that `user` is a member of, newest first."""
    revisions = Revision.objects.filter(tradition__memberships__user=user, number=F("tradition__head"))
    return revisions.filter(tradition__deleted_at=None).select_related("tradition").order_by("-created_at")


def get_upload_for_user(user: User | AnonymousUser, key: str) -> Upload:
    """Return the upload with this `key`. Raise Http404 unless `user` owns it."""
    upload = get_object_or_404(Upload.objects.select_related("job"), key=key, owner_id=user.pk)
    if upload.tradition:
        upload.tradition = get_tradition_for_user(user, upload.tradition.key, Role.EDITOR)
    return upload


def get_member_tradition(request: HttpRequest, key: str, required_role: Role = Role.READER) -> Tradition:
    return require_membership(get_tradition_for_user(request.user, key, required_role))


def get_revision_by_number(tradition: Tradition, number: int) -> Revision:
    if revision := tradition.revisions.select_related("author").filter(number=number).first():
        return revision
    raise InputError(f"There is no revision {number}. They run from 1 to {tradition.head}.")

"""Views for publishing, deleting and restoring a tradition."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.runs.models import ShareLink
from stemmaweb.teams import deletion
from stemmaweb.traditions.access import get_tradition_for_user
from stemmaweb.traditions.models import Role, Tradition


def _list_share_links(tradition: Tradition) -> QuerySet[ShareLink]:
    return ShareLink.objects.filter(run__revision__tradition=tradition).select_related("run__revision")


def manage_sharing(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key, Role.OWNER)
    if request.method == "POST":
        tradition.published = "publish" in request.POST
        tradition.save(update_fields=["published"])
        return redirect("sharing", key)
    return render(
        request, "teams/sharing.html", {"tradition": tradition, "share_links": _list_share_links(tradition)}
    )


def delete_tradition(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key, Role.OWNER)
    if "delete" in request.POST:
        deletion.soft_delete_tradition(tradition)
        messages.success(request, f"“{tradition}” is deleted.")
        return redirect("deleted")
    context = {
        "tradition": tradition,
        "share_links": _list_share_links(tradition),
        "other_members": tradition.memberships.exclude(user=get_authenticated_user(request)).select_related(
            "user"
        ),
        "retention_days": deletion.RETENTION_PERIOD.days,
    }
    return render(request, "teams/delete.html", context)


@login_required
def list_deleted_traditions(request: HttpRequest) -> HttpResponse:
    restorable_traditions = deletion.list_restorable_traditions(get_authenticated_user(request)).order_by(
        "-deleted_at"
    )
    rows = [
        (tradition, tradition.deleted_at + deletion.RETENTION_PERIOD)
        for tradition in restorable_traditions
        if tradition.deleted_at
    ]
    return render(
        request, "teams/deleted.html", {"rows": rows, "retention_days": deletion.RETENTION_PERIOD.days}
    )


@login_required
@require_POST
def restore_tradition(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_object_or_404(
        deletion.list_restorable_traditions(get_authenticated_user(request)), key=key
    )
    tradition.deleted_at = None
    tradition.save(update_fields=["deleted_at"])
    messages.success(request, "The tradition is back, with its members and its shared links.")
    return redirect("tradition", key)

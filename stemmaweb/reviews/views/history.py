"""Views for listing, comparing and reverting revisions, for milestones, and for re-import."""

from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from analysis.coherence.editing import describe_assessment_changes
from analysis.core.limits import MAX_UPLOAD_BYTES
from analysis.core.text import replace_unstorable_characters
from analysis.model.collation import Collation
from analysis.recollation.differences import (
    describe_global_changes,
    describe_unit_changes,
    find_passage,
    list_changed_keys,
)
from analysis.recollation.transfer import transfer_assessment
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.core.integers import get_integer_parameter
from stemmaweb.reviews import history
from stemmaweb.reviews.stemma_diff import build_stemma_diff
from stemmaweb.reviews.views.helpers import flash_input_errors, render_page
from stemmaweb.traditions.access import get_member_tradition, get_revision_by_number
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role
from stemmaweb.traditions.responses import receive_files

_REVISIONS_PER_PAGE, _UNITS_PER_PAGE = 50, 25


def list_revisions(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_member_tradition(request, key)
    revisions = tradition.revisions.select_related("author").order_by("-number")
    if author := replace_unstorable_characters(request.GET.get("author", "")):
        revisions = revisions.filter(author__username=author)
    page = Paginator(revisions, _REVISIONS_PER_PAGE).get_page(request.GET.get("page"))
    milestones, milestone_names_by_revision = (
        list(tradition.milestones.select_related("author")),
        defaultdict(list),
    )
    for milestone in milestones:
        milestone_names_by_revision[milestone.number].append(milestone.name)
    context = {
        "page": page,
        "rows": [(revision, milestone_names_by_revision[revision.number]) for revision in page],
        "milestones": milestones,
    }
    return render_page(request, tradition, "history.html", context)


def compare_revisions(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_member_tradition(request, key)
    end = get_integer_parameter(request.GET, "to", tradition.head)
    start = get_integer_parameter(request.GET, "from", max(end - 1, 1))
    old_revision, new_revision = (
        get_revision_by_number(tradition, number) for number in sorted((start, end))
    )
    old_collation, new_collation = load_collation(old_revision), load_collation(new_revision)
    page = Paginator(list_changed_keys(old_collation, new_collation), _UNITS_PER_PAGE).get_page(
        request.GET.get("page")
    )
    context = {
        "old_revision": old_revision,
        "new_revision": new_revision,
        "is_consecutive": new_revision.number == old_revision.number + 1,
        "global_changes": describe_global_changes(old_collation, new_collation),
        "page": page,
        "rows": [_build_diff_row(old_collation, new_collation, unit_key) for unit_key in page],
    }
    return render_page(request, tradition, "compare.html", context)


def _build_diff_row(old_collation: Collation, new_collation: Collation, unit_key: str) -> dict[str, Any]:
    old_passage, new_passage = find_passage(old_collation, unit_key), find_passage(new_collation, unit_key)
    latest_passage = new_passage or old_passage
    assert latest_passage
    row = {
        "key": unit_key,
        "name": latest_passage.unit.name,
        "changes": describe_unit_changes(old_passage, new_passage),
    }
    if (
        old_passage
        and new_passage
        and (
            not (transfer := transfer_assessment(old_passage, new_passage)).is_applicable
            or describe_assessment_changes(transfer.passage, new_passage)
        )
    ):
        return row | build_stemma_diff(old_passage, new_passage)
    return row


@require_POST
def revert_revision(request: HttpRequest, key: str) -> HttpResponse:
    tradition, form = get_member_tradition(request, key, Role.EDITOR), request.POST
    editor, reason = get_authenticated_user(request), form.get("reason", "")
    with flash_input_errors(request):
        if "back" in form:
            target = get_revision_by_number(tradition, get_integer_parameter(form, "back"))
            result = history.restore_revision(target, editor, get_integer_parameter(form, "seen"), reason)
        else:
            result = history.undo_revision(
                get_revision_by_number(tradition, get_integer_parameter(form, "undo")), editor, reason
            )
        if result.revision:
            messages.success(request, f"Saved as revision {result.revision.number}.")
        if result.proposal_count:
            messages.info(
                request, "Local stemmata change only with approval, so the earlier ones are proposed."
            )
            return redirect("review-queue", tradition.key)
    return redirect("history", key)


@require_POST
def add_milestone(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_member_tradition(request, key, Role.EDITOR)
    with flash_input_errors(request):
        revision = get_revision_by_number(tradition, get_integer_parameter(request.POST, "revision"))
        history.create_milestone(revision, get_authenticated_user(request), request.POST.get("name", ""))
    return redirect("history", key)


def upload_collation(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_member_tradition(request, key, Role.EDITOR)
    if request.method == "POST":
        return receive_files(request, tradition)
    return render_page(request, tradition, "upload.html", {"max_bytes": MAX_UPLOAD_BYTES})

"""The review dashboard, queue and activity pages."""

from collections import defaultdict

from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from analysis.model.unit_references import compute_text_ranks
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.core.integers import get_integer_parameter
from stemmaweb.reviews import audit_log, progress
from stemmaweb.reviews.activity import get_unread_activity, mark_activity_read
from stemmaweb.reviews.models import Remark
from stemmaweb.reviews.progress import STATUSES, ReviewState
from stemmaweb.reviews.views.helpers import flash_input_errors, render_page
from stemmaweb.traditions.access import get_member_tradition
from stemmaweb.traditions.models import Role

_PAGE_SIZE, _MAX_SECTIONS, _MAX_LISTED_TASKS = 100, 60, 8


def show_dashboard(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_member_tradition(request, key)
    review_state = ReviewState(tradition)
    units, rows_by_section = review_state.collation.units, defaultdict(list)
    for row, unit in enumerate(units):
        rows_by_section[unit.section].append(row)
    tasks, ranks = (
        review_state.list_tasks(get_authenticated_user(request)),
        compute_text_ranks(review_state.collation),
    )
    context = {
        "summary": review_state.summarize_statuses(range(len(units))),
        "recheck_count": len(review_state.rechecks),
        "tasks": tasks[:_MAX_LISTED_TASKS],
        "task_count": len(tasks),
        "sections": [(name, review_state.summarize_statuses(rows)) for name, rows in rows_by_section.items()]
        if 1 < len(rows_by_section) <= _MAX_SECTIONS
        else [],
        "ranges": [
            (
                assignment,
                review_state.get_unit_name(assignment.first),
                review_state.get_unit_name(assignment.last),
                review_state.summarize_statuses(rows),
            )
            for assignment, rows in review_state.assigned_ranges
        ],
        "reviewers": tradition.memberships.filter(role__gte=Role.REVIEWER).select_related("user"),
        "boundary_names": (units[ranks.argmin()].name, units[ranks.argmax()].name),
        "max_approvals": audit_log.MAX_APPROVALS,
    }
    return render_page(request, tradition, "dashboard.html", context)


def show_review_queue(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_member_tradition(request, key)
    review_state, status_filter = ReviewState(tradition), request.GET.get("show", "open")
    collation, member_id = review_state.collation, get_integer_parameter(request.GET, "member", 0)
    tasks = {task.key: task.description for task in review_state.list_tasks(get_authenticated_user(request))}
    status_by_key = dict(zip(collation.row_by_key, review_state.statuses, strict=True))
    status_by_key |= {
        unit_key: "removed"
        for unit_key in [*review_state.rechecks, *review_state.proposals]
        if unit_key not in status_by_key
    }
    matching_keys = {
        "open": {
            *review_state.rechecks,
            *review_state.proposals,
            *(unit_key for unit_key, verdict in review_state.verdicts.items() if verdict == "disputed"),
        },
        "mine": tasks,
        "recheck": review_state.rechecks,
        "all": status_by_key,
    }.get(status_filter) or ()
    keys = [
        unit_key
        for unit_key, status in status_by_key.items()
        if unit_key in matching_keys or status == status_filter
    ]
    if member_id:
        rows = {
            row
            for assignment, assigned_rows in review_state.assigned_ranges
            if assignment.member_id == member_id
            for row in assigned_rows
        }
        keys = [unit_key for unit_key in keys if collation.row_by_key.get(unit_key) in rows]
    if section := request.GET.get("section"):
        section_keys = {unit.key for unit in collation.units if unit.section == section}
        keys = [unit_key for unit_key in keys if unit_key in section_keys]
    page = Paginator(keys, _PAGE_SIZE).get_page(request.GET.get("page"))
    remarks = tradition.remarks.filter(key__in=list(page)).exclude(kind=Remark.Kind.EVENT).order_by()
    activity = {
        values[0]: values[1:]
        for values in remarks.values_list("key").annotate(Count("pk"), Max("created_at"))
    }
    context = {
        "page": page,
        "rows": [
            {
                "key": unit_key,
                "name": review_state.get_unit_name(unit_key),
                "unit": None if (row := collation.row_by_key.get(unit_key)) is None else collation.units[row],
                "status": status_by_key[unit_key],
                "recheck": review_state.rechecks.get(unit_key),
                "task": tasks.get(unit_key),
                "assignees": [] if row is None else review_state.list_assignees(row),
                "activity": activity.get(unit_key),
            }
            for unit_key in page
        ],
        "active_filter": status_filter,
        "filter_labels": {"open": "under review", "mine": "waiting for me", "recheck": "to check again"}
        | {status: status for status in STATUSES}
        | {"all": "all"},
        "member_id": member_id,
        "assignees": list(dict.fromkeys(assignment.member for assignment, _ in review_state.assigned_ranges)),
    }
    return render_page(request, tradition, "queue.html", context)


def show_activity(request: HttpRequest, key: str) -> HttpResponse:
    tradition, member = get_member_tradition(request, key), get_authenticated_user(request)
    if request.method == "POST":
        mark_activity_read(
            tradition, member, *(get_integer_parameter(request.POST, name) for name in ("revision", "remark"))
        )
        return redirect("news", key)
    last_read_revision, revisions, remarks = get_unread_activity(tradition, member)
    latest_remark_id = remarks.values_list("pk", flat=True).first() or 0
    page = Paginator(
        remarks.select_related("author", "proposal").defer("proposal__passage"), _PAGE_SIZE
    ).get_page(request.GET.get("page"))
    review_state = ReviewState(tradition)
    context = {
        "last_read_revision": last_read_revision,
        "latest_remark_id": latest_remark_id,
        "revisions": revisions.select_related("author")[:20],
        "revision_count": revisions.count(),
        "page": page,
        "remarks": [(remark, review_state.get_unit_name(remark.key)) for remark in page],
    }
    return render_page(request, tradition, "activity.html", context)


@require_POST
def update_assignments(request: HttpRequest, key: str) -> HttpResponse:
    tradition, form = get_member_tradition(request, key, Role.EDITOR), request.POST
    with flash_input_errors(request):
        if "remove" in form:
            tradition.assignments.filter(pk=get_integer_parameter(form, "remove")).delete()
        else:
            first_unit, last_unit = (form.get(bound, "").strip() for bound in ("first", "last"))
            progress.assign_range(
                tradition,
                get_authenticated_user(request),
                get_integer_parameter(form, "member"),
                first_unit,
                last_unit,
            )
    return redirect("review", key)


@require_POST
def update_approval_policy(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_member_tradition(request, key, Role.OWNER)
    with flash_input_errors(request):
        audit_log.set_required_approvals(
            tradition, get_authenticated_user(request), get_integer_parameter(request.POST, "approvals")
        )
    return redirect("review", key)

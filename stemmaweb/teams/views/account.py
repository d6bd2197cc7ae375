"""The page that shows an account's storage and job usage."""

from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.jobs.limits import BYTES_PER_GB, get_storage_usage
from stemmaweb.jobs.models import ACTIVE_STATES, Job
from stemmaweb.runs.models import Run


@login_required
def show_account_usage(request: HttpRequest) -> HttpResponse:
    user = get_authenticated_user(request)
    used_bytes, active_jobs = get_storage_usage(user), Job.objects.filter(owner=user, state__in=ACTIVE_STATES)
    runs = Run.objects.filter(
        job__in=active_jobs, revision__tradition__memberships__user=user, revision__tradition__deleted_at=None
    )
    context = {
        "used_mb": round(used_bytes / 10**6, 1 if used_bytes > 10**6 else 3),
        "allowed_gb": settings.STORAGE_LIMIT_GB,
        "share": used_bytes / max(settings.STORAGE_LIMIT_GB * BYTES_PER_GB, 1),
        "job_count": active_jobs.count(),
        "allowed_jobs": settings.QUEUED_JOBS_LIMIT,
        "runs": runs.select_related("job", "revision__tradition").order_by("pk"),
    }
    return render(request, "accounts/account.html", context)

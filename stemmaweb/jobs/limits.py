"""Per-account limits on queued jobs and storage."""

from django.conf import settings
from django.db.models import Sum

from analysis.errors import LimitError
from stemmaweb.accounts.models import User
from stemmaweb.jobs.models import ACTIVE_STATES, Job

BYTES_PER_GB = 10**9


def check_queue_limit(owner: User | None) -> None:
    """Raise LimitError if `owner` has `QUEUED_JOBS_LIMIT` active jobs.

    Call it in a transaction: it locks the user's row, so that concurrent requests cannot exceed the limit.
    """
    if owner:
        User.objects.select_for_update(no_key=True).filter(pk=owner.pk).exists()
    active_job_count = Job.objects.filter(owner=owner, state__in=ACTIVE_STATES).count()
    if active_job_count >= settings.QUEUED_JOBS_LIMIT:
        message_prefix = "You have" if owner else "Visitors who are not signed in have"
        noun = "job" if active_job_count == 1 else "jobs"
        raise LimitError(
            f"{message_prefix} {active_job_count} {noun} waiting or running, which is the most that "
            "this site allows. Try again when one has finished, or cancel one."
        )


def get_storage_usage(owner: User | None) -> int:
    """Return the total size in bytes of the inputs and results of `owner`'s jobs."""
    return Job.objects.filter(owner=owner).aggregate(used=Sum("stored_bytes", default=0))["used"]


def check_storage_limit(owner: User | None, size_bytes: int) -> None:
    used_bytes, quota_bytes = get_storage_usage(owner), settings.STORAGE_LIMIT_GB * BYTES_PER_GB
    if used_bytes + size_bytes > quota_bytes:
        required_size_clause = f", and this needs {_format_byte_size(size_bytes)} more" if size_bytes else ""
        raise LimitError(
            f"Your uploads and results take {_format_byte_size(used_bytes)} of the "
            f"{_format_byte_size(quota_bytes)} that an account may store here{required_size_clause}. "
            "Discard an upload that you have not kept, delete a tradition (its space is freed after "
            "30 days), or ask whoever runs the site for more."
        )


def _format_byte_size(size_bytes: float) -> str:
    unit, scale = next(
        (candidate for candidate in (("GB", BYTES_PER_GB), ("MB", 10**6)) if size_bytes >= candidate[1]),
        ("kB", 1000),
    )
    return f"{round(size_bytes / scale, 1):g} {unit}"

"""Fair scheduling: round-robin by part between accounts, and between the jobs of each account."""

from datetime import datetime

from django.db.models import Exists, Max, OuterRef, QuerySet

from stemmaweb.jobs.models import ACTIVE_STATES, Job, Part, State

# A quick worker serves a job until its `worked_seconds` reach this value.
QUICK_WORKER_BUDGET_SECONDS = 2.5


def filter_waiting_jobs(*, is_quick: bool) -> QuerySet[Job]:
    waiting_part = Part.objects.filter(job=OuterRef("pk"), state=State.WAITING)
    jobs = Job.objects.filter(Exists(waiting_part), state__in=ACTIVE_STATES)
    return jobs.filter(worked_seconds__lt=QUICK_WORKER_BUDGET_SECONDS) if is_quick else jobs


def list_job_ids_by_priority(*, is_quick: bool) -> list[int]:
    job_rows = list(filter_waiting_jobs(is_quick=is_quick).values_list("pk", "owner", "served_at"))
    last_served_by_owner = {
        owner_id: _get_last_served_timestamp(owner_id)
        for owner_id in {owner_id for _, owner_id, _ in job_rows}
    }
    # A quick worker prefers an account's newest job, which the user is most likely waiting for.
    sort_keys = (
        (last_served_by_owner[owner_id], -job_id if is_quick else _to_timestamp(served_at), job_id)
        for job_id, owner_id, served_at in job_rows
    )
    return [job_id for *_, job_id in sorted(sort_keys)]


def _get_last_served_timestamp(owner_id: int | None) -> float:
    """Finished jobs count too, or an account with many short jobs would always have priority."""
    return _to_timestamp(Job.objects.filter(owner=owner_id).aggregate(last=Max("served_at"))["last"])


def _to_timestamp(value: datetime | None) -> float:
    return value.timestamp() if value else 0

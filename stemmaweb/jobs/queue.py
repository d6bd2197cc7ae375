"""Job state transitions. Each locks the job's row first, so that transitions never interleave."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.framework.declaration import Json, Round
from stemmaweb.accounts.models import User
from stemmaweb.jobs import limits
from stemmaweb.jobs.broker import notify_workers
from stemmaweb.jobs.models import ACTIVE_STATES, Job, Part, State

MAX_WORKER_CRASHES = 3


class ClaimLostError(Exception):
    """The job was cancelled, or the part was given to another worker."""


@transaction.atomic
def submit_job(
    kind: str,
    owner: User | None,
    *,
    size_bytes: int = 0,
    is_temporary: bool = False,
    uninterruptible_seconds: float = 0,
) -> Job:
    """Create a job, and notify the workers on commit. Call it in the transaction that stores the input.

    Args:
        kind: The key of the job's handler in `HANDLER_BY_KIND`.
        owner: The account whose limits apply, or None for an anonymous visitor.
        size_bytes: The size of the stored input.
        is_temporary: Skips the storage limit, so that an account can export its data even when it is full.
        uninterruptible_seconds: Estimated run time without preemption. From `QUICK_WORKER_BUDGET_SECONDS`
            upwards, the quick worker skips the job.
    """
    limits.check_queue_limit(owner)
    if not is_temporary:
        limits.check_storage_limit(owner, size_bytes)
    job = Job.objects.create(
        kind=kind, owner=owner, stored_bytes=size_bytes, worked_seconds=uninterruptible_seconds
    )
    job.parts.create(number=0)
    notify_workers()
    return job


@transaction.atomic
def supersede_job(job: Job) -> Job:
    """Cancel `job` and submit a new one for the same input. The caller deletes `job` once unreferenced."""
    Job.objects.filter(pk=job.pk).update(state=State.CANCELLED, stored_bytes=0)
    return submit_job(job.kind, job.owner, size_bytes=job.stored_bytes)


def _lock_job(job_id: int) -> Job | None:
    return Job.objects.select_for_update().filter(pk=job_id).first()


@transaction.atomic
def claim_part(job_id: int, worker_name: str) -> Part | None:
    job = _lock_job(job_id)
    if job is None or not job.is_active:
        return None
    waiting_parts = job.parts.filter(state=State.WAITING).order_by("number")
    part = waiting_parts.first()
    if part is None or not waiting_parts.filter(pk=part.pk, attempt=part.attempt).update(
        state=State.RUNNING, attempt=F("attempt") + 1, worker=worker_name, heartbeat_at=timezone.now()
    ):
        return None
    part.attempt += 1
    part.claimed_at = time.monotonic()
    Job.objects.filter(pk=job_id).update(state=State.RUNNING, served_at=timezone.now())
    return part


def filter_claimed_part(part: Part) -> QuerySet[Part]:
    """Return a queryset that matches `part` only while its claim is valid."""
    return Part.objects.filter(pk=part.pk, attempt=part.attempt, state=State.RUNNING)


@contextmanager
def _release_claim(part: Part, **field_updates: object) -> Iterator[Job]:
    with transaction.atomic():
        job = _lock_job(part.job_id)
        if job is None or not filter_claimed_part(part).update(**field_updates):
            raise ClaimLostError
        job.worked_seconds += part.elapsed_seconds
        yield job
        job.save()


def load_part_outcomes(job: Job) -> list[Json]:
    finished_parts = job.parts.filter(state=State.DONE).exclude(outcome="").order_by("number")
    return [json.loads(outcome) for outcome in finished_parts.values_list("outcome", flat=True)]


def start_round(planning_part: Part, next_round: Round) -> None:
    with _release_claim(planning_part, state=State.DONE) as job:
        job.round_first_part = planning_part.number + 1
        job.progress_before_round, job.progress_after_round = job.progress_after_round, next_round.progress
        Part.objects.bulk_create(
            Part(job=job, number=number, instructions=instructions)
            for number, instructions in enumerate(next_round.parts, start=job.round_first_part)
        )
        notify_workers()


def finish_part(part: Part, outcome: Json, best_score: float | None) -> None:
    with _release_claim(
        part, state=State.DONE, outcome=json.dumps(outcome), fraction=1, best=best_score
    ) as job:
        if not job.parts.exclude(state=State.DONE).exists():
            job.parts.create(number=job.parts.count())
            notify_workers()


def finish_job(part: Part, store_result: Callable[[], None], size_bytes: int = 0) -> None:
    with _release_claim(part, state=State.DONE) as job:
        store_result()
        job.stored_bytes += size_bytes
        job.parts.all().delete()
        _stop_job(job, State.DONE)


def postpone_part(part: Part, reason: str) -> None:
    with _release_claim(part, state=State.WAITING, fraction=0, note=reason):
        notify_workers()


def fail_job(part: Part, message: str, *, may_retry: bool) -> None:
    with _release_claim(part, state=State.WAITING) as job:
        job.error, job.may_retry = message, may_retry
        _stop_job(job, State.FAILED)


def _stop_job(job: Job, state: State) -> None:
    """Revoke all claims and reset unfinished parts for a retry. Finished parts keep their outcomes."""
    job.parts.exclude(state=State.DONE).update(state=State.WAITING, fraction=0, note="")
    job.state, job.finished_at = state, timezone.now()


@transaction.atomic
def cancel_job(job_id: int) -> None:
    job = _lock_job(job_id)
    if job and job.is_active:
        _stop_job(job, State.CANCELLED)
        job.save()


@transaction.atomic
def retry_job(job_id: int) -> None:
    job = _lock_job(job_id)
    if job and job.may_retry and job.state in (State.FAILED, State.CANCELLED):
        limits.check_queue_limit(job.owner)
        job.parts.update(losses=0)
        job.state, job.error, job.finished_at, job.worked_seconds = State.WAITING, "", None, 0
        job.save()
        notify_workers()


def requeue_parts(parts: QuerySet[Part], *, count_as_crash: bool = True) -> None:
    """Requeue the running `parts` of a dead worker.

    With `count_as_crash`, the crash is attributed to each part, whose job fails at `MAX_WORKER_CRASHES`.
    """
    for part in parts.filter(state=State.RUNNING, job__state__in=ACTIVE_STATES):
        try:
            if count_as_crash and part.losses + 1 >= MAX_WORKER_CRASHES:
                error_message = (
                    f"The worker stopped {MAX_WORKER_CRASHES} times during this job, "
                    "perhaps for lack of memory."
                )
                fail_job(part, error_message, may_retry=True)
            else:
                with _release_claim(
                    part, state=State.WAITING, losses=F("losses") + int(count_as_crash), fraction=0, note=""
                ):
                    notify_workers()
        except ClaimLostError:
            continue

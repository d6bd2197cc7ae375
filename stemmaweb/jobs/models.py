"""Jobs, their parts, and the workers that execute them."""

import time
from datetime import timedelta
from typing import Self

from django.conf import settings
from django.db import models
from django.utils import timezone


class State(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE_STATES = (State.WAITING, State.RUNNING)
# A worker without a heartbeat for this long is considered dead.
HEARTBEAT_TIMEOUT = timedelta(seconds=25)


class Job(models.Model):
    # The key of its handler in `HANDLER_BY_KIND`.
    kind = models.CharField(max_length=30)
    # The account for scheduling and limits. Null for anonymous visitors, who share one allowance.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    error = models.TextField(blank=True)
    # False when the same input would only fail again.
    may_retry = models.BooleanField(default=True)
    # The current round consists of the parts from this number on. It advances the job's progress from
    # `progress_before_round` to `progress_after_round`.
    round_first_part = models.PositiveIntegerField(default=0)
    progress_before_round = models.FloatField(default=0)
    progress_after_round = models.FloatField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    served_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    # The total run time of the parts that have ended.
    worked_seconds = models.FloatField(default=0)
    # The size of the job's input and result, which are deleted with the job.
    stored_bytes = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Job {self.pk} ({self.kind})"

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def is_done(self) -> bool:
        return self.state == State.DONE


class Part(models.Model):
    """A unit of work for one worker. A part without `instructions` plans a round or finalises the job."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="parts")
    number = models.PositiveIntegerField()
    instructions = models.JSONField(null=True)
    # JSON as text: PostgreSQL's jsonb reorders keys, and a result must not depend on the database.
    outcome = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    # Incremented by every claim, so that writes by a worker whose claim was revoked are rejected.
    attempt = models.PositiveIntegerField(default=0)
    # The number of worker crashes during this part.
    losses = models.PositiveIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    heartbeat_at = models.DateTimeField(null=True)
    fraction = models.FloatField(default=0)
    best = models.FloatField(null=True)
    note = models.TextField(blank=True)

    # The `time.monotonic()` of the claim. Set only in the process that holds the claim.
    claimed_at: float | None = None

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="one_part_a_number")]

    def __str__(self) -> str:
        return f"Part {self.number} of job {self.job_id}"

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self.claimed_at if self.claimed_at else 0


class WorkerQuerySet(models.QuerySet):
    def filter_live(self) -> Self:
        return self.filter(seen_at__gt=timezone.now() - HEARTBEAT_TIMEOUT)

    def filter_idle(self) -> Self:
        return self.filter_live().exclude(name__in=Part.objects.filter(state=State.RUNNING).values("worker"))


class Worker(models.Model):
    name = models.CharField(max_length=300, unique=True)
    # A quick worker serves only jobs that are within `QUICK_WORKER_BUDGET_SECONDS`.
    quick = models.BooleanField(default=False)
    seen_at = models.DateTimeField()

    objects = WorkerQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

"""The heartbeat thread, which stores a running part's progress and detects cancellation and preemption."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from stemmaweb.jobs import queue, scheduler
from stemmaweb.jobs.models import Part, Worker

HEARTBEAT_INTERVAL_SECONDS = 0.4
# If a cancelled part has not stopped within this time, the worker process exits.
CANCELLATION_TIMEOUT_SECONDS = 60
logger = logging.getLogger(__name__)


class PreemptedError(Exception):
    """The part exceeded its time budget on a quick worker, and no other worker is idle for a new job."""


class PartMonitor:
    """The progress callback of a part. Reports stay in memory until the next heartbeat stores them."""

    def __init__(self, part: Part, *, is_quick: bool = False) -> None:
        self.part = part
        self.is_quick = is_quick
        self.fraction = 0.0
        self.best_score: float | None = None
        self.note = part.note
        self.pending_exception: type[Exception] | None = None

    def __call__(self, fraction: float, *, best: float | None = None, note: str = "") -> None:
        if self.pending_exception:
            raise self.pending_exception
        self.fraction, self.note = fraction, note
        if best is not None and (self.best_score is None or best < self.best_score):
            self.best_score = float(best)

    @property
    def job_seconds(self) -> float:
        return self.part.job.worked_seconds + self.part.elapsed_seconds

    def enforce_time_limit(self) -> None:
        max_hours = settings.JOB_HOURS_LIMIT
        if self.job_seconds > max_hours * 3600:
            self.pending_exception = queue.ClaimLostError
            error_message = (
                f"This job has had the {max_hours:g} hours of work that the site allows. Try again to go on "
                "from its finished parts, or start it with a smaller selection or less effort."
            )
            with suppress(queue.ClaimLostError):
                queue.fail_job(self.part, error_message, may_retry=True)

    def send_heartbeat(self) -> None:
        if not queue.filter_claimed_part(self.part).update(
            heartbeat_at=timezone.now(), fraction=self.fraction, best=self.best_score, note=self.note
        ):
            self.pending_exception = queue.ClaimLostError
            return
        if self.is_quick and self.job_seconds > scheduler.QUICK_WORKER_BUDGET_SECONDS:
            has_waiting_job = (
                scheduler.filter_waiting_jobs(is_quick=True).exclude(pk=self.part.job_id).exists()
            )
            # Preemption discards the part's progress, so it is a last resort.
            self.pending_exception = (
                PreemptedError if has_waiting_job and not Worker.objects.filter_idle().exists() else None
            )
        self.enforce_time_limit()

    @contextmanager
    def run_heartbeat_thread(self) -> Iterator[None]:
        stop_event = threading.Event()
        threading.Thread(target=self._run_heartbeat_loop, args=[stop_event], daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()

    def _run_heartbeat_loop(self, stop_event: threading.Event) -> None:
        while self.pending_exception is not queue.ClaimLostError and not stop_event.wait(
            HEARTBEAT_INTERVAL_SECONDS
        ):
            try:
                self.send_heartbeat()
            except DatabaseError as error:
                logger.warning("Cannot write a heartbeat to the database: %s", error)
                connection.close()
                time.sleep(1)
        connection.close()
        if not stop_event.wait(CANCELLATION_TIMEOUT_SECONDS):
            logger.error("Job %s did not stop after cancellation; exiting the worker.", self.part.job_id)
            os._exit(1)

"""Aggregates the progress of a job's parts for display."""

import shutil
from typing import NamedTuple

from django.conf import settings

from stemmaweb.core.outages import Outage
from stemmaweb.jobs.models import Job, State, Worker

_MIN_FREE_DISK_BYTES = 2**20


class JobProgress(NamedTuple):
    job: Job
    fraction: float
    best_score: float | None
    note: str
    worker_count: int


def compute_job_progress(job: Job) -> JobProgress:
    parts = list(job.parts.defer("outcome").order_by("number"))
    round_parts = [part for part in parts if part.number >= job.round_first_part]
    start_fraction, end_fraction = job.progress_before_round, job.progress_after_round
    if round_parts and round_parts[-1].instructions is None:
        start_fraction, end_fraction, round_parts = end_fraction, 1.0, round_parts[-1:]
    fraction = sum(part.fraction for part in round_parts) / max(len(round_parts), 1)
    running_parts = [part for part in parts if part.state == State.RUNNING]
    note = next((part.note for part in parts if part.note and part.state != State.DONE), "")
    if job.is_active and not (running_parts or note):
        has_live_worker = Worker.objects.filter_live().exists()
        note = "Waiting for a worker." if has_live_worker else "No worker is running at the moment."
    # Checked here, because workers cannot record an error when the disk is full.
    if job.is_active and shutil.disk_usage(settings.DATA_DIR).free < _MIN_FREE_DISK_BYTES:
        note = Outage.DISK_FULL.value
    best_score = min((part.best for part in parts if part.best is not None), default=None)
    return JobProgress(
        job, start_fraction + (end_fraction - start_fraction) * fraction, best_score, note, len(running_parts)
    )

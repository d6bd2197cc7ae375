"""Job state transitions: claims, crashes, cancellation and retries."""

from datetime import timedelta

import pytest
from django.utils import timezone

from analysis.errors import InputError
from stemmaweb.jobs import queue, sweeper
from stemmaweb.jobs.execution import execute_next_part
from stemmaweb.jobs.heartbeat import PartMonitor
from stemmaweb.jobs.models import Job, Part, State
from stemmaweb.jobs.progress import compute_job_progress
from stemmaweb.jobs.work import NotReadyError

pytestmark = pytest.mark.database

STALE_TIMESTAMP = timezone.now() - timedelta(hours=1)


def reload_job(job):
    return Job.objects.get(pk=job.pk)


def test_outcomes_preserve_planned_order(squares_handler, job, run_pending_jobs):
    slow_part = queue.claim_part(job.pk, "slow")
    execute_next_part()
    execute_next_part()
    assert queue.claim_part(job.pk, "idle") is None
    progress = compute_job_progress(reload_job(job))
    assert (progress.fraction, progress.best_score) == (pytest.approx(0.6), 7)
    queue.finish_part(slow_part, {"square": 1}, None)
    run_pending_jobs()
    execute_next_part()
    assert squares_handler.stored_results == [[1, 4, 9]]


def test_sweeper_requeues_stale_part_and_revokes_claim(squares_handler, job, run_pending_jobs):
    stale_part = queue.claim_part(job.pk, "dead")
    Part.objects.update(heartbeat_at=STALE_TIMESTAMP)
    sweeper.recover_stale_parts()
    reclaimed_part = queue.claim_part(job.pk, "alive")
    assert reclaimed_part.pk == stale_part.pk
    with pytest.raises(queue.ClaimLostError):
        queue.finish_part(stale_part, {"square": -1}, None)
    queue.finish_part(reclaimed_part, {"square": 1}, None)
    run_pending_jobs()
    assert squares_handler.stored_results == [[1, 4, 9]]


def test_repeated_worker_crashes_fail_job(job):
    for _ in range(queue.MAX_WORKER_CRASHES):
        queue.claim_part(job.pk, "crashing")
        queue.requeue_parts(Part.objects.all())
    assert reload_job(job).state == State.FAILED
    assert "stopped 3 times" in reload_job(job).error


def test_heartbeat_reports_progress_and_detects_cancellation(db):
    job = queue.submit_job("any", None)
    monitor = PartMonitor(queue.claim_part(job.pk, "worker"))
    monitor(0.25, best=7, note="Busy.")
    monitor.send_heartbeat()
    assert compute_job_progress(reload_job(job))[1:] == (0.25, 7, "Busy.", 1)
    queue.cancel_job(job.pk)
    monitor.send_heartbeat()
    with pytest.raises(queue.ClaimLostError):
        monitor(0.5)


def test_retry_after_cancel_preserves_finished_parts(squares_handler, job, run_pending_jobs):
    queue.finish_part(queue.claim_part(job.pk, "worker"), {"square": 100}, None)
    queue.cancel_job(job.pk)
    assert queue.claim_part(job.pk, "worker") is None
    queue.retry_job(job.pk)
    run_pending_jobs()
    assert squares_handler.stored_results == [[100, 4, 9]]


@pytest.mark.parametrize(
    ("injected_error", "expected_message", "expected_state"),
    [
        (InputError("Too few witnesses.", file="a.csv"), "a.csv: Too few witnesses.", State.FAILED),
        (KeyError("internal detail"), "your data are unharmed", State.DONE),
    ],
)
def test_job_error_message_hides_internal_details(
    squares_handler, job, run_pending_jobs, injected_error, expected_message, expected_state
):
    squares_handler.injected_error = injected_error
    run_pending_jobs()
    assert expected_message in reload_job(job).error
    assert "internal detail" not in reload_job(job).error
    squares_handler.injected_error = None
    queue.retry_job(job.pk)
    run_pending_jobs()
    assert reload_job(job).state == expected_state


def test_not_ready_error_postpones_part_with_note(squares_handler, job, run_pending_jobs):
    squares_handler.injected_error = NotReadyError("Compiling.")
    execute_next_part()
    assert compute_job_progress(reload_job(job))[3:] == ("Compiling.", 0)
    squares_handler.injected_error = None
    run_pending_jobs()
    assert squares_handler.stored_results == [[1, 4, 9]]

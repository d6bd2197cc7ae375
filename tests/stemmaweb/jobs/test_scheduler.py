"""Fair scheduling, preemption and worker notification."""

from datetime import timedelta

import pytest
from django.utils import timezone

from stemmaweb.accounts.models import User
from stemmaweb.celery import app
from stemmaweb.jobs import queue
from stemmaweb.jobs.execution import execute_next_part
from stemmaweb.jobs.heartbeat import PartMonitor, PreemptedError
from stemmaweb.jobs.models import Job, Part, State, Worker
from stemmaweb.jobs.scheduler import QUICK_WORKER_BUDGET_SECONDS, list_job_ids_by_priority
from stemmaweb.jobs.sweeper import Sweeper

pytestmark = pytest.mark.database

# Saved because the `run_pending_jobs` fixture disables heartbeats.
ORIGINAL_SEND_HEARTBEAT = PartMonitor.send_heartbeat


@pytest.fixture
def notified_queues(monkeypatch):
    queue_names = []
    monkeypatch.setattr(app, "send_task", lambda name, queue, **_: queue_names.append(queue))
    return queue_names


def execute_parts(part_count):
    job_ids = []
    for _ in range(part_count):
        job_ids.append(list_job_ids_by_priority(is_quick=False)[0])
        execute_next_part()
    return job_ids


def test_scheduler_alternates_accounts_regardless_of_job_count(squares_handler, owner):
    first_id, second_id, third_id = (queue.submit_job("squares", owner).pk for _ in range(3))
    other_account_job_id = queue.submit_job("squares", User.objects.create_user("colleague")).pk
    assert execute_parts(8) == [
        first_id,
        other_account_job_id,
        second_id,
        other_account_job_id,
        third_id,
        other_account_job_id,
        first_id,
        other_account_job_id,
    ]


def test_finished_jobs_count_toward_fair_share(squares_handler, owner):
    long_job_id = queue.submit_job("squares", User.objects.create_user("colleague")).pk
    execute_next_part()
    squares_handler.plan_round = lambda self, outcomes: None
    first_id, second_id, third_id = (queue.submit_job("squares", owner).pk for _ in range(3))
    assert execute_parts(6) == [first_id, long_job_id, second_id, long_job_id, third_id, long_job_id]


def test_quick_worker_prefers_newest_job_within_budget(squares_handler, owner):
    long_job_id, earlier_job_id, newest_job_id = (queue.submit_job("squares", owner).pk for _ in range(3))
    Job.objects.filter(pk=long_job_id).update(worked_seconds=QUICK_WORKER_BUDGET_SECONDS)
    assert list_job_ids_by_priority(is_quick=True) == [newest_job_id, earlier_job_id]
    while execute_next_part(is_quick=True):
        pass
    assert list(Job.objects.exclude(state=State.DONE).values_list("pk", flat=True)) == [long_job_id]


def test_long_part_is_preempted_only_without_idle_worker(squares_handler, job, owner, run_pending_jobs):
    monitor = PartMonitor(queue.claim_part(job.pk, "quick"), is_quick=True)
    monitor.part.claimed_at -= QUICK_WORKER_BUDGET_SECONDS
    ORIGINAL_SEND_HEARTBEAT(monitor)
    monitor(0.1)
    short_job = queue.submit_job("squares", owner)
    other_worker = Worker.objects.create(name="other", seen_at=timezone.now())
    ORIGINAL_SEND_HEARTBEAT(monitor)
    monitor(0.15)
    other_worker.delete()
    ORIGINAL_SEND_HEARTBEAT(monitor)
    with pytest.raises(PreemptedError):
        monitor(0.2)
    queue.postpone_part(monitor.part, "")
    assert list_job_ids_by_priority(is_quick=True) == [short_job.pk]
    run_pending_jobs()
    assert squares_handler.stored_results == [[1, 4, 9]] * 2


def test_only_idle_workers_are_notified_after_commit(
    job, notified_queues, django_capture_on_commit_callbacks
):
    for name in ("busy", "idle", "quick"):
        Worker.objects.create(name=name, quick=name == "quick", seen_at=timezone.now())
    queue.claim_part(job.pk, "busy")
    with django_capture_on_commit_callbacks(execute=True):
        queue.submit_job("squares", None)
        assert not notified_queues
    assert sorted(notified_queues) == ["any", "quick"]


def test_idle_worker_resends_lost_message(squares_handler, notified_queues, run_pending_jobs):
    sweeper = Sweeper("idle", is_quick=False)
    sweeper.run_cycle()
    assert not notified_queues
    queue.submit_job("squares", None)
    sweeper.run_cycle()
    assert notified_queues == ["any"]


def test_sweeper_skips_first_cycle_after_outage(job, notified_queues):
    """Simulates resuming from system suspend, or the end of a database outage."""
    sweeper, stale_timestamp = Sweeper("awake", is_quick=False), timezone.now() - timedelta(hours=1)
    sweeper.last_heartbeat_at = stale_timestamp
    part = queue.claim_part(job.pk, "asleep")
    Part.objects.update(heartbeat_at=stale_timestamp)
    sweeper.run_cycle()
    assert queue.filter_claimed_part(part).exists()
    sweeper.run_cycle()
    assert not queue.filter_claimed_part(part).exists()

"""The supervisor terminates workers that hang or exceed the memory limit."""

import subprocess
import sys
from contextlib import nullcontext

import pytest

from stemmaweb.jobs import queue
from stemmaweb.jobs.models import Job, Part, State
from stemmaweb.server import supervisor
from tests.polling import wait_until

pytestmark = pytest.mark.database

MEMORY_ALLOCATOR_SCRIPT = (
    "import sys; size = int(sys.stdin.readline()); buffer = b'x' * size; sys.stdin.read()"
)


@pytest.fixture
def worker_process(job, monkeypatch):
    """A stub worker that has claimed a part, and allocates the number of bytes sent to its stdin."""
    original_popen = subprocess.Popen
    monkeypatch.setattr(
        subprocess,
        "Popen",
        lambda _, **kwargs: original_popen([sys.executable, "-c", MEMORY_ALLOCATOR_SCRIPT], **kwargs),
    )
    # The test's own transaction must stay open.
    monkeypatch.setattr(supervisor, "log_and_suppress_errors", lambda task_description: nullcontext())
    process = supervisor.WorkerProcess(is_quick=False)
    queue.claim_part(job.pk, process.name)
    yield process
    process.child_process.kill()


def test_memory_limit_terminates_worker_and_fails_job(settings, worker_process):
    settings.JOB_MEMORY_LIMIT_GB = 0.1
    assert not worker_process.terminate_if_unhealthy()
    worker_process.child_process.stdin.write(b"150000000\n")
    worker_process.child_process.stdin.flush()
    wait_until(worker_process.terminate_if_unhealthy)
    job = Job.objects.get()
    assert job.state == State.FAILED and "more than the 0.1 GB of memory" in job.error


def test_unresponsive_worker_is_terminated_and_part_requeued(worker_process):
    for _ in range(supervisor.MAX_FAILED_LIVENESS_CHECKS + 1):
        assert not worker_process.terminate_if_unhealthy()
        supervisor.check_worker_liveness([worker_process])
    assert worker_process.terminate_if_unhealthy() and worker_process.child_process.poll() is not None
    assert Part.objects.get(losses=1).state == State.WAITING

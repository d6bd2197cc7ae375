"""Long polling for jobs. A waiting request occupies one of the web server's eight threads, but no CPU."""

import threading
import time

from stemmaweb.jobs.models import ACTIVE_STATES, Job

long_poll_semaphore = threading.BoundedSemaphore(3)


def wait_for_job(job_id: int, timeout_seconds: float) -> None:
    """Block until the job ends or `timeout_seconds` elapse. Return at once if too many requests wait."""
    if not long_poll_semaphore.acquire(blocking=False):
        return
    try:
        start_time = time.monotonic()
        while (elapsed_seconds := time.monotonic() - start_time) < timeout_seconds:
            time.sleep(min(0.02 + elapsed_seconds / 10, 0.5, timeout_seconds - elapsed_seconds))
            if not Job.objects.filter(pk=job_id, state__in=ACTIVE_STATES).exists():
                return
    finally:
        long_poll_semaphore.release()

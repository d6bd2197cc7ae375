"""Job execution in a worker: claim the next part, execute it, and record its outcome."""

import logging
import os
import socket
import time
from contextlib import suppress

from django.db import connection

from analysis.errors import InputError
from stemmaweb.core.outages import Outage, detect_outage
from stemmaweb.jobs import queue
from stemmaweb.jobs.heartbeat import PartMonitor, PreemptedError
from stemmaweb.jobs.models import Part
from stemmaweb.jobs.scheduler import list_job_ids_by_priority
from stemmaweb.jobs.work import HANDLER_BY_KIND, NotReadyError

logger = logging.getLogger(__name__)


def format_worker_name(process_id: int | None = None) -> str:
    return f"{socket.gethostname()}:{process_id or os.getpid()}"


def execute_next_part(*, is_quick: bool = False) -> bool:
    """Claim and execute one part. Return False if no part is waiting."""
    claims = (
        queue.claim_part(job_id, format_worker_name())
        for job_id in list_job_ids_by_priority(is_quick=is_quick)
    )
    part = next(filter(None, claims), None)
    if part is None:
        return False
    monitor = PartMonitor(part, is_quick=is_quick)
    with suppress(queue.ClaimLostError), monitor.run_heartbeat_thread():
        try:
            _execute_part(part, monitor)
        except queue.ClaimLostError:
            raise
        except Exception as error:
            failure = error
        else:
            return True
        _record_failure_with_retry(part, failure)
    return True


def _execute_part(part: Part, monitor: PartMonitor) -> None:
    monitor.enforce_time_limit()
    handler = HANDLER_BY_KIND[part.job.kind](part.job, monitor)
    monitor(0)
    if part.instructions is not None:
        outcome = handler.execute_part(part.instructions)
        queue.finish_part(part, outcome, monitor.best_score)
        return
    outcomes = queue.load_part_outcomes(part.job)
    if next_round := handler.plan_round(outcomes):
        queue.start_round(part, next_round)
    else:
        store_result = handler.finalize_job(outcomes)
        queue.finish_job(part, store_result, handler.result_size)


def _record_failure_with_retry(part: Part, failure: Exception) -> None:
    """Retry until the failure is recorded, because the outage that caused it may not be over."""
    while True:
        try:
            return _record_failure(part, failure)
        except Exception as error:
            if not detect_outage(error):
                raise
        connection.close()
        time.sleep(1)


def _record_failure(part: Part, failure: Exception) -> None:
    outage = detect_outage(failure)
    if outage is Outage.DATABASE_UNAVAILABLE or isinstance(failure, PreemptedError):
        queue.postpone_part(part, "")
    elif outage:
        queue.fail_job(part, outage.value, may_retry=True)
    elif isinstance(failure, NotReadyError):
        # Time spent waiting does not count towards `worked_seconds`.
        part.claimed_at = None
        queue.postpone_part(part, str(failure))
    elif isinstance(failure, InputError):
        queue.fail_job(part, str(failure), may_retry=False)
    elif isinstance(failure, MemoryError):
        queue.fail_job(part, "There was not enough memory for this job.", may_retry=True)
    else:
        logger.error("Job %s failed.", part.job_id, exc_info=failure)
        message = f"Stemmarium itself failed ({type(failure).__name__}); your data are unharmed."
        queue.fail_job(
            part, f"{message} The site's log has the details, under job {part.job_id}.", may_retry=True
        )

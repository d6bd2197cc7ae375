"""Supervises a host's worker processes, and restarts those that crash, hang or exceed the memory limit."""

import itertools
import logging
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from django.conf import settings

from stemmaweb.jobs import queue
from stemmaweb.jobs.broker import get_queue_name, prepare_broker
from stemmaweb.jobs.error_handling import log_and_suppress_errors
from stemmaweb.jobs.execution import format_worker_name
from stemmaweb.jobs.limits import BYTES_PER_GB
from stemmaweb.jobs.models import Part, State, Worker

# Memory is checked once per tick, so a job can exceed its limit by what it allocates in one tick.
TICK_SECONDS, TICKS_PER_LIVENESS_CHECK = 0.25, 40
# A worker that fails more consecutive checks (five minutes) is considered hung.
MAX_FAILED_LIVENESS_CHECKS = 30
logger = logging.getLogger(__name__)


class WorkerProcess:
    def __init__(self, *, is_quick: bool) -> None:
        self.is_quick = is_quick
        self.failed_check_count = 0
        command = [
            sys.executable,
            "-m",
            "stemmaweb.server.supervised_worker",
            get_queue_name(is_quick=is_quick),
        ]
        self.child_process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            # Celery imports from the working directory, where a user's analysis.py would shadow ours.
            cwd=Path(__file__).parents[2],
            env=os.environ | {"STEMMARIUM_DATA_DIR": str(settings.DATA_DIR)},
            # Shields the worker from Ctrl+C. In a new session instead, Linux would ignore its niceness.
            process_group=0,
        )
        self.name = format_worker_name(self.child_process.pid)

    def _is_over_memory_limit(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return (
                psutil.Process(self.child_process.pid).memory_info().rss
                > settings.JOB_MEMORY_LIMIT_GB * BYTES_PER_GB
            )
        return False

    def terminate_if_unhealthy(self) -> bool:
        if self.child_process.poll() is not None or self.failed_check_count > MAX_FAILED_LIVENESS_CHECKS:
            self.terminate_process(count_as_crash=True)
        elif self._is_over_memory_limit():
            logger.warning("Worker %s exceeded STEMMARIUM_JOB_MEMORY_GB; restarting it.", self.name)
            error_message = (
                f"This job needs more than the {settings.JOB_MEMORY_LIMIT_GB:g} GB of memory that the site "
                "allows. Choose fewer witnesses or units, or ask whoever runs the site for more."
            )
            self.terminate_process(count_as_crash=False, error_message=error_message)
        else:
            return False
        return True

    def terminate_process(self, *, count_as_crash: bool, error_message: str = "") -> None:
        """Kill the process and requeue its part or, if `error_message` is given, fail its job.

        If the database is unavailable, the sweeper requeues the part later.
        """
        self.child_process.kill()
        self.child_process.communicate()
        with log_and_suppress_errors("Requeuing a worker's part"):
            Worker.objects.filter(name=self.name).delete()
            parts = Part.objects.filter(worker=self.name, state=State.RUNNING)
            for part in parts if error_message else ():
                with suppress(queue.ClaimLostError):
                    queue.fail_job(part, error_message, may_retry=True)
            queue.requeue_parts(parts, count_as_crash=count_as_crash)


def supervise_workers(worker_count: int) -> None:
    """Keep `worker_count` general workers and one quick worker running until interrupted. 0 starts none."""
    prepare_broker()
    processes = (
        [WorkerProcess(is_quick=index == worker_count) for index in range(worker_count + 1)]
        if worker_count
        else []
    )
    try:
        for tick in itertools.count(1):
            time.sleep(TICK_SECONDS)
            if processes and tick % TICKS_PER_LIVENESS_CHECK == 0:
                check_worker_liveness(processes)
            for index, process in enumerate(processes):
                if process.terminate_if_unhealthy():
                    processes[index] = WorkerProcess(is_quick=process.is_quick)
    finally:
        # Job state is in the database, so there is no need to wait for running parts.
        for process in processes:
            process.child_process.kill()
        for process in processes:
            process.terminate_process(count_as_crash=False)


def check_worker_liveness(processes: list[WorkerProcess]) -> None:
    with log_and_suppress_errors("Checking worker liveness"):
        live_worker_names = set(Worker.objects.filter_live().values_list("name", flat=True))
        for process in processes:
            process.failed_check_count = (
                0 if process.name in live_worker_names else process.failed_check_count + 1
            )

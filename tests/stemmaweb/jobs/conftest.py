"""Fixtures for the job tests: a handler that squares three numbers, and a job with its round planned."""

import pytest

from analysis.framework.declaration import Round
from stemmaweb.jobs import queue
from stemmaweb.jobs.execution import execute_next_part
from stemmaweb.jobs.work import HANDLER_BY_KIND, JobHandler


@pytest.fixture
def squares_handler(run_pending_jobs):
    class SquaresHandler(JobHandler, kind="squares"):
        stored_results = []
        injected_error = None

        def plan_round(self, outcomes):
            return None if outcomes else Round([{"n": n} for n in (1, 2, 3)], 0.9)

        def execute_part(self, instructions):
            if self.injected_error:
                raise self.injected_error
            self.monitor(0.5, best=10 - instructions["n"])
            return {"square": instructions["n"] ** 2}

        def finalize_job(self, outcomes):
            return lambda: self.stored_results.append([outcome["square"] for outcome in outcomes])

    yield SquaresHandler
    del HANDLER_BY_KIND["squares"]


@pytest.fixture
def job(squares_handler):
    job = queue.submit_job("squares", None)
    execute_next_part()
    return job

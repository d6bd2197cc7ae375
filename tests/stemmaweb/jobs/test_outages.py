"""Detection of database and disk outages, and their effect on jobs."""

import errno
import sqlite3

import psycopg
import pytest
from django.db import OperationalError

from stemmaweb.core.outages import Outage, detect_outage
from stemmaweb.jobs.execution import execute_next_part
from stemmaweb.jobs.models import Job, Part, State

pytestmark = pytest.mark.database


def wrap_driver_error(error):
    wrapper_error = OperationalError()
    wrapper_error.__cause__ = error
    return wrapper_error


def capture_sqlite_error(*statements):
    database = sqlite3.connect(":memory:")
    with pytest.raises(sqlite3.Error) as exc_info:
        for statement in statements:
            database.execute(statement)
    return exc_info.value


@pytest.mark.parametrize(
    ("error", "expected_outage"),
    [
        (capture_sqlite_error("PRAGMA max_page_count=1", "CREATE TABLE t (c)"), Outage.DISK_FULL),
        (capture_sqlite_error("SELECT nonsense"), None),
        (psycopg.errors.DiskFull(), Outage.DISK_FULL),
        (psycopg.errors.AdminShutdown(), Outage.DATABASE_UNAVAILABLE),
        (psycopg.OperationalError("connection refused"), Outage.DATABASE_UNAVAILABLE),
        (psycopg.errors.ProgramLimitExceeded(), None),
        (psycopg.DataError("a NUL in text"), None),
        (OSError(errno.ENOSPC, ""), Outage.DISK_FULL),
        (FileNotFoundError(errno.ENOENT, ""), None),
    ],
)
def test_detect_outage_classifies_errors(error, expected_outage):
    assert detect_outage(wrap_driver_error(error)) is expected_outage


def test_database_outage_does_not_count_as_crash(squares_handler, job, run_pending_jobs):
    squares_handler.injected_error = wrap_driver_error(psycopg.errors.AdminShutdown())
    for _ in range(5):
        execute_next_part()
    assert not Part.objects.filter(losses__gt=0).exists()
    squares_handler.injected_error = None
    run_pending_jobs()
    assert squares_handler.stored_results == [[1, 4, 9]]


def test_full_disk_fails_job_with_retryable_error(squares_handler, job, run_pending_jobs):
    squares_handler.injected_error = wrap_driver_error(psycopg.errors.DiskFull())
    run_pending_jobs()
    failed_job = Job.objects.get()
    assert (failed_job.state, failed_job.error, failed_job.may_retry) == (
        State.FAILED,
        Outage.DISK_FULL.value,
        True,
    )

"""Worker notifications. A message only signals that work is waiting, so loss or duplication is harmless."""

import logging
import sqlite3
from contextlib import closing

from django.conf import settings
from django.db import transaction

from stemmaweb.jobs.models import Worker
from stemmaweb.jobs.scheduler import filter_waiting_jobs
lazy from stemmaweb.celery import app

logger = logging.getLogger(__name__)


def get_queue_name(*, is_quick: bool) -> str:
    return "quick" if is_quick else "any"


def notify_workers() -> None:
    """Notify idle workers after the current transaction commits. Busy workers poll for more work."""
    transaction.on_commit(_notify_idle_workers, robust=True)


def _notify_idle_workers() -> None:
    for is_quick in Worker.objects.filter_idle().values_list("quick", flat=True):
        if not notify_one_worker(is_quick=is_quick):
            return


def notify_one_worker(*, is_quick: bool) -> bool:
    """Send a message if a job is waiting for this type of worker. Return False if the broker is down."""
    if filter_waiting_jobs(is_quick=is_quick).exists():
        try:
            app.send_task("work", args=[is_quick], queue=get_queue_name(is_quick=is_quick), retry=False)
        except Exception as error:
            logger.warning("Cannot send to the broker (%s). Jobs wait until it is available.", error)
            return False
    return True


def _execute_broker_sql(statement: str) -> None:
    with closing(sqlite3.connect(str(settings.BROKER_FILE), timeout=30, isolation_level=None)) as database:
        database.execute(statement)


def prepare_broker() -> None:
    """Create the embedded broker's tables and queues once: workers that start together would race."""
    if settings.BROKER_FILE:
        _execute_broker_sql("PRAGMA journal_mode=WAL")
        with app.connection_for_write() as connection:
            for is_quick in (False, True):
                connection.default_channel.queue_declare(get_queue_name(is_quick=is_quick))


def delete_delivered_messages() -> None:
    """The embedded broker marks delivered messages as invisible, but never deletes them."""
    if settings.BROKER_FILE:
        _execute_broker_sql("DELETE FROM kombu_message WHERE NOT visible")

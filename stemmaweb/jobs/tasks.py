"""The Celery task and background threads. Only worker processes import this module."""

import threading
import time
from collections.abc import Callable
from typing import Any

from celery.signals import worker_ready
from django.db import connection
from django.utils.module_loading import autodiscover_modules

from stemmaweb.celery import app
from stemmaweb.jobs.broker import get_queue_name
from stemmaweb.jobs.error_handling import log_and_suppress_errors
from stemmaweb.jobs.execution import execute_next_part, format_worker_name
from stemmaweb.jobs.sweeper import SWEEP_INTERVAL, Sweeper
from stemmaweb.jobs.work import HANDLER_BY_KIND

autodiscover_modules("work")


@app.task(name="work")
def process_queue(is_quick: bool) -> None:
    with log_and_suppress_errors("Processing the queue"):
        while execute_next_part(is_quick=is_quick):
            connection.close_if_unusable_or_obsolete()


@worker_ready.connect
def start_background_threads(**_: Any) -> None:
    sweeper = Sweeper(
        format_worker_name(), is_quick=get_queue_name(is_quick=True) in app.amqp.queues.consume_from
    )
    _start_daemon_thread(_run_periodically, "Sweeping", [sweeper.run_cycle], SWEEP_INTERVAL.total_seconds())
    _start_daemon_thread(
        _run_periodically,
        "Deleting expired data",
        [handler_class.delete_expired_data for handler_class in HANDLER_BY_KIND.values()],
        60,
    )
    _start_daemon_thread(_preload_handlers)


def _start_daemon_thread(target: Callable[..., None], *args: object) -> None:
    threading.Thread(target=target, args=args, daemon=True).start()


def _run_periodically(
    task_description: str, callbacks: list[Callable[[], None]], interval_seconds: float
) -> None:
    while True:
        for callback in callbacks:
            with log_and_suppress_errors(task_description):
                callback()
        time.sleep(interval_seconds)


def _preload_handlers() -> None:
    for handler_class in HANDLER_BY_KIND.values():
        handler_class.preload_resources()

"""Error handling for recurring background tasks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from stemmaweb.core.outages import detect_outage

logger = logging.getLogger(__name__)


@contextmanager
def log_and_suppress_errors(task_description: str) -> Iterator[None]:
    """Log and suppress any exception, for a task that is retried later. Broken connections are closed."""
    try:
        connection.close_if_unusable_or_obsolete()
        yield
    except Exception as error:
        if detect_outage(error):
            logger.warning("%s was postponed by an outage: %s", task_description, error)
        else:
            logger.exception("%s failed.", task_description)
        connection.close()

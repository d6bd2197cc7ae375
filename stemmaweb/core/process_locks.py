"""Mutual exclusion between processes that share a data directory."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.files import locks


@contextmanager
def hold_process_lock(name: str) -> Iterator[None]:
    """Block until the file `name`.lock in the data directory is locked, and hold it within the context."""
    with (settings.DATA_DIR / f"{name}.lock").open("ab") as lock_file:
        locks.lock(lock_file, locks.LOCK_EX)
        yield

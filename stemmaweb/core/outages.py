"""Distinguishes transient infrastructure failures from bugs."""

import errno
import sqlite3
from enum import Enum

lazy from psycopg import OperationalError


class Outage(Enum):
    DISK_FULL = (
        "The site’s disk is full, so nothing new could be stored. What was stored before is unharmed. "
        "Try again once whoever runs the site has made room."
    )
    DATABASE_UNAVAILABLE = (
        "The database is not answering. What was stored is unharmed. Try again in a moment."
    )


_OUTAGE_BY_SQLITE_CODE = {
    sqlite3.SQLITE_FULL: Outage.DISK_FULL,
    sqlite3.SQLITE_IOERR_SHMSIZE: Outage.DISK_FULL,
    sqlite3.SQLITE_BUSY: Outage.DATABASE_UNAVAILABLE,
}
# SQLSTATE prefixes: connection failure, deadlock, too many connections, server shutdown.
_POSTGRES_UNAVAILABLE_PREFIXES = ("08", "40P01", "53300", "57P")
_POSTGRES_DISK_FULL_CODE = "53100"


def detect_outage(error: BaseException | None) -> Outage | None:
    """Return the outage behind `error`, or None.

    The whole exception chain is searched, because Django wraps the driver's error and may raise another
    during clean-up.
    """
    while error:
        if outage := _classify_error(error):
            return outage
        error = error.__cause__ or error.__context__
    return None


def _classify_error(error: BaseException) -> Outage | None:
    if isinstance(error, OSError):
        return Outage.DISK_FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else None
    if isinstance(error, sqlite3.Error):
        return _OUTAGE_BY_SQLITE_CODE.get(getattr(error, "sqlite_errorcode", 0))
    if not hasattr(error, "sqlstate"):
        return None
    if error.sqlstate == _POSTGRES_DISK_FULL_CODE:
        return Outage.DISK_FULL
    # An error without a SQLSTATE means that the server was not reached.
    is_unavailable = isinstance(error, OperationalError) and (error.sqlstate or "08").startswith(
        _POSTGRES_UNAVAILABLE_PREFIXES
    )
    return Outage.DATABASE_UNAVAILABLE if is_unavailable else None

"""Writes a backup of a possibly running site, without migrating or modifying the database."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from analysis.core.progress import Monitor, ignore_progress
from analysis.errors import InputError
from stemmaweb.backups import container, rows

# A session key read from a backup could be used to impersonate its user on the running site.
_SCHEMA_ONLY_TABLES = {"django_session"}
# Django's `atomic` would take SQLite's write lock, and give no consistent snapshot on PostgreSQL.
_BEGIN_SQL_BY_VENDOR = {
    "sqlite": "BEGIN DEFERRED",
    "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
}


def write_backup(file: IO[bytes], monitor: Monitor = ignore_progress) -> container.BackupIndex:
    with _open_snapshot():
        loader = MigrationLoader(connection)
        migration_keys = sorted(loader.applied_migrations)
        if not migration_keys:
            raise InputError("No site has run on this database. Check --data-dir or DATABASE_URL.")
        if rows.find_unknown_migrations(loader, migration_keys):
            raise InputError("A later release of Stemmarium has used this database. Back it up with that.")
        header = container.BackupHeader(
            format_version=container.FORMAT_VERSION,
            stemmarium=version("stemmarium"),
            made_at=timezone.now(),
            migrations=migration_keys,
        )
        model_by_table = rows.get_historical_models(loader, migration_keys)
        with container.open_writer(file, header) as writer:
            for table_index, (table_name, model) in enumerate(sorted(model_by_table.items())):
                fields = rows.get_fields_by_column(model)
                writer.index.tables[table_name] = container.TableMetadata(columns=list(fields))
                if table_name in _SCHEMA_ONLY_TABLES:
                    continue
                # Close on errors too: a PostgreSQL connection is blocked while it streams.
                with closing(rows.read_batches(model)) as batches:
                    for batch in batches:
                        monitor(table_index / len(model_by_table), note=table_name)
                        writer.add_batch(table_name, rows.encode_batch(fields.values(), batch), len(batch))
    return writer.index


@contextmanager
def _open_snapshot() -> Iterator[None]:
    connection.cursor().execute(_BEGIN_SQL_BY_VENDOR[connection.vendor])
    try:
        yield
    finally:
        connection.close()


@contextmanager
def create_private_file(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that is atomically renamed to `path` on success. An existing file is never replaced."""
    exists_error = InputError(
        "This file exists already, and a backup never overwrites one. Choose a new name.", file=str(path)
    )
    if os.path.lexists(path):
        raise exists_error
    descriptor, temporary_path = tempfile.mkstemp(dir=path.parent, prefix=".stemmarium-", suffix=".partial")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        # Reserve the name. A hard link would be atomic, but USB drives and many network shares lack them.
        path.touch(0o600, exist_ok=False)
        Path(temporary_path).replace(path)
    except FileExistsError:
        raise exists_error from None
    finally:
        Path(temporary_path).unlink(missing_ok=True)

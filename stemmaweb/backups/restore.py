"""Rebuilds the database from a backup, in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from analysis.core.progress import Monitor, ignore_progress
from analysis.errors import InputError
from stemmaweb.accounts.models import User
from stemmaweb.backups import container, rows
from stemmaweb.jobs import queue
from stemmaweb.jobs.models import HEARTBEAT_TIMEOUT, Part, Worker
from stemmaweb.traditions.models import Tradition


def restore_backup(
    backup: container.BackupReader, *, replace: bool = False, monitor: Monitor = ignore_progress
) -> None:
    """Load `backup` into the database, and migrate it to the current release.

    Args:
        replace: Whether to delete existing accounts and traditions. Otherwise they raise InputError.
        monitor: Receives progress reports.
    """
    loader, migration_keys = MigrationLoader(None), backup.header.migrations
    if rows.find_unknown_migrations(loader, migration_keys):
        raise container.build_newer_release_error(backup.header.stemmarium)
    with _open_restore_transaction():
        _drop_tables(replace=replace)
        monitor(0, note="Making the tables.")
        _apply_migrations(migration_keys)
        _load_tables(backup, loader, monitor)
        monitor(1, note="Checking.")
        _check_references()
        _apply_migrations(loader.graph.leaf_nodes())
        emit_post_migrate_signal(0, False, connection.alias)
        # These workers and their claims belong to the site that was backed up.
        Worker.objects.all().delete()
        queue.requeue_parts(Part.objects.all(), count_as_crash=False)
    if connection.vendor == "postgresql":
        # Without statistics, the query planner assumes that the tables are empty.
        connection.cursor().execute("ANALYZE")


@contextmanager
def _open_restore_transaction() -> Iterator[None]:
    # SQLite migrations need foreign key checks disabled, which is impossible within a transaction.
    connection.disable_constraint_checking()
    try:
        with transaction.atomic():
            yield
    finally:
        connection.close()


def _drop_tables(*, replace: bool) -> None:
    tables = set(connection.introspection.table_names())
    quoted_tables = [connection.ops.quote_name(table) for table in sorted(tables)]
    application_tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    unknown_tables = tables - application_tables - {MigrationRecorder.Migration._meta.db_table}
    # Unknown tables alongside Stemmarium's are assumed to come from a later release.
    if unknown_tables and not (replace and Tradition._meta.db_table in tables):
        raise InputError(
            f"The database has tables of another program or a later release, "
            f"such as “{min(unknown_tables)}”. Restore into an empty one."
        )
    is_postgres = connection.vendor == "postgresql"
    with connection.cursor() as cursor:
        if is_postgres and tables:
            cursor.execute(f"LOCK TABLE {', '.join(quoted_tables)}")
        if any(
            model._meta.db_table in tables and model._base_manager.exists() for model in (User, Tradition)
        ):
            _check_replace_allowed(replace=replace)
        for table in quoted_tables:
            cursor.execute(f"DROP TABLE {table}{' CASCADE' if is_postgres else ''}")


def _check_replace_allowed(*, replace: bool) -> None:
    if not replace:
        raise InputError(
            "This site already has accounts or traditions. Restore into a new data folder or an empty "
            "database, or add --replace to delete all that it holds."
        )
    if Worker.objects.filter_live().exists():
        raise InputError(
            f"The site is running. Stop it, wait {HEARTBEAT_TIMEOUT.seconds} seconds, and try again."
        )


def _apply_migrations(migration_keys: list[rows.MigrationKey]) -> None:
    def on_migration_progress(action: str, *_: object) -> None:
        # PostgreSQL cannot alter a table with pending deferred constraints, and no commit runs them here.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, on_migration_progress)
    graph, applied_migrations = executor.loader.graph, executor.loader.applied_migrations
    # If a target migration is already applied, Django would migrate backwards to it.
    if pending_migrations := [
        migration_key for migration_key in migration_keys if migration_key not in applied_migrations
    ]:
        migration_order = [
            migration_key for leaf in graph.leaf_nodes() for migration_key in graph.forwards_plan(leaf)
        ]
        executor.migrate(sorted(pending_migrations, key=migration_order.index))


def _load_tables(backup: container.BackupReader, loader: MigrationLoader, monitor: Monitor) -> None:
    model_by_table, tables = rows.get_historical_models(loader, backup.header.migrations), backup.index.tables
    fields_by_table = {table: rows.get_fields_by_column(model) for table, model in model_by_table.items()}
    if {table_name: set(table.columns) for table_name, table in tables.items()} != {
        table_name: set(columns) for table_name, columns in fields_by_table.items()
    }:
        raise InputError("The backup is damaged: its tables do not match the schema of its release.")
    loaded_batch_count, total_batch_count = 0, sum(table.batches for table in tables.values())
    with connection.cursor() as cursor:
        # Migrations may have inserted rows that the backup also contains.
        for statement in connection.ops.sql_flush(no_style(), list(tables)):
            cursor.execute(statement)
        for table_name, table in tables.items():
            for batch in backup.iter_batches(table_name):
                monitor(loaded_batch_count / total_batch_count, note=table_name)
                loaded_batch_count += 1
                try:
                    rows.insert_rows(
                        table_name,
                        table.columns,
                        rows.decode_batch(map(fields_by_table[table_name].get, table.columns), batch),
                    )
                except (DataError, IntegrityError) as error:
                    raise InputError(f"The database rejected a row of {table_name}: {error}") from error
        for statement in connection.ops.sequence_reset_sql(no_style(), list(model_by_table.values())):
            cursor.execute(statement)


def _check_references() -> None:
    try:
        connection.check_constraints()
    except IntegrityError as error:
        raise InputError(f"A row in the backup refers to a missing row: {error}") from error

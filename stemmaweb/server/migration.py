"""Applies pending migrations, under a lock that serialises processes which start concurrently."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from analysis.errors import InputError
from stemmaweb.core.process_locks import hold_process_lock

# Arbitrary, but it must be the same in every release.
_POSTGRES_ADVISORY_LOCK_ID = 0x5354454D


def migrate_database() -> None:
    with _hold_migration_lock():
        executor = MigrationExecutor(connection)
        disk_migrations = executor.loader.disk_migrations
        app_labels = {config.label for config in apps.get_app_configs()}
        if any(
            migration_key[0] in app_labels and migration_key not in disk_migrations
            for migration_key in executor.loader.applied_migrations
        ):
            raise InputError("A later release of Stemmarium has used this database. Install that release.")
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, skip_checks=True)


@contextmanager
def _hold_migration_lock() -> Iterator[None]:
    if connection.vendor == "postgresql":
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_POSTGRES_ADVISORY_LOCK_ID])
        try:
            yield
        finally:
            connection.close()
    else:
        with hold_process_lock("migrating"):
            yield

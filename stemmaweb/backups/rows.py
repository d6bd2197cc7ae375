"""Converts table rows to and from backup batches, bypassing the ORM for speed."""

import io
import json
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import (
    BinaryField,
    BooleanField,
    CharField,
    FloatField,
    IntegerField,
    JSONField,
    Model,
    TextField,
)
lazy from psycopg import Cursor

from stemmaweb.backups.container import Batch

type Row = Sequence[Any]
type MigrationKey = tuple[str, str]

# A batch ends with the row that reaches either limit.
MAX_BATCH_BYTES, MAX_BATCH_ROWS = 2**22, 20_000
# Types that JSON represents exactly. A JSON column is stored as its text, and other types with `str`.
_JSON_SAFE_FIELD_TYPES = (BooleanField, CharField, FloatField, IntegerField, JSONField, TextField)


def find_unknown_migrations(
    loader: MigrationLoader, migration_keys: Iterable[MigrationKey]
) -> set[MigrationKey]:
    return set(migration_keys) - set(loader.disk_migrations)


def get_historical_models(
    loader: MigrationLoader, migration_keys: Iterable[MigrationKey]
) -> dict[str, type[Model]]:
    """Return the models by table name, as they were after the migrations in `migration_keys`."""
    state = loader.project_state(list(migration_keys))
    return {model._meta.db_table: model for model in state.apps.get_models(include_auto_created=True)}


def get_fields_by_column(model: type[Model]) -> dict[str, Any]:
    """Return the fields of `model` by column name. A foreign key is replaced by its target field."""
    fields: dict[str, Any] = {str(field.column): field for field in model._meta.local_concrete_fields}
    for column in fields:
        while fields[column].is_relation:
            fields[column] = fields[column].target_field
    return fields


def read_batches(model: type[Model]) -> Generator[list[Row]]:
    quote_name = connection.ops.quote_name
    columns = ", ".join(
        f"CAST({quote_name(column)} AS text)" if isinstance(field, JSONField) else quote_name(column)
        for column, field in get_fields_by_column(model).items()
    )
    # Order by primary key, so that restored rows have SQLite's order, even if PostgreSQL has moved them.
    primary_key = quote_name(str(model._meta.pk.column))
    query = f"SELECT {columns} FROM {quote_name(model._meta.db_table)} ORDER BY {primary_key}"
    rows, batch_bytes = [], 0
    with connection.wrap_database_errors, closing(_stream_rows(query)) as row_stream:
        for row in row_stream:
            rows.append(row)
            batch_bytes += sum([len(value) for value in row if type(value) in (str, bytes)])
            if batch_bytes >= MAX_BATCH_BYTES or len(rows) >= MAX_BATCH_ROWS:
                yield rows
                rows, batch_bytes = [], 0
    if rows:
        yield rows


def _stream_rows(query: str) -> Any:
    """Fetch one row at a time, because a single row may be 100 MB."""
    if connection.vendor == "sqlite":
        return connection.connection.execute(query)
    return Cursor(connection.connection).stream(query.encode(), binary=True)


def encode_batch(fields: Iterable[Any], rows: list[Row]) -> Batch:
    columns: list[Sequence[Any]] = []
    blobs: list[bytes] = []
    for field, values in zip(fields, zip(*rows, strict=True), strict=True):
        if isinstance(field, BinaryField):
            blobs += filter(None, values)
            columns.append([None if value is None else len(value) for value in values])
        elif isinstance(field, _JSON_SAFE_FIELD_TYPES):
            columns.append(values)
        else:
            # The converters restore, for example, the time zone, which SQLite does not store.
            column = field.cached_col
            for converter in connection.ops.get_db_converters(column) + column.get_db_converters(connection):
                values = tuple(converter(value, column, connection) for value in values)
            columns.append([None if value is None else str(value) for value in values])
    return Batch(json.dumps(columns, separators=(",", ":")).encode(), b"".join(blobs))


def decode_batch(fields: Iterable[Any], batch: Batch) -> list[Row]:
    columns, blobs = [], io.BytesIO(batch.bin)
    for field, values in zip(fields, json.loads(batch.json), strict=True):
        if isinstance(field, BinaryField):
            values = [None if size is None else blobs.read(size) for size in values]
        elif not isinstance(field, _JSON_SAFE_FIELD_TYPES):
            values = [field.get_db_prep_save(field.to_python(value), connection) for value in values]
        columns.append(values)
    return list(zip(*columns, strict=True))


def insert_rows(table_name: str, columns: Sequence[str], rows: list[Row]) -> None:
    quote_name = connection.ops.quote_name
    target = f"{quote_name(table_name)} ({', '.join(map(quote_name, columns))})"
    with connection.wrap_database_errors, connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", rows)
        else:
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

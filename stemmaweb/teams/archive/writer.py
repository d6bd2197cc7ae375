"""Writes a tradition as an archive."""

import base64
import io
import json
import zipfile
from importlib.metadata import version
from typing import Any

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from analysis.core.limits import MAX_UNPACKED_BYTES
from analysis.core.progress import Monitor, ignore_progress
from analysis.errors import InputError
from stemmaweb.accounts.models import User
from stemmaweb.jobs.models import Job, State
from stemmaweb.teams.archive import schema
from stemmaweb.teams.related_models import filter_tradition_rows, list_foreign_keys
from stemmaweb.traditions.models import Tradition

type Rows = list[list[Any]]


def write_archive(tradition: Tradition, monitor: Monitor = ignore_progress) -> bytes:
    tables = _snapshot_tables(tradition)
    manifest = {
        "format": schema.FORMAT_NAME,
        "format_version": schema.FORMAT_VERSION,
        "stemmarium": version("stemmarium"),
        "made_at": timezone.now(),
        "rows": {schema.get_table_filename(model): len(rows) for model, rows in tables.items()},
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr(schema.MANIFEST_FILENAME, json.dumps(manifest, indent=2, default=_encode_json_value))
        for table_index, (model, rows) in enumerate(tables.items()):
            monitor(table_index / len(tables), note="Writing the archive.")
            table = {"columns": [field.name for field in schema.list_archived_fields(model)], "rows": rows}
            archive.writestr(
                schema.get_table_filename(model),
                json.dumps(table, ensure_ascii=False, default=_encode_json_value),
            )
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                max_megabytes = MAX_UNPACKED_BYTES // 10**6
                raise InputError(
                    f"With its history and results, this is over an archive's limit of {max_megabytes} MB."
                )
    return buffer.getvalue()


@transaction.atomic
def _snapshot_tables(tradition: Tradition) -> dict[type[Model], Rows]:
    """Read all rows under the tradition's lock, so that the snapshot contains no partial revision."""
    Tradition.objects.select_for_update().get(pk=tradition.pk)
    # For each model, maps primary keys to the values that represent them in the archive.
    references_by_model: dict[type[Model], dict[int, Any]] = {
        User: dict(User.objects.values_list("pk", "username"))
    }
    tables = {}
    for model in schema.list_archived_models():
        job_filters = {
            f"{field.name}__state": State.DONE
            for field in list_foreign_keys(model)
            if field.related_model is Job
        }
        columns = schema.list_archived_fields(model)
        pending_row_filters = schema.PENDING_ROW_FILTERS.get(model._meta.label, {})
        queryset = (
            filter_tradition_rows(model, tradition)
            .filter(**job_filters)
            .exclude(**pending_row_filters)
            .order_by("pk")
        )
        rows = list(map(list, queryset.values_list(*(field.attname for field in columns))))
        pk_index = columns.index(model._meta.pk)
        references_by_model[model] = {row[pk_index]: row[pk_index] for row in rows}
        for index, field in enumerate(columns):
            if field.is_relation:
                reference_by_pk = references_by_model.get(field.related_model, {})
                for row in rows:
                    row[index] = reference_by_pk.get(row[index])
                # Omit rows whose required foreign key refers to an omitted row.
                rows = [row for row in rows if field.null or row[index] is not None]
        references_by_model[model] = {row[pk_index]: row[pk_index] for row in rows}
        tables[model] = rows
    return tables


def _encode_json_value(value: Any) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else value.isoformat()

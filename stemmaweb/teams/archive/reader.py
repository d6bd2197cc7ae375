"""Parses an archive into type-checked tables, without database access."""

import base64
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db.models import Model
from pydantic import AfterValidator, AwareDatetime, Field, FiniteFloat, StrictBool, TypeAdapter

from analysis.core.progress import Monitor, ignore_progress
from analysis.errors import InputError
from analysis.formats.archive import is_zip, open_archive, read_member
from stemmaweb.accounts.models import User
from stemmaweb.teams.archive import schema
from stemmaweb.traditions.revisions import check_storable

# A model's values by column.
type Table = dict[str, list[Any]]
type Tables = dict[type[Model], Table]

_MAX_INT32 = 2**31 - 1
_PYDANTIC_TYPE_BY_FIELD_TYPE: dict[str, Any] = {
    "BinaryField": Annotated[str, AfterValidator(lambda text: base64.b64decode(text, validate=True))],
    "BooleanField": StrictBool,
    "DateTimeField": AwareDatetime,
    "FloatField": FiniteFloat,
    "IntegerField": Annotated[int, Field(strict=True, ge=-_MAX_INT32, le=_MAX_INT32)],
    "JSONField": Any,
    "PositiveIntegerField": Annotated[int, Field(strict=True, ge=0, le=_MAX_INT32)],
    "PositiveSmallIntegerField": Annotated[int, Field(strict=True, ge=0, lt=2**15)],
}


@contextmanager
def translate_corruption_errors(location: str) -> Iterator[None]:
    """Convert the exceptions that malformed data can cause to an InputError that names `location`."""
    try:
        yield
    except (InputError, ValidationError, ValueError, TypeError, LookupError, RecursionError) as error:
        raise InputError(
            f"The archive is damaged, in {location}, so nothing was imported. "
            "Export it again from the original site."
        ) from error


def require_condition(condition: object) -> None:
    if not condition:
        raise ValueError("The archive failed a consistency check.")


def read_tables(content: bytes, monitor: Monitor = ignore_progress) -> Tables:
    format_error = InputError(
        "This is not a Stemmarium archive. To bring in a collation, upload it under Traditions."
    )
    if not is_zip(content):
        raise format_error
    with open_archive(content) as archive:
        if schema.MANIFEST_FILENAME not in archive.namelist():
            raise format_error
        with translate_corruption_errors(schema.MANIFEST_FILENAME):
            manifest = json.loads(read_member(archive, schema.MANIFEST_FILENAME))
            has_expected_format, row_counts = manifest["format"] == schema.FORMAT_NAME, dict(manifest["rows"])
            is_newer_version = manifest["format_version"] > schema.FORMAT_VERSION
        if not has_expected_format:
            raise format_error
        models = schema.list_archived_models()
        if is_newer_version or set(row_counts) - set(map(schema.get_table_filename, models)):
            raise _build_newer_release_error()
        tables: Tables = {}
        for model_index, model in enumerate(models):
            monitor(0.6 * model_index / len(models), note="Reading the archive.")
            tables[model] = _read_table(archive, model, row_counts.get(schema.get_table_filename(model), 0))
            with translate_corruption_errors(schema.get_table_filename(model)):
                _check_references(model, tables)
    return tables


def _build_newer_release_error() -> InputError:
    return InputError("This archive comes from a later release of Stemmarium. Update this site first.")


def _read_table(archive: zipfile.ZipFile, model: type[Model], row_count: int) -> Table:
    fields, filename = schema.list_archived_fields(model), schema.get_table_filename(model)
    if row_count == 0:
        return {field.name: [] for field in fields}
    with translate_corruption_errors(filename):
        table_json = json.loads(read_member(archive, filename))
        require_condition(len(table_json["rows"]) == row_count)
        values_by_column = dict(
            zip(table_json["columns"], zip(*table_json["rows"], strict=True), strict=True)
        )
    if set(values_by_column) - {field.name for field in fields}:
        raise _build_newer_release_error()
    table = {}
    for field in fields:
        with translate_corruption_errors(f"{filename}, column “{field.name}”"):
            if field.name in values_by_column:
                table[field.name] = _parse_column(field, values_by_column[field.name])
            else:
                require_condition(field.has_default() or field.null or field.blank)
                table[field.name] = [field.get_default() for _ in range(row_count)]
    return table


def _parse_column(field: Any, values: tuple[Any, ...]) -> list[Any]:
    if field.related_model is User:
        value_type: Any = Annotated[str, Field(min_length=1, max_length=150)]
    elif field.is_relation or field.primary_key:
        value_type = int
    else:
        value_type = (
            _PYDANTIC_TYPE_BY_FIELD_TYPE.get(field.get_internal_type())
            or Annotated[str, Field(max_length=field.max_length)]
        )
    if field.get_internal_type() != "BinaryField":
        check_storable(json.dumps(values, ensure_ascii=False, allow_nan=False))
    validated_values: list[Any] = TypeAdapter(list[value_type | None]).validate_python(values)
    require_condition(field.null or None not in validated_values)
    if field.choices:
        require_condition(set(validated_values) <= {None, field.get_default(), *dict(field.flatchoices)})
    return validated_values


def _check_references(model: type[Model], tables: Tables) -> None:
    table = tables[model]
    ids = table[model._meta.pk.name]
    require_condition(len(set(ids)) == len(ids))
    for field in schema.list_archived_fields(model):
        if field.is_relation and field.related_model is not User:
            target_model = field.related_model
            require_condition(
                set(table[field.name])
                <= {None, *tables.get(target_model, {}).get(target_model._meta.pk.name, ())}
            )

"""Field metadata of `Options` classes, used to build forms and command-line options."""

import csv
from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Any, BinaryIO, Literal, NamedTuple, get_args, get_origin

from analysis.core.options import Options
from analysis.errors import InputError
lazy from analysis.core.text import decode_text

MAX_DOCUMENT_BYTES = 1_000_000


def split_list(text: str) -> list[str]:
    """Split on commas and newlines. An item that contains a comma must be in double quotes."""
    try:
        rows = list(csv.reader(text.splitlines(), skipinitialspace=True))
    except csv.Error:
        raise InputError(
            f"An item of the list is too long: the limit is {csv.field_size_limit():,} characters."
        ) from None
    return [item.strip() for row in rows for item in row if item.strip()]


def join_list(names: Iterable[str]) -> str:
    """The inverse of `split_list`."""
    return ", ".join(
        '"' + name.replace('"', '""') + '"' if "," in name or name.startswith('"') else name for name in names
    )


def read_document(file: BinaryIO, name: str) -> str:
    """Read and decode `file` for an `is_document` field. `name` is the file name for error messages."""
    content = file.read(MAX_DOCUMENT_BYTES + 1)
    try:
        if len(content) > MAX_DOCUMENT_BYTES:
            raise InputError(f"The file is larger than the limit of {MAX_DOCUMENT_BYTES:,} bytes.")
        return decode_text(content).removeprefix("\ufeff")
    except InputError as error:
        raise InputError(error.cause, file=name) from None


class OptionField(NamedTuple):
    name: str
    title: str
    description: str
    default: Any
    # bool, int, float, str, tuple (of names) or dict (name -> number).
    value_type: type
    # Value -> label, for a Literal field.
    choices: dict[Any, str]
    is_advanced: bool
    # A long text: the form takes it pasted or as a file, and the command line takes a file.
    is_document: bool

    def parse_value(self, text: Any) -> Any:
        """Parse a list ("a, b") or a mapping ("a=2, b=1"). Pydantic converts all other types."""
        if self.value_type not in (tuple, dict) or not isinstance(text, str):
            return text
        items = split_list(text)
        if self.value_type is tuple:
            return tuple(items)
        if invalid_items := [item for item in items if "=" not in item]:
            raise InputError(
                f"Write “{invalid_items[0]}” as a name, an equals sign and a number.", place=self.title
            )
        return {name.strip(): value for name, _, value in (item.rpartition("=") for item in items)}

    def serialize_value(self, value: Any) -> Any:
        """The inverse of `parse_value`."""
        if self.value_type is dict:
            return join_list(f"{name}={number:.12g}" for name, number in value.items())
        return join_list(value) if self.value_type is tuple else value

    def format_value(self, value: Any) -> str:
        if value in (None, (), [], {}, ""):
            return "none"
        if self.is_document:
            return f"a text of {len(value):,} characters"
        if self.value_type is bool:
            return "yes" if value else "no"
        if self.choices:
            return self.choices[value]
        return f"{value:,.12g}" if self.value_type in (int, float) else str(self.serialize_value(value))


def list_option_fields(options_class: type[Options]) -> list[OptionField]:
    fields = []
    for name, field in options_class.model_fields.items():
        annotation: Any = field.annotation
        if get_origin(annotation) is UnionType:
            annotation = next(member for member in get_args(annotation) if member is not NoneType)
        schema_extra: dict[str, Any] = (
            field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
        )
        values = get_args(annotation) if get_origin(annotation) is Literal else ()
        fields.append(
            OptionField(
                name,
                field.title or name,
                field.description or "",
                field.get_default(call_default_factory=True),
                type(values[0]) if values else get_origin(annotation) or annotation,
                {value: schema_extra.get("labels", {}).get(value, str(value)) for value in values},
                schema_extra.get("advanced", False),
                schema_extra.get("document", False),
            )
        )
    return fields


def format_settings(options: Options, *, changed_only: bool = False) -> list[tuple[str, str]]:
    return [
        (field.title, field.format_value(getattr(options, field.name)))
        for field in list_option_fields(type(options))
        if not changed_only or getattr(options, field.name) != field.default
    ]

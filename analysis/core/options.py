"""Typed, documented settings, from which forms and command-line options are derived."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from analysis.errors import InputError


class FrozenModel(BaseModel):
    """An immutable model that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Options(FrozenModel):
    """Base class for settings. Every field has a title, a description and a default.

    Forms and the command line support bool, int, float, str, Literal, any of these `| None`,
    `tuple[str, ...]` and `dict[str, float]`. A field's `json_schema_extra` may contain:

    - `"advanced": True`, which moves the field to the form's collapsed section;
    - `"labels": {value: label}`, the display labels of a Literal's choices;
    - `"document": True`, which marks a str as a long text that may be read from a file.
    """

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`. Raises InputError for the first invalid field."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first_error = error.errors()[0]
            name = str(first_error["loc"][0]) if first_error["loc"] else ""
            field = cls.model_fields.get(name)
            message = (
                first_error["msg"].removeprefix("Value error, ").replace("Input should be", "This must be")
            )
            raise InputError(message, place=(field and field.title) or name) from None

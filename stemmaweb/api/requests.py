"""Request validation: rejects unknown parameters and values that a database cannot store."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict
from ninja.parser import Parser
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json

from analysis.core.text import UNSTORABLE_PATTERN
from analysis.errors import InputError

# Most JSON parsers round larger integers.
MAX_JSON_INTEGER = 2**53
PositiveInteger = Annotated[int, Field(ge=1, le=MAX_JSON_INTEGER)]


class RequestSchema(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class ValidatingParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return parse_json(request.body, "The body")


def parse_json(text: str | bytes, source_location: str) -> Any:
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise InputError(f"This is not JSON ({error}).", place=source_location) from None
    _check_storable(value, source_location)
    return value


def _check_storable(value: Any, source_location: str) -> None:
    if isinstance(value, dict | list):
        for element in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_storable(element, source_location)
    elif isinstance(value, str) and UNSTORABLE_PATTERN.search(value):
        raise InputError("The text holds a control character that cannot be stored.", place=source_location)
    elif isinstance(value, int | float) and not (abs(value) <= MAX_JSON_INTEGER and math.isfinite(value)):
        raise InputError(f"A number may be up to {MAX_JSON_INTEGER:,}.", place=source_location)


def reject_unknown_parameters(view: Any) -> Callable[..., Any]:
    """Reject misspelt or repeated parameters, which Ninja would silently ignore."""
    names_by_source: dict[str, list[str]] = {}
    repeatable_names: set[str] = set()
    for model in view._ninja_operation.models:
        names_by_source[model.__ninja_param_source__] = list(model.model_fields)
        repeatable_names.update(getattr(model, "__ninja_collection_fields__", ()))
    allows_any_query = getattr(view, "allows_any_query", False)

    def check_parameters(parameters: MultiValueDict, source: str, parameter_label: str) -> None:
        declared_names = names_by_source.get(source, [])
        for name, values in parameters.lists():
            _check_storable([name, *values], f"A {parameter_label}")
            if allows_any_query:
                continue
            if name not in declared_names:
                raise InputError(
                    f"There is no {parameter_label} “{name}” here. "
                    f"There are: {', '.join(declared_names) or 'none'}."
                )
            if len(values) > 1 and name not in repeatable_names:
                raise InputError(f"The {parameter_label} “{name}” is given more than once.")

    @wraps(view)
    def wrapper(request: HttpRequest, **kwargs: Any) -> Any:
        _check_storable(request.path, "The address")
        check_parameters(request.GET, "query", "query parameter")
        if "file" in names_by_source:
            check_parameters(request.FILES, "file", "file field")
            check_parameters(request.POST, "form", "form field")
        return view(request, **kwargs)

    return wrapper


def allow_any_query_parameters(view: Any) -> Any:
    """Exempt `view` from `reject_unknown_parameters`, because it validates its query parameters itself."""
    view.allows_any_query = True
    return view

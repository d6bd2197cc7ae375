"""Parsing of non-negative integers in request parameters and command-line arguments."""

from collections.abc import Mapping
from typing import Any

from analysis.errors import InputError

# Fits a 32-bit integer column in every database.
DEFAULT_MAXIMUM = 999_999_999
# Longer input is rejected before conversion, because int() raises ValueError on thousands of digits.
_MAX_DIGIT_COUNT = 20


def parse_integer(text: str, minimum: int = 0, maximum: int = DEFAULT_MAXIMUM) -> int | None:
    """Return `text` as an integer from `minimum` to `maximum` inclusive, or None if it is not one.

    Unlike int(), it accepts only decimal digits: no sign, whitespace or underscore.
    """
    if not text.isdecimal() or len(text) > _MAX_DIGIT_COUNT:
        return None
    value = int(text)
    return value if minimum <= value <= maximum else None


def get_integer_parameter(parameters: Mapping[str, Any], name: str, default: int | None = None) -> int:
    """Return the parameter `name` as an integer, or `default` if it is missing or blank.

    Raises InputError if the value is invalid, or if it is missing and `default` is None.
    """
    text = parameters.get(name, "").strip()
    if not text and default is not None:
        return default
    if (value := parse_integer(text)) is None:
        raise InputError(f"“{text}” is not a whole number.", place=name.capitalize())
    return value

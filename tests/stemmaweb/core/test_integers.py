"""Parsing of integer parameters."""

import pytest

from analysis.errors import InputError
from stemmaweb.core.integers import get_integer_parameter, parse_integer


@pytest.mark.parametrize("text", ["", "-1", "+1", " 1", "1_0", "1.0", "²", "1000000000", "9" * 5000])
def test_parse_integer_rejects_invalid_text(text):
    assert parse_integer(text) is None


def test_parse_integer_bounds_are_inclusive():
    assert [parse_integer(text, 1, 2) for text in "0123"] == [None, 1, 2, None]


def test_get_integer_parameter_requires_value_or_default():
    assert get_integer_parameter({"seen": " 7 "}, "seen") == 7
    assert get_integer_parameter({}, "seen", 0) == 0
    with pytest.raises(InputError, match="not a whole number"):
        get_integer_parameter({}, "seen")

"""The fast HTML helpers match their Django equivalents."""

import pytest
from django.template.defaultfilters import floatformat
from django.utils.html import format_html
from django.utils.safestring import SafeString

from stemmaweb.core.html import format_decimal, format_html_fast, render_options


@pytest.mark.parametrize("value", ["<b a=\"1\" c='&'>", SafeString("<i>"), 1000, 0.5, None, ["<"]])
def test_format_html_fast_matches_format_html(value):
    assert format_html_fast("<p>{}</p>", value) == format_html("<p>{}</p>", value)


def test_format_html_fast_applies_number_formats_and_escapes_once():
    inner_html = format_html_fast("<i>{}</i>", "<")
    assert format_html_fast("{}{:,}", inner_html, 1000) == "<i>&lt;</i>1,000"


def test_render_options_escapes_values_and_marks_selection():
    expected = '<option value="&lt;">&lt;</option><option value="1" selected>1</option>'
    assert render_options(["<", "1"], "1") == expected


@pytest.mark.parametrize("value", [0.0625, 1 / 3, 0.9995, 1.0, 0.0, 1e-9])
def test_format_decimal_matches_floatformat(value):
    assert format_decimal(value, 3) == floatformat(value, 3)

"""Faster equivalents of Django's HTML helpers, for code that runs once per row or cell of a long table.

Everywhere else, use `format_html`, `format_html_join` and `floatformat`. CPU time per call on Django 6.1,
and calls per page for 200 witnesses and 800 units:

    Function            Time     Django's equivalent    Calls on one page
    format_html_fast    1.4 µs   12 µs (four values)    800 on a comparison of two witnesses
    format_decimal      0.2 µs   18 µs                  600 on a coherence result
    querystring tag     3.8 µs   25 µs                  160 on a tree's text view (37 ms; Django's, 40 ms)
"""

from collections.abc import Iterable, Mapping
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from html import escape

from django import template
from django.utils.safestring import SafeString

from stemmaweb.core.urls import build_query_string

register = template.Library()
_UNESCAPED_TYPES = (SafeString, int, float)


def format_html_fast(format_string: str, *values: object) -> SafeString:
    """Like `format_html`, but numbers keep their type, so format specifications such as `{:,}` apply.

    `values` are escaped. `format_string` is not, and must never contain user input.
    """
    escaped_values = [value if type(value) in _UNESCAPED_TYPES else escape(str(value)) for value in values]
    return SafeString(format_string.format(*escaped_values))


def join_html(fragments: Iterable[SafeString], separator: str = "") -> SafeString:
    """Concatenate `fragments` that are already escaped. `separator` is HTML and is not escaped."""
    return SafeString(separator.join(fragments))


@lru_cache(maxsize=4096)
def format_decimal(value: float | None, decimal_places: int) -> str:
    """Round half up, like `floatformat`. None is formatted as a dash."""
    if value is None:
        return "–"
    return str(Decimal(repr(float(value))).quantize(Decimal(10) ** -decimal_places, ROUND_HALF_UP))


@register.simple_tag(takes_context=True, name="querystring")
def render_query_string(context: template.RequestContext, **changes: object) -> str:
    """Override Django's tag, for scalar keyword arguments only.

    Where neither the request nor `changes` has a parameter, it returns "" instead of "?", so a link that
    adds only a fragment does not reload the page.
    """
    return build_query_string(context.request.GET, **changes)


@register.filter(name="options")
def render_options(choices: Iterable[str] | Mapping[str, str], selected: object = None) -> SafeString:
    """Render the <option> elements of a <select> or <datalist>. A mapping gives each value's label."""
    pairs = choices.items() if isinstance(choices, Mapping) else ((value, value) for value in choices)
    return join_html(
        format_html_fast('<option value="{}"{}>{}</option>', value, " selected" * (value == selected), label)
        for value, label in pairs
    )

"""Attributes in Stemmarium's namespace, for collation data that TEI cannot express.

A file that uses them is "native": Stemmarium wrote it with explicit values, so the reader infers nothing.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from analysis.core.text import replace_unstorable_characters
from analysis.formats.markup import Element
from analysis.model.collation import MissingReason

NAMESPACE = "urn:stemmarium:tei:1"
PREFIX = "st"
# open-cbgm and teiphy treat an uncited witness as missing, but need an option to accept a witDetail of type
# "lac". The missing reasons are therefore written as attributes of the app.
MISSING_ATTRIBUTES = {
    reason: reason.name.lower() for reason in MissingReason if reason != MissingReason.NOT_CITED
}

_UNSAFE_CHARACTER_PATTERN = re.compile(r"[\s%#\x00-\x1f]")


def get_extension_attribute(element: Element, name: str) -> str | None:
    return element.get(f"{{{NAMESPACE}}}{name}")


def encode_list_attribute(items: Iterable[str]) -> str:
    """Join `items` with spaces, percent-encoding unsafe characters. An empty item is written as "%"."""
    return " ".join(
        _UNSAFE_CHARACTER_PATTERN.sub(lambda match: quote(match[0]), item) or "%" for item in items
    )


def decode_list_attribute(attribute: str | None) -> tuple[str, ...]:
    return (
        tuple(
            "" if item == "%" else replace_unstorable_characters(unquote(item)) for item in attribute.split()
        )
        if attribute
        else ()
    )

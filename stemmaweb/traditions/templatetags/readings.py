"""Template filters for links to units and witnesses, and for the wording of readings."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from analysis.model.apparatus import AttestedReading
from analysis.model.collation import MissingReason, Reading, Unit, Witness
from stemmaweb.core.html import format_html_fast, join_html
from stemmaweb.core.urls import build_query_string
from stemmaweb.traditions.models import Revision

register = template.Library()
_MAX_WORDING_LENGTH = 120


@lru_cache(maxsize=256)
def _build_tradition_path(url_name: str, tradition_key: str) -> str:
    return reverse(url_name, args=[tradition_key])


@register.filter(name="unit_url")
def build_unit_url(key: str, revision: Revision) -> str:
    return _build_tradition_path("unit", revision.tradition.key) + build_query_string(
        key=key, revision=revision.number
    )


# Cached because an apparatus page has thousands of links to a few hundred witnesses.
@lru_cache(maxsize=8192)
def _render_witness_link_parts(tradition_key: str, siglum: str) -> list[str]:
    """Return the HTML before and after the revision number, which changes too often to be cached."""
    prefix = format_html(
        '<a dir="auto" href="{}{}&amp;revision=',
        _build_tradition_path("witness", tradition_key),
        build_query_string(siglum=siglum),
    )
    return [prefix, format_html('">{}</a>', siglum)]


@register.filter(name="witness_links")
def render_witness_links(sigla: list[str] | str, revision: Revision) -> SafeString:
    tradition_key, revision_number = revision.tradition.key, str(revision.number)
    siglum_list = [sigla] if isinstance(sigla, str) else sigla
    links = " ".join(
        [revision_number.join(_render_witness_link_parts(tradition_key, siglum)) for siglum in siglum_list]
    )
    # Spaces cannot separate names such as Old Irish.
    use_commas = revision.kind == "languages" or any(
        " " in name and not name.endswith(")") for name in siglum_list
    )
    return SafeString(f'<span class="sigla{" commas" if use_commas else ""}">{links}</span>')


@register.filter(name="wording")
def render_wording(reading: Reading | MissingReason | str) -> SafeString:
    """Render a reading's text, "om." for an omission, or its label if the file gives only a code."""
    if isinstance(reading, MissingReason):
        return format_html_fast('<span class="absent">{}</span>', reading.label)
    text = reading if isinstance(reading, str) else reading.label if reading.text is None else reading.text
    return format_html_fast("<bdi>{}</bdi>", text) if text else SafeString('<i dir="ltr">om.</i>')


@register.filter(name="labelled")
def render_labelled_reading(reading: Reading | None) -> SafeString:
    """Render the label and the truncated wording."""
    if reading is None:
        return SafeString('<span class="absent">none</span>')
    label, text = reading.label, reading.text
    if text == "":
        return format_html_fast('<span class="label">{}</span> <span class="absent">omitted</span>', label)
    if text is None or text == label:
        return format_html_fast('<span class="label">{}</span>', label)
    truncated_text = text if len(text) <= _MAX_WORDING_LENGTH else Truncator(text).chars(_MAX_WORDING_LENGTH)
    return format_html_fast('<span class="label">{}</span> <bdi>{}</bdi>', label, truncated_text)


@register.filter(name="wordings")
def render_reading_preview(unit: Unit) -> SafeString:
    """Render the first three readings, which let an editor recognise the passage."""
    fragments = (
        format_html_fast('<bdi class="label">{}</bdi>', reading.label)
        if reading.text in (None, reading.label)
        else format_html_fast('<bdi class="label">{}</bdi> {}', reading.label, render_wording(reading))
        for reading in unit.readings[:3]
    )
    remaining_count = len(unit.readings) - 3
    return format_html_fast(
        '{} <span class="muted">and {} more</span>' if remaining_count > 0 else "{}",
        join_html(fragments, " · "),
        remaining_count,
    )


@register.filter(name="direction")
def get_text_direction(attestations: Iterable[AttestedReading]) -> str:
    """Return the direction of the first letter of the readings. dir="auto" would use a label or siglum."""
    for attestation in attestations:
        for character in attestation.reading.text or "":
            if (bidi_class := unicodedata.bidirectional(character)) in ("L", "R", "AL"):
                return "ltr" if bidi_class == "L" else "rtl"
    return "ltr"


@register.filter(name="dating")
def format_date_range(witness: Witness) -> str:
    earliest_year, latest_year = (
        None if year is None else str(year) if year >= 0 else f"{-year} BCE"
        for year in (witness.not_before, witness.not_after)
    )
    if earliest_year and latest_year:
        return earliest_year if earliest_year == latest_year else f"{earliest_year}–{latest_year}"
    return (
        f"not before {earliest_year}" if earliest_year else f"not after {latest_year}" if latest_year else ""
    )

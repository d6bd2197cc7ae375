"""Reads CollateX's TEI output, an alignment in which an app may omit witnesses that have no text."""

from dataclasses import replace

from analysis.core.limits import check_dimensions
from analysis.core.text import normalize_text
from analysis.formats.import_types import ImportResult
from analysis.formats.markup import Element, format_element_location, get_local_name
from analysis.formats.report import Report
from analysis.formats.tei.element_text import extract_text
from analysis.formats.word_alignment import collate_words
from analysis.model.collation import Unit
from analysis.model.sigla import get_siglum_sort_key


def is_alignment(root: Element) -> bool:
    """Return whether `root` is unedited CollateX output. With lemmas or groups it is a regular apparatus."""
    return (
        get_local_name(root) in ("apparatus", "root", "p")
        and root.find("*/*[@wit]") is not None
        and all(
            get_local_name(app) == "app" and all(get_local_name(child) == "rdg" for child in app)
            for app in root
        )
    )


def read_alignment(root: Element, report: Report) -> ImportResult:
    apps = [
        {
            siglum: text
            for reading in app
            for text in [extract_text(reading)]
            for siglum in _parse_sigla(reading)
        }
        for app in root
    ]
    sigla = sorted({siglum for app in apps for siglum in app}, key=get_siglum_sort_key)
    check_dimensions(len(sigla), len(apps))
    # Text between apps is not a unit, but placeholder rows for it prevent false lacunae.
    placeholder_unit, segments, units = Unit("", "", ()), [], []
    if text := normalize_text(root.text or ""):
        segments.append(dict.fromkeys(sigla, text))
        units.append(placeholder_unit)
    rows = []
    for unit_number, (app, text_by_siglum) in enumerate(zip(root, apps, strict=True), start=1):
        rows.append(len(units))
        segments.append(text_by_siglum)
        units.append(Unit(str(unit_number), str(unit_number), (), place=format_element_location(app)))
        if text := normalize_text(app.tail or ""):
            segments.append(dict.fromkeys(sigla, text))
            units.append(placeholder_unit)
    columns = [[segment.get(siglum, "") for segment in segments] for siglum in sigla]
    collation = collate_words(sigla, columns, units, report)
    variation_units = tuple(collation.units[row] for row in rows)
    return report.build_result(
        replace(collation, units=variation_units, cells=collation.cells[rows]), "CollateX TEI"
    )


def _parse_sigla(reading: Element) -> list[str]:
    """Split @wit at "#" if present, because CollateX preserves spaces in sigla."""
    wit = reading.get("wit", "")
    return [
        normalize_text(siglum) for siglum in (wit.split("#") if "#" in wit else wit.split()) if siglum.strip()
    ]

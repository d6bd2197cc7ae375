"""Reads a TEI apparatus into a collation."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from analysis.core.formatting import format_truncated_list
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor, ignore_progress
from analysis.errors import InputError
from analysis.formats import graphml
from analysis.formats.format_detection import NotACollationError
from analysis.formats.import_types import CrossFileContext, ImportResult, Source
from analysis.formats.markup import (
    PARSE_PROGRESS_FRACTION,
    Element,
    format_element_location,
    get_local_name,
    iter_descendants,
    parse_number,
    parse_xml,
)
from analysis.formats.report import Report, build_witness_notices
from analysis.formats.tei import collatex
from analysis.formats.tei.apparatus import Apparatus
from analysis.formats.tei.columns import WitnessColumns
from analysis.formats.tei.dialect import Dialect
from analysis.formats.tei.element_text import EXTENT_MARKERS
from analysis.formats.tei.endpoints import attach_lemmas, iter_nested_entry_pairs
from analysis.formats.tei.entries import Entry, get_wit_attribute, read_entry
from analysis.formats.tei.extension import decode_list_attribute, get_extension_attribute
from analysis.formats.tei.groups import ask_group_members
from analysis.formats.tei.header import WitnessList, parse_category_weights, parse_title, parse_witness_list
from analysis.formats.tei.readings import build_native_readings, resolve_readings
from analysis.formats.tei.unit_names import build_unit_reference
from analysis.model.collation import Cells, Collation, MissingReason, Reading, Unit, deduplicate_names
from analysis.model.hands import resolve_witnesses
from analysis.model.sigla import parse_sigla

_ENTRY_PROGRESS_FRACTION = 0.5
_PROGRESS_INTERVAL = 500
_SAMPLE_BYTES = 500_000
_EMPTY_CONTEXT = CrossFileContext()


def read(
    source: Source,
    answers: Mapping[str, str],
    monitor: Monitor = ignore_progress,
    file_context: CrossFileContext = _EMPTY_CONTEXT,
) -> ImportResult:
    _check_estimated_dimensions(source.content)
    with Report(answers) as report:
        return _read_document(parse_xml(source.content, monitor), report, monitor, file_context)


def _read_document(
    root: Element, report: Report, monitor: Monitor, file_context: CrossFileContext
) -> ImportResult:
    if get_local_name(root) == "graphml":
        return graphml.read_graphml(root, report, monitor)
    if collatex.is_alignment(root):
        return collatex.read_alignment(root, report)
    is_native = get_extension_attribute(root, "kind") is not None
    entries = _read_entries(root, is_native, monitor)
    markers = list(iter_descendants(root, *EXTENT_MARKERS))
    cited_sigla = _collect_cited_sigla(entries, markers)
    if not entries or not (cited_sigla or is_native):
        raise NotACollationError(_describe_missing_apparatus(root, bool(entries)))
    declarations = parse_witness_list(root, cited_sigla, is_native)
    if not is_native and _split_comma_separated_sigla(root, cited_sigla, declarations):
        return _read_document(root, report, monitor, file_context)
    attach_lemmas(root, entries, report)
    cited_sigla |= (
        file_context.sigla & declarations.sigla.keys() if declarations.witnesses else file_context.sigla
    )
    if not is_native:
        ask_group_members(declarations, cited_sigla, report)
    columns = WitnessColumns(declarations, cited_sigla, is_native)
    dialect = Dialect(entries, columns, report, is_native)
    apparatus = Apparatus(columns, markers, file_context.absent_sigla, report, is_native)
    units = _build_units(root, entries, apparatus, dialect, monitor)
    if not units:
        raise InputError("No app element of the file has a reading, so there are no variation units.")
    dialect.report_uncited_policy(apparatus)
    cells = apparatus.build_cells()
    _mark_overlaps(apparatus, units, cells)
    collation = Collation(
        tuple(columns.witnesses),
        units,
        cells,
        title=parse_title(root, is_native),
        kind="languages" if get_extension_attribute(root, "kind") == "languages" else "text",
        simulated=get_extension_attribute(root, "simulated") == "true",
    )
    if not is_native:
        collation = _remove_unused_witnesses(collation, apparatus, file_context, report)
    for notice in build_witness_notices(collation):
        report.add_notice(notice.message)
    return replace(report.build_result(collation, dialect.name), boundaries=apparatus.build_boundaries())


def _check_estimated_dimensions(content: bytes) -> None:
    """Check limits on the raw bytes, because the element tree needs ten times the file size in memory."""
    # Removing zero bytes converts UTF-16 markup to ASCII.
    markup = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", content.replace(b"\0", b""))
    # ITSEE adds a "Whole verse" app to every verse, which is not a unit.
    unit_count = markup.count(b"<app ") + markup.count(b"<app>") + markup.count(b":app ")
    unit_count -= markup.count(b">Whole verse<")
    sample = markup[:_SAMPLE_BYTES]
    sigla = set(b" ".join(re.findall(rb"\swit=[\"']([^\"']*)", sample)).replace(b"#", b"").split())
    columns = {
        witness.siglum for witness in resolve_witnesses(siglum.decode("latin-1") for siglum in sigla).values()
    }
    declared_count = len(set(re.findall(rb"<witness\s[^>]*", sample)))
    check_dimensions(max(len(columns), declared_count), unit_count)


def _read_entries(root: Element, is_native: bool, monitor: Monitor) -> list[Entry]:
    apps = list(iter_descendants(root, "app"))
    entries = []
    for app_index, app in enumerate(apps):
        if app_index % _PROGRESS_INTERVAL == 0:
            monitor(
                PARSE_PROGRESS_FRACTION
                + (_ENTRY_PROGRESS_FRACTION - PARSE_PROGRESS_FRACTION) * app_index / len(apps)
            )
        entries.append(read_entry(app, is_native))
    return entries


def _collect_cited_sigla(entries: list[Entry], markers: list[Element]) -> set[str]:
    wit_values = {
        citation.wit for entry in entries for citation in (*entry.citations, *entry.witness_details)
    }
    cited_sigla: set[str] = set()
    for wit in (*wit_values, *map(get_wit_attribute, markers)):
        cited_sigla.update(wit.split())
    return cited_sigla


def _split_comma_separated_sigla(root: Element, cited_sigla: set[str], declarations: WitnessList) -> bool:
    """Rewrite attributes such as wit="A, B" with spaces only. Return whether any element was modified."""
    joined_sigla = {
        name
        for name in cited_sigla - declarations.sigla.keys() - declarations.groups.keys()
        if re.search("[,;]", name)
    }
    was_modified = False
    for element in root.iterfind(".//*[@wit]") if joined_sigla else ():
        if not joined_sigla.isdisjoint(names := get_wit_attribute(element).split()):
            element.set("wit", " ".join(parse_sigla(" ".join(names), cited_sigla - joined_sigla)))
            was_modified = True
    return was_modified


def _describe_missing_apparatus(root: Element, has_apparatus: bool) -> str:
    if get_local_name(root) not in ("TEI", "TEI.2", "teiCorpus") and not has_apparatus:
        return (
            f"This XML is neither a TEI collation nor GraphML: its root element is “{get_local_name(root)}”."
        )
    if next(iter_descendants(root, "msDesc", "pb", "handShift", "w"), None) is not None:
        return (
            "This looks like the transcription of one manuscript: no reading in it names its witnesses. "
            "Collate the transcriptions first, for instance with CollateX or the ITSEE Collation Editor, "
            "and upload the result."
        )
    if has_apparatus:
        return "No reading names its witnesses. Each rdg element needs a wit attribute."
    return "This TEI file has no apparatus: there is no app element in it."


def _build_units(
    root: Element, entries: list[Entry], apparatus: Apparatus, dialect: Dialect, monitor: Monitor
) -> tuple[Unit, ...]:
    entry_by_element = {entry.element: entry for entry in entries}
    weights = parse_category_weights(root)
    units: list[Unit] = []
    chapter = ""
    for element in iter_descendants(root, "app", "milestone", *EXTENT_MARKERS):
        entry = entry_by_element.get(element)
        if entry is None:
            if get_local_name(element) in EXTENT_MARKERS:
                apparatus.apply_marker(element)
            elif element.get("unit") == "chapter":
                chapter = element.get("n", "")
            continue
        if not (dialect.is_native or entry.is_unit):
            apparatus.record_non_unit_entry(entry)
            continue
        if len(units) % _PROGRESS_INTERVAL == 0:
            monitor(_ENTRY_PROGRESS_FRACTION + (1 - _ENTRY_PROGRESS_FRACTION) * len(units) / len(entries))
        if dialect.is_native:
            units.append(_build_native_unit(entry, apparatus))
        else:
            units.append(_build_unit(entry, apparatus, dialect, weights, chapter))
    keys = deduplicate_names([unit.key for unit in units])
    return tuple(
        unit
        if key == unit.key
        else unit._replace(key=key, name=key if unit.name == unit.key else unit.name + key[len(unit.key) :])
        for unit, key in zip(units, keys, strict=True)
    )


def _build_unit(
    entry: Entry, apparatus: Apparatus, dialect: Dialect, weights: dict[str, float], chapter: str
) -> Unit:
    app = entry.element
    dialect.remove_display_lemma(entry)
    readings = resolve_readings(entry)
    cited_as = apparatus.add_entry(entry, readings, dialect.get_default_reading(entry))
    key, name, section = build_unit_reference(entry, (readings and readings[0].text) or "", chapter)
    categories = app.get("ana", "").replace("#", " ").split()
    type_names = [type_name for type_name in app.get("type", "").split() if type_name != "main"]
    applicable_weights = [weights[category] for category in categories if category in weights]
    stemma = entry.stemma
    return Unit(
        key,
        name,
        tuple(readings),
        lemma=entry.lemma.text if entry.lemma else None,
        section=section,
        types=tuple(dict.fromkeys(type_names + categories)),
        weight=sum(applicable_weights) / len(applicable_weights) if applicable_weights else 1.0,
        note="; ".join(entry.notes),
        place=format_element_location(app),
        cited_as=cited_as,
        stemma=stemma and stemma._replace(initial=apparatus.find_initial_reading(entry, stemma, readings)),
    )


def _build_native_unit(entry: Entry, apparatus: Apparatus) -> Unit:
    app = entry.element
    readings = build_native_readings(entry)
    apparatus.add_entry(entry, readings, None)
    spellings = decode_list_attribute(get_extension_attribute(app, "cited"))
    key = app.get("n") or "unit"
    return Unit(
        key,
        key if entry.label is None else entry.label,
        tuple(readings),
        lemma=entry.lemma.text if entry.lemma else None,
        section=next((div.get("n", "") for div in app.iterancestors("{*}div")), ""),
        types=decode_list_attribute(app.get("type")),
        weight=parse_number(get_extension_attribute(app, "weight") or "1", app, "A weight"),
        note="; ".join(entry.notes),
        place=format_element_location(app),
        cited_as=tuple(zip(spellings[::2], spellings[1::2], strict=False)),
        stemma=entry.stemma,
    )


def _mark_overlaps(apparatus: Apparatus, units: tuple[Unit, ...], cells: Cells) -> None:
    """Replace an inferred lemma with a missing value where an enclosing entry shows that it is absent."""
    row_by_entry = {entry: row for row, entry in enumerate(apparatus.rows)}
    for inner_entry, outer_entry in iter_nested_entry_pairs(list(apparatus.inferred_columns)):
        lemma = units[row_by_entry[inner_entry]].lemma or ""
        columns = apparatus.inferred_columns[inner_entry]
        outer_cells = cells[row_by_entry[outer_entry], columns]
        readings: tuple[Reading, ...] = units[row_by_entry[outer_entry]].readings
        omitting_indices = [
            index for index, reading in enumerate(readings) if index and lemma not in (reading.text or "")
        ]
        cells[row_by_entry[inner_entry], columns[np.isin(outer_cells, omitting_indices)]] = (
            MissingReason.OVERLAP
        )
        cells[row_by_entry[inner_entry], columns[outer_cells < 0]] = outer_cells[outer_cells < 0]


def _remove_unused_witnesses(
    collation: Collation, apparatus: Apparatus, file_context: CrossFileContext, report: Report
) -> Collation:
    """Remove witnesses that are declared but never cited, or undeclared and without any text."""
    witnesses = collation.witnesses
    columns = apparatus.columns
    extant_counts = np.count_nonzero(collation.cells >= 0, axis=0)
    uncited_columns = [
        column for column in range(columns.declared_count) if column not in columns.cited_columns
    ]
    empty_columns = [
        column
        for column in range(columns.declared_count, len(witnesses))
        if not extant_counts[column] and witnesses[column].siglum not in file_context.sigla
    ]
    if uncited_columns:
        sigla = format_truncated_list(witnesses[column].siglum for column in uncited_columns)
        if extant_counts[uncited_columns].any():
            answers = {"omit": "Leave them out", "lemma": "They always read the lemma"}
            prompt = f"What of the witnesses that are declared but never cited ({sigla})?"
            if report.ask_question("uncited", prompt, answers, "omit") == "lemma":
                uncited_columns = []
            report.set_question_effect(
                "uncited", f"{sigla}: {'left out' if uncited_columns else 'given the lemma throughout'}."
            )
        if uncited_columns:
            report.add_notice(f"Declared but never cited, and so left out: {sigla}.")
    if empty_columns:
        sigla = format_truncated_list((witnesses[column].siglum for column in empty_columns), max_items=50)
        report.add_notice(f"Cited only as lacking the text, and so left out: {sigla}.")
    retained_columns = sorted(set(range(len(witnesses))) - {*uncited_columns, *empty_columns})
    if not retained_columns:
        raise InputError("No reading names its witnesses. Each rdg element needs a wit attribute.")
    if len(retained_columns) == len(witnesses):
        return collation
    return replace(
        collation,
        witnesses=tuple(witnesses[column] for column in retained_columns),
        cells=np.ascontiguousarray(collation.cells[:, retained_columns]),
    )

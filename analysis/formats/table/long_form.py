"""Reads tables in long form, which have one row per witness and unit."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor
from analysis.errors import InputError
from analysis.formats.alignment import build_listed_witnesses
from analysis.formats.cells import CellValue, apply_reading_texts
from analysis.formats.grid import BLANK, MAX_LONG_FORM_COLUMNS, Grid
from analysis.formats.notation import Notation, compute_code_fraction, parse_marker
from analysis.formats.pivot import pivot_records, rank_by_first_occurrence
from analysis.formats.report import Report
from analysis.formats.table.headings import (
    WITNESS_ROLES,
    find_column_by_role,
    get_heading_role,
    unquote_siglum,
)
from analysis.formats.table.layout import MIN_CODE_FRACTION
from analysis.formats.table.units import build_units_from_metadata
from analysis.model.collation import Collation, MissingReason, Unit
from analysis.model.sigla import CETERI_ABBREVIATIONS

_WITNESS_LIST_HEADINGS = ("witnesses", "wits", "mss", "mss.", "manuscripts", "sigla")
# Unit indices, witness indices and text ids, each with shape (records,).
type Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


class LongFormColumns(NamedTuple):
    witness: int
    unit: int
    value: int


def detect_long_form(header: Sequence[str]) -> LongFormColumns | None:
    witness_column = find_column_by_role(header, *WITNESS_ROLES)
    unit_column = find_column_by_role(header, "meaning", "unit")
    value_column = find_column_by_role(header, "set", "code", "reading")
    if (
        witness_column is None
        or unit_column is None
        or value_column is None
        or len(header) > MAX_LONG_FORM_COLUMNS
    ):
        return None
    return LongFormColumns(witness_column, unit_column, value_column)


def read_long_form(table: Grid, layout: LongFormColumns, report: Report, monitor: Monitor) -> Collation:
    header, body = table.get_row(0), table.select_subgrid(slice(1, None))
    roles = {column: role for column, name in enumerate(header) if (role := get_heading_role(name))}
    if has_witness_lists := header[layout.witness].lower() in _WITNESS_LIST_HEADINGS:
        body = _forward_fill_references(body, roles, layout.unit)
    for column in (layout.witness, layout.unit):
        if len(empty_rows := np.flatnonzero(body.ids[:, column] == BLANK)):
            raise InputError(
                f"This row has nothing under “{header[column]}”.",
                place=body.format_row_location(empty_rows[0]),
            )
    lemma_column = find_column_by_role(header, "lemma")
    if has_witness_lists:
        body = _expand_witness_lists(body, layout.witness, report)
    body = _normalize_sigla(body, layout, report)
    text_column = find_column_by_role(header, "reading") if roles[layout.value] == "code" else None
    if text_column is not None:
        # Use the reading text where the code is blank.
        ids = body.ids.copy()
        ids[:, layout.value] = np.where(
            ids[:, layout.value] == BLANK, ids[:, text_column], ids[:, layout.value]
        )
        body = replace(body, ids=ids)
    is_language_data = roles[layout.witness] == "language" or roles[layout.value] == "set"
    # Include the section in the key, because verse numbers repeat across chapters.
    key_columns = [column for column, role in roles.items() if role in ("section", roles[layout.unit])]
    if has_witness_lists and lemma_column is not None:
        key_columns.append(lemma_column)
    unit_ids = np.zeros(len(body.ids), dtype=np.int64)
    for column in key_columns:
        unit_ids = np.unique(unit_ids * len(body.texts) + body.ids[:, column], return_inverse=True)[1]
    first_rows, rows = rank_by_first_occurrence(unit_ids)
    values = body.ids[:, layout.value]
    remainder_mask = body.select_subgrid(columns=[layout.witness]).build_text_mask(CETERI_ABBREVIATIONS)[:, 0]
    if remainder_mask.all():
        raise InputError("No row names a witness.")
    witness_rows = np.flatnonzero(~remainder_mask)
    first_columns, columns = rank_by_first_occurrence(body.ids[witness_rows, layout.witness])
    first_columns = witness_rows[first_columns]
    check_dimensions(len(first_columns), len(first_rows))
    sigla = [
        unquote_siglum(siglum) for siglum in body.select_subgrid(first_columns).get_column(layout.witness)
    ]
    metadata_roles = {
        column: role
        for column, role in roles.items()
        if column in key_columns or role in ("weight", "type", "lemma")
    }
    units = build_units_from_metadata(body.select_subgrid(first_rows), metadata_roles)

    counts = body.select_subgrid(columns=[layout.value]).count_texts()
    uses_state_codes = roles[layout.value] != "reading" or compute_code_fraction(counts) >= MIN_CODE_FRACTION
    notation = Notation(
        uses_state_codes, "polymorphic" if is_language_data else "ambiguous", has_sign_states="+" in counts
    )
    blank_value: CellValue = MissingReason.UNKNOWN
    if blank_count := int((values == BLANK).sum()):
        answers = {"omission": "An omission", "missing": "Missing text"}
        answer = report.ask_question(
            "blank",
            "What does an empty reading mean?",
            answers,
            "missing" if uses_state_codes else "omission",
        )
        report.set_question_effect(
            "blank", f"Each empty reading ({blank_count:,} in all) counts as {answers[answer].lower()}."
        )
        blank_value = "" if answer == "omission" else blank_value
    entries = rows[witness_rows], columns, values[witness_rows]
    if remainder_mask.any():
        entries = _add_remainder_entries(entries, rows[remainder_mask], values[remainder_mask], len(units))
    if has_witness_lists and lemma_column is not None and not uses_state_codes:
        entries = _add_lemma_entries(entries, body.ids[first_rows, lemma_column], report)
    encoded_units, cells = pivot_records(
        units,
        len(sigla),
        entries,
        lambda text_id: notation.parse_cell(body.texts[text_id]) if text_id else blank_value,
        reason="polymorphic" if is_language_data else "repeated",
        uses_state_codes=uses_state_codes,
        monitor=monitor,
    )
    used_columns = {layout.witness, layout.value, *metadata_roles}
    if text_column is not None:
        used_columns.add(text_column)
        encoded_units = _add_reading_texts(encoded_units, body, rows, layout.value, text_column)
    if unused_headings := [name for column, name in enumerate(header) if column not in used_columns and name]:
        report.add_notice(f"These columns are not read: {', '.join(unused_headings)}.")
    for unit in encoded_units:
        if any("repeated" in reading.types for reading in unit.readings):
            report.add_notice(
                "A witness has two different readings here, and counts as ambiguous.", unit.name
            )
    witnesses = build_listed_witnesses(sigla, [body.format_row_location(row) for row in first_columns])
    return Collation(witnesses, encoded_units, cells, kind="languages" if is_language_data else "text")


def _normalize_sigla(body: Grid, layout: LongFormColumns, report: Report) -> Grid:
    """Merge names such as "Greek" and "greek.". Short sigla such as A and a stay distinct."""
    counts = body.select_subgrid(columns=[layout.witness]).count_texts()
    canonical_names: dict[str, str] = {}
    corrections = {}
    for name in sorted(
        counts.keys() - CETERI_ABBREVIATIONS, key=lambda name: (-counts[name], name.isupper(), name)
    ):
        normalized_name = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(normalized_name) > 3 and canonical_names.setdefault(normalized_name, name) != name:
            corrections[name] = canonical_names[normalized_name]
    if not corrections:
        return body
    answers = {"same": "The same witness", "different": "Different witnesses"}
    answer = report.ask_question(
        "spelling", "What are names that differ only in case or a full stop?", answers, "same"
    )
    spelling_pairs = (f"{misspelling} and {name}" for misspelling, name in corrections.items())
    report.set_question_effect("spelling", f"This concerns {format_truncated_list(spelling_pairs)}.")
    if answer == "different":
        return body
    id_by_text = {text: text_id for text_id, text in enumerate(body.texts)}
    ids = body.ids.copy()
    corrected_ids = np.array([id_by_text[corrections.get(text, text)] for text in body.texts])
    ids[:, layout.witness] = corrected_ids[ids[:, layout.witness]]
    return replace(body, ids=ids)


def _forward_fill_references(body: Grid, roles: Mapping[int, str], unit_column: int) -> Grid:
    """Copy unit references, sections and lemmas down, since an apparatus gives them only on the first row."""
    ids = body.ids.copy()
    unnamed_mask = ids[:, unit_column] == BLANK
    for column, role in roles.items():
        if column == unit_column or role in ("section", "lemma"):
            empty_mask = (ids[:, column] == BLANK) & (unnamed_mask | (role == "section"))
            ids[:, column] = ids[np.maximum.accumulate(np.where(empty_mask, 0, np.arange(len(ids)))), column]
    return replace(body, ids=ids)


def _expand_witness_lists(body: Grid, column: int, report: Report) -> Grid:
    """Expand each row whose `column` lists several sigla into one row per siglum."""
    cells = body.get_column(column)
    # Do not split long names such as "Codex Bezae" at spaces.
    is_space_separated = not any(
        re.search(r"[^\W\d]{5}|\. [^(]", re.sub(r"\([^()]*\)", "", text))
        for text in set(cells) - CETERI_ABBREVIATIONS
    )
    siglum_pattern = r"[^\s,;(]+(?: ?\([^()]*\))?" if is_space_separated else r"[^\s,;](?:[^,;]*[^\s,;])?"
    siglum_lists = [re.findall(siglum_pattern, text) for text in cells]
    # Printed editions concatenate single-letter sigla.
    single_letter_sigla = {
        name for siglum_list in siglum_lists for name in siglum_list if len(name) == 1 and name.isalpha()
    }
    concatenated_sigla = {
        name
        for siglum_list in siglum_lists
        for name in siglum_list
        if 1 < len(name) == len(set(name) & single_letter_sigla)
    }
    if concatenated_sigla:
        answers = {"several": "Several sigla of one letter", "one": "One siglum each"}
        if (
            report.ask_question(
                "letters",
                f"What are {format_truncated_list(sorted(concatenated_sigla))}?",
                answers,
                "several",
            )
            == "several"
        ):
            siglum_lists = [
                [
                    split_siglum
                    for name in siglum_list
                    for split_siglum in (name if name in concatenated_sigla else [name])
                ]
                for siglum_list in siglum_lists
            ]
        report.set_question_effect("letters", "Each of these letters is also cited on its own.")
    id_by_text = {text: text_id for text_id, text in enumerate(body.texts)}
    siglum_ids = [
        id_by_text.setdefault(name, len(id_by_text)) for siglum_list in siglum_lists for name in siglum_list
    ]
    expanded_grid = body.select_subgrid(np.repeat(np.arange(len(siglum_lists)), list(map(len, siglum_lists))))
    expanded_grid.ids[:, column] = siglum_ids
    return replace(expanded_grid, texts=list(id_by_text))


def _build_uncited_mask(entries: Entries, unit_count: int) -> np.ndarray:
    rows, columns, _ = entries
    uncited_mask = np.ones((unit_count, columns.max() + 1), dtype=bool)
    uncited_mask[rows, columns] = False
    return uncited_mask


def _add_remainder_entries(entries: Entries, rows: np.ndarray, texts: np.ndarray, unit_count: int) -> Entries:
    """Assign each reading cited for "cett." to the witnesses that its unit does not cite."""
    remainder_indices, columns = np.nonzero(_build_uncited_mask(entries, unit_count)[rows])
    return (
        np.append(entries[0], rows[remainder_indices]),
        np.append(entries[1], columns),
        np.append(entries[2], texts[remainder_indices]),
    )


def _add_lemma_entries(entries: Entries, lemmas: np.ndarray, report: Report) -> Entries:
    """Ask whether uncited witnesses read the lemma, in units where no row lists the lemma's witnesses."""
    rows, columns, texts = entries
    uncited_mask = _build_uncited_mask(entries, len(lemmas))
    uncited_mask[rows[texts == lemmas[rows]]] = uncited_mask[lemmas == BLANK] = False
    if not uncited_mask.any():
        return entries
    answers = {
        "bare": "It reads the lemma, unless a row gives the lemma's witnesses",
        "missing": "It is missing",
    }
    answer = report.ask_question(
        "unnamed", "What does a witness read where no row names it?", answers, "bare"
    )
    report.set_question_effect("unnamed", f"This concerns {format_count(int(uncited_mask.sum()), 'cell')}.")
    if answer == "missing":
        return entries
    added_rows, added_columns = np.nonzero(uncited_mask)
    return (
        np.append(rows, added_rows),
        np.append(columns, added_columns),
        np.append(texts, lemmas[added_rows]),
    )


def _add_reading_texts(
    units: Sequence[Unit], body: Grid, rows: np.ndarray, code_column: int, text_column: int
) -> tuple[Unit, ...]:
    legends: list[dict[str, str | None]] = [{} for _ in units]
    first_indices, _ = rank_by_first_occurrence(rows * len(body.texts) + body.ids[:, code_column])
    first_records = body.select_subgrid(first_indices)
    for row, label, text in zip(
        rows[first_indices].tolist(),
        first_records.get_column(code_column),
        first_records.get_column(text_column),
        strict=True,
    ):
        legends[row][label] = "" if parse_marker(text) == "" else text or None
    return tuple(apply_reading_texts(unit, legend.get) for unit, legend in zip(units, legends, strict=True))

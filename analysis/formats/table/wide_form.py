"""Reads tables with witnesses on one axis and units on the other."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor
from analysis.errors import InputError
from analysis.formats.alignment import build_listed_witnesses, collate_grid, select_unit_rows
from analysis.formats.binary import regroup_binary_rows, split_binary_names
from analysis.formats.grid import BLANK, Grid
from analysis.formats.notation import DASHES, Notation, compute_code_fraction, parse_marker
from analysis.formats.report import Report
from analysis.formats.table.conventions import (
    check_agreement,
    fill_from_base_text,
    resolve_ambiguous_markers,
    validate_codes,
)
from analysis.formats.table.headings import get_heading_role, unquote_siglum
from analysis.formats.table.layout import (
    MIN_CODE_FRACTION,
    MIN_LAYOUT_SCORE,
    find_metadata_columns,
    find_numbering_columns,
    score_row_layout,
    score_unit_names,
)
from analysis.formats.table.units import build_units_from_metadata
from analysis.model.collation import Collation, Unit, Witness

_WITNESS_METADATA_HEADINGS = {
    "date",
    "century",
    "library",
    "shelfmark",
    "glottocode",
    "iso",
    "latitude",
    "longitude",
}
# teiphy distributes an ambiguous witness over its readings as fractions, such as 0.5 and 0.5.
_PRESENCE_PATTERN = re.compile(r"(?i)1|1[.,]0+|true|x|\+|✓|0[.,]0*[1-9]\d*")
_ABSENCE_PATTERN = re.compile(r"(?i)0|0[.,]0+|false")
_READING_ROLES = ("set", "code", "reading")


def read_wide_form(table: Grid, report: Report, monitor: Monitor) -> Collation:
    if len(table.columns) < 2 or len(table.rows) < 2:
        raise InputError("The table needs at least two rows and two columns.")
    table = _move_siglum_column_first(table)
    is_symmetric = list(map(unquote_siglum, table.get_row(0)[1:])) == list(
        map(unquote_siglum, table.get_column(0)[1:])
    )
    if (
        is_symmetric
        and len(table.rows) > 3
        and (table.ids[0, 0] == BLANK or get_heading_role(table.get_row(0)[0]))
    ):
        raise InputError(
            "The rows and columns have the same names: this is a table of distances or counts. "
            "Stemmarium needs the readings from which it was made."
        )
    layouts = {"columns": "Each column is a witness", "rows": "Each row is a witness"}
    layout_score = score_row_layout(table)
    default_answer = "rows" if layout_score > 0 else "columns"
    if abs(layout_score) < MIN_LAYOUT_SCORE and "layout" not in report.answers:
        report.add_notice(
            f"The table could lie either way. Check that the witnesses are its {default_answer}."
        )
    if report.ask_question("layout", "Which way does the table lie?", layouts, default_answer) == "rows":
        table = table.transpose()
    header, roles = table.get_row(0), find_metadata_columns(table)
    for column in find_numbering_columns(
        table, [column for column in range(len(header)) if column not in roles]
    ):
        roles[column] = "note"
        message = f"“{header[column]}” holds numbers, so it is kept as a note on each unit, not as a witness."
        report.add_notice(message, table.format_column_location(column))
    columns = [column for column in range(len(header)) if column not in roles]
    if (
        0 in roles
        and not get_heading_role(header[0])
        and (header[0] or score_unit_names(table.get_column(0)[1:]) < MIN_LAYOUT_SCORE)
    ):
        report.add_notice(
            "This is read as the names of the units, not as a witness.", table.format_column_location(0)
        )
    table, notes = _extract_unit_rows(table, roles, columns, report)
    check_dimensions(len(columns), len(table.rows))
    witnesses = _build_witnesses(table, header, columns, notes, report)
    body = table.select_subgrid(columns=columns)
    counts = body.count_texts()
    is_language_data = get_heading_role(header[0]) == "language" or bool(
        {"meaning", "set"} & set(roles.values())
    )
    kind = report.answers.get("kind", "languages" if is_language_data else "text")
    reason = "polymorphic" if kind == "languages" else "ambiguous"

    is_mostly_coded = compute_code_fraction(counts) >= MIN_CODE_FRACTION
    collation = _read_presence_table(table, body, roles, witnesses, reason, report)
    if collation is None:
        cell_type_options = {
            "words": "The wording of each reading",
            "codes": "A code for each reading, such as 1 or a",
        }
        default_answer = "codes" if is_mostly_coded else "words"
        uses_state_codes = (
            report.ask_question("cells", "What do the cells hold?", cell_type_options, default_answer)
            == "codes"
        )
        report.set_question_effect(
            "cells",
            f"A cell such as 1/2 is {'a choice of two readings' if uses_state_codes else 'one reading'}.",
        )
        if uses_state_codes:
            body = validate_codes(body, counts, report)
        else:
            body = resolve_ambiguous_markers(fill_from_base_text(table, body, roles, report), report)
            check_agreement(body, roles, witnesses, report)
        notation = Notation(uses_state_codes, reason, has_sign_states="+" in counts)
        collation = collate_grid(
            body, witnesses, build_units_from_metadata(table, roles), notation, report, monitor
        )
        if not uses_state_codes and not is_language_data:
            collation = select_unit_rows(collation, report)
    witness_count = sum(not witness.layer for witness in collation.witnesses)
    report.set_question_effect(
        "layout",
        f"That gives {format_count(witness_count, 'witness', 'witnesses')} "
        f"({format_truncated_list(collation.sigla, 4)}) and {format_count(len(collation.units), 'unit')}.",
    )
    if is_language_data or is_mostly_coded:
        collation = replace(
            collation, kind=report.ask_collation_kind("languages" if is_language_data else "text")
        )
        ambiguity_description = "has both states" if reason == "polymorphic" else "has one of two readings"
        report.set_question_effect(
            "kind", f"This sets the wording of the pages, and a cell such as 1/2 {ambiguity_description}."
        )
    return collation


def _move_siglum_column_first(table: Grid) -> Grid:
    """Move the siglum column to index 0, for tables with one row per witness."""
    header = table.get_row(0)
    siglum_columns = [
        column for column, name in enumerate(header) if name.lower() in ("witness", "siglum", "taxon")
    ]
    if (
        not siglum_columns
        or get_heading_role(header[0])
        or len(set(table.get_column(siglum_columns[0]))) < len(table.rows)
    ):
        return table
    return table.select_subgrid(
        columns=sorted(range(len(header)), key=lambda column: column != siglum_columns[0])
    )


def _extract_unit_rows(
    table: Grid, roles: Mapping[int, str], columns: Sequence[int], report: Report
) -> tuple[Grid, list[str]]:
    """Return the unit rows, and one note per witness built from the witness metadata rows."""
    if not columns:
        raise InputError("The table names no witness: every heading describes the units.")
    table = table.select_subgrid(slice(1, None))
    unit_row_mask = np.count_nonzero(table.ids[:, columns], axis=1) > 0
    if not unit_row_mask.all():
        report.add_notice(
            "There are no readings here, so this is no unit.",
            *map(table.format_row_location, np.flatnonzero(~unit_row_mask).tolist()),
        )
    notes: list[list[str]] = [[] for _ in columns]
    names = table.get_column(0) if 0 in roles else []
    for row, name in enumerate(names):
        # In a column of unit names, "date" may be a meaning, so accept metadata only in the first rows.
        may_be_metadata = table.transposed or (row < 4 and name.istitle() and roles[0] != "meaning")
        is_second_header = (
            not (row or name)
            and len(names) > 1
            and all(names[1:])
            and len(set(table.get_row(0))) > len(columns)
        )
        if name.lower() in ("total", "totals", "sum") and row == len(unit_row_mask) - 1:
            report.add_notice("The totals are not read.", table.format_row_location(row))
            unit_row_mask[row] = False
        elif is_second_header or (
            may_be_metadata
            and (name.lower() in _WITNESS_METADATA_HEADINGS or get_heading_role(name) == "note")
        ):
            report.add_notice(
                "This is kept as a note on each witness, not as a unit.", table.format_row_location(row)
            )
            unit_row_mask[row] = False
            for note, text in zip(notes, table.select_subgrid([row], columns).get_row(0), strict=True):
                note.extend([f"{name}: {text}" if name else text] if text else [])
    if not unit_row_mask.any():
        raise InputError("The table has headings but no readings.")
    return table.select_subgrid(unit_row_mask), ["; ".join(note) for note in notes]


def _build_witnesses(
    table: Grid, header: Sequence[str], columns: Sequence[int], notes: Sequence[str], report: Report
) -> list[Witness]:
    locations = [table.format_column_location(column) for column in columns]
    sigla = [
        unquote_siglum(header[column]) or location
        for column, location in zip(columns, locations, strict=True)
    ]
    for column, location in zip(columns, locations, strict=True):
        if not header[column]:
            report.add_notice(
                "These readings have no siglum, so the witness is named after its place.", location
            )
        if len(header[column]) > 200:
            raise InputError(
                "This heading has more than 200 characters, too many for a siglum.", place=location
            )
    return [
        witness._replace(note=note)
        for witness, note in zip(build_listed_witnesses(sigla, locations), notes, strict=True)
    ]


def _read_presence_table(
    table: Grid,
    body: Grid,
    roles: Mapping[int, str],
    witnesses: Sequence[Witness],
    reason: str,
    report: Report,
) -> Collation | None:
    """Read a presence/absence table with one row per reading or cognate set. Return None for other tables."""
    counts = body.count_texts()
    absence_markers = {
        text
        for text in counts
        if parse_marker(text) is not None or text in DASHES or _ABSENCE_PATTERN.fullmatch(text)
    }
    is_presence_table = all(map(_PRESENCE_PATTERN.fullmatch, counts.keys() - absence_markers))
    label_column = next(
        (column for role in _READING_ROLES for column, column_role in roles.items() if column_role == role),
        None,
    )
    if not is_presence_table and (label_column is None or roles[label_column] != "set"):
        return None
    units = build_units_from_metadata(table, roles, forward_fill=True)
    if label_column is not None and len({unit.key for unit in units}) < len(units):
        labels = [label or "?" for label in table.get_column(label_column)]
    else:
        names = [unit.name for unit in units] if label_column is None else table.get_column(label_column)
        if not (pairs := split_binary_names(names)):
            return None
        units = [unit._replace(key=name, name=name) for unit, (name, _) in zip(units, pairs, strict=True)]
        labels = [label for _, label in pairs]
    presence_mask = (body.ids != BLANK) & ~body.build_text_mask(absence_markers)
    grouped_units, cells = regroup_binary_rows(units, labels, presence_mask, reason)
    answers = {
        "regroup": f"Each is a reading; together they make {format_count(len(grouped_units), 'unit')}",
        "keep": f"Each is a unit of its own ({len(units):,} units)",
    }
    default_answer = (
        "regroup" if label_column is not None or _are_rows_exclusive(units, grouped_units, cells) else "keep"
    )
    if (
        report.ask_question(
            "binary", "The table marks presence and absence. Of what?", answers, default_answer
        )
        == "keep"
    ):
        report.set_question_effect(
            "binary", "Two witnesses that both lack a reading count as agreeing there."
        )
        return None
    report.set_question_effect(
        "binary", "A witness with none of a unit's readings is missing there; one with two has both."
    )
    return Collation(tuple(witnesses), grouped_units, cells)


def _are_rows_exclusive(rows: Sequence[Unit], units: Sequence[Unit], cells: np.ndarray) -> bool:
    """Return whether witnesses nearly always have exactly one row per group, as with a unit's readings."""
    group_sizes = Counter(row.key for row in rows)
    single_count = multiple_count = missing_count = 0
    for unit, row in zip(units, cells, strict=True):
        if group_sizes[unit.key] > 1:
            state_count = sum(not reading.candidates for reading in unit.readings)
            single_count += int(((row >= 0) & (row < state_count)).sum())
            multiple_count += int((row >= state_count).sum())
            missing_count += int((row < 0).sum())
    return multiple_count <= 0.1 * single_count and missing_count < single_count

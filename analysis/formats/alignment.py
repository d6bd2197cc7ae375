"""Converts a grid with one row per unit and one column per witness into a collation."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from analysis.core.arrays import BoolArray, Int32Array
from analysis.core.formatting import format_truncated_list
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor
from analysis.errors import InputError
from analysis.formats.cells import CellValue, encode_rows
from analysis.formats.grid import BLANK, Grid
from analysis.formats.notation import Notation
from analysis.formats.report import Report
from analysis.model.collation import Collation, MissingReason, Unit, Witness
from analysis.model.hands import resolve_witnesses

# Minimum run of blank cells that counts as a lacuna: at either end of the text, and inside it.
_MIN_END_LACUNA_LENGTH, _MIN_INNER_LACUNA_LENGTH = 5, 50
_LACUNA_ID = -1
_BLANK_CELL_OPTIONS = {
    "extent": "An omission, but a lacuna before a witness begins, after it ends and in long gaps",
    "omission": "Always an omission",
    "missing": "Always missing text",
}


def build_listed_witnesses(sigla: Sequence[str], locations: Sequence[str]) -> tuple[Witness, ...]:
    """Build one witness per siglum. "E (a.c.)" becomes a layer of E only if E is also listed.

    Args:
        sigla: Sigla in file order. A duplicate raises `InputError`.
        locations: Source location of each siglum, for error messages.
    """
    location_by_siglum: dict[str, str] = {}
    for siglum, location in zip(sigla, locations, strict=True):
        if siglum in location_by_siglum:
            hint = " A spreadsheet turns 01 into 1 unless the cell is text." if siglum.isdecimal() else ""
            raise InputError(
                f"The siglum “{siglum[:60]}” is already that of {location_by_siglum[siglum]}.{hint}",
                place=location,
            )
        location_by_siglum[siglum] = location
    return tuple(
        witness._replace(
            layer=bool(witness.hand)
            and witness.siglum.endswith(")")
            and witness.manuscript in location_by_siglum
        )
        for witness in resolve_witnesses((), sigla).values()
    )


def collate_grid(
    body: Grid,
    witnesses: Sequence[Witness],
    units: Sequence[Unit],
    notation: Notation,
    report: Report,
    monitor: Monitor,
) -> Collation:
    """Build a collation from a grid, asking through `report` how to interpret blank cells.

    Args:
        body: Reading cells without headers, shape (units, witnesses).
        witnesses: One per column. Those whose cells are all blank are dropped.
        units: One per row, without readings.
        notation: Parser for the cell text.
        report: Collects notices and questions.
        monitor: Progress callback.
    """
    check_dimensions(len(witnesses), len(units))
    filled_mask = body.ids != BLANK
    extant_mask = filled_mask.any(axis=0)
    if not extant_mask.any():
        raise InputError("The table has headings but no readings.")
    if not extant_mask.all():
        empty_sigla = [witnesses[column].siglum for column in np.flatnonzero(~extant_mask).tolist()]
        report.add_notice(f"Left out, because every cell is empty: {format_truncated_list(empty_sigla, 30)}.")
    witnesses = [witness for witness, is_extant in zip(witnesses, extant_mask, strict=True) if is_extant]
    ids, filled_mask = body.ids[:, extant_mask], filled_mask[:, extant_mask]
    value_by_text_id: list[CellValue] = [MissingReason.LACUNA] * (len(body.texts) + 1)
    for text_id in np.flatnonzero(np.bincount(ids.ravel())).tolist():
        value_by_text_id[text_id] = notation.parse_cell(body.texts[text_id])
    if not filled_mask.all():
        has_lacuna_markers = MissingReason.LACUNA in (
            value_by_text_id[text_id] for text_id in np.unique(ids[filled_mask]).tolist()
        )
        lacuna_mask = (
            _detect_lacunae(filled_mask) if not notation.uses_state_codes else np.zeros_like(filled_mask)
        )
        # If the file has lacuna markers, blanks are omissions, unless a witness is blank at either end and
        # its inferred lacunae cover at least 25% of the rows.
        blanks_are_omissions = (
            has_lacuna_markers and (lacuna_mask[[0, -1]].any(axis=0) * lacuna_mask.mean(axis=0)).max() < 0.25
        )
        default_answer = (
            "missing" if notation.uses_state_codes else "omission" if blanks_are_omissions else "extent"
        )
        answer = report.ask_question(
            "blank", "What does an empty cell mean?", _BLANK_CELL_OPTIONS, default_answer
        )
        if answer == "extent":
            lacuna_mask = _detect_lacunae(filled_mask) if notation.uses_state_codes else lacuna_mask
            ids = np.where(lacuna_mask, _LACUNA_ID, ids)
        value_by_text_id[BLANK] = MissingReason.UNKNOWN if answer == "missing" else ""
        report.set_question_effect(
            "blank", _describe_blank_effect(answer, int((~filled_mask).sum()), lacuna_mask, witnesses, units)
        )
    rows = (row.tolist() for row in ids)
    encoded_units, cells = encode_rows(
        units, rows, value_by_text_id.__getitem__, uses_state_codes=notation.uses_state_codes, monitor=monitor
    )
    return Collation(tuple(witnesses), encoded_units, cells)


def _detect_lacunae(filled_mask: BoolArray) -> BoolArray:
    """Return the mask of blank cells that are probably lacunae. Both masks have shape (units, witnesses)."""
    row_count = len(filled_mask)
    min_end_length = min(_MIN_END_LACUNA_LENGTH, max(2, row_count // 4))
    # Count only rows that at least half of the witnesses fill. Otherwise a long addition in one witness would
    # look like a lacuna in all the others.
    cumulative_common_rows = np.concatenate([[0], np.cumsum(filled_mask.mean(axis=1) >= 0.5)])
    lacuna_mask = np.zeros_like(filled_mask)
    for column, has_text in enumerate(filled_mask.T):
        starts, stops = np.flatnonzero(np.diff(has_text, prepend=True, append=True)).reshape(-1, 2).T
        is_boundary_run = ((starts == 0) | (stops == row_count)) & (stops - starts >= min_end_length)
        is_long_run = is_boundary_run | (
            cumulative_common_rows[stops] - cumulative_common_rows[starts] >= _MIN_INNER_LACUNA_LENGTH
        )
        for start, stop in zip(starts[is_long_run].tolist(), stops[is_long_run].tolist(), strict=True):
            lacuna_mask[start:stop, column] = True
    return lacuna_mask


def _describe_blank_effect(
    answer: str,
    blank_count: int,
    lacuna_mask: BoolArray,
    witnesses: Sequence[Witness],
    units: Sequence[Unit],
) -> str:
    if answer == "missing":
        return (
            f"Empty cells ({blank_count:,}) are missing, and count neither as agreement nor as disagreement."
        )
    lacuna_lengths = lacuna_mask.sum(axis=0)
    sorted_columns = [
        column for column in np.argsort(-lacuna_lengths, kind="stable").tolist() if lacuna_lengths[column]
    ]
    lacuna_summary = format_truncated_list(
        f"{witnesses[column].siglum} ({lacuna_lengths[column]:,} of {len(units):,})"
        for column in sorted_columns
    )
    if answer == "omission" or not lacuna_summary:
        warning = f" That includes long stretches in {lacuna_summary}." if lacuna_summary else ""
        return f"Empty cells ({blank_count:,}) are omissions, in which witnesses can agree.{warning}"
    return (
        f"Lacunae are assumed in {lacuna_summary}. "
        f"Other empty cells ({blank_count - lacuna_lengths.sum():,}) are omissions."
    )


def select_unit_rows(collation: Collation, report: Report) -> Collation:
    """Ask which rows of a word alignment are units, and return the collation with only those.

    An alignment includes invariant rows, and spreads a multi-word variant over consecutive rows.
    """
    cells = collation.cells
    variant_mask = np.array([len(unit.readings) > 1 for unit in collation.units])
    # Readings are indexed by first occurrence, so rows with the same witness partition are equal.
    unambiguous_mask = np.array(
        [not any(reading.candidates for reading in unit.readings) for unit in collation.units]
    )
    unit_attributes = [(unit.weight, unit.types, unit.section) for unit in collation.units]
    same_attributes_mask = np.array(
        [previous == current for previous, current in pairwise(unit_attributes)], dtype=bool
    )
    continuation_mask = np.concatenate(
        [
            [False],
            (cells[1:] == cells[:-1]).all(axis=1)
            & unambiguous_mask[1:]
            & unambiguous_mask[:-1]
            & same_attributes_mask,
        ]
    )
    if not variant_mask.any() or (variant_mask.all() and not continuation_mask.any()):
        return collation
    answers = {
        "all": f"Every row ({len(cells):,} units)",
        "varying": f"Rows in which the witnesses differ ({variant_mask.sum():,} units)",
        "joined": "Rows in which they differ, joining neighbours that divide the witnesses alike "
        f"({(variant_mask & ~continuation_mask).sum():,} units)",
    }
    answer = report.ask_question("rows", "Which rows of the alignment are units?", answers, "all")
    effects = {
        "all": "They are kept, so they raise every percentage of agreement; they change no tree's length.",
        "varying": "They are left out.",
        "joined": "They are left out, and a variant of several words counts once.",
    }
    report.set_question_effect(
        "rows", f"The witnesses agree in {(~variant_mask).sum():,} of {len(cells):,} rows. {effects[answer]}"
    )
    if answer == "all":
        return collation
    starts = np.flatnonzero(~continuation_mask) if answer == "joined" else np.arange(len(cells))
    spans = [span for span in zip(starts, [*starts[1:], len(cells)], strict=True) if variant_mask[span[0]]]
    units = tuple(_join_units(collation.units[start:stop]) for start, stop in spans)
    return replace(collation, units=units, cells=cells[[start for start, _ in spans]])


def _join_units(units: Sequence[Unit]) -> Unit:
    if len(units) == 1:
        return units[0]
    readings = tuple(
        parts[0]._replace(text=" ".join(part.text for part in parts if part.text))
        for parts in zip(*(unit.readings for unit in units), strict=True)
    )
    lemma = " ".join(unit.lemma for unit in units if unit.lemma) or None
    return units[0]._replace(name=f"{units[0].name}–{units[-1].name}", readings=readings, lemma=lemma)


def compute_row_similarity(ids: Int32Array) -> float:
    """Return the fraction of equal pairs among the filled cells of a row, in the first 150 x 150 `ids`.

    It is high if the columns are witnesses, and low if they are successive words.
    """
    sample = ids[:150, :150]
    filled_mask = sample != BLANK
    equal_pair_count = (
        (sample[:, :, None] == sample[:, None, :]) & filled_mask[:, :, None]
    ).sum() - filled_mask.sum()
    filled_counts = filled_mask.sum(axis=1)
    return float(equal_pair_count / max((filled_counts * (filled_counts - 1)).sum(), 1))

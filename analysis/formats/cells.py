"""Encodes rows of format-specific cell values as units and a cell array."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from analysis.core.formatting import format_letter_label
from analysis.core.progress import Monitor, ignore_progress
from analysis.errors import InputError
from analysis.model.collation import Cells, MissingReason, Reading, Unit, deduplicate_names
from analysis.model.sigla import get_siglum_sort_key

OMISSION_LABEL = "om."
# Sums of larger weights would lose floating-point precision.
MAX_WEIGHT = 1e12
MAX_READINGS = 10_000
_MIN_CELL_VALUE = int(min(MissingReason))
# Rows of codes repeat a few patterns, whereas rows of words rarely repeat, so the cache is bounded.
_MAX_CACHED_PATTERNS = 2_000


class StateSet(NamedTuple):
    # "ambiguous", "polymorphic" or "repeated".
    reason: str
    options: tuple[str, ...]


# A string is a reading's code or text. In both cases "" is an omission.
type CellValue = str | StateSet | MissingReason


def build_state_set(reason: str, options: Iterable[str]) -> CellValue:
    distinct_values = tuple(dict.fromkeys(options))
    return (
        StateSet(reason, distinct_values)
        if len(distinct_values) > 1
        else distinct_values[0]
        if distinct_values
        else MissingReason.UNKNOWN
    )


def encode_rows[RawCell: Hashable](
    units: Sequence[Unit],
    rows: Iterable[Sequence[RawCell]],
    parse_cell: Callable[[RawCell], CellValue],
    *,
    uses_state_codes: bool,
    monitor: Monitor = ignore_progress,
) -> tuple[tuple[Unit, ...], Cells]:
    """Give each unit a unique key and the readings of its row.

    Args:
        units: One per row, without readings.
        rows: Raw cells, one per witness. A row may be a string with one character per cell.
        parse_cell: Converts a raw cell. Its results are cached.
        uses_state_codes: If true, values are reading labels, sorted in natural order. Otherwise they
            are reading texts, labelled a, b, c in order of first occurrence.
        monitor: Progress callback.

    Returns:
        The units with their readings, and the cells with shape (units, witnesses).
    """
    parse_cell = cache(parse_cell)
    pattern_cache: dict[tuple[RawCell, ...], tuple[tuple[Reading, ...], Callable[[Any], bytes]]] = {}
    keys = deduplicate_names([unit.key for unit in units])
    encoded_units, cells = [], bytearray()
    for unit, key, row in zip(units, keys, rows, strict=True):
        distinct_values = _list_distinct_values(row)
        if distinct_values not in pattern_cache:
            if len(pattern_cache) > _MAX_CACHED_PATTERNS:
                pattern_cache.clear()
            cell_values = [parse_cell(raw_cell) for raw_cell in distinct_values]
            readings, index_by_value = _build_readings(
                cell_values, get_siglum_sort_key if uses_state_codes else None
            )
            if len(readings) > MAX_READINGS:
                raise InputError(f"This unit has more than {MAX_READINGS:,} readings.", place=unit.place)
            indices = [
                int(cell_value) if isinstance(cell_value, MissingReason) else index_by_value[cell_value]
                for cell_value in cell_values
            ]
            pattern_cache[distinct_values] = (
                readings,
                _build_row_encoder(distinct_values, indices, isinstance(row, str)),
            )
        readings, encode_row = pattern_cache[distinct_values]
        encoded_units.append(Unit(key, unit.name, readings, *unit[3:]))
        cells += encode_row(row)
        if len(encoded_units) % 1000 == 0:
            monitor(len(encoded_units) / len(units))
    if not encoded_units:
        raise InputError("The file has no variation units.")
    shifted_cells = np.frombuffer(cells, dtype="<u2").reshape(len(encoded_units), -1)
    return tuple(encoded_units), shifted_cells.astype(np.int16) + _MIN_CELL_VALUE


def _list_distinct_values(row: Sequence[Any]) -> tuple[Any, ...]:
    """Return the distinct values of `row` in order of first occurrence."""
    if isinstance(row, str):
        return tuple(sorted(set(row), key=row.index))
    return tuple(dict.fromkeys(row))


def _build_row_encoder(
    distinct_values: Sequence[Any], indices: Sequence[int], is_text: bool
) -> Callable[[Any], bytes]:
    """Return a function that encodes a row as little-endian uint16 values of `index - _MIN_CELL_VALUE`."""
    shifted_indices = [index - _MIN_CELL_VALUE for index in indices]
    if is_text:
        translation_table = dict(zip(map(ord, distinct_values), shifted_indices, strict=True))
        return lambda row: row.translate(translation_table).encode("utf-16-le")
    bytes_by_cell = {
        raw_cell: index.to_bytes(2, "little")
        for raw_cell, index in zip(distinct_values, shifted_indices, strict=True)
    }
    return lambda row: b"".join(map(bytes_by_cell.__getitem__, row))


def _build_readings(
    cell_values: Sequence[CellValue], sort_key: Callable[[str], tuple] | None
) -> tuple[tuple[Reading, ...], dict[str | StateSet, int]]:
    state_sets = list(
        dict.fromkeys(cell_value for cell_value in cell_values if isinstance(cell_value, StateSet))
    )
    single_states = [cell_value for cell_value in cell_values if isinstance(cell_value, str)]
    single_states = list(
        dict.fromkeys(single_states + [option for cell_value in state_sets for option in cell_value.options])
    )
    if sort_key:
        single_states.sort(key=lambda code: (not code, sort_key(code)))
        omission = Reading(OMISSION_LABEL + "~2" * (OMISSION_LABEL in single_states), "")
        readings = [Reading(code) if code else omission for code in single_states]
    else:
        readings = [Reading(format_letter_label(index), text) for index, text in enumerate(single_states)]
    if state_sets:
        label_by_state = {
            state: reading.label for state, reading in zip(single_states, readings, strict=True)
        }
        groups = [tuple(label_by_state[option] for option in cell_value.options) for cell_value in state_sets]
        labels = deduplicate_names([*label_by_state.values(), *map("/".join, groups)])[len(single_states) :]
        for cell_value, label, group in zip(state_sets, labels, groups, strict=True):
            readings.append(Reading(label, types=(cell_value.reason,), candidates=group))
    all_values: list[str | StateSet] = [*single_states, *state_sets]
    return tuple(readings), {cell_value: index for index, cell_value in enumerate(all_values)}


def apply_reading_texts(unit: Unit, get_text: Callable[[str], str | None]) -> Unit:
    """Set each reading's text to `get_text(label)`, unless that is None or the reading has candidates."""
    readings = [
        reading
        if reading.candidates or (text := get_text(reading.label)) is None
        else Reading(reading.label, text, *reading[2:])
        for reading in unit.readings
    ]
    return Unit(unit.key, unit.name, tuple(readings), *unit[3:])


def parse_weight(text: str) -> float | None:
    """Return the weight, or None if `text` is not an unambiguous number from 0 to `MAX_WEIGHT`."""
    # "1,000" is 1000 or 1.0, depending on the locale.
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        return None
    try:
        weight = float(text.replace(",", "."))
    except ValueError:
        return None
    return weight if 0 <= weight <= MAX_WEIGHT else None

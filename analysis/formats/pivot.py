"""Builds a collation from records that each give one witness's reading at one unit."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import IndexArray
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor
from analysis.formats.cells import CellValue, StateSet, build_state_set, encode_rows
from analysis.model.collation import Cells, MissingReason, Unit

_ABSENT_ID = -1


def rank_by_first_occurrence(ids: NDArray[np.integer]) -> tuple[IndexArray, IndexArray]:
    """Return the sorted index of each distinct value's first occurrence, and each id's rank in that order."""
    _, first_indices, inverse = np.unique(ids, return_index=True, return_inverse=True)
    return np.sort(first_indices), np.argsort(np.argsort(first_indices))[inverse]


def pivot_records(
    units: Sequence[Unit],
    witness_count: int,
    records: tuple[NDArray[np.integer], NDArray[np.integer], NDArray[np.integer]],
    parse_cell: Callable[[int], CellValue],
    *,
    reason: str,
    uses_state_codes: bool,
    monitor: Monitor,
) -> tuple[tuple[Unit, ...], Cells]:
    """Pivot records into cells. A cell without a record is `NOT_CITED`, and several records form a set.

    Args:
        units: One per row, without readings.
        witness_count: Number of columns.
        records: Row indices, column indices and non-negative value ids, each with shape (records,).
        parse_cell: Converts a value id.
        reason: `StateSet.reason` for a cell with several values.
        uses_state_codes: Whether values are reading labels instead of reading texts.
        monitor: Progress callback.

    Returns:
        The units with their readings, and the cells with shape (units, witnesses).
    """
    check_dimensions(witness_count, len(units))
    rows, columns, values = records
    table = np.full((len(units), witness_count), _ABSENT_ID, dtype=np.int32)
    table[rows, columns] = values
    # State set i is stored in `table` as `_ABSENT_ID - 1 - i`.
    state_sets: list[list[int]] = []
    conflict_indices = np.flatnonzero(table[rows, columns] != values)
    for row, column, value in zip(*(array[conflict_indices].tolist() for array in records), strict=True):
        if table[row, column] >= 0:
            state_sets.append([int(table[row, column])])
            table[row, column] = _ABSENT_ID - len(state_sets)
        state_sets[_ABSENT_ID - 1 - table[row, column]].insert(-1, value)

    def resolve_cell(value_id: int) -> CellValue:
        if value_id >= _ABSENT_ID:
            return parse_cell(value_id) if value_id >= 0 else MissingReason.NOT_CITED
        members = [
            member
            for member in map(parse_cell, state_sets[_ABSENT_ID - 1 - value_id])
            if not isinstance(member, MissingReason)
        ]
        options = [
            option
            for member in members
            for option in (member.options if isinstance(member, StateSet) else [member])
        ]
        return build_state_set(reason, sorted(options) if uses_state_codes else options)

    return encode_rows(
        units,
        (row.tolist() for row in table),
        resolve_cell,
        uses_state_codes=uses_state_codes,
        monitor=monitor,
    )

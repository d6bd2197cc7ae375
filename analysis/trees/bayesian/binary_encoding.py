"""The binary encoding of Gray and Atkinson (2003): a column for each reading, 1 where it is present."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import FloatArray
from analysis.model.matrix import MISSING, Matrix

ABSENT, PRESENT, UNKNOWN = 0, 1, 2


class BinaryColumns(NamedTuple):
    # [pattern, witness]: the `observed_count` distinct columns, then an all-absent column per gap pattern.
    patterns: NDArray[np.int8]
    # [pattern]: the number of columns with that pattern or, for an all-absent one, with the same gaps.
    counts: FloatArray
    observed_count: int
    # The fraction of PRESENT among the cells that are not UNKNOWN.
    presence_frequency: float

    @property
    def column_count(self) -> int:
        return int(self.counts[: self.observed_count].sum())


def encode_binary_columns(matrix: Matrix) -> BinaryColumns:
    """Encode `matrix`. The candidates of a cell are PRESENT if it is polymorphic, UNKNOWN if ambiguous."""
    attested_mask = np.zeros(
        (len(matrix.units), max(len(unit.readings) for unit in matrix.units)), dtype=bool
    )
    attested_mask[:, : matrix.attestation.shape[1]] = matrix.attestation[:, : attested_mask.shape[1]] > 0
    multistate_cells = []
    for (unit, witness), candidates in matrix.candidates.items():
        reading = matrix.units[unit].readings[matrix.collation.cells[unit, witness]]
        value = PRESENT if "polymorphic" in reading.types else UNKNOWN
        attested_mask[unit, list(candidates)] |= value == PRESENT
        multistate_cells += [(unit, state, witness, value) for state in candidates]
    attested_mask[matrix.weights <= 0] = False
    units, states = np.nonzero(attested_mask)
    cells = matrix.states[units]
    table = np.where(cells == MISSING, np.int8(UNKNOWN), cells == states[:, None])
    row_indices = np.cumsum(attested_mask).reshape(attested_mask.shape) - 1
    for unit, state, witness, value in multistate_cells:
        if attested_mask[unit, state]:
            table[row_indices[unit, state], witness] = value
    observed_patterns, counts = _count_unique_rows(table)
    unobserved_patterns, unobserved_counts = _count_unique_rows(
        np.where(table == PRESENT, np.int8(ABSENT), table)
    )
    frequency = int((table == PRESENT).sum()) / max(int((table != UNKNOWN).sum()), 1)
    return BinaryColumns(
        np.vstack([observed_patterns, unobserved_patterns]),
        np.r_[counts, unobserved_counts],
        len(observed_patterns),
        frequency,
    )


def _count_unique_rows(table: NDArray[np.int8]) -> tuple[NDArray[np.int8], FloatArray]:
    rows = np.ascontiguousarray(table).view(f"V{table.shape[1]}").ravel()
    _, first_indices, counts = np.unique(rows, return_index=True, return_counts=True)
    return table[first_indices], counts.astype(np.float64)

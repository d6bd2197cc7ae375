"""Pairwise distances between witnesses, with imputed values where a distance is undefined."""

from typing import NamedTuple

import numpy as np

from analysis.agreement.counting import count_pairs
from analysis.core.arrays import BoolArray, FloatArray, IndexArray
from analysis.model.collation import Cells
from analysis.model.matrix import Matrix


class DistanceMatrix(NamedTuple):
    """Distances and flags, all [witness, witness]. Every value is finite."""

    values: FloatArray
    # Pairs that share no unit, whose distance is estimated through a third witness.
    estimated_mask: BoolArray
    # Pairs that never agree, whose corrected distance would be infinite.
    saturated_mask: BoolArray


def distance_matrix(
    matrix: Matrix, *, corrected: bool = False, weighted: bool = False, rows: IndexArray | None = None
) -> DistanceMatrix:
    """Compute the fraction p of differences among the units where both witnesses have one certain reading.

    Args:
        corrected: Return -ln(1 - p) instead of p.
        weighted: Count each unit at its weight instead of once.
        rows: IndexArray of the units to use, possibly repeated. The default is all with a non-zero weight.
    """
    rows = find_active_units(matrix) if rows is None else rows
    weights = matrix.weights[rows] if weighted else np.ones(len(rows))
    agreement, shared_counts = _compute_agreement(matrix.states[rows], weights)
    estimated_mask = shared_counts == 0
    np.fill_diagonal(estimated_mask, False)
    saturated_mask = (agreement == 0) & corrected
    if corrected:
        values = np.abs(np.log(np.where(saturated_mask, 1, agreement)))
        # Assume that half a unit agrees, but use at least the largest measured distance.
        values[saturated_mask] = np.maximum(np.log(2 * shared_counts[saturated_mask]), values.max())
    else:
        values = 1 - agreement
    if estimated_mask.any():
        _impute_distances(values, shared_counts, estimated_mask)
    return DistanceMatrix(values, estimated_mask, saturated_mask)


def find_active_units(matrix: Matrix) -> IndexArray:
    return np.flatnonzero(matrix.weights > 0)


def resample_units(matrix: Matrix, rng: np.random.Generator) -> IndexArray:
    """Return the row indices of a bootstrap sample of the active units (Felsenstein 1985)."""
    rows = find_active_units(matrix)
    return rng.choice(rows, len(rows))


def _compute_agreement(states: Cells, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the weighted fraction of agreements (1 if no unit is shared) and the shared unit counts."""
    agreement_weights, total_weights, shared_counts = np.zeros((3, states.shape[1], states.shape[1]))
    for weight in np.unique(weights):
        pair_counts = count_pairs(states[weights == weight])
        agreement_weights += weight * pair_counts.agree
        total_weights += weight * pair_counts.shared
        shared_counts += pair_counts.shared
    return np.divide(
        agreement_weights, total_weights, out=np.ones_like(agreement_weights), where=shared_counts > 0
    ), shared_counts


def _impute_distances(values: FloatArray, shared_counts: FloatArray, estimated_mask: BoolArray) -> None:
    """Set each missing d(i, j) in `values` to the minimum over k of max(d(i, k), d(j, k)) (De Soete 1984).

    A small overlap often gives distance zero by chance, so such pairs are used only as a fallback.
    """
    max_distance = values.max() or 1.0
    overlap = shared_counts - np.diag(shared_counts.diagonal())
    known_distances = np.where(overlap > 0, values, np.inf)
    reliable_distances = np.where(2 * overlap >= overlap.max(axis=1, keepdims=True), known_distances, np.inf)
    for row in np.flatnonzero(estimated_mask.any(axis=1)).tolist():
        columns = np.flatnonzero(estimated_mask[row, :row])
        for leg_distances in reliable_distances, known_distances:
            indirect_distances = np.maximum(leg_distances[row], leg_distances[columns]).min(axis=1)
            values[row, columns] = values[columns, row] = np.minimum(indirect_distances, max_distance)
            columns = columns[np.isinf(indirect_distances)]

"""Non-negative least-squares weights for circular splits.

The split (start, stop) has the positions start..stop-1 on one side, and 1 <= start < stop <= size. Few
splits have a positive weight, so an active-set method (Lawson and Hanson 1974) solves small dense systems,
and prefix sums give the gradient for all splits at once.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from analysis.core.arrays import FloatArray, IndexArray
from analysis.core.progress import Monitor, ignore_progress

# Each split is encoded as start * (size + 1) + stop.
type Splits = IndexArray


def fit_splits(
    distances: FloatArray, monitor: Monitor = ignore_progress
) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Fit `distances` [position, position], in circular order.

    Returns:
        The starts, stops and weights, each [split], of the splits with a positive weight.
    """
    size = len(distances)
    target = _sum_across_splits(distances).ravel()
    is_valid_split = np.triu(np.ones((size + 1, size + 1), dtype=bool), 1)
    is_valid_split[0] = False
    tolerance = 1e-11 * target.max()
    splits, weights = np.empty(0, dtype=np.intp), np.empty(0)
    iteration = 0
    while True:
        iteration += 1
        report_progress = partial(monitor, iteration / (iteration + 15))
        report_progress()
        fitted_distances = compute_split_distances(size, *np.divmod(splits, size + 1), weights)
        gradient = np.where(is_valid_split, _sum_across_splits(distances - fitted_distances), 0)
        gradient.flat[splits] = 0
        if gradient.max() <= tolerance:
            break
        peaks = np.flatnonzero((gradient > tolerance) & (gradient >= _compute_local_maxima(gradient)))
        candidate = _drop_negative_weights(size, target, np.concatenate([splits, peaks]), report_progress)
        # At a least-squares solution, this product is the sum of squares explained.
        if target[candidate[0]] @ candidate[1] <= target[splits] @ weights * (1 + 1e-14):
            candidate = _run_active_set_step(
                size, target, np.append(splits, gradient.argmax()), np.append(weights, 0), report_progress
            )
            if np.array_equal(np.sort(candidate[0]), np.sort(splits)):
                break
        splits, weights = candidate
    is_nonzero = weights > 1e-9
    starts, stops = np.divmod(splits[is_nonzero], size + 1)
    return starts, stops, weights[is_nonzero]


def compute_split_distances(
    size: int, starts: IndexArray, stops: IndexArray, weights: FloatArray
) -> FloatArray:
    """Return [position, position]: the total weight of the splits that separate each pair."""
    grid = np.zeros((size + 1, size + 1))
    grid[starts, stops] = weights
    overlap = np.triu(grid.cumsum(axis=0)[:, ::-1].cumsum(axis=1)[:, ::-1][:-1, 1:])
    upper_triangle = np.triu(overlap.diagonal()[:, None] + overlap.diagonal() - 2 * overlap, 1)
    return upper_triangle + upper_triangle.T


def _sum_across_splits(values: FloatArray) -> FloatArray:
    """Return [start, stop]: the sum of `values` [position, position] over the pairs the split separates."""
    sums = np.pad(values.cumsum(axis=0).cumsum(axis=1), (1, 0))
    rows, diagonal_sums = sums[:, -1], sums.diagonal()
    return np.triu(rows - rows[:, None] - (diagonal_sums + diagonal_sums[:, None] - 2 * sums), 1)


def _compute_local_maxima(values: FloatArray) -> FloatArray:
    padded_values = np.pad(values, 1)
    rows = np.maximum.reduce([padded_values[:-2], padded_values[1:-1], padded_values[2:]])
    return np.maximum.reduce([rows[:, :-2], rows[:, 1:-1], rows[:, 2:]])


def _compute_gram_matrix(size: int, splits: Splits) -> FloatArray:
    starts, stops = (bounds.astype(np.float32) for bounds in np.divmod(splits, size + 1))
    overlap = np.maximum(np.minimum.outer(stops, stops) - np.maximum.outer(starts, starts), 0)
    difference = (stops - starts)[:, None] - overlap
    return (overlap * (size - overlap - difference - difference.T) + difference * difference.T).astype(
        np.float64
    )


def _drop_negative_weights(
    size: int, target: FloatArray, splits: Splits, report_progress: Callable[[], None]
) -> tuple[Splits, FloatArray]:
    """Solve repeatedly, dropping all non-positive weights at once. Fast, and nearly always fits better."""
    gram_matrix = _compute_gram_matrix(size, splits)
    while True:
        report_progress()
        # The matrix is symmetric, and its transpose has the column-major layout that LAPACK expects.
        weights = np.linalg.solve(gram_matrix.T, target[splits]).astype(np.float64)
        if (is_positive := weights > 0).all():
            return splits, weights
        splits, gram_matrix = splits[is_positive], gram_matrix[is_positive].compress(is_positive, axis=1)


def _run_active_set_step(
    size: int, target: FloatArray, splits: Splits, weights: FloatArray, report_progress: Callable[[], None]
) -> tuple[Splits, FloatArray]:
    """Solve repeatedly, dropping one split at a time. Slow, but guaranteed to improve the fit."""
    while True:
        report_progress()
        solution = np.linalg.solve(_compute_gram_matrix(size, splits), target[splits]).astype(np.float64)
        if not len(negative_indices := np.flatnonzero(solution < 0)):
            return splits, solution
        step_sizes = weights[negative_indices] / (weights[negative_indices] - solution[negative_indices])
        weights = weights + step_sizes.min() * (solution - weights)
        dropped_index = negative_indices[step_sizes.argmin()]
        splits, weights = np.delete(splits, dropped_index), np.delete(weights, dropped_index)

"""Change-point detection: the differences saved if a witness may change its nearest relative in the text."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.agreement.counting import count_pairs
from analysis.contamination.permutation import compute_segment_bounds
from analysis.core.arrays import FloatArray, IndexArray, Int64Array
from analysis.core.progress import Monitor, ignore_progress
from analysis.model.collation import Cells

MAX_SEGMENTS = 64
MAX_CHANGES = 3
# Candidate relatives: the nearest over the whole text, then those most often nearest within a segment.
_NEAREST_RELATIVE_COUNT, _MAX_CANDIDATES = 6, 20
_MIN_OVERLAP = 2 / 3
# Added to the standard deviation, so that a gain of one or two readings is no outlier if gains hardly vary.
_MIN_STANDARD_DEVIATION = 0.5

type Costs = NDArray[np.float32]


class Segmentation(NamedTuple):
    """A witness follows `relatives[i]` in the units `bounds[i]:bounds[i + 1]`."""

    relatives: list[int]
    bounds: list[int]


class SegmentedText:
    """Pairwise counts of shared units and differences in each segment of `states` [unit, witness]."""

    def __init__(self, states: Cells, monitor: Monitor = ignore_progress) -> None:
        self.states = states
        self.bounds = compute_segment_bounds(len(states), MAX_SEGMENTS)
        # [witness, segment, witness]
        shape = states.shape[1], len(self.bounds) - 1, states.shape[1]
        self._shared_counts = np.zeros(shape, dtype=np.int16)
        self._difference_counts = np.zeros(shape, dtype=np.int16)
        for index, (start, stop) in enumerate(pairwise(self.bounds)):
            monitor(0)
            agree_counts, shared_counts = count_pairs(states[start:stop])
            self._shared_counts[:, index] = shared_counts
            self._difference_counts[:, index] = shared_counts - agree_counts

    def compute_costs(
        self, witness: int, excluded_witnesses: Collection[int] = ()
    ) -> tuple[IndexArray, Costs]:
        """Return the candidate relatives of `witness`, and its differences from them [segment, relative].

        The selection does not depend on the order of the segments, so the permutation test accounts for it.
        """
        shared_counts, difference_counts = self._shared_counts[witness], self._difference_counts[witness]
        overlap = shared_counts.sum(axis=0)
        is_eligible = (overlap >= _MIN_OVERLAP * overlap[witness]) & (overlap > 0)
        is_eligible[[witness, *excluded_witnesses]] = False
        candidates = np.flatnonzero(is_eligible)
        # Impute a relative's mean difference rate in its lacunae, or every lacuna would look like a change.
        rates = difference_counts.sum(axis=0)[candidates] / overlap[candidates]
        costs = (
            difference_counts[:, candidates]
            + (shared_counts[:, [witness]] - shared_counts[:, candidates]) * rates
        )
        is_nearest = costs == costs.min(axis=1, keepdims=True, initial=np.inf)
        votes = (is_nearest / np.maximum(is_nearest.sum(axis=1, keepdims=True), 1)).sum(axis=0)
        votes[np.argsort(rates, kind="stable")[:_NEAREST_RELATIVE_COUNT]] = np.inf
        selected_indices = np.lexsort((rates, -votes))[:_MAX_CANDIDATES]
        return candidates[selected_indices], costs[:, selected_indices].astype(np.float32)

    def find_segmentation(
        self, witness: int, relatives: IndexArray, costs: Costs, max_changes: int
    ) -> Segmentation:
        """Find the best segmentation with at most `max_changes`, then refine each breakpoint to a unit."""
        prefix_sums = np.pad(costs.cumsum(axis=0, dtype=np.float64), ((1, 0), (0, 0)))
        span_costs = prefix_sums[None] - prefix_sums[:, None]
        min_costs = np.where(np.tri(len(prefix_sums), dtype=bool), np.inf, span_costs.min(axis=2))
        best_costs, backpointers = min_costs[0], []
        for _ in range(max_changes):
            totals = best_costs[:, None] + min_costs
            backpointers.append(np.where(totals.min(axis=0) < best_costs - 1e-6, totals.argmin(axis=0), -1))
            best_costs = np.minimum(best_costs, totals.min(axis=0))
        breakpoints = [len(costs)]
        for backpointer in reversed(backpointers):
            if backpointer[breakpoints[0]] >= 0:
                breakpoints.insert(0, int(backpointer[breakpoints[0]]))
        breakpoints.insert(0, 0)
        segment_relatives = [
            int(relatives[span_costs[start, stop].argmin()]) for start, stop in pairwise(breakpoints)
        ]
        bounds = self.bounds[breakpoints].tolist()
        for index, (previous_relative, next_relative) in enumerate(pairwise(segment_relatives)):
            start, stop = bounds[index], bounds[index + 2]
            margins = compute_votes(self.states, witness, previous_relative, next_relative)[
                start : stop - 1
            ].cumsum()
            peaks = np.flatnonzero(margins == margins.max())
            bounds[index + 1] = start + 1 + int(peaks[len(peaks) // 2])
        return Segmentation(segment_relatives, bounds)


def compute_votes(states: Cells, witness: int, first: int, second: int) -> Int64Array:
    """Return [unit]: 1 where `witness` agrees with `first` against `second`, -1 for the reverse, else 0.

    `states` is [unit, witness], and the other arguments are its column indices.
    """
    witness_states, first_states, second_states = states[:, [witness, first, second]].T
    return ((witness_states == first_states).astype(np.int64) - (witness_states == second_states)) * (
        (witness_states >= 0) & (first_states >= 0) & (second_states >= 0)
    )


def compute_gains(costs: Costs, permutations: IndexArray) -> FloatArray:
    """Compute the differences saved by 1 to MAX_CHANGES optimally placed changes of relative.

    Args:
        costs: [segment, relative].
        permutations: [permutation, position], segment indices.

    Returns:
        [change_count - 1, permutation].
    """
    totals = np.zeros((MAX_CHANGES + 1, costs.shape[1], len(permutations)), dtype=np.float32)
    costs_by_relative = np.ascontiguousarray(costs.T)
    for segments in permutations.T:
        np.minimum(totals[1:], totals[:-1].min(axis=1, keepdims=True), out=totals[1:])
        # The indices are always in range, and "clip" is a third faster than the default bounds check.
        totals += costs_by_relative.take(segments, axis=1, mode="clip")
    min_costs = totals.min(axis=1).astype(np.float64)
    return (min_costs[0] - min_costs[1:]).round(2)


def standardize_gains(gains: FloatArray) -> FloatArray:
    """Convert each row of `gains` to z-scores, which are comparable across witnesses.

    The observed order is included like any other permutation, so the test remains exact.
    """
    standard_deviation = gains.std(axis=1, keepdims=True) + _MIN_STANDARD_DEVIATION
    return (gains - gains.mean(axis=1, keepdims=True)) / standard_deviation

"""The exact test of every pair on its own shared units, by matrix products.

A pair's number of differences has a Poisson-binomial distribution. The logarithm of its characteristic
function is a sum over the shared units, so one product of a [pair, unit] mask with a [unit, frequency]
table gives it for many pairs, and a Fourier transform gives the probabilities. Those are accurate only
near the mean. So each unit's odds of a difference are first divided by exp(tilt), which moves the mean to
the observed count and changes each probability by a known factor. Pairs share tilts from a short list.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from analysis.agreement.counting import AgreementCounts
from analysis.agreement.probability import compute_alpha
from analysis.core.arrays import BoolArray, FloatArray, Int64Array
from analysis.core.progress import Monitor, ignore_progress

_BLOCK_CELLS = 1_000_000
# A term of the Fourier sum below exp(-_MAX_DECAY_EXPONENT) is omitted.
_MAX_DECAY_EXPONENT = 30


class PairTests(NamedTuple):
    """A value for each pair, in the order of `numpy.triu_indices`."""

    expected: FloatArray
    # The fewest agreements that are significant; more than the shared units if none is.
    threshold: Int64Array
    log_p: FloatArray


class _PairAggregator:
    """Sums per-unit values over each pair's shared units.

    Lacunae are long, so many units have the same pattern of extant witnesses. These are summed first.
    """

    def __init__(self, is_extant: BoolArray, first: Int64Array, second: Int64Array) -> None:
        self._first, self._second = first, second
        bits = np.ascontiguousarray(np.packbits(is_extant, axis=1))
        _, representative_rows, pattern_indices = np.unique(
            bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        self._order = np.argsort(pattern_indices, kind="stable")
        self._starts = np.searchsorted(pattern_indices[self._order], np.arange(len(representative_rows)))
        # [witness, pattern]
        self._is_extant = np.ascontiguousarray(is_extant[representative_rows].T)

    def sum_shared_rows(
        self, pair_indices: Int64Array, table: FloatArray, width: int = 0
    ) -> Iterator[tuple[Int64Array, FloatArray]]:
        """Yield (block of `pair_indices`, [pair, column] sums of `table`'s rows over the shared units).

        `table` is [unit, column]. `width` is the caller's FFT length, which limits the block size.
        """
        table = np.add.reduceat(table[self._order], self._starts)
        step = max(_BLOCK_CELLS // max(*table.shape, 4 * width), 16)
        for start in range(0, len(pair_indices), step):
            block = pair_indices[start : start + step]
            mask = self._is_extant[self._first[block]] & self._is_extant[self._second[block]]
            yield block, mask.astype(np.float64) @ table


def compute_pair_tests(
    is_extant: BoolArray,
    probabilities: FloatArray,
    counts: AgreementCounts,
    confidence: float,
    monitor: Monitor = ignore_progress,
) -> PairTests:
    """Test every pair of witnesses for more agreement than chance predicts.

    Args:
        is_extant: [unit, witness] mask.
        probabilities: [unit] probabilities of a chance agreement.
        counts: [witness, witness] observed counts.
        confidence: The confidence level of the thresholds.
        monitor: Receives the progress.
    """
    first, second = np.triu_indices(is_extant.shape[1], 1)
    shared_counts = counts.shared[first, second]
    difference_counts = shared_counts - counts.agree[first, second]
    is_variable = probabilities < 1
    probabilities = probabilities[is_variable]
    aggregator = _PairAggregator(is_extant[is_variable], first, second)
    all_pairs = np.arange(len(first))

    tilts = _choose_tilts(probabilities)
    tilted_probabilities = _compute_tilted_probabilities(probabilities[:, None], tilts)
    log_scales = np.log(probabilities[:, None] + (1 - probabilities[:, None]) * np.exp(-tilts))
    tilt_indices = np.empty(len(first), dtype=np.int64)
    untilted_moments, tilted_moments = np.empty((2, len(first))), np.empty((2, len(first)))
    log_p = np.empty(len(first))
    for block, sums in aggregator.sum_shared_rows(
        all_pairs,
        np.hstack([log_scales, tilted_probabilities, tilted_probabilities * (1 - tilted_probabilities)]),
    ):
        sums = sums.reshape(len(block), 3, len(tilts))
        # Chernoff's bound on the p-value is smallest at the tilt whose mean is nearest the observed count.
        bounds = sums[:, 0] + difference_counts[block, None] * tilts
        best_tilts, rows = bounds.argmin(axis=1), np.arange(len(block))
        tilt_indices[block], log_p[block] = best_tilts, bounds[rows, best_tilts]
        untilted_moments[:, block], tilted_moments[:, block] = sums[:, 1:, 0].T, sums[rows, 1:, best_tilts].T
        monitor(0.3 * block[-1] / len(first))

    done_count = 0
    threshold = np.empty_like(shared_counts)
    for index, tilt in enumerate(tilts):
        # Every pair needs the untilted distribution, for its threshold.
        pair_indices, moments = (
            (np.flatnonzero(tilt_indices == index), tilted_moments)
            if index
            else (all_pairs, untilted_moments)
        )
        for block, min_counts, pmfs in _compute_distributions(
            aggregator, pair_indices, tilted_probabilities[:, index], moments
        ):
            done_count += len(block)
            monitor(0.3 + 0.35 * done_count / len(first))
            offsets = (difference_counts[block] - min_counts)[:, None] - np.arange(pmfs.shape[1])
            if index:
                tail = (pmfs * np.exp(-tilt * np.maximum(offsets, 0))).sum(axis=1, where=offsets >= 0)
                log_p[block] += np.log(tail)
                continue
            tail_lengths = (pmfs.cumsum(axis=1) <= compute_alpha(confidence)).sum(axis=1)
            threshold[block] = shared_counts[block] - (min_counts + tail_lengths - 1)
            is_untilted = tilt_indices[block] == 0
            log_p[block[is_untilted]] = np.log(pmfs[is_untilted].sum(axis=1, where=offsets[is_untilted] >= 0))
    return PairTests(shared_counts - untilted_moments[0], threshold, np.minimum(log_p / math.log(10), 0))


def _compute_tilted_probabilities(probabilities: FloatArray, tilt: FloatArray | float) -> FloatArray:
    """Return the probability of a difference after tilting."""
    difference_weights = (1 - probabilities) * np.exp(-tilt)
    return difference_weights / (probabilities + difference_weights)


def _choose_tilts(probabilities: FloatArray) -> FloatArray:
    """Return tilts from 0 until at most 0.5 differences are expected.

    No step moves a mean by more than four standard deviations.
    """
    tilts = [0.0]
    while (tilted_probabilities := _compute_tilted_probabilities(probabilities, tilts[-1])).sum() > 0.5:
        tilts.append(
            tilts[-1] + min(1, 4 / math.sqrt((tilted_probabilities * (1 - tilted_probabilities)).sum()))
        )
    return np.array(tilts)


def _compute_distributions(
    aggregator: _PairAggregator,
    pair_indices: Int64Array,
    tilted_probabilities: FloatArray,
    moments: FloatArray,
) -> Iterator[tuple[Int64Array, Int64Array, FloatArray]]:
    """Yield (block of pairs, [pair] minimum difference counts, [pair, offset from minimum] probabilities)."""
    means, variances = moments
    tilted_probabilities = tilted_probabilities[:, None]
    # Pairs of similar variance share their frequencies: a wide distribution needs only the lowest.
    variance_classes = np.ceil(np.log2(np.maximum(variances[pair_indices], 1)))
    for variance_class in np.unique(variance_classes):
        class_pairs = pair_indices[variance_classes == variance_class]
        half_width = math.ceil(7 * math.sqrt(variances[class_pairs].max()) + 12)
        # Odd, because at the angle pi a probability of 0.5 would need the logarithm of zero.
        width = _find_odd_fft_length(2 * half_width + 1)
        angles = 2 * np.pi * np.arange(width // 2 + 1) / width
        angles = angles[variances[class_pairs].min() * (1 - np.cos(angles)) < _MAX_DECAY_EXPONENT]
        real, imaginary = (
            1 - tilted_probabilities + tilted_probabilities * np.cos(angles),
            -tilted_probabilities * np.sin(angles),
        )
        table = np.hstack([np.log(real**2 + imaginary**2) / 2, np.arctan2(imaginary, real)])
        for block, sums in aggregator.sum_shared_rows(class_pairs, table, width):
            min_counts = np.rint(means[block]).astype(np.int64) - width // 2
            phases = sums[:, len(angles) :] + min_counts[:, None] * angles
            yield block, min_counts, np.fft.irfft(np.exp(sums[:, : len(angles)] + 1j * phases), width)


def _find_odd_fft_length(min_length: int) -> int:
    """Return the first odd length from `min_length` with only small factors, for which the FFT is fastest."""
    return min(
        n for a in range(9) for b in range(4) for c in range(2) if (n := 3**a * 5**b * 7**c) >= min_length
    )

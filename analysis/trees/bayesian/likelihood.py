"""Likelihood of binary columns on a tree (Felsenstein 1981), conditional on no column being all-absent.

Each fork caches the partial likelihoods of one of its three subtrees: the one oriented towards the branch
last evaluated. Evaluating another branch recomputes only the forks between the two branches.
"""

import math

import numpy as np

from analysis.core.arrays import FloatArray, Int64Array
from analysis.core.jit import no_runtime_helper, no_runtime_inline
from analysis.trees.bayesian.gamma import CATEGORY_COUNT
from analysis.trees.bayesian.half_edges import HalfEdges, get_siblings

# `partials` is [row, pattern]: a row of zeros, a scratch row, an absence and a presence row per witness,
# then one slot per fork, with those two rows for each rate category and a row of rescaling counts.
ZERO_ROW, SCRATCH_ROW, FIRST_TIP_ROW = 0, 1, 2
ROWS_PER_FORK = 2 * CATEGORY_COUNT + 1
# `model` is [CATEGORY_COUNT + 1]: the event rate per unit of branch length in each category, then the
# frequency of presence.
FREQUENCY_INDEX = CATEGORY_COUNT
# `forks` is [2, fork]. ORIENTATION_ROW has the half-edge whose subtree is cached, or STALE; SLOT_ROW has the
# fork's slot in `partials`. The last SPARE_FORK_COUNT columns save the entries that a proposal displaces.
ORIENTATION_ROW, SLOT_ROW = 0, 1
STALE = -1
SPARE_FORK_COUNT = 8

type ForkTable = Int64Array

_SCALING_THRESHOLD = 2.0**-200
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@no_runtime_inline
def get_fork_index(tip_count: int, half_edge: int) -> int:
    """Return the column of `forks` for the fork of `half_edge`, which must be at least `tip_count`."""
    return (half_edge - tip_count) // 3


@no_runtime_inline
def _locate_rows(forks: ForkTable, tip_count: int, half_edge: int) -> tuple[int, int, int]:
    """Locate the subtree of `half_edge` in `partials`, given `forks` [2, fork].

    Returns:
        Its first row, the row stride between rate categories (0 for a tip), and its row of rescaling counts.
    """
    if half_edge < tip_count:
        return FIRST_TIP_ROW + 2 * half_edge, 0, ZERO_ROW
    first_row = (
        FIRST_TIP_ROW + 2 * tip_count + ROWS_PER_FORK * forks[SLOT_ROW, get_fork_index(tip_count, half_edge)]
    )
    return first_row, 2, first_row + 2 * CATEGORY_COUNT


@no_runtime_inline
def _approximate_log(value: float) -> float:
    """Return ln(value) to 1e-14 for a positive normal float. Unlike `math.log`, it can be vectorised."""
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    # ln(mantissa) = 2 artanh(ratio), as a Taylor series.
    ratio = (mantissa - 1) / (mantissa + 1)
    x = ratio * ratio
    xx = x * x
    low_terms = 2 + x * (2 / 3) + xx * (2 / 5 + x * (2 / 7))
    high_terms = 2 / 9 + x * (2 / 11) + xx * (2 / 13 + x * (2 / 15))
    return np.int32(exponent) * math.log(2) + ratio * (low_terms + xx * xx * high_terms)


@no_runtime_inline
def _compute_transition_probabilities(model: FloatArray, category: int, length: float) -> tuple[float, float]:
    """Return P(gain) and P(loss) on a branch of `length`, at the rate `model[category]`."""
    event_probability = -math.expm1(-model[category] * length)
    return model[FREQUENCY_INDEX] * event_probability, (1 - model[FREQUENCY_INDEX]) * event_probability


@no_runtime_helper
def _update_partials(
    partials: FloatArray,
    model: FloatArray,
    twins: HalfEdges,
    branch_lengths: FloatArray,
    forks: ForkTable,
    half_edge: int,
) -> None:
    """Recompute the partial likelihoods of the subtree of `half_edge` from its two child subtrees.

    Args:
        partials: [row, pattern]; the fork's slot is overwritten.
        model: [CATEGORY_COUNT + 1].
        twins: [half-edge].
        branch_lengths: [half-edge].
        forks: [2, fork].
        half_edge: A half-edge of a fork whose child subtrees are up to date.
    """
    tip_count, pattern_count = (len(twins) + 6) // 4, partials.shape[1]
    left_edge, right_edge = get_siblings(tip_count, half_edge)
    output_row, _, output_scale_row = _locate_rows(forks, tip_count, half_edge)
    left_row, left_stride, left_scale_row = _locate_rows(forks, tip_count, twins[left_edge])
    right_row, right_stride, right_scale_row = _locate_rows(forks, tip_count, twins[right_edge])
    for category in range(CATEGORY_COUNT):
        left_gain, left_loss = _compute_transition_probabilities(model, category, branch_lengths[left_edge])
        right_gain, right_loss = _compute_transition_probabilities(
            model, category, branch_lengths[right_edge]
        )
        a = left_row + category * left_stride
        b = right_row + category * right_stride
        c = output_row + 2 * category
        a0, a1, b0, b1, c0, c1 = (
            partials[a],
            partials[a + 1],
            partials[b],
            partials[b + 1],
            partials[c],
            partials[c + 1],
        )
        for i in range(pattern_count):
            x0, x1, y0, y1 = a0[i], a1[i], b0[i], b1[i]
            c0[i] = (x0 + left_gain * (x1 - x0)) * (y0 + right_gain * (y1 - y0))
            c1[i] = (x1 + left_loss * (x0 - x1)) * (y1 + right_loss * (y0 - y1))
    # A pattern needs rescaling only if all its rows are below the threshold, so test the fastest rate first.
    scale = partials[output_scale_row]
    left_scales = partials[left_scale_row]
    right_scales = partials[right_scale_row]
    underflow_count = 0
    fastest_absent, fastest_present = partials[output_scale_row - 2], partials[output_scale_row - 1]
    for i in range(pattern_count):
        scale[i] = left_scales[i] + right_scales[i]
        underflow_count += fastest_absent[i] + fastest_present[i] < _SCALING_THRESHOLD
    for i in range(pattern_count if underflow_count else 0):
        total = 0.0
        for row in range(output_row, output_scale_row):
            total += partials[row, i]
        if total < _SCALING_THRESHOLD:
            scale[i] += 1
            for row in range(output_row, output_scale_row):
                partials[row, i] /= _SCALING_THRESHOLD


@no_runtime_helper
def orient_partials(
    partials: FloatArray,
    model: FloatArray,
    twins: HalfEdges,
    branch_lengths: FloatArray,
    forks: ForkTable,
    queue: HalfEdges,
    half_edge: int,
) -> None:
    """Make every fork cache the subtree that is oriented towards the branch of `half_edge`.

    Args:
        partials: [row, pattern], updated in place.
        model: [CATEGORY_COUNT + 1].
        twins: [half-edge].
        branch_lengths: [half-edge].
        forks: [2, fork], updated in place.
        queue: [2 * tip_count], scratch.
        half_edge: Either end of the branch.
    """
    tip_count = (len(twins) + 6) // 4
    orientations = forks[ORIENTATION_ROW]
    queue[0], queue[1] = half_edge, twins[half_edge]
    index, queue_length = 0, 2
    while index < queue_length:
        if (
            queue[index] >= tip_count
            and orientations[get_fork_index(tip_count, queue[index])] != queue[index]
        ):
            left_edge, right_edge = get_siblings(tip_count, queue[index])
            queue[queue_length], queue[queue_length + 1] = twins[left_edge], twins[right_edge]
            queue_length += 2
        index += 1
    for index in range(queue_length - 1, -1, -1):
        if (
            queue[index] >= tip_count
            and orientations[get_fork_index(tip_count, queue[index])] != queue[index]
        ):
            _update_partials(partials, model, twins, branch_lengths, forks, queue[index])
            orientations[get_fork_index(tip_count, queue[index])] = queue[index]


@no_runtime_helper
def compute_log_likelihood(
    partials: FloatArray,
    counts: FloatArray,
    observed_count: int,
    model: FloatArray,
    twins: HalfEdges,
    branch_lengths: FloatArray,
    forks: ForkTable,
    queue: HalfEdges,
    half_edge: int,
) -> float:
    """Return the log-likelihood of the tree, evaluated at the branch of `half_edge`.

    Args:
        partials: [row, pattern], updated in place.
        counts: [pattern], the number of columns with each pattern.
        observed_count: The number of observed patterns. The rest are the all-absent ones to condition on.
        model: [CATEGORY_COUNT + 1].
        twins: [half-edge].
        branch_lengths: [half-edge].
        forks: [2, fork], updated in place.
        queue: [2 * tip_count], scratch.
        half_edge: Either end of the branch.
    """
    tip_count, pattern_count = (len(twins) + 6) // 4, partials.shape[1]
    orient_partials(partials, model, twins, branch_lengths, forks, queue, half_edge)
    left_row, left_stride, left_scale_row = _locate_rows(forks, tip_count, half_edge)
    right_row, right_stride, right_scale_row = _locate_rows(forks, tip_count, twins[half_edge])
    likelihoods, presence_weight = partials[SCRATCH_ROW], model[FREQUENCY_INDEX] / CATEGORY_COUNT
    absence_weight = 1 / CATEGORY_COUNT - presence_weight
    for i in range(pattern_count):
        likelihoods[i] = 0.0
    for category in range(CATEGORY_COUNT):
        gain, loss = _compute_transition_probabilities(model, category, branch_lengths[half_edge])
        a, b = left_row + category * left_stride, right_row + category * right_stride
        a0, a1, b0, b1 = partials[a], partials[a + 1], partials[b], partials[b + 1]
        for i in range(pattern_count):
            y0, y1 = b0[i], b1[i]
            likelihoods[i] += absence_weight * a0[i] * (y0 + gain * (y1 - y0)) + presence_weight * a1[i] * (
                y1 + loss * (y0 - y1)
            )
    left_scales, right_scales = partials[left_scale_row], partials[right_scale_row]
    for i in range(pattern_count):
        scale = left_scales[i] + right_scales[i]
        # Each column's likelihood is divided by P(not all-absent) for a column with the same gaps.
        is_unobserved = i >= observed_count
        logarithm = _approximate_log(1 - likelihoods[i] * (scale == 0) if is_unobserved else likelihoods[i])
        likelihoods[i] = counts[i] * (
            -logarithm if is_unobserved else logarithm + scale * math.log(_SCALING_THRESHOLD)
        )
    total = 0.0
    for i in range(pattern_count):
        total += likelihoods[i]
    return total

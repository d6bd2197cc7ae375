"""Metropolis-Hastings moves on single branches and subtrees.

The priors are the defaults of MrBayes: uniform on topologies, and an exponential tree length divided among
the branches by a flat Dirichlet distribution (Rannala, Zhu and Yang 2012).
"""

import math

import numpy as np

from analysis.core.arrays import FloatArray
from analysis.core.jit import no_runtime_inline, no_runtime_kernel
from analysis.trees.bayesian.half_edges import (
    HalfEdges,
    RngState,
    draw_uniform,
    get_siblings,
    link_half_edges,
)
from analysis.trees.bayesian.likelihood import (
    ORIENTATION_ROW,
    SLOT_ROW,
    SPARE_FORK_COUNT,
    STALE,
    ForkTable,
    compute_log_likelihood,
    get_fork_index,
    orient_partials,
)

LENGTH_PRIOR_RATE = 0.1
MIN_BRANCH_LENGTH = 1e-10

_ATTEMPTS_PER_SUBTREE = 3
_EXTENSION_PROBABILITY = 0.4


@no_runtime_inline
def _set_branch(
    twins: HalfEdges, branch_lengths: FloatArray, first_edge: int, second_edge: int, length: float
) -> None:
    """Join `first_edge` and `second_edge` by a branch of `length`. Both arrays are [half-edge]."""
    link_half_edges(twins, first_edge, second_edge)
    branch_lengths[first_edge] = branch_lengths[second_edge] = length


@no_runtime_inline
def _move_fork(
    twins: HalfEdges, branch_lengths: FloatArray, leading_edge: int, trailing_edge: int, target: int
) -> None:
    """Prune a fork and regraft it on the branch of `target`.

    Args:
        twins: [half-edge], updated in place.
        branch_lengths: [half-edge], updated in place.
        leading_edge: The fork's half-edge that points towards `target`. Its branch length moves with it.
        trailing_edge: The fork's other half-edge outside the moved subtree. It is joined to `target`.
        target: The half-edge of the subtree next to which the fork is inserted.
    """
    moved_length = branch_lengths[leading_edge]
    _set_branch(
        twins, branch_lengths, twins[trailing_edge], twins[leading_edge], branch_lengths[trailing_edge]
    )
    target_twin = twins[target]
    _set_branch(twins, branch_lengths, trailing_edge, target, branch_lengths[target])
    _set_branch(twins, branch_lengths, leading_edge, target_twin, moved_length)


@no_runtime_inline
def _swap_spare_slots(forks: ForkTable, path: HalfEdges, count: int) -> None:
    """Swap the columns `path[:count]` of `forks` [2, fork] with spare ones. A second call restores them."""
    for step in range(count):
        spare_index = forks.shape[1] - 1 - step
        for row in (ORIENTATION_ROW, SLOT_ROW):
            forks[row, path[step]], forks[row, spare_index] = forks[row, spare_index], forks[row, path[step]]


@no_runtime_kernel
def run_sweep(
    partials: FloatArray,
    counts: FloatArray,
    observed_count: int,
    model: FloatArray,
    twins: HalfEdges,
    branch_lengths: FloatArray,
    forks: ForkTable,
    queue: HalfEdges,
    path: HalfEdges,
    rng_state: RngState,
    step_size: float,
    subtree_move_count: int,
) -> float:
    """Propose subtree moves, then new lengths for every branch. `likelihood` describes the array layouts.

    Args:
        partials: [row, pattern], updated in place.
        counts: [pattern], the number of columns with each pattern.
        observed_count: The number of observed patterns.
        model: [CATEGORY_COUNT + 1].
        twins: [half-edge], updated in place.
        branch_lengths: [half-edge], updated in place.
        forks: [2, fork], updated in place.
        queue: [2 * tip_count], scratch.
        path: [2 * tip_count], scratch.
        rng_state: [1], advanced in place.
        step_size: The largest proposed change in the square root of a branch length.
        subtree_move_count: The number of subtrees to try to move. With 0, nothing at all is proposed.

    Returns:
        The log-likelihood of the final state.
    """
    tip_count = (len(twins) + 6) // 4
    tree_length = 0.0
    for half_edge in range(len(twins)):
        tree_length += branch_lengths[half_edge] / 2
    for fork in range(forks.shape[1]):
        forks[ORIENTATION_ROW, fork] = STALE
    log_likelihood = compute_log_likelihood(
        partials, counts, observed_count, model, twins, branch_lengths, forks, queue, np.int64(0)
    )
    if not subtree_move_count:
        return log_likelihood

    # Extending SPR: a subtree moves by a short random walk, a symmetric proposal (Lakner et al. 2008).
    prune_point = tip_count + int(draw_uniform(rng_state) * (len(twins) - tip_count))
    for _ in range(subtree_move_count):
        # An Euler tour recomputes few forks. Each step permutes the prune points, so they stay uniform.
        prune_point = get_siblings(
            tip_count, twins[prune_point] if twins[prune_point] >= tip_count else prune_point
        )[0]
        path[0], is_oriented = get_fork_index(tip_count, prune_point), False
        for _ in range(_ATTEMPTS_PER_SUBTREE):
            leading_edge, trailing_edge = get_siblings(tip_count, prune_point)
            if draw_uniform(rng_state) < 0.5:
                leading_edge, trailing_edge = trailing_edge, leading_edge
            target = twins[leading_edge]
            original_edge = twins[trailing_edge]
            path_length = 1
            has_stopped = False
            while target >= tip_count and not has_stopped and path_length < SPARE_FORK_COUNT:
                path[path_length] = get_fork_index(tip_count, target)
                path_length += 1
                left_edge, right_edge = get_siblings(tip_count, target)
                target = twins[left_edge if draw_uniform(rng_state) < 0.5 else right_edge]
                has_stopped = draw_uniform(rng_state) > _EXTENSION_PROBABILITY
            if not has_stopped:
                continue
            # Orient the forks before the move, or stale partials could be taken for valid ones.
            if not is_oriented:
                orient_partials(partials, model, twins, branch_lengths, forks, queue, prune_point)
                is_oriented = True
            _move_fork(twins, branch_lengths, leading_edge, trailing_edge, target)
            _swap_spare_slots(forks, path, path_length)
            for step in range(path_length):
                forks[ORIENTATION_ROW, path[step]] = STALE
            proposed_log_likelihood = compute_log_likelihood(
                partials, counts, observed_count, model, twins, branch_lengths, forks, queue, prune_point
            )
            if math.log(draw_uniform(rng_state)) < proposed_log_likelihood - log_likelihood:
                log_likelihood = proposed_log_likelihood
            else:
                _move_fork(twins, branch_lengths, leading_edge, trailing_edge, original_edge)
                _swap_spare_slots(forks, path, path_length)

    # Visit branches depth first, so that each recomputes about one fork.
    path[0], stack_size = twins[0], 1
    while stack_size:
        stack_size -= 1
        half_edge = path[stack_size]
        for proposal_type in range(2):
            old_length, variate = branch_lengths[half_edge], 2 * draw_uniform(rng_state) - 1
            # Given data, sqrt(length) has about the same posterior variance on all branches.
            new_length = (
                (math.sqrt(old_length) + step_size * variate) ** 2
                if proposal_type
                else old_length * math.exp(variate)
            )
            if new_length < MIN_BRANCH_LENGTH:
                continue
            log_ratio = math.log(new_length / old_length) * (
                0.5 if proposal_type else 1.0
            ) - LENGTH_PRIOR_RATE * (new_length - old_length)
            log_ratio -= (2 * tip_count - 4) * math.log1p((new_length - old_length) / tree_length)
            branch_lengths[half_edge] = branch_lengths[twins[half_edge]] = new_length
            proposed_log_likelihood = compute_log_likelihood(
                partials, counts, observed_count, model, twins, branch_lengths, forks, queue, half_edge
            )
            if math.log(draw_uniform(rng_state)) < proposed_log_likelihood - log_likelihood + log_ratio:
                log_likelihood, tree_length = proposed_log_likelihood, tree_length + new_length - old_length
            else:
                branch_lengths[half_edge] = branch_lengths[twins[half_edge]] = old_length
        if half_edge >= tip_count:
            left_edge, right_edge = get_siblings(tip_count, half_edge)
            path[stack_size], path[stack_size + 1] = twins[left_edge], twins[right_edge]
            stack_size += 2
    return log_likelihood

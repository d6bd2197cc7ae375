"""Subtree pruning and regrafting under the compatibility criterion, on the parsimony engine's state.

A unit's steps are those of the pruned subtree, plus those of the remaining tree, plus one if their state
sets are disjoint at the junction. The cost of an edge is therefore a sum over the units that conflict there.
`regraft_subtrees` documents the arrays that all functions here share.
"""

import numpy as np

from analysis.core.arrays import FloatArray, Int64Array, UInt64Array
from analysis.core.jit import no_runtime_helper, no_runtime_inline, no_runtime_kernel
from analysis.trees.parsimony.bit_packing import SLOTS_PER_BLOCK
from analysis.trees.parsimony.engine.fitch import find_conflicting_units
from analysis.trees.parsimony.engine.simd import (
    VECTOR_BYTES,
    find_lowest_bit,
    is_nonzero,
    load_vector,
    store_vector,
)
from analysis.trees.parsimony.engine.state import KernelState, count_half_edges, draw_integer
from analysis.trees.parsimony.engine.topology import (
    get_children,
    insert_node,
    link_half_edges,
    list_preorder,
    propagate_state_sets,
)

# The rows of `costs`, which has a column for each slot of the packing.
FIRST_STEP_ROW, FURTHER_STEP_ROW, _MARGINAL_COST_ROW = range(3)
COST_ROW_COUNT = 3
# Words per mask. `masks` holds one scratch mask, then for each block the mask of units with a positive cost.
MASK_WORDS = 4

_ONE = np.uint64(1)


@no_runtime_inline
def _count_mask_words(state: KernelState, block: int) -> int:
    """Return the number of mask words that the units of `block` occupy."""
    return 1 if block < state.folded_block_count else MASK_WORDS


@no_runtime_inline
def _update_marginal_cost(slot: int, extra_steps: Int64Array, costs: FloatArray, masks: UInt64Array) -> None:
    """Store in `costs` and `masks` the cost of one more step at the unit in `slot`."""
    excess = extra_steps[slot]
    marginal_cost = (
        costs[FURTHER_STEP_ROW, slot] / excess if excess > 0 else costs[FIRST_STEP_ROW, slot] * (excess == 0)
    )
    costs[_MARGINAL_COST_ROW, slot] = marginal_cost
    word, bit = MASK_WORDS + (slot >> 6), np.uint64(slot & 63)
    masks[word] = (masks[word] & ~(_ONE << bit)) | (np.uint64(marginal_cost > 0) << bit)


@no_runtime_helper
def _update_extra_steps(
    state: KernelState,
    left_edge: int,
    right_edge: int,
    third_edge: int,
    increment: int,
    extra_steps: Int64Array,
    costs: FloatArray,
    masks: UInt64Array,
) -> None:
    """Add `increment` (1 or -1) to `extra_steps` where attaching `third_edge` needs a step.

    The subtree of `third_edge` is attached between the subtrees of `left_edge` and `right_edge`.
    """
    offset = 0
    for block in range(state.block_count):
        store_vector(
            np.int64(masks.ctypes.data),
            find_conflicting_units(state, offset, block, left_edge, right_edge, third_edge),
        )
        offset += state.blocks[block].vector_count * VECTOR_BYTES
        for word in range(_count_mask_words(state, block)):
            bits = masks[word]
            while bits:
                slot = SLOTS_PER_BLOCK * block + 64 * word + find_lowest_bit(bits)
                extra_steps[slot] += increment
                _update_marginal_cost(slot, extra_steps, costs, masks)
                bits &= bits - _ONE


@no_runtime_inline
def _compute_insertion_cost(
    state: KernelState, edge: int, subtree: int, limit: float, costs: FloatArray, masks: UInt64Array
) -> float:
    """Return the cost of attaching `subtree` to `edge`; stop early above `limit`."""
    scratch_address, offset, cost = np.int64(masks.ctypes.data), 0, 0.0
    for block in range(state.block_count):
        cost_mask = load_vector(scratch_address + (block + 1) * VECTOR_BYTES)
        if is_nonzero(cost_mask):
            store_vector(
                scratch_address,
                find_conflicting_units(state, offset, block, edge, state.twin[edge], subtree) & cost_mask,
            )
            for word in range(_count_mask_words(state, block)):
                bits = masks[word]
                while bits:
                    cost += costs[
                        _MARGINAL_COST_ROW, SLOTS_PER_BLOCK * block + 64 * word + find_lowest_bit(bits)
                    ]
                    if cost > limit:
                        return cost
                    bits &= bits - _ONE
        offset += state.blocks[block].vector_count * VECTOR_BYTES
    return cost


@no_runtime_helper
def _find_best_edge(
    state: KernelState, original_edge: int, subtree: int, costs: FloatArray, masks: UInt64Array
) -> int:
    """Return a cheapest edge at which to attach `subtree`, breaking ties uniformly at random.

    The search is breadth-first from `original_edge`, because nearby edges give a tight limit early.
    """
    min_cost, tie_count, target = np.inf, np.int64(0), original_edge
    state.traversal[0], state.traversal[1] = state.twin[original_edge], original_edge
    index, queue_length = 0, 2
    while index < queue_length:
        edge = state.traversal[index]
        if edge >= state.tip_count:
            state.traversal[queue_length], state.traversal[queue_length + 1] = get_children(state, edge)
            queue_length += 2
        index += 1
        if index == 1:
            continue
        cost = _compute_insertion_cost(state, edge, subtree, min_cost, costs, masks)
        if cost <= min_cost:
            tie_count = tie_count + 1 if cost == min_cost else np.int64(1)
            min_cost = cost
            if not draw_integer(state, tie_count):
                target = edge
    return target


@no_runtime_kernel
def regraft_subtrees(
    state: KernelState,
    move_count: int,
    min_steps: Int64Array,
    extra_steps: Int64Array,
    costs: FloatArray,
    masks: UInt64Array,
) -> None:
    """Move random subtrees, each to one of its cheapest edges.

    Args:
        state: Engine state with a complete tree; updated in place, except for `state.length`.
        move_count: Number of subtrees to move. With 0, only `extra_steps` is computed.
        min_steps: Minimum steps of each unit on any tree, shape (slot_count,).
        extra_steps: Output; steps above `min_steps` on the final tree, shape (slot_count,).
        costs: Shape (COST_ROW_COUNT, slot_count). A unit's first extra step costs FIRST_STEP_ROW, and each
            further step FURTHER_STEP_ROW divided by the extra steps so far. The last row is scratch space.
        masks: Scratch space, shape (MASK_WORDS * (block_count + 1),).
    """
    increment = np.int64(1)
    for slot in range(len(extra_steps)):
        extra_steps[slot] = -min_steps[slot]
        _update_marginal_cost(slot, extra_steps, costs, masks)
    for position in range(list_preorder(state)):
        edge = state.traversal[position]
        # The first edge joins witness 0 to all the others.
        if not position:
            _update_extra_steps(state, edge, edge, state.twin[edge], increment, extra_steps, costs, masks)
        if edge >= state.tip_count:
            left_edge, right_edge = get_children(state, edge)
            _update_extra_steps(state, left_edge, left_edge, right_edge, increment, extra_steps, costs, masks)

    for _ in range(move_count):
        prune_point = state.tip_count + draw_integer(state, count_half_edges(state) - state.tip_count)
        subtree = state.twin[prune_point]
        original_edge, opposite_edge = get_children(state, prune_point)
        _update_extra_steps(
            state, original_edge, opposite_edge, subtree, -increment, extra_steps, costs, masks
        )
        link_half_edges(state, original_edge, opposite_edge)
        propagate_state_sets(state, original_edge)
        propagate_state_sets(state, opposite_edge)
        target = _find_best_edge(state, original_edge, subtree, costs, masks)
        _update_extra_steps(state, target, state.twin[target], subtree, increment, extra_steps, costs, masks)
        insert_node(state, prune_point, target)
        propagate_state_sets(state, prune_point)
        if target != original_edge:
            propagate_state_sets(state, subtree)

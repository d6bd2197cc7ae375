"""Branch and bound (Hendy and Penny 1982), limited by a work budget."""

import numpy as np

from analysis.core.arrays import Int64Array
from analysis.core.jit import no_runtime_helper, no_runtime_kernel
from analysis.model.matrix import MISSING
from analysis.trees.parsimony.characters import CharacterMatrix
from analysis.trees.parsimony.engine.fitch import combine_rows, compute_join_cost
from analysis.trees.parsimony.engine.plateau import HashTable, add_unique_tree
from analysis.trees.parsimony.engine.state import UNLIMITED, KernelState, get_scratch_row
from analysis.trees.parsimony.engine.topology import attach_tip, compute_length, detach_tip, initialize_tree
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.store import TreeCodes

# The budget is ignored up to the first witness count; the search is skipped above the second.
MAX_UNBUDGETED_WITNESSES, MAX_EXACT_WITNESSES = 9, 40

_WORK_PER_CALL = 10**8
# Indices into the `checkpoint` array, from which the kernel resumes after a pause.
_DEPTH_INDEX, _BOUND_INDEX, _BEST_LENGTH_INDEX = range(3)


def collect_shortest_trees(
    workspace: Workspace, bound: int, codes: TreeCodes, hash_table: HashTable, budget: int
) -> bool:
    """Enumerate the shortest trees of length at most `bound`.

    Args:
        workspace: Its tree is incomplete afterwards.
        bound: Maximum tree length, on the scale of `workspace.length`.
        codes: Output, shape (capacity, edge_count). Trees beyond the capacity are dropped.
        hash_table: Cleared first; entry 0 receives the number of trees in `codes`.
        budget: Maximum work, on the scale of `workspace.work`.

    Returns:
        Whether the search ran to completion.
    """
    hash_table[:] = 0
    if workspace.tip_count > MAX_EXACT_WITNESSES:
        return False
    work_limit = workspace.work + budget if workspace.tip_count > MAX_UNBUDGETED_WITNESSES else UNLIMITED
    addition_order = np.arange(workspace.tip_count)
    _order_witnesses(workspace.state, addition_order)
    remaining_steps = _compute_remaining_steps(workspace.packed_characters.characters, addition_order)
    checkpoint = np.array([0, bound + workspace.packed_characters.baseline_length, UNLIMITED])
    while workspace.work < work_limit:
        pause_threshold = (
            min(workspace.work + _WORK_PER_CALL, work_limit) // workspace.packed_characters.row_cost
        )
        if _run_branch_and_bound(
            workspace.state, addition_order, remaining_steps, checkpoint, codes, hash_table, pause_threshold
        ):
            return True
        workspace.heartbeat()
    return False


def prove_optimality(workspace: Workspace, code: TreeCodes, budget: int) -> tuple[TreeCodes, bool]:
    """Return `code` or a shorter tree, also loaded into `workspace`, and whether it is proved optimal."""
    workspace.load_tree(code)
    best_codes, hash_table = code[None].copy(), np.zeros(4, dtype=np.int64)
    is_optimal = collect_shortest_trees(workspace, workspace.length - 1, best_codes, hash_table, budget)
    workspace.load_tree(best_codes[0])
    return best_codes[0], is_optimal


def _compute_remaining_steps(characters: CharacterMatrix, addition_order: Int64Array) -> Int64Array:
    """For each index of `addition_order`, sum the steps that later witnesses must add for new readings."""
    seen_states = np.zeros(characters.attestation.shape, dtype=bool)
    units = np.arange(len(seen_states))
    added_steps = []
    for witness in addition_order.tolist():
        states = characters.states[:, witness]
        unambiguous_mask = states > MISSING
        new_state_mask = (
            unambiguous_mask & seen_states.any(axis=1) & ~seen_states[units, np.maximum(states, 0)]
        )
        added_steps.append(characters.weights @ new_state_mask)
        seen_states[units[unambiguous_mask], states[unambiguous_mask]] = True
        unit, _, state = characters.candidates[characters.candidates[:, 1] == witness].T
        seen_states[unit, state] = True
    return sum(added_steps) - np.cumsum(added_steps)


@no_runtime_helper
def _compute_insertion_cost(state: KernelState, tip: int, edge: int) -> int:
    """Return the weighted steps added by attaching witness `tip` to `edge`."""
    combine_rows(state, get_scratch_row(state), edge, state.twin[edge])
    return compute_join_cost(state, get_scratch_row(state), tip, UNLIMITED)


@no_runtime_kernel
def _order_witnesses(state: KernelState, addition_order: Int64Array) -> None:
    """Order witnesses by decreasing minimum insertion cost, so that the bound prunes early.

    Args:
        state: Engine state; its tree is replaced.
        addition_order: Shape (tip_count,). Must be 0, 1, 2, ... on entry; permuted in place.
    """
    max_cost = -1
    first_tip, second_tip = 0, 1
    for i in range(state.tip_count):
        for j in range(i + 1, state.tip_count):
            cost = compute_join_cost(state, i, j, UNLIMITED)
            if cost > max_cost:
                max_cost, first_tip, second_tip = cost, i, j
    addition_order[0], addition_order[first_tip] = addition_order[first_tip], addition_order[0]
    addition_order[1], addition_order[second_tip] = addition_order[second_tip], addition_order[1]
    initialize_tree(state, addition_order[0], addition_order[1])
    for depth in range(2, state.tip_count):
        max_min_cost, best_index, insertion_edge = -1, depth, addition_order[0]
        for index in range(depth, state.tip_count):
            min_cost, best_edge = (
                _compute_insertion_cost(state, addition_order[index], addition_order[0]),
                addition_order[0],
            )
            for edge in range(state.tip_count, state.tip_count + 3 * (depth - 2)):
                cost = _compute_insertion_cost(state, addition_order[index], edge)
                if cost < min_cost:
                    min_cost, best_edge = cost, edge
            if min_cost > max_min_cost:
                max_min_cost, best_index, insertion_edge = min_cost, index, best_edge
        addition_order[depth], addition_order[best_index] = addition_order[best_index], addition_order[depth]
        attach_tip(state, addition_order[depth], depth - 2, insertion_edge)


@no_runtime_kernel
def _run_branch_and_bound(
    state: KernelState,
    addition_order: Int64Array,
    remaining_steps: Int64Array,
    checkpoint: Int64Array,
    codes: TreeCodes,
    hash_table: HashTable,
    pause_threshold: int,
) -> bool:
    """Add the witnesses in every way that the bound allows, resuming from `checkpoint`.

    Args:
        state: Engine state; holds the partial tree between calls.
        addition_order: Witness indices, shape (tip_count,).
        remaining_steps: Lower bound on the steps added after each depth, shape (tip_count,).
        checkpoint: Depth (0 to start), bound and best length, shape (3,); updated in place.
        codes: Output trees, shape (capacity, edge_count).
        hash_table: Hashes of the trees in `codes`, shape (slot_count + 1,).
        pause_threshold: Value of `state.operation_count` above which the call returns.

    Returns:
        True if the search is complete, False if it paused.
    """
    # For each depth, the next half-edge at which to try its witness.
    next_edges = state.edge_scratch
    depth = checkpoint[_DEPTH_INDEX]
    if not depth:
        initialize_tree(state, addition_order[0], addition_order[1])
        attach_tip(state, addition_order[2], np.int64(0), addition_order[0])
        depth = 3
        next_edges[depth] = state.tip_count
    while state.operation_count <= pause_threshold:
        edge, tip = next_edges[depth], addition_order[depth]
        next_edges[depth] += 1
        if edge == state.tip_count + 3 * (depth - 2):
            depth -= 1
            if depth < 3:
                return True
            detach_tip(state, addition_order[depth])
        elif (
            edge > state.twin[edge]
            and state.length + _compute_insertion_cost(state, tip, edge) + remaining_steps[depth]
            <= checkpoint[_BOUND_INDEX]
        ):
            attach_tip(state, tip, depth - 2, edge)
            if depth < state.tip_count - 1:
                depth += 1
                next_edges[depth] = state.tip_count
            else:
                _evaluate_candidate(state, checkpoint, codes, hash_table)
                detach_tip(state, tip)
    checkpoint[_DEPTH_INDEX] = depth
    return False


@no_runtime_helper
def _evaluate_candidate(
    state: KernelState, checkpoint: Int64Array, codes: TreeCodes, hash_table: HashTable
) -> None:
    """Store the complete tree in `codes` if it is within the bound, and tighten the bound in `checkpoint`."""
    length = compute_length(state) if state.forbidden_count else state.length
    if length > checkpoint[_BOUND_INDEX]:
        return
    if length < checkpoint[_BEST_LENGTH_INDEX]:
        checkpoint[_BEST_LENGTH_INDEX] = length
        for slot in range(len(hash_table)):
            hash_table[slot] = 0
    add_unique_tree(state, codes, hash_table)
    # Once `codes` is full, only shorter trees matter.
    checkpoint[_BOUND_INDEX] = length - (hash_table[0] == len(codes))

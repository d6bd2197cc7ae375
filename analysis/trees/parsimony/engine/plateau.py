"""Kernels that enumerate, deduplicate, encode and measure trees of equal length."""

import numpy as np

from analysis.core.arrays import FloatArray, Int64Array
from analysis.core.jit import no_runtime_helper, no_runtime_kernel
from analysis.trees.parsimony.engine.fitch import assign_states, compute_join_cost, needs_change
from analysis.trees.parsimony.engine.state import (
    MAX_MOVES,
    UNLIMITED,
    KernelState,
    count_half_edges,
    get_site_row,
    mix_bits,
)
from analysis.trees.parsimony.engine.tbr import apply_move, enumerate_all_moves
from analysis.trees.parsimony.engine.topology import (
    compute_subtree_keys,
    get_children,
    insert_node,
    is_smaller_half,
    link_half_edges,
    propagate_state_sets,
    recompute_state_sets,
    recompute_subtree_unions,
)
from analysis.trees.store import FORK, WEAK_FORK, TreeCodes

# Open-addressing set of tree hashes. Entry 0 is the tree count; elsewhere 0 marks an empty slot.
type HashTable = Int64Array


@no_runtime_kernel
def encode_tree(state: KernelState, code: TreeCodes) -> int:
    """Encode the current tree, with WEAK_FORK for branches of minimum length zero.

    Args:
        state: Engine state with a complete tree.
        code: Output, shape (edge_count,).

    Returns:
        A positive hash that depends only on the collapsed tree.
    """
    compute_subtree_keys(state)
    code[0] = 0
    digest = np.uint64(0)
    for position in range(1, len(code)):
        edge = state.traversal[position]
        if edge < state.tip_count:
            code[position] = edge
        elif needs_change(state, edge):
            code[position] = FORK
            digest += mix_bits(state.subtree_key[edge])
        else:
            code[position] = WEAK_FORK
    return np.int64(digest >> np.uint64(2)) + 1  # type: ignore[return-value]


@no_runtime_kernel
def decode_tree(state: KernelState, code: TreeCodes) -> None:
    """Load a tree, and recompute its state sets and length.

    Args:
        state: Engine state; its tree is replaced.
        code: Tree code, shape (edge_count,).
    """
    state.stack[0], state.stack[1], state.stack[2] = state.tip_count + 2, state.tip_count + 1, state.tip_count
    stack_size, next_edge = 3, state.tip_count + 3
    for position in range(len(code)):
        stack_size -= 1
        if code[position] >= 0:
            link_half_edges(state, state.stack[stack_size], np.int64(code[position]))
        else:
            link_half_edges(state, state.stack[stack_size], next_edge)
            state.stack[stack_size], state.stack[stack_size + 1] = next_edge + 2, next_edge + 1
            stack_size += 2
            next_edge += 3
    recompute_state_sets(state)


@no_runtime_kernel
def add_unique_tree(state: KernelState, codes: TreeCodes, hash_table: HashTable) -> None:
    """Append the current tree to `codes`, unless it is a duplicate or `codes` is full.

    Args:
        state: Engine state with a complete tree.
        codes: Shape (capacity, edge_count). The first unused row is overwritten even for a duplicate.
        hash_table: Shape (slot_count + 1,), with slot_count > capacity; updated in place.
    """
    if hash_table[0] == len(codes):
        return
    digest = encode_tree(state, codes[hash_table[0]])
    slot = digest % (len(hash_table) - 1) + 1
    while hash_table[slot] and hash_table[slot] != digest:
        slot = slot % (len(hash_table) - 1) + 1
    if not hash_table[slot]:
        hash_table[slot] = digest
        hash_table[0] += 1


@no_runtime_helper
def _regraft_subtree(state: KernelState, prune_point: int, edge: int) -> int:
    """Move the node of `prune_point` to `edge`, update the state sets, and return its previous edge."""
    left, right = get_children(state, prune_point)
    link_half_edges(state, left, right)
    propagate_state_sets(state, left)
    propagate_state_sets(state, right)
    insert_node(state, prune_point, edge)
    propagate_state_sets(state, prune_point)
    propagate_state_sets(state, state.twin[prune_point])
    return left


@no_runtime_kernel
def collect_neighbours(state: KernelState, codes: TreeCodes, hash_table: HashTable, work_limit: int) -> bool:
    """Store every equally short tree that is one TBR move away, or apply a move that shortens the tree.

    Args:
        state: Engine state with a complete tree.
        codes: Shape (capacity, edge_count); new trees are appended.
        hash_table: Hashes of the trees in `codes`, shape (slot_count + 1,).
        work_limit: Value of `state.operation_count` above which the enumeration stops.

    Returns:
        Whether all neighbours were enumerated.
    """
    recompute_subtree_unions(state)
    for cut_edge in range(count_half_edges(state)):
        if not is_smaller_half(state, cut_edge):
            continue
        enumerate_all_moves(state, cut_edge)
        for move in range(state.move_count):
            if state.move_delta[move] < 0:
                apply_move(state, move)
                return False
        for move in range(state.move_count):
            near_site, far_site = state.move_near_site[move], state.move_far_site[move]
            near_original_edge = (
                _regraft_subtree(state, cut_edge, state.site_edge[near_site]) if near_site else -1
            )
            far_original_edge = (
                _regraft_subtree(state, state.twin[cut_edge], state.site_edge[far_site])
                if far_site != state.far_origin
                else -1
            )
            add_unique_tree(state, codes, hash_table)
            if near_original_edge >= 0:
                _regraft_subtree(state, cut_edge, near_original_edge)
            if far_original_edge >= 0:
                _regraft_subtree(state, state.twin[cut_edge], far_original_edge)
            if hash_table[0] == len(codes) or state.operation_count > work_limit:
                return False
        if state.move_count == MAX_MOVES:
            return False
    return True


@no_runtime_kernel
def encode_tbr_collapsed(state: KernelState, code: TreeCodes) -> None:
    """Encode the current tree, with WEAK_FORK also for every branch that a zero-cost TBR move crosses.

    Args:
        state: Engine state with a complete tree.
        code: Output, shape (edge_count,).
    """
    crossed_flags = state.edge_scratch
    for edge in range(count_half_edges(state)):
        crossed_flags[edge] = 0
    recompute_subtree_unions(state)
    for cut_edge in range(count_half_edges(state)):
        if not is_smaller_half(state, cut_edge):
            continue
        enumerate_all_moves(state, cut_edge)
        visited = state.shortlist
        for site in range(state.site_count):
            visited[site] = site == 0 or site == state.far_origin
        for move in range(2 * state.move_count):
            site = state.move_far_site[move // 2] if move % 2 else state.move_near_site[move // 2]
            while not visited[site]:
                visited[site] = 1
                # To reach this site the stem passes its parent node, and so crosses the parent edge.
                prune_point = state.twin[state.site_edge[site]]
                site = state.site_parent[site]
                origin = state.site_edge[site]
                if site == 0 or site == state.far_origin:
                    left, right = get_children(state, origin)
                    origin = (
                        left
                        if prune_point == state.next[left] or prune_point == state.next[state.next[left]]
                        else right
                    )
                crossed_flags[origin] = crossed_flags[state.twin[origin]] = 1
    encode_tree(state, code)
    for position in range(1, len(code)):
        if code[position] == FORK and crossed_flags[state.traversal[position]]:
            code[position] = WEAK_FORK


@no_runtime_kernel
def measure_branches(state: KernelState, codes: TreeCodes, lengths: FloatArray) -> None:
    """Compute the branch lengths of one most parsimonious reconstruction of each tree.

    Args:
        state: Engine state; its tree is replaced.
        codes: Shape (tree_count, edge_count).
        lengths: Output in integer weights, with the same shape and order as `codes`.
    """
    for index in range(len(codes)):
        code = codes[index]
        decode_tree(state, code)
        root = get_site_row(state, len(code))
        assign_states(state, root, state.traversal[0], np.int64(0))
        assign_states(state, root - 1, np.int64(0), root)
        lengths[index, 0] = compute_join_cost(state, root - 1, root, UNLIMITED)
        state.stack[0] = state.stack[1] = root
        stack_size = 2
        for position in range(1, len(code)):
            stack_size -= 1
            parent, row = state.stack[stack_size], get_site_row(state, position)
            assign_states(state, row, state.traversal[position], parent)
            lengths[index, position] = compute_join_cost(state, row, parent, UNLIMITED)
            if code[position] < 0:
                state.stack[stack_size] = state.stack[stack_size + 1] = row
                stack_size += 2

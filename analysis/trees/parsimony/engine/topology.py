"""Tree construction and traversal, and incremental updates of the state sets."""

import numpy as np

from analysis.core.jit import no_runtime_helper, no_runtime_inline, no_runtime_kernel
from analysis.trees.parsimony.engine.fitch import (
    combine_rows,
    compute_join_cost,
    copy_without_lacunae,
    union_rows,
)
from analysis.trees.parsimony.engine.forbidden_groups import update_forbidden_steps
from analysis.trees.parsimony.engine.state import UNLIMITED, KernelState, get_union_row


@no_runtime_inline
def link_half_edges(state: KernelState, first_edge: int, second_edge: int) -> None:
    """Join `first_edge` and `second_edge` into one edge. State sets are not updated."""
    state.twin[first_edge] = second_edge
    state.twin[second_edge] = first_edge


@no_runtime_inline
def get_children(state: KernelState, edge: int) -> tuple[int, int]:
    """Return the half-edges of the two child subtrees of the inner half-edge `edge`."""
    left = state.next[edge]
    return state.twin[left], state.twin[state.next[left]]


@no_runtime_inline
def update_state_set(state: KernelState, edge: int) -> bool:
    """Recompute the state set of `edge` from its children, and return whether it changed."""
    left, right = get_children(state, edge)
    return combine_rows(state, edge, left, right)


@no_runtime_inline
def compute_edge_cost(state: KernelState, edge: int) -> int:
    """Return the weighted steps added by joining the two sides of `edge`."""
    return compute_join_cost(state, edge, state.twin[edge], UNLIMITED)


@no_runtime_helper
def list_preorder(state: KernelState) -> int:
    """Fill `state.traversal` with the subtrees in preorder, rooted at witness 0, and return their count."""
    state.stack[0] = state.twin[0]
    stack_size, edge_count = 1, 0
    while stack_size:
        stack_size -= 1
        edge = state.traversal[edge_count] = state.stack[stack_size]
        edge_count += 1
        if edge >= state.tip_count:
            state.stack[stack_size + 1], state.stack[stack_size] = get_children(state, edge)
            stack_size += 2
    return edge_count


@no_runtime_helper
def compute_length(state: KernelState) -> int:
    """Return the tree length, penalties included. Only the state sets that face witness 0 are recomputed."""
    length = 0
    for group in range(state.forbidden_count):
        state.forbidden_steps[group] = 0
    for position in range(list_preorder(state) - 1, -1, -1):
        edge = state.traversal[position]
        if edge >= state.tip_count:
            left, right = get_children(state, edge)
            combine_rows(state, edge, left, right)
            length += compute_join_cost(state, left, right, UNLIMITED)
            if state.forbidden_count:
                update_forbidden_steps(state, left, right, np.int64(1))
    if state.forbidden_count:
        update_forbidden_steps(state, np.int64(0), state.traversal[0], np.int64(1))
    for group in range(state.forbidden_count):
        length += state.penalty * (state.forbidden_steps[group] == 1)
    return length + compute_edge_cost(state, state.traversal[0])


@no_runtime_kernel
def recompute_state_sets(state: KernelState) -> None:
    """Recompute `state.length` and every state set, after the tree or the weights were replaced.

    Args:
        state: Engine state with a complete tree; updated in place.
    """
    state.length = compute_length(state)
    for position in range(2 * state.tip_count - 3):
        edge = state.traversal[position]
        if edge >= state.tip_count:
            update_state_set(state, state.next[edge])
            update_state_set(state, state.next[state.next[edge]])


@no_runtime_helper
def _update_subtree_union(state: KernelState, edge: int) -> None:
    """Recompute the union row and the subtree size of `edge` from its children."""
    left, right = get_children(state, edge)
    union_rows(state, get_union_row(state, edge), get_union_row(state, left), get_union_row(state, right))
    state.subtree_size[edge] = state.subtree_size[left] + state.subtree_size[right]
    state.operation_count += 1


@no_runtime_helper
def recompute_subtree_unions(state: KernelState) -> None:
    """Recompute the union row and the subtree size of every half-edge. Any move invalidates them."""
    for tip in range(state.tip_count):
        copy_without_lacunae(state, get_union_row(state, tip), tip)
        state.subtree_size[tip] = 1
    edge_count = list_preorder(state)
    for position in range(edge_count - 1, -1, -1):
        if state.traversal[position] >= state.tip_count:
            _update_subtree_union(state, state.traversal[position])
    for position in range(edge_count):
        edge = state.traversal[position]
        if edge >= state.tip_count:
            _update_subtree_union(state, state.next[edge])
            _update_subtree_union(state, state.next[state.next[edge]])


@no_runtime_inline
def is_smaller_half(state: KernelState, edge: int) -> bool:
    """Return whether `edge` has the smaller subtree of its edge. True for exactly one of the two halves."""
    twin = state.twin[edge]
    return state.subtree_size[edge] < state.subtree_size[twin] or (
        state.subtree_size[edge] == state.subtree_size[twin] and edge < twin
    )


@no_runtime_helper
def propagate_state_sets(state: KernelState, start_edge: int) -> None:
    """Update the state sets beyond `start_edge`, after the set of its twin changed (Gladstein 1997).

    Propagation stops at an unchanged set, unless the next half-edge is marked in `state.is_stale`.
    """
    state.stack[0] = start_edge
    stack_size = 1 if start_edge >= state.tip_count else 0
    while stack_size:
        stack_size -= 1
        edge = state.stack[stack_size]
        for _ in range(2):
            edge = state.next[edge]
            next_edge = state.twin[edge]
            if (update_state_set(state, edge) or state.is_stale[next_edge]) and next_edge >= state.tip_count:
                state.stack[stack_size] = next_edge
                stack_size += 1
            state.is_stale[next_edge] = 0


@no_runtime_inline
def insert_node(state: KernelState, stem_edge: int, edge: int) -> None:
    """Insert the node of `stem_edge` into `edge`. `propagate_state_sets(state, stem_edge)` must follow."""
    twin = state.twin[edge]
    link_half_edges(state, state.next[stem_edge], edge)
    link_half_edges(state, state.next[state.next[stem_edge]], twin)
    state.is_stale[edge] = state.is_stale[twin] = 1
    update_state_set(state, stem_edge)


@no_runtime_helper
def initialize_tree(state: KernelState, first_tip: int, second_tip: int) -> None:
    """Start a tree that consists of the witnesses `first_tip` and `second_tip`."""
    link_half_edges(state, first_tip, second_tip)
    state.length = compute_edge_cost(state, first_tip)


@no_runtime_helper
def attach_tip(state: KernelState, tip: int, node: int, edge: int) -> None:
    """Attach witness `tip` to `edge` through the unused inner node `node`; update state sets and length."""
    stem_edge = state.tip_count + 3 * node
    link_half_edges(state, stem_edge, tip)
    insert_node(state, stem_edge, edge)
    propagate_state_sets(state, stem_edge)
    state.length += compute_edge_cost(state, tip)


@no_runtime_helper
def detach_tip(state: KernelState, tip: int) -> None:
    """Remove witness `tip` and its inner node; update state sets and length."""
    state.length -= compute_edge_cost(state, tip)
    left, right = get_children(state, state.twin[tip])
    link_half_edges(state, left, right)
    propagate_state_sets(state, left)
    propagate_state_sets(state, right)


@no_runtime_helper
def compute_subtree_keys(state: KernelState) -> None:
    """Fill `state.traversal`, and set `state.subtree_key` for each subtree in it."""
    for position in range(list_preorder(state) - 1, -1, -1):
        edge = state.traversal[position]
        if edge >= state.tip_count:
            left, right = get_children(state, edge)
            state.subtree_key[edge] = state.subtree_key[left] + state.subtree_key[right]

"""Tree fusing (after Goloboff 1999): a tree adopts the regions that a donor tree resolves in fewer steps.

The groups shared by two trees divide both into regions with the same boundaries. Each region of the donor
can replace its counterpart independently of the other regions.
"""

import numpy as np

from analysis.core.arrays import Int64Array
from analysis.core.jit import no_runtime_helper, no_runtime_kernel
from analysis.trees.parsimony.engine.state import KernelState, count_half_edges
from analysis.trees.parsimony.engine.topology import (
    compute_length,
    compute_subtree_keys,
    link_half_edges,
    recompute_state_sets,
)

SCRATCH_ROW_COUNT = 7


@no_runtime_helper
def _swap_links(state: KernelState, links: Int64Array) -> None:
    """Exchange the contents of `state.twin` and `links`, shape (half_edge_count,)."""
    for edge in range(count_half_edges(state)):
        state.twin[edge], links[edge] = links[edge], state.twin[edge]


@no_runtime_helper
def _match_edges(
    state: KernelState,
    donor_links: Int64Array,
    matches: Int64Array,
    donor_matches: Int64Array,
    hash_table: Int64Array,
    keys: Int64Array,
) -> None:
    """Pair the half-edges of the two trees whose subtrees contain the same witnesses.

    Args:
        state: Engine state with the recipient tree.
        donor_links: The donor's `twin` array. All arrays have shape (half_edge_count,).
        matches: Output; the donor half-edge for each recipient half-edge, or -1.
        donor_matches: Output; the inverse of `matches`.
        hash_table: Scratch space for donor half-edges.
        keys: Scratch space for their subtree keys.
    """
    half_edge_count = count_half_edges(state)
    for edge in range(half_edge_count):
        matches[edge], donor_matches[edge], hash_table[edge] = -1, -1, -1
    _swap_links(state, donor_links)
    compute_subtree_keys(state)
    _swap_links(state, donor_links)
    for position in range(2 * state.tip_count - 3):
        edge = state.traversal[position]
        key = np.int64(state.subtree_key[edge] >> np.uint64(1))
        slot = key % half_edge_count
        while hash_table[slot] >= 0:
            slot = (slot + 1) % half_edge_count
        hash_table[slot], keys[slot] = edge, key
    compute_subtree_keys(state)
    for position in range(2 * state.tip_count - 3):
        edge = state.traversal[position]
        key = np.int64(state.subtree_key[edge] >> np.uint64(1))
        slot = key % half_edge_count
        while hash_table[slot] >= 0 and keys[slot] != key:
            slot = (slot + 1) % half_edge_count
        donor_edge = hash_table[slot]
        if donor_edge >= 0:
            matches[edge], matches[state.twin[edge]] = donor_edge, donor_links[donor_edge]
            donor_matches[donor_edge], donor_matches[donor_links[donor_edge]] = edge, state.twin[edge]


@no_runtime_helper
def _list_region(
    state: KernelState, links: Int64Array, matches: Int64Array, boundary_edge: int, region: Int64Array
) -> int:
    """List the half-edges reachable from `boundary_edge` without crossing a shared edge.

    Args:
        state: Engine state.
        links: The tree's `twin` array. All arrays have shape (half_edge_count,).
        matches: The matching half-edge in the other tree, or -1.
        boundary_edge: A shared half-edge inside the region.
        region: Output; three consecutive half-edges per node.

    Returns:
        The number of half-edges written to `region`.
    """
    region[0] = boundary_edge
    region_size, index = 3, 0
    while index < region_size:
        if index % 3:
            edge = region[index] = state.next[region[index - 1]]
            if matches[edge] < 0:
                region[region_size] = links[edge]
                region_size += 3
        index += 1
    return region_size


@no_runtime_kernel
def fuse_trees(state: KernelState, donor_links: Int64Array, scratch: Int64Array) -> None:
    """Adopt each region of the donor tree that shortens the current tree.

    Args:
        state: Engine state with the recipient tree; updated in place.
        donor_links: The donor's `twin` array, shape (half_edge_count,).
        scratch: Shape (SCRATCH_ROW_COUNT, half_edge_count); overwritten.
    """
    matches, donor_matches, recipient_region, donor_region = scratch[0], scratch[1], scratch[2], scratch[3]
    edge_mapping, best_links, visited = scratch[4], scratch[5], scratch[6]
    _match_edges(state, donor_links, matches, donor_matches, recipient_region, donor_region)
    for edge in range(count_half_edges(state)):
        visited[edge], best_links[edge] = 0, state.twin[edge]
    for boundary_edge in range(state.tip_count, count_half_edges(state)):
        if visited[boundary_edge] or matches[boundary_edge] < 0:
            continue
        region_size = _list_region(state, best_links, matches, boundary_edge, recipient_region)
        _list_region(state, donor_links, donor_matches, matches[boundary_edge], donor_region)
        for index in range(region_size):
            visited[recipient_region[index]] = 1
            edge_mapping[donor_region[index]] = recipient_region[index]
        if region_size == 3:
            continue
        for index in range(region_size):
            matched_edge = donor_matches[donor_region[index]]
            link_half_edges(
                state,
                recipient_region[index],
                best_links[matched_edge]
                if matched_edge >= 0
                else edge_mapping[donor_links[donor_region[index]]],
            )
        length = compute_length(state)
        for edge in range(count_half_edges(state)):
            if length < state.length:
                best_links[edge] = state.twin[edge]
            else:
                state.twin[edge] = best_links[edge]
        state.length = min(state.length, length)
    recompute_state_sets(state)

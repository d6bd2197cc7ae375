"""Tree bisection and reconnection (TBR), with indirect calculation of move lengths (Goloboff 1996).

Cutting an edge leaves a near and a far half. A site is an edge of one half at which it can be reconnected
to the other; a half's origin is the site where it was connected before. Site 0 is the near origin, and the
sites from `state.far_origin` on belong to the far half. Enumerating moves does not modify the tree.
"""

import numpy as np

from analysis.core.arrays import Int64Array
from analysis.core.jit import no_runtime_helper, no_runtime_inline, no_runtime_kernel
from analysis.trees.parsimony.engine.fitch import compute_join_cost, copy_row, evaluate_site, union_rows
from analysis.trees.parsimony.engine.forbidden_groups import (
    compute_join_penalty,
    record_cut,
    update_forbidden_steps,
)
from analysis.trees.parsimony.engine.state import (
    MAX_MOVES,
    NOISE_TABLE_SIZE,
    UNLIMITED,
    KernelState,
    count_half_edges,
    draw_integer,
    get_inward_row,
    get_scratch_row,
    get_site_row,
    get_union_row,
)
from analysis.trees.parsimony.engine.topology import (
    attach_tip,
    compute_edge_cost,
    get_children,
    initialize_tree,
    insert_node,
    is_smaller_half,
    link_half_edges,
    propagate_state_sets,
    recompute_state_sets,
    recompute_subtree_unions,
)

# A move that adds more than this multiple of the temperature has negligible probability.
_MAX_DELTA_FACTOR = 6
_MAX_SITE_PAIRS = 20
_NO_ROW = -1


@no_runtime_helper
def _enumerate_sites(
    state: KernelState, prune_point: int, cost: int, cost_limit: int, max_site_count: int, union_row: int
) -> None:
    """Append the sites of one half, each with the length change of joining it to the other half's origin.

    Args:
        state: Engine state; the `site_*` fields receive the result.
        prune_point: The half of the cut edge whose subtree is traversed, outward from its origin.
        cost: Cost of the cut edge, from which length changes are measured.
        cost_limit: Sites with a larger length change are not expanded.
        max_site_count: Approximate limit on the sites, as `cost_limit` prunes nothing on a wide plateau.
        union_row: Union of the other half's site sets, or _NO_ROW. If given, a site is not expanded when
            no site beyond it can join any of those without an extra step. The test is valid because a
            site's states come from the inward set or from the union of the subtree beyond.
    """
    origin = state.site_count
    state.site_edge[origin], state.site_delta[origin] = prune_point, 0
    site_count = origin + 1
    target = state.twin[prune_point]
    # The origin is expanded in both directions, and every other site only outward.
    current_site = origin - 1 if prune_point >= state.tip_count else site_count
    while current_site < site_count and site_count - origin < max_site_count:
        if current_site <= origin:
            edge, upstream_row = get_children(state, prune_point)
            if current_site == origin:
                edge, upstream_row = upstream_row, edge
            parent = origin
        else:
            edge, upstream_row, parent = (
                state.site_edge[current_site],
                get_inward_row(state, current_site),
                current_site,
            )
        current_site += 1
        if edge < state.tip_count or state.site_delta[parent] > cost_limit:
            continue
        if union_row != _NO_ROW and parent != origin:
            union_rows(state, get_inward_row(state, site_count), upstream_row, get_union_row(state, edge))
            if compute_join_cost(state, get_inward_row(state, site_count), union_row, cost) > cost:
                continue
        subtree_edge, sibling_edge = get_children(state, edge)
        for _ in range(2):
            site_cost = evaluate_site(
                state,
                get_inward_row(state, site_count),
                get_site_row(state, site_count),
                upstream_row,
                sibling_edge,
                subtree_edge,
                target,
            )
            if state.forbidden_count:
                site_cost += compute_join_penalty(state, get_site_row(state, site_count), target)
            state.site_edge[site_count], state.site_parent[site_count], state.site_delta[site_count] = (
                subtree_edge,
                parent,
                site_cost - cost,
            )
            site_count += 1
            subtree_edge, sibling_edge = sibling_edge, subtree_edge
    state.site_count = site_count


@no_runtime_inline
def _record_move(state: KernelState, near_site: int, far_site: int, length_delta: int) -> None:
    """Append the move that joins `near_site` to `far_site`, unless MAX_MOVES are already recorded."""
    if state.move_count < MAX_MOVES:
        (
            state.move_near_site[state.move_count],
            state.move_far_site[state.move_count],
            state.move_delta[state.move_count],
        ) = (
            near_site,
            far_site,
            length_delta,
        )
        state.move_count += 1


@no_runtime_helper
def _enumerate_spr_moves(
    state: KernelState, cut_edge: int, max_delta: int, cost_limit: int, max_site_count: int, union_row: int
) -> int:
    """Record the moves that keep one half at its origin (subtree pruning and regrafting).

    Args:
        state: Engine state; the `site_*` and `move_*` fields are overwritten.
        cut_edge: The near half of the edge to cut.
        max_delta: Largest length change to record.
        cost_limit: See `_enumerate_sites`.
        max_site_count: See `_enumerate_sites`.
        union_row: Output row for the union of the near site sets, or _NO_ROW.

    Returns:
        The cost of the cut edge, penalties included.
    """
    cost = compute_edge_cost(state, cut_edge)
    # A long branch is weakly placed, so its best site may be farther away.
    cost_limit += cost % state.penalty // 4
    if state.forbidden_count:
        record_cut(state, cut_edge)
        cost += compute_join_penalty(state, cut_edge, state.twin[cut_edge])
    state.site_count = state.move_count = 0
    _enumerate_sites(state, cut_edge, cost, cost_limit, max_site_count, np.int64(_NO_ROW))
    far_origin = state.far_origin = state.site_count
    if union_row != _NO_ROW:
        copy_row(state, union_row, cut_edge)
        for site in range(1, far_origin):
            union_rows(state, union_row, union_row, get_site_row(state, site))
    _enumerate_sites(state, state.twin[cut_edge], cost, cost_limit, max_site_count, union_row)
    for site in range(1, state.site_count):
        if state.site_delta[site] <= max_delta and site != far_origin:
            if site < far_origin:
                _record_move(state, site, far_origin, state.site_delta[site])
            else:
                _record_move(state, np.int64(0), site, state.site_delta[site])
    return cost


@no_runtime_inline
def _evaluate_site_pair(state: KernelState, near_site: int, far_site: int, cost: int, max_delta: int) -> None:
    """Record the move joining `near_site` to `far_site` if it costs at most `cost` + `max_delta`."""
    length_delta = (
        compute_join_cost(
            state, get_site_row(state, near_site), get_site_row(state, far_site), cost + max_delta
        )
        - cost
    )
    if length_delta <= max_delta and state.forbidden_count:
        length_delta += compute_join_penalty(
            state, get_site_row(state, near_site), get_site_row(state, far_site)
        )
    if length_delta <= max_delta:
        _record_move(state, near_site, far_site, length_delta)


@no_runtime_helper
def _enumerate_local_moves(
    state: KernelState, cut_edge: int, max_delta: int, cost_limit: int, max_site_count: int
) -> None:
    """Record the SPR moves of `cut_edge`, and the TBR moves whose two sites are each cheap on their own.

    The parameters are those of `_enumerate_spr_moves`.
    """
    cost = _enumerate_spr_moves(state, cut_edge, max_delta, cost_limit, max_site_count, np.int64(_NO_ROW))
    if state.far_origin == 1:
        return
    pair_cost_limit, remaining_pairs = cost_limit // 2 + cost % state.penalty // 4, _MAX_SITE_PAIRS
    shortlist_size = 0
    for far_site in range(state.far_origin + 1, state.site_count):
        state.shortlist[shortlist_size] = far_site
        shortlist_size += state.site_delta[far_site] <= pair_cost_limit
    for near_site in range(1, state.far_origin):
        if state.site_delta[near_site] > pair_cost_limit:
            continue
        for index in range(shortlist_size):
            far_site = state.shortlist[index]
            if state.site_delta[near_site] + state.site_delta[far_site] <= pair_cost_limit:
                _evaluate_site_pair(state, near_site, far_site, cost, max_delta)
                remaining_pairs -= 1
        if remaining_pairs <= 0:
            break


@no_runtime_helper
def enumerate_all_moves(state: KernelState, cut_edge: int) -> None:
    """Record every move of `cut_edge` that does not lengthen the tree, up to MAX_MOVES.

    Requires `recompute_subtree_unions`. Fastest when the near half is the smaller one.
    """
    union_row = get_scratch_row(state)
    cost = _enumerate_spr_moves(
        state, cut_edge, np.int64(0), np.int64(UNLIMITED), np.int64(UNLIMITED), union_row
    )
    if state.far_origin == 1:
        return
    # The join cost with the union of the other half's site sets is a lower bound for each of them.
    shortlist_size = 0
    for far_site in range(state.far_origin + 1, state.site_count):
        state.shortlist[shortlist_size] = far_site
        shortlist_size += compute_join_cost(state, union_row, get_site_row(state, far_site), cost) <= cost
    if not shortlist_size:
        return
    copy_row(state, union_row, get_site_row(state, state.shortlist[0]))
    for index in range(1, shortlist_size):
        union_rows(state, union_row, union_row, get_site_row(state, state.shortlist[index]))
    for near_site in range(1, state.far_origin):
        if compute_join_cost(state, union_row, get_site_row(state, near_site), cost) <= cost:
            for index in range(shortlist_size):
                _evaluate_site_pair(state, near_site, state.shortlist[index], cost, np.int64(0))


@no_runtime_helper
def _regraft_at_site(state: KernelState, origin: int, site: int) -> None:
    """Move the stem of a half from `origin` to `site`, reusing the sets from `_enumerate_sites`."""
    if site == origin:
        return
    prune_point, edge = state.site_edge[origin], state.site_edge[site]
    while site != origin:
        inward_edge = state.twin[state.site_edge[site]]
        copy_row(state, inward_edge, get_inward_row(state, site))
        state.is_stale[inward_edge] = 1
        site = state.site_parent[site]
    left, right = get_children(state, prune_point)
    link_half_edges(state, left, right)
    # Propagation must cross the rejoined edge towards the end opposite the stem's new position.
    state.is_stale[
        right if inward_edge == state.next[left] or inward_edge == state.next[state.next[left]] else left
    ] = 1
    insert_node(state, prune_point, edge)


@no_runtime_helper
def apply_move(state: KernelState, move: int) -> None:
    """Apply the recorded move with index `move`. This invalidates all other recorded moves."""
    near_edge, far_edge = state.site_edge[0], state.site_edge[state.far_origin]
    if state.forbidden_count:
        update_forbidden_steps(state, near_edge, far_edge, np.int64(-1))
    _regraft_at_site(state, np.int64(0), state.move_near_site[move])
    _regraft_at_site(state, state.far_origin, state.move_far_site[move])
    propagate_state_sets(state, near_edge)
    propagate_state_sets(state, far_edge)
    if state.forbidden_count:
        update_forbidden_steps(state, near_edge, far_edge, np.int64(1))
    state.length += state.move_delta[move]


@no_runtime_helper
def _apply_random_move(state: KernelState, temperature: float) -> None:
    """Apply one recorded move, or none, with probability proportional to exp(-delta / `temperature`)."""
    if not state.move_count:
        return
    best_move, best_score = -1, -temperature * state.gumbel_noise[draw_integer(state, NOISE_TABLE_SIZE)]
    for move in range(state.move_count):
        noisy_score = (
            state.move_delta[move] - temperature * state.gumbel_noise[draw_integer(state, NOISE_TABLE_SIZE)]
        )
        if noisy_score < best_score:
            best_move, best_score = move, noisy_score
    if best_move >= 0:
        apply_move(state, best_move)


@no_runtime_kernel
def swap_branches(
    state: KernelState, cut_count: int, temperature: float, cost_limit: int, max_site_count: int
) -> None:
    """Cut edges in random order, and draw a move for each cut.

    Args:
        state: Engine state with a complete tree; updated in place.
        cut_count: Number of cuts. Every edge is cut once before any is repeated.
        temperature: In integer weights. Near zero, only shorter and equally long trees are accepted;
            higher values also accept longer trees.
        cost_limit: Length increase, in integer weights, beyond which a site is not expanded.
        max_site_count: Approximate limit on the sites tried in each half.
    """
    max_delta = int(temperature * _MAX_DELTA_FACTOR)
    pending_count = 0
    for _ in range(cut_count):
        if not pending_count:
            for edge in range(count_half_edges(state)):
                state.edge_scratch[pending_count] = edge
                pending_count += edge < state.twin[edge]
        index = draw_integer(state, pending_count)
        cut_edge = state.edge_scratch[index]
        pending_count -= 1
        state.edge_scratch[index] = state.edge_scratch[pending_count]
        _enumerate_local_moves(state, cut_edge, max_delta, cost_limit, max_site_count)
        _apply_random_move(state, temperature)


@no_runtime_kernel
def run_tbr_pass(state: KernelState, start_edge: int, stop_edge: int) -> None:
    """Try every TBR move of a range of edges, and apply those that shorten the tree.

    Args:
        state: Engine state with a complete tree; updated in place.
        start_edge: First half-edge of the range.
        stop_edge: End of the range, exclusive.
    """
    recompute_subtree_unions(state)
    for cut_edge in range(start_edge, stop_edge):
        if is_smaller_half(state, cut_edge):
            enumerate_all_moves(state, cut_edge)
            for move in range(state.move_count):
                if state.move_delta[move] < 0:
                    apply_move(state, move)
                    recompute_subtree_unions(state)
                    break


@no_runtime_kernel
def run_stepwise_addition(state: KernelState, addition_order: Int64Array) -> None:
    """Build a tree by adding each witness at its cheapest edge. The tree may contain forbidden groups.

    Args:
        state: Engine state; its tree is replaced.
        addition_order: A permutation of the witness indices, shape (tip_count,).
    """
    forbidden_count, state.forbidden_count = state.forbidden_count, 0
    initialize_tree(state, addition_order[0], addition_order[1])
    for index in range(2, state.tip_count):
        attach_tip(state, addition_order[index], index - 2, addition_order[index - 1])
        no_limit = np.int64(UNLIMITED)
        _enumerate_spr_moves(state, addition_order[index], np.int64(0), no_limit, no_limit, np.int64(_NO_ROW))
        _apply_random_move(state, np.float64(0.01))
    state.forbidden_count = forbidden_count
    recompute_state_sets(state)

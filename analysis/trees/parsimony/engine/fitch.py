"""Fitch (1971) operations on rows of bit-packed state sets, up to 256 units per instruction.

`byte_count` is the size of one block within a row; `bit_packing` describes plain and folded blocks.
"""

from analysis.core.jit import no_runtime_helper, no_runtime_inline
from analysis.trees.parsimony.engine.simd import (
    VECTOR_BYTES,
    BitVector,
    clear_bits,
    compute_prefix_or,
    count_bits,
    fold_words,
    invert_bits,
    is_nonzero,
    load_vector,
    load_word,
    make_zero_vector,
    store_vector,
)
from analysis.trees.parsimony.engine.state import KernelState

# A weight layer is a mask vector followed by a 64-bit multiplier.
LAYER_BYTES = VECTOR_BYTES + 8


@no_runtime_inline
def _get_row_address(state: KernelState, row: int) -> int:
    """Return the memory address of `row`."""
    return state.state_sets_address + row * state.row_bytes


@no_runtime_inline
def _find_intersections(left: int, right: int, byte_count: int, is_folded: bool) -> BitVector:
    """Return the mask of the units whose sets intersect, for the blocks at addresses `left` and `right`."""
    intersection_mask = load_vector(left) & load_vector(right)
    offset = VECTOR_BYTES
    while offset < byte_count:
        intersection_mask = intersection_mask | (load_vector(left + offset) & load_vector(right + offset))
        offset += VECTOR_BYTES
    return fold_words(intersection_mask) if is_folded else intersection_mask


@no_runtime_inline
def _apply_fitch_rule(left: int, right: int, intersection_mask: BitVector) -> BitVector:
    """Combine the vectors at `left` and `right`: intersection within `intersection_mask`, union elsewhere."""
    first_set, second_set = load_vector(left), load_vector(right)
    return (first_set & second_set) | clear_bits(first_set | second_set, intersection_mask)


@no_runtime_inline
def _sum_unmasked_weights(unit_mask: BitVector, layer: int, end: int) -> int:
    """Sum the weights of the units outside `unit_mask`, over the layers from address `layer` to `end`."""
    weight = count_bits(clear_bits(load_vector(layer), unit_mask)) * load_word(layer + VECTOR_BYTES)
    layer += LAYER_BYTES
    while layer < end:
        weight += count_bits(clear_bits(load_vector(layer), unit_mask)) * load_word(layer + VECTOR_BYTES)
        layer += LAYER_BYTES
    return weight


@no_runtime_helper
def combine_rows(state: KernelState, out_row: int, left_row: int, right_row: int) -> bool:
    """Write the Fitch set of the children `left_row` and `right_row` to `out_row`; return if it changed."""
    out, left, right = (
        _get_row_address(state, out_row),
        _get_row_address(state, left_row),
        _get_row_address(state, right_row),
    )
    changed_bits = make_zero_vector()
    for block in range(state.block_count):
        byte_count = state.blocks[block].vector_count * VECTOR_BYTES
        intersection_mask = _find_intersections(left, right, byte_count, block < state.folded_block_count)
        end = out + byte_count
        while out < end:
            states = _apply_fitch_rule(left, right, intersection_mask)
            changed_bits = changed_bits | (states ^ load_vector(out))
            store_vector(out, states)
            out, left, right = out + VECTOR_BYTES, left + VECTOR_BYTES, right + VECTOR_BYTES
    state.operation_count += 1
    return is_nonzero(changed_bits)


@no_runtime_helper
def compute_join_cost(state: KernelState, left_row: int, right_row: int, limit: int) -> int:
    """Return the weighted steps added by joining `left_row` and `right_row`; stop early above `limit`."""
    left, right, layer = (
        _get_row_address(state, left_row),
        _get_row_address(state, right_row),
        state.layers_address,
    )
    cost = 0
    for block in range(state.block_count):
        byte_count = state.blocks[block].vector_count * VECTOR_BYTES
        end = layer + state.blocks[block].layer_count * LAYER_BYTES
        cost += _sum_unmasked_weights(
            _find_intersections(left, right, byte_count, block < state.folded_block_count), layer, end
        )
        if cost > limit:
            break
        left, right, layer = left + byte_count, right + byte_count, end
    state.operation_count += 1
    return cost


@no_runtime_inline
def _evaluate_site_block(
    inward_set: int,
    site_set: int,
    upstream_set: int,
    sibling_set: int,
    subtree_set: int,
    target_set: int,
    byte_count: int,
    is_folded: bool,
) -> BitVector:
    """Run `evaluate_site` on one block, given addresses. Return the mask of the units that add no step."""
    intersection_mask = _find_intersections(upstream_set, sibling_set, byte_count, is_folded)
    subtree_overlap = make_zero_vector()
    offset = 0
    while offset < byte_count:
        subtree_overlap = subtree_overlap | (
            store_vector(
                inward_set + offset,
                _apply_fitch_rule(upstream_set + offset, sibling_set + offset, intersection_mask),
            )
            & load_vector(subtree_set + offset)
        )
        offset += VECTOR_BYTES
    if is_folded:
        subtree_overlap = fold_words(subtree_overlap)
    target_overlap = make_zero_vector()
    offset = 0
    while offset < byte_count:
        target_overlap = target_overlap | (
            store_vector(
                site_set + offset,
                _apply_fitch_rule(inward_set + offset, subtree_set + offset, subtree_overlap),
            )
            & load_vector(target_set + offset)
        )
        offset += VECTOR_BYTES
    return fold_words(target_overlap) if is_folded else target_overlap


@no_runtime_inline
def evaluate_site(
    state: KernelState,
    inward_set: int,
    site_set: int,
    upstream_set: int,
    sibling_set: int,
    subtree_set: int,
    target_set: int,
) -> int:
    """Compute the state sets of a reconnection site and its cost. This is the inner loop of the search.

    Args:
        state: Engine state.
        inward_set: Output row for the Fitch set of `upstream_set` and `sibling_set`.
        site_set: Output row for the Fitch set of `inward_set` and `subtree_set`.
        upstream_set: Row of the part of the tree between the site's parent and the cut.
        sibling_set: Row of the site's sibling subtree.
        subtree_set: Row of the subtree beyond the site.
        target_set: Row of the other half of the cut tree.

    Returns:
        The weighted steps added by joining `site_set` and `target_set`.
    """
    inward_set, site_set, upstream_set = (
        _get_row_address(state, inward_set),
        _get_row_address(state, site_set),
        _get_row_address(state, upstream_set),
    )
    sibling_set, subtree_set, target_set = (
        _get_row_address(state, sibling_set),
        _get_row_address(state, subtree_set),
        _get_row_address(state, target_set),
    )
    layer = state.layers_address
    cost = 0
    for block in range(state.block_count):
        byte_count = state.blocks[block].vector_count * VECTOR_BYTES
        is_folded = block < state.folded_block_count
        # Constant sizes let the compiler unroll the usual cases.
        if byte_count == 2 * VECTOR_BYTES:
            target_overlap = _evaluate_site_block(
                inward_set,
                site_set,
                upstream_set,
                sibling_set,
                subtree_set,
                target_set,
                2 * VECTOR_BYTES,
                is_folded,
            )
        elif byte_count == 3 * VECTOR_BYTES:
            target_overlap = _evaluate_site_block(
                inward_set,
                site_set,
                upstream_set,
                sibling_set,
                subtree_set,
                target_set,
                3 * VECTOR_BYTES,
                is_folded,
            )
        elif byte_count == 4 * VECTOR_BYTES:
            target_overlap = _evaluate_site_block(
                inward_set,
                site_set,
                upstream_set,
                sibling_set,
                subtree_set,
                target_set,
                4 * VECTOR_BYTES,
                is_folded,
            )
        else:
            target_overlap = _evaluate_site_block(
                inward_set,
                site_set,
                upstream_set,
                sibling_set,
                subtree_set,
                target_set,
                byte_count,
                is_folded,
            )
        end = layer + state.blocks[block].layer_count * LAYER_BYTES
        cost += _sum_unmasked_weights(target_overlap, layer, end)
        layer = end
        inward_set, site_set, upstream_set = (
            inward_set + byte_count,
            site_set + byte_count,
            upstream_set + byte_count,
        )
        sibling_set, subtree_set, target_set = (
            sibling_set + byte_count,
            subtree_set + byte_count,
            target_set + byte_count,
        )
    state.operation_count += 2
    return cost


@no_runtime_helper
def copy_row(state: KernelState, out_row: int, row: int) -> None:
    """Copy `row` to `out_row`."""
    out, source = _get_row_address(state, out_row), _get_row_address(state, row)
    for offset in range(0, state.row_bytes, VECTOR_BYTES):
        store_vector(out + offset, load_vector(source + offset))


@no_runtime_helper
def union_rows(state: KernelState, out_row: int, left_row: int, right_row: int) -> None:
    """Write the union of `left_row` and `right_row` to `out_row`."""
    out, left, right = (
        _get_row_address(state, out_row),
        _get_row_address(state, left_row),
        _get_row_address(state, right_row),
    )
    for offset in range(0, state.row_bytes, VECTOR_BYTES):
        store_vector(out + offset, load_vector(left + offset) | load_vector(right + offset))


@no_runtime_helper
def copy_without_lacunae(state: KernelState, out_row: int, row: int) -> None:
    """Copy `row` to `out_row`, emptying each set of all states: in a Fitch join it has no effect."""
    out, source = _get_row_address(state, out_row), _get_row_address(state, row)
    for block in range(state.block_count):
        byte_count = state.blocks[block].vector_count * VECTOR_BYTES
        non_lacuna_mask = make_zero_vector()
        for offset in range(0, byte_count, VECTOR_BYTES):
            non_lacuna_mask = non_lacuna_mask | invert_bits(load_vector(source + offset))
        if block < state.folded_block_count:
            non_lacuna_mask = fold_words(non_lacuna_mask)
        for offset in range(0, byte_count, VECTOR_BYTES):
            store_vector(out + offset, load_vector(source + offset) & non_lacuna_mask)
        out, source = out + byte_count, source + byte_count


@no_runtime_inline
def find_conflicting_units(
    state: KernelState, offset: int, block: int, left_row: int, right_row: int, third_row: int
) -> BitVector:
    """Find the units that need a step when a subtree is attached to the edge between two others.

    Args:
        state: Engine state.
        offset: Byte offset of `block` within a row.
        block: Index of the block to examine.
        left_row: Subtree at one end of the edge.
        right_row: Subtree at the other end.
        third_row: Subtree to attach.

    Returns:
        A mask with one bit per unit of the block.
    """
    left, right, third_address = (
        _get_row_address(state, left_row),
        _get_row_address(state, right_row),
        _get_row_address(state, third_row),
    )
    pair_overlap, triple_overlap, union_overlap = make_zero_vector(), make_zero_vector(), make_zero_vector()
    for _ in range(state.blocks[block].vector_count):
        first_set, second_set, third_set = (
            load_vector(left + offset),
            load_vector(right + offset),
            load_vector(third_address + offset),
        )
        pair_overlap = pair_overlap | (first_set & second_set)
        triple_overlap = triple_overlap | (first_set & second_set & third_set)
        union_overlap = union_overlap | ((first_set | second_set) & third_set)
        offset += VECTOR_BYTES
    if block < state.folded_block_count:
        pair_overlap, triple_overlap, union_overlap = (
            fold_words(pair_overlap),
            fold_words(triple_overlap),
            fold_words(union_overlap),
        )
    return invert_bits(triple_overlap | clear_bits(union_overlap, pair_overlap))


@no_runtime_helper
def needs_change(state: KernelState, edge: int) -> bool:
    """Return whether the inner branch `edge` has a change in every most parsimonious reconstruction.

    That holds if, at some unit, the two subtrees at each end share states that neither subtree at the
    other end allows.
    """
    twin = state.twin[edge]
    a, b = (
        _get_row_address(state, state.twin[state.next[edge]]),
        _get_row_address(state, state.twin[state.next[state.next[edge]]]),
    )
    c, d = (
        _get_row_address(state, state.twin[state.next[twin]]),
        _get_row_address(state, state.twin[state.next[state.next[twin]]]),
    )
    state.operation_count += 1
    offset = 0
    for block in range(state.block_count - (state.forbidden_count > 0)):
        near_overlap, far_overlap, cross_overlap = make_zero_vector(), make_zero_vector(), make_zero_vector()
        for _ in range(state.blocks[block].vector_count):
            first_set, second_set, third_set, fourth_set = (
                load_vector(a + offset),
                load_vector(b + offset),
                load_vector(c + offset),
                load_vector(d + offset),
            )
            near_overlap = near_overlap | (first_set & second_set)
            far_overlap = far_overlap | (third_set & fourth_set)
            cross_overlap = (
                cross_overlap
                | (first_set & second_set & (third_set | fourth_set))
                | (third_set & fourth_set & (first_set | second_set))
            )
            offset += VECTOR_BYTES
        if block < state.folded_block_count:
            near_overlap, far_overlap, cross_overlap = (
                fold_words(near_overlap),
                fold_words(far_overlap),
                fold_words(cross_overlap),
            )
        if is_nonzero(clear_bits(near_overlap & far_overlap, cross_overlap)):
            return True
    return False


@no_runtime_helper
def assign_states(state: KernelState, out_row: int, row: int, parent_row: int) -> None:
    """Write one state per unit to `out_row`: that of `parent_row` if `row` allows it, else its lowest."""
    out, node_address, parent = (
        _get_row_address(state, out_row),
        _get_row_address(state, row),
        _get_row_address(state, parent_row),
    )
    for block in range(state.block_count):
        byte_count = state.blocks[block].vector_count * VECTOR_BYTES
        is_folded = block < state.folded_block_count
        intersection_mask = _find_intersections(node_address, parent, byte_count, is_folded)
        assigned_mask = make_zero_vector()
        for offset in range(0, byte_count, VECTOR_BYTES):
            candidate_states = load_vector(node_address + offset)
            candidate_states = clear_bits(
                (candidate_states & load_vector(parent + offset))
                | clear_bits(candidate_states, intersection_mask),
                assigned_mask,
            )
            if is_folded:
                candidate_states = clear_bits(candidate_states, compute_prefix_or(candidate_states))
            store_vector(out + offset, candidate_states)
            assigned_mask = assigned_mask | (fold_words(candidate_states) if is_folded else candidate_states)
        out, node_address, parent = out + byte_count, node_address + byte_count, parent + byte_count

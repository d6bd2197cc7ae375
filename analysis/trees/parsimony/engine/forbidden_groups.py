"""Penalties for forbidden groups, computed incrementally like the length of a move.

Each group is a binary unit, with one state inside the group and the other outside. A tree contains the
group if and only if that unit has exactly one step. A set of groups is a bit mask in one word.
"""

from analysis.core.jit import no_runtime_helper, no_runtime_inline
from analysis.trees.parsimony.engine.simd import VECTOR_BYTES, load_word
from analysis.trees.parsimony.engine.state import KernelState


@no_runtime_inline
def _compute_step_mask(state: KernelState, left_row: int, right_row: int) -> int:
    """Return the mask of the groups that gain a step when `left_row` and `right_row` are joined."""
    block_address = state.state_sets_address + state.row_bytes - 2 * VECTOR_BYTES
    left, right = block_address + left_row * state.row_bytes, block_address + right_row * state.row_bytes
    outgroup_overlap = load_word(left) & load_word(right)
    return ~(outgroup_overlap | (load_word(left + VECTOR_BYTES) & load_word(right + VECTOR_BYTES)))


@no_runtime_helper
def update_forbidden_steps(state: KernelState, left_row: int, right_row: int, sign: int) -> None:
    """Add `sign` (1 or -1) times the steps of joining `left_row` and `right_row` to `forbidden_steps`."""
    step_mask = _compute_step_mask(state, left_row, right_row)
    for group in range(state.forbidden_count):
        state.forbidden_steps[group] += sign * ((step_mask >> group) & 1)


@no_runtime_helper
def record_cut(state: KernelState, cut_edge: int) -> None:
    """Set `state.one_step_mask` and `state.zero_step_mask` for the tree cut at `cut_edge`."""
    step_mask = _compute_step_mask(state, cut_edge, state.twin[cut_edge])
    state.one_step_mask = state.zero_step_mask = 0
    for group in range(state.forbidden_count):
        steps = state.forbidden_steps[group] - ((step_mask >> group) & 1)
        state.one_step_mask |= (steps == 1) << group
        state.zero_step_mask |= (steps == 0) << group


@no_runtime_helper
def compute_join_penalty(state: KernelState, left_row: int, right_row: int) -> int:
    """Return the penalty of the tree that rejoins the last `record_cut` at `left_row` and `right_row`."""
    present_mask = state.zero_step_mask | (
        state.one_step_mask & ~_compute_step_mask(state, left_row, right_row)
    )
    penalty = 0
    while present_mask:
        present_mask &= present_mask - 1
        penalty += state.penalty
    return penalty

"""The engine state: one numpy record with all kernel data, so that a call passes a single pointer.

The tree is unrooted and stored as half-edges. Witness t is half-edge t; inner node k has half-edges
`tip_count` + 3k, + 1 and + 2. `twin` maps a half-edge to the other half of its edge, and `next` to the next
half-edge of its node. "The subtree of h" is the part of the tree on h's side of its edge. Row h of the state
sets is the Fitch set of that subtree, so any edge can be the root, and a move only recomputes the rows that
it changes.

Throughout the engine, `state` is one record of STATE_DTYPE, a parameter named `*edge` is a half-edge index,
and one named `*row` is a row index into the state sets.
"""

from typing import Any

import numpy as np

from analysis.core.jit import no_runtime_inline
from analysis.core.limits import MAX_UNITS, MAX_WITNESSES
from analysis.trees.parsimony.bit_packing import MAX_FORBIDDEN_GROUPS

type KernelState = Any

MAX_HALF_EDGES = 4 * MAX_WITNESSES + 8
MAX_SITES = 2 * MAX_WITNESSES + 8
MAX_BLOCKS = (MAX_UNITS + MAX_WITNESSES) // 64 + 3
MAX_MOVES = 1 << 16
NOISE_TABLE_SIZE = 1 << 11
UNLIMITED = 1 << 61

STATE_DTYPE = np.dtype(
    [
        ("tip_count", "i8"),
        ("length", "i8"),
        # Row operations performed so far. All work budgets are measured by this counter.
        ("operation_count", "i8"),
        ("rng_state", "u8"),
        # Addresses of the state sets and weight layers; `bit_packing` describes their layout.
        ("state_sets_address", "i8"),
        ("layers_address", "i8"),
        ("row_bytes", "i8"),
        ("block_count", "i8"),
        # The first `folded_block_count` blocks are folded.
        ("folded_block_count", "i8"),
        ("blocks", [("vector_count", "i8"), ("layer_count", "i8")], MAX_BLOCKS),
        # Forbidden groups are the zero-weight units of the last block. A group with exactly one step is
        # present in the tree, and adds `penalty` to its length.
        ("forbidden_count", "i8"),
        ("penalty", "i8"),
        ("forbidden_steps", "i8", MAX_FORBIDDEN_GROUPS),
        # Bit masks of the forbidden groups with one and zero steps in both halves of a cut tree together.
        ("one_step_mask", "i8"),
        ("zero_step_mask", "i8"),
        ("twin", "i8", MAX_HALF_EDGES),
        ("next", "i8", MAX_HALF_EDGES),
        ("is_stale", "u1", MAX_HALF_EDGES),
        ("stack", "i8", MAX_HALF_EDGES),
        ("traversal", "i8", MAX_HALF_EDGES),
        # Scratch space; its meaning depends on the running kernel.
        ("edge_scratch", "i8", MAX_HALF_EDGES),
        # Witness count of each subtree, as of the last `recompute_subtree_unions`.
        ("subtree_size", "i8", MAX_HALF_EDGES),
        # A random key for each witness; for an inner half-edge, the sum of the keys in its subtree.
        ("subtree_key", "u8", MAX_HALF_EDGES),
        # Reconnection sites and candidate moves of the current cut; see `tbr`. A delta is a length change.
        ("site_count", "i8"),
        ("far_origin", "i8"),
        ("site_edge", "i8", MAX_SITES),
        ("site_parent", "i8", MAX_SITES),
        ("site_delta", "i8", MAX_SITES),
        ("shortlist", "i8", MAX_SITES),
        ("move_count", "i8"),
        ("move_near_site", "i8", MAX_MOVES),
        ("move_far_site", "i8", MAX_MOVES),
        ("move_delta", "i8", MAX_MOVES),
        # Quantiles of the Gumbel distribution.
        ("gumbel_noise", "f8", NOISE_TABLE_SIZE),
    ],
    align=True,
)


def count_rows(tip_count: int) -> int:
    """Count the state set rows: one per half-edge, one scratch row, two per site, one union per half-edge."""
    return 12 * tip_count + 2


@no_runtime_inline
def get_scratch_row(state: KernelState) -> int:
    """Return the row reserved for temporary results."""
    return 4 * state.tip_count


@no_runtime_inline
def get_inward_row(state: KernelState, site: int) -> int:
    """Return the row for the state set of the part of the tree between `site` and the cut."""
    return 4 * state.tip_count + 1 + 2 * site


@no_runtime_inline
def get_site_row(state: KernelState, site: int) -> int:
    """Return the row for the state set of one half of the cut tree, rooted at `site`."""
    return 4 * state.tip_count + 2 + 2 * site


@no_runtime_inline
def get_union_row(state: KernelState, edge: int) -> int:
    """Return the row for the union of all witness states in the subtree of `edge`, excluding lacunae."""
    return 8 * state.tip_count + 2 + edge


@no_runtime_inline
def count_half_edges(state: KernelState) -> int:
    """Return the number of half-edges in a complete tree."""
    return 4 * state.tip_count - 6


@no_runtime_inline
def mix_bits(value: np.uint64) -> np.uint64:
    """Hash `value` with the output function of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@no_runtime_inline
def draw_integer(state: KernelState, upper_bound: int) -> int:
    """Return a random integer in [0, `upper_bound`), and advance `state.rng_state`."""
    state.rng_state += np.uint64(0x9E3779B97F4A7C15)
    return (np.int64(mix_bits(state.rng_state) >> np.uint64(33)) * upper_bound) >> 31  # type: ignore[return-value]

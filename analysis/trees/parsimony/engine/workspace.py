"""The Python interface to the kernels: one tree over packed units, and the memory of its state."""

from collections.abc import Callable, Sequence

import numpy as np

from analysis.core.arrays import Int64Array, UInt64Array
from analysis.trees.aligned_arrays import allocate_aligned_zeros
from analysis.trees.parsimony.bit_packing import PackedCharacters
from analysis.trees.parsimony.engine import plateau, tbr, topology, tree_fusion
from analysis.trees.parsimony.engine.state import MAX_SITES, NOISE_TABLE_SIZE, STATE_DTYPE, count_rows
from analysis.trees.store import FORK, WEAK_FORK, TreeCodes

# Lengths are integers, so at this temperature no move lengthens the tree.
MIN_TEMPERATURE = 0.01

_GUMBEL_QUANTILES = -np.log(-np.log((np.arange(NOISE_TABLE_SIZE) + 0.5) / NOISE_TABLE_SIZE))
# A fixed seed gives a tree the same hash in every process.
_WITNESS_KEYS = np.random.default_rng(1).integers(
    1 << 64, size=STATE_DTYPE["subtree_key"].shape, dtype=np.uint64
)
# Maximum work between two heartbeats, assuming that every cut visits every edge.
_WORK_PER_CALL = 5 * 10**8


class Workspace:
    """Owns an engine state. Lengths cover only the packed units, in their integer weights.

    "Links" are a copy of `state.twin`, shape (2 * edge_count,), which defines the topology.

    Args:
        packed_characters: The units on which trees are scored.
        rng: The source of all random choices; it also seeds the kernels' generator.
    """

    def __init__(self, packed_characters: PackedCharacters, rng: np.random.Generator) -> None:
        self.packed_characters = packed_characters
        self.rng = rng
        self.tip_count, word_count = packed_characters.state_sets.shape
        self.edge_count = 2 * self.tip_count - 3
        # Called between the kernel calls of a long operation, so that cancellation is detected.
        self.heartbeat: Callable[[], None] = lambda: None
        self._cuts_per_call = max(_WORK_PER_CALL // (2 * self.edge_count * packed_characters.row_cost), 1)
        # The state stores raw addresses of these two arrays, so they must stay alive as long as it does.
        self._state_sets = allocate_aligned_zeros(count_rows(self.tip_count), word_count, np.uint64)
        self._state_sets[: self.tip_count] = packed_characters.state_sets
        self._weight_layers = packed_characters.weight_layers.copy()

        self.state = state = np.zeros(1, dtype=STATE_DTYPE)[0]
        state["tip_count"] = self.tip_count
        state["state_sets_address"], state["layers_address"] = (
            self._state_sets.ctypes.data,
            self._weight_layers.ctypes.data,
        )
        state["row_bytes"] = 8 * word_count
        state["block_count"], state["folded_block_count"] = (
            len(packed_characters.blocks),
            packed_characters.folded_block_count,
        )
        state["blocks"][: len(packed_characters.blocks)] = list(packed_characters.blocks)
        state["forbidden_count"], state["penalty"] = (
            packed_characters.forbidden_count,
            packed_characters.penalty,
        )
        inner_edges = np.arange(3 * (self.tip_count - 2))
        state["next"][self.tip_count + inner_edges] = (
            self.tip_count + inner_edges - inner_edges % 3 + (inner_edges + 1) % 3
        )
        state["rng_state"] = rng.integers(1 << 63)
        state["subtree_key"][: self.tip_count] = _WITNESS_KEYS[: self.tip_count]
        state["gumbel_noise"] = _GUMBEL_QUANTILES
        self._links = state["twin"][: 2 * self.edge_count]
        self._scratch = np.empty((tree_fusion.SCRATCH_ROW_COUNT, 2 * self.edge_count), dtype=np.int64)

    @property
    def length(self) -> int:
        return int(self.state["length"]) - self.packed_characters.baseline_length

    @property
    def work(self) -> int:
        """Operation count scaled to approximate nanoseconds. Unlike elapsed time, it is deterministic."""
        return int(self.state["operation_count"]) * self.packed_characters.row_cost

    def get_state_sets(self, half_edges: Int64Array) -> UInt64Array:
        """Return the state sets of the subtrees of `half_edges`, shape (len(half_edges), word_count)."""
        return self._state_sets[half_edges]

    def copy_links(self) -> Int64Array:
        return self._links.copy()

    def restore_links(self, links: Int64Array) -> None:
        self._links[:] = links
        topology.recompute_state_sets(self.state)

    def encode_tree(self) -> TreeCodes:
        code = np.empty(self.edge_count, dtype=np.int16)
        plateau.encode_tree(self.state, code)
        return code

    def encode_tbr_collapsed(self) -> TreeCodes:
        """Return the tree code, with WEAK_FORK for every branch that a zero-cost TBR move crosses."""
        code = np.empty(self.edge_count, dtype=np.int16)
        plateau.encode_tbr_collapsed(self.state, code)
        return code

    def encode_consensus(self, codes: Sequence[TreeCodes]) -> TreeCodes:
        """Return the last of the equally short `codes`, with FORK only for groups that are FORK in all."""
        common_keys = None
        for code in codes:
            self.load_tree(code)
            collapsed_code = self.encode_tbr_collapsed()
            keys = self.state["subtree_key"][self.state["traversal"][: self.edge_count]]
            common_keys = (
                keys[collapsed_code == FORK]
                if common_keys is None
                else np.intersect1d(common_keys, keys[collapsed_code == FORK])
            )
            collapsed_code[(collapsed_code == FORK) & ~np.isin(keys, common_keys)] = WEAK_FORK
            self.heartbeat()
        return collapsed_code

    def load_tree(self, code: TreeCodes) -> None:
        plateau.decode_tree(self.state, code)

    def build_random_addition_tree(self) -> None:
        tbr.run_stepwise_addition(self.state, self.rng.permutation(self.tip_count))

    def swap_branches(
        self, sweep_count: float, cost_limit: float, temperature: float = 0, max_site_count: int = MAX_SITES
    ) -> None:
        """Cut random edges and draw a TBR move for each cut.

        Args:
            sweep_count: Number of cuts per edge; may be fractional.
            cost_limit: Length increase, in median unit weights, beyond which a site is not expanded.
            temperature: In median unit weights. At 0, no move lengthens the tree.
            max_site_count: Approximate limit on the sites tried in each half of the cut tree.
        """
        step_weight = float(self.packed_characters.median_weight)
        cut_count = round(sweep_count * self.edge_count) or 1
        for offset in range(0, cut_count, self._cuts_per_call):
            batch_size = min(cut_count - offset, self._cuts_per_call)
            tbr.swap_branches(
                self.state,
                batch_size,
                max(temperature * step_weight, MIN_TEMPERATURE),
                int(cost_limit * step_weight),
                max_site_count,
            )
            self.heartbeat()

    def run_tbr_pass(self) -> None:
        """Run one pass of exhaustive TBR."""
        batch_size = max(self._cuts_per_call // 16, 1)
        for start_edge in range(0, 2 * self.edge_count, batch_size):
            tbr.run_tbr_pass(self.state, start_edge, min(start_edge + batch_size, 2 * self.edge_count))
            self.heartbeat()

    def fuse_tree(self, donor_links: Int64Array) -> None:
        tree_fusion.fuse_trees(self.state, donor_links, self._scratch)

    def ignore_units(self, fraction: float) -> None:
        """Set the weight of a random `fraction` of the units to zero, and restore all other weights."""
        active_mask = self.rng.random((len(self.packed_characters.blocks), 256)) >= fraction
        masks = np.packbits(active_mask, axis=1).view(np.uint64)[self.packed_characters.layer_block_indices]
        masks[self.packed_characters.weight_layers[:, 4] == self.packed_characters.penalty] = ~np.uint64(0)
        self._weight_layers[:, :4] = self.packed_characters.weight_layers[:, :4] & masks
        topology.recompute_state_sets(self.state)

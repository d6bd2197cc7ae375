"""Search for the most compatible trees: a ratchet (Nixon 1999), then random walks among the best trees."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import BoolArray, FloatArray
from analysis.core.progress import Monitor
from analysis.trees.compatibility.criterion import Criterion
from analysis.trees.compatibility.spr import (
    COST_ROW_COUNT,
    FIRST_STEP_ROW,
    FURTHER_STEP_ROW,
    MASK_WORDS,
    regraft_subtrees,
)
from analysis.trees.consensus import InternalBranches
from analysis.trees.parsimony.bit_packing import SLOTS_PER_BLOCK, pack_characters
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.store import FORK, TreeCodes

# Work is the number of words that moves would combine if they recomputed every state set.
# 10**9 takes at most about a second.
_WORK_PER_CALL = 3 * 10**8
_COLLECTION_WORK = 4 * 10**8
_MIN_CYCLES = 3
_MIN_SAMPLES = 100
_MAX_START_TREES = 10
_TIE_BREAK_WEIGHT = 0.01


class OptimalTrees(NamedTuple):
    # Shape (tree_count, edge_count). The tree with the most frequent groups comes first.
    codes: TreeCodes
    # Shape (tree_count, informative_unit_count).
    incompatible_mask: BoolArray
    # True if the walks were still finding new trees when they stopped.
    is_sample: bool


class CompatibilitySearch:
    def __init__(self, criterion: Criterion, rng: np.random.Generator, monitor: Monitor) -> None:
        self._rng, self._monitor, self._progress = rng, monitor, 0.0
        characters = criterion.characters
        self._weights, self._required_mask = characters.weights, criterion.required_mask
        self._costs = self._weights.astype(np.float64)
        packed_characters = pack_characters(
            replace(characters, weights=np.ones_like(self._weights)), merge_duplicates=False
        )
        self._workspace, self._slots = Workspace(packed_characters, rng), packed_characters.slots
        self._tip_count = self._workspace.tip_count
        self._min_steps, self._extra_steps = np.zeros(
            (2, SLOTS_PER_BLOCK * len(packed_characters.blocks)), dtype=np.int64
        )
        self._min_steps[self._slots] = characters.min_steps
        self._slot_costs = np.zeros((COST_ROW_COUNT, len(self._extra_steps)))
        self._masks = np.zeros(MASK_WORDS * (len(packed_characters.blocks) + 1), dtype=np.uint64)
        state_counts = np.sort((characters.attestation > 0).sum(axis=1))
        self._work_per_move = 3 * self._tip_count * (int(state_counts[::-64].sum()) + 4)
        self._work = 0

    def run_ratchet(
        self, initial_code: TreeCodes, max_idle_cycles: int, budget: int
    ) -> tuple[int, list[TreeCodes]]:
        """Improve `initial_code` until `max_idle_cycles` bring no improvement or the work exceeds `budget`.

        Returns:
            The lowest total weight of incompatible units, and up to _MAX_START_TREES trees with that score.
        """
        workspace, moves_per_sweep = self._workspace, 3 * self._tip_count
        workspace.load_tree(initial_code)
        # A unit is incompatible with most trees, so further steps are costed at first to give a gradient.
        self._apply_moves(self._costs, self._costs * self._rng.random(), moves_per_sweep)
        best_score = self._find_local_optimum()
        best_codes, idle_cycles, cycle_count = [self._encode_tree()], 0, 0
        while (
            best_score
            and idle_cycles < max_idle_cycles
            and (self._work < budget or cycle_count < _MIN_CYCLES)
        ):
            cycle_count += 1
            self._progress = min(self._work / budget, 1)
            workspace.load_tree(best_codes[-1])
            costs = self._perturb_costs()
            self._apply_moves(costs, costs * self._rng.choice([0.1, 0.5, 1]), moves_per_sweep)
            score = self._find_local_optimum()
            idle_cycles += 1
            if score < best_score:
                best_score, best_codes, idle_cycles = score, [], 0
            if score == best_score:
                best_codes.append(self._encode_tree())
        return best_score, best_codes[-_MAX_START_TREES:]

    def collect_optimal_trees(self, initial_codes: Sequence[TreeCodes], max_trees: int) -> OptimalTrees:
        """Collect up to `max_trees` equally good trees by random walks, which are uniform in the limit."""
        walk_states = list(initial_codes)
        full_mask, zero_costs = np.ones(self._tip_count, dtype=bool), np.zeros_like(self._costs)
        max_samples = max(_COLLECTION_WORK // (self._work_per_move * self._tip_count), _MIN_SAMPLES)
        trees: dict[bytes, tuple[TreeCodes, BoolArray, list[int]]] = {}
        best_score, sample_count, last_discovery_index = None, 0, 0
        while (
            (is_incomplete := sample_count - last_discovery_index < 200 + 3 * len(trees))
            and len(trees) < max_trees
            and sample_count < max_samples
        ):
            self._progress = max(sample_count / max_samples, len(trees) / max_trees)
            batch: list[tuple[TreeCodes, BoolArray]] = []
            for sample_index in range(sample_count, sample_count + _MIN_SAMPLES):
                self._workspace.load_tree(walk_states[sample_index % len(walk_states)])
                score = self._apply_moves(self._costs, zero_costs, self._tip_count)
                code = walk_states[sample_index % len(walk_states)] = self._encode_tree()
                if best_score is None or score < best_score:
                    best_score, batch, trees = score, [], {}
                if score == best_score:
                    batch.append((code, self._incompatible_mask))
            sample_count += _MIN_SAMPLES
            if not batch:
                continue
            keys = (
                InternalBranches(np.array([code for code, _ in batch]))
                .compute_keys(full_mask)
                .reshape(len(batch), -1)
            )
            for (code, incompatible_mask), groups in zip(batch, np.sort(keys), strict=True):
                if groups.tobytes() not in trees and len(trees) < max_trees:
                    trees[groups.tobytes()], last_discovery_index = (
                        (code, incompatible_mask, groups.tolist()),
                        sample_count,
                    )
        group_counts = Counter(group for *_, groups in trees.values() for group in groups)
        ranked_trees = sorted(trees.values(), key=lambda tree: -sum(map(group_counts.__getitem__, tree[2])))
        return OptimalTrees(
            np.array([tree[0] for tree in ranked_trees]),
            np.array([tree[1] for tree in ranked_trees]),
            is_incomplete,
        )

    def _encode_tree(self) -> TreeCodes:
        """Encode the current tree as fully resolved, with no WEAK_FORK."""
        return np.maximum(self._workspace.encode_tree(), FORK)

    @property
    def _incompatible_mask(self) -> BoolArray:
        return self._extra_steps[self._slots] > 0

    def _perturb_costs(self) -> FloatArray:
        """Return costs that upweight a few incompatible units and zero a random subset of the others."""
        self._apply_moves(self._costs, self._costs, 0)
        rng, incompatible_indices = self._rng, np.flatnonzero(self._incompatible_mask)
        costs = self._costs * (rng.random(len(self._costs)) > rng.uniform(0, 0.4))
        # Units with fewer extra steps are more likely to be upweighted.
        priorities = (
            rng.exponential(size=len(incompatible_indices))
            * self._extra_steps[self._slots[incompatible_indices]] ** 2
        )
        upweighted_units = incompatible_indices[
            np.argsort(priorities)[: rng.integers(1, 4 + len(incompatible_indices) // 30)]
        ]
        costs[incompatible_indices] *= 0.1
        costs[upweighted_units] = self._costs[upweighted_units] * rng.choice([3, 10, 100])
        return costs

    def _find_local_optimum(self) -> int:
        further_step_costs = self._costs * np.where(self._required_mask, 0.5, _TIE_BREAK_WEIGHT)
        previous_score, score = None, self._apply_moves(self._costs, further_step_costs, 3 * self._tip_count)
        while previous_score is None or score < previous_score:
            previous_score, score = (
                score,
                self._apply_moves(self._costs, further_step_costs, 2 * self._tip_count),
            )
        return score

    def _apply_moves(
        self, first_step_costs: FloatArray, further_step_costs: FloatArray, move_count: int
    ) -> int:
        """Regraft `move_count` random subtrees, and return the total weight of the incompatible units."""
        self._slot_costs[FIRST_STEP_ROW, self._slots] = first_step_costs
        self._slot_costs[FURTHER_STEP_ROW, self._slots] = further_step_costs
        batch_size = max(_WORK_PER_CALL // self._work_per_move, 1)
        for offset in range(0, max(move_count, 1), batch_size):
            self._monitor(self._progress)
            batch_moves = min(batch_size, move_count - offset)
            regraft_subtrees(
                self._workspace.state,
                batch_moves,
                self._min_steps,
                self._extra_steps,
                self._slot_costs,
                self._masks,
            )
        self._work += move_count * self._work_per_move
        return int(self._weights[self._incompatible_mask].sum())

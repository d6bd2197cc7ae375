"""Collection of the trees that are as short as the best ones found."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from analysis.trees.parsimony.engine import branch_and_bound, plateau
from analysis.trees.parsimony.engine.replicate import Replicate
from analysis.trees.parsimony.engine.state import UNLIMITED
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.options import ParsimonyOptions
from analysis.trees.parsimony.planner import BUDGET_BY_EFFORT, STREAM_COUNT, limit_work_to_deadline
from analysis.trees.store import TreeCodes

_WALK_STEPS = 20
_WALK_SWEEPS = 0.15
_WALK_COST_LIMIT = 2
_WALK_MAX_SITES = 24
# A walk ends once fewer than this fraction of its steps find a new tree.
_MIN_DISCOVERY_RATE = 0.25
_MAX_PERTURBATIONS = 300
_PERTURBATION_TEMPERATURES = (0, 0.3, 0.6)
MAX_PROBES = 500
# Stream outcomes are serialised as text, so most of a huge collection is found in the "gather" stage instead.
_MAX_STREAM_CELLS = 30_000_000

# (hash, code) pairs found by the streams.
type HashedTrees = Iterable[tuple[int, TreeCodes]]


class _ShorterTreeError(Exception):
    """The workspace holds a tree shorter than those being collected."""


class TreeCollector:
    """Collects distinct, equally short trees within a work budget.

    Args:
        workspace: Must contain every witness.
        options: Supplies `max_trees` and `effort`.
        deadline: Value of `time.time()` at which collection stops.
        report_progress: Receives the completed fraction and the length of the trees.
        is_single_stream: Use only one stream's share of the capacity and the budget.
    """

    def __init__(
        self,
        workspace: Workspace,
        options: ParsimonyOptions,
        deadline: float,
        report_progress: Callable[[float, int], None],
        *,
        is_single_stream: bool = False,
    ) -> None:
        self.workspace, self.max_trees, self.deadline, self.report_progress = (
            workspace,
            options.max_trees,
            deadline,
            report_progress,
        )
        budget = BUDGET_BY_EFFORT[options.effort]
        self.length = UNLIMITED
        # True when no further tree of this length is reachable from those stored.
        self.is_complete = False
        self.timed_out = False
        # Trees beyond `max_trees` reveal truncation, and still count towards the strict consensus.
        self._capacity = max(self.max_trees, budget.min_trees) + 1
        self._budget = budget.collection_work * max(self.max_trees, 10_000) // 10_000
        self._exact_search_work = budget.exact_search_work
        if is_single_stream:
            # Add 1%, because streams find some of the same trees.
            max_count = min(self._capacity, _MAX_STREAM_CELLS // workspace.edge_count)
            self.max_trees = self._capacity = max_count // STREAM_COUNT + max_count // 100
            self._budget //= STREAM_COUNT
        self._probe_budget = self._budget // 6
        self._walk_budget = self._budget // 2
        self._codes = np.empty((self._capacity, workspace.edge_count), dtype=np.int16)
        self._hash_table = np.zeros(2 * self._capacity + 2, dtype=np.int64)
        self._start_codes: Sequence[TreeCodes] = ()
        # A stream records each tree's hash, so that merging the streams does not have to reload the trees.
        self.hashes: list[int] = []
        self._is_single_stream = is_single_stream

    @property
    def codes(self) -> TreeCodes:
        return self._codes[: min(self._tree_count, self.max_trees)]

    @property
    def _tree_count(self) -> int:
        return int(self._hash_table[0])

    @property
    def _has_many_trees(self) -> bool:
        return self._tree_count >= self._capacity // 4

    def enumerate_shortest_trees(self, length: int) -> bool:
        """Enumerate trees of `length` by branch and bound; return whether budget and capacity sufficed."""
        self.length = length
        self.workspace.heartbeat = lambda: self.report_progress(0, length)
        work = limit_work_to_deadline(self._exact_search_work, self.deadline)
        is_finished = branch_and_bound.collect_shortest_trees(
            self.workspace, length, self._codes, self._hash_table, work
        )
        self._start_codes = [self._codes[0]]
        self.is_complete = is_finished and self._tree_count <= self.max_trees
        return is_finished and self._tree_count < self._capacity

    def reset_trees(self, start_codes: Sequence[TreeCodes]) -> None:
        self._start_codes = start_codes
        self._hash_table[:] = 0
        self.hashes.clear()
        for code in start_codes:
            self.workspace.load_tree(code)
            self.length = self.workspace.length
            self._add_current_tree()

    def collect_islands(
        self, start_codes: Sequence[TreeCodes], hashed_trees: HashedTrees = (), spent_work: int = 0
    ) -> None:
        """Collect all trees reachable by zero-cost TBR moves, restarting from any shorter tree found.

        Args:
            start_codes: Equally short trees to start from.
            hashed_trees: Trees that the streams have already reached from `start_codes`.
            spent_work: The streams' total work, which counts against the budget.
        """
        self._walk_budget += self.workspace.work - spent_work
        half_budget = self._budget // 2
        self._budget += self.workspace.work
        self._restart_walks(start_codes, hashed_trees)
        self._budget -= spent_work if self._has_many_trees else min(spent_work, half_budget)
        while True:
            try:
                self.is_complete = self._explore_islands() and self._tree_count <= self.max_trees
                return
            except _ShorterTreeError:
                self._restart_walks([self.workspace.encode_tree()])

    def walk_islands(self, start_codes: Sequence[TreeCodes]) -> bool:
        """Run one stream's random walks; return whether they were cut off while still finding new trees."""
        self._restart_walks(start_codes)
        return self._tree_count == self._capacity or self.workspace.work >= self._walk_budget

    def sample_probe_trees(self, max_count: int = MAX_PROBES) -> TreeCodes:
        """Sample up to `max_count` distant, equally short trees, with zero-cost TBR branches marked weak.

        They reveal which groups of an incomplete collection the uncollected trees would break.
        """
        workspace = self.workspace
        work_limit = workspace.work + self._probe_budget
        probes: list[TreeCodes] = []
        walk_states = list(self._start_codes)
        for index in range(max_count):
            workspace.load_tree(walk_states[index % len(walk_states)])
            if index >= len(walk_states):
                if not self.is_complete:
                    self._run_search_cycle(index)
                workspace.swap_branches(2, _WALK_COST_LIMIT)
            if workspace.length == self.length:
                walk_states[index % len(walk_states)] = workspace.encode_tree()
                probes.append(workspace.encode_tbr_collapsed())
            self.report_progress(1, self.length)
            if workspace.work > work_limit or time.time() > self.deadline:
                break
        return np.array(probes)

    def _run_search_cycle(self, cycle: int) -> None:
        """Run one `Replicate` cycle, which reaches islands that zero-cost moves cannot."""
        replicate = Replicate(self.workspace, cycle_count=cycle, last_improved_cycle=cycle)
        replicate.run_cycle()
        self.workspace.restore_links(replicate.best_links)

    @property
    def overflow_codes(self) -> TreeCodes:
        """The trees found beyond `max_trees`."""
        return self._codes[self.max_trees : self._tree_count]

    def _restart_walks(self, start_codes: Sequence[TreeCodes], hashed_trees: HashedTrees = ()) -> None:
        while True:
            self.reset_trees(start_codes)
            try:
                self._import_trees(hashed_trees)
                self._run_random_walks()
                return
            except _ShorterTreeError:
                start_codes, hashed_trees = [self.workspace.encode_tree()], ()

    def _add_current_tree(self) -> None:
        self._check_length()
        plateau.add_unique_tree(self.workspace.state, self._codes, self._hash_table)
        if self._is_single_stream and len(self.hashes) < self._tree_count:
            self.hashes.append(plateau.encode_tree(self.workspace.state, self._codes[len(self.hashes)]))

    def _import_trees(self, hashed_trees: HashedTrees) -> None:
        """Insert `hashed_trees` with the same probing scheme as `plateau.add_unique_tree`."""
        hash_table = self._hash_table.data
        slot_count = len(hash_table) - 1
        for digest, code in hashed_trees:
            slot = digest % slot_count + 1
            while hash_table[slot] not in (0, digest):
                slot = slot % slot_count + 1
            if not hash_table[slot] and hash_table[0] < self._capacity:
                self._codes[hash_table[0]], hash_table[slot] = code, digest
                hash_table[0] += 1

    def _check_length(self) -> None:
        if self.workspace.length < self.length:
            raise _ShorterTreeError

    def _should_continue(self) -> bool:
        self.report_progress(
            min(max(self._tree_count / self._capacity, self.workspace.work / self._budget), 1), self.length
        )
        self.timed_out = time.time() > self.deadline
        return self._tree_count < self._capacity and self.workspace.work < self._budget and not self.timed_out

    def _run_random_walks(self) -> None:
        """Run random walks from all start trees in rotation, so that a sample covers every island."""
        workspace = self.workspace
        walk_states = list(self._start_codes)
        while walk_states and self._should_continue():
            # With too many trees to expand them all, a stream spends the expansion budget on walks too.
            if workspace.work >= self._walk_budget and not (self._is_single_stream and self._has_many_trees):
                return
            workspace.load_tree(walk_states.pop(0))
            previous_count = self._tree_count
            for _ in range(_WALK_STEPS):
                workspace.swap_branches(_WALK_SWEEPS, _WALK_COST_LIMIT, max_site_count=_WALK_MAX_SITES)
                self._add_current_tree()
            if self._tree_count - previous_count >= _MIN_DISCOVERY_RATE * _WALK_STEPS:
                walk_states.append(workspace.encode_tree())

    def _explore_islands(self) -> bool:
        """Alternate expansion and perturbation until neither finds a new tree; return False if cut off."""
        expanded_count = 0
        while expanded_count < self._tree_count:
            if not self._expand_neighbours(expanded_count):
                return False
            expanded_count = self._tree_count
            self._perturb_trees()
        return True

    def _perturb_trees(self) -> None:
        """Drift from stored trees and re-optimise, to find other resolutions of them and nearby islands."""
        workspace = self.workspace
        work_limit = workspace.work + self._budget // 20
        for iteration in range(_MAX_PERTURBATIONS):
            if workspace.work > work_limit or not self._should_continue():
                return
            workspace.load_tree(self._codes[workspace.rng.integers(self._tree_count)])
            workspace.swap_branches(
                1, _WALK_COST_LIMIT, _PERTURBATION_TEMPERATURES[iteration % len(_PERTURBATION_TEMPERATURES)]
            )
            for _ in range(3):
                workspace.swap_branches(1, _WALK_COST_LIMIT)
                if workspace.length <= self.length:
                    self._add_current_tree()

    def _expand_neighbours(self, expanded_count: int) -> bool:
        """Try every TBR move on each tree from index `expanded_count` on; return False if cut off."""
        workspace = self.workspace
        while expanded_count < self._tree_count:
            if not self._should_continue():
                return False
            workspace.load_tree(self._codes[expanded_count])
            work_limit = self._budget // workspace.packed_characters.row_cost
            if not plateau.collect_neighbours(workspace.state, self._codes, self._hash_table, work_limit):
                self._check_length()
                return False
            expanded_count += 1
        return True

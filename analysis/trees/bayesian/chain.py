"""A Markov chain over topologies, branch lengths and the gamma shape parameter."""

import math

import numpy as np

from analysis.core.arrays import FloatArray
from analysis.trees.aligned_arrays import CACHE_LINE_BYTES, allocate_aligned_zeros
from analysis.trees.bayesian.binary_encoding import ABSENT, PRESENT, BinaryColumns
from analysis.trees.bayesian.gamma import CATEGORY_COUNT, MAX_SHAPE, MIN_SHAPE, interpolate_rates
from analysis.trees.bayesian.half_edges import create_rng_state, decode_half_edges, encode_half_edges
from analysis.trees.bayesian.likelihood import FIRST_TIP_ROW, FREQUENCY_INDEX, ROWS_PER_FORK, SPARE_FORK_COUNT
from analysis.trees.bayesian.moves import LENGTH_PRIOR_RATE, MIN_BRANCH_LENGTH, run_sweep
from analysis.trees.store import TreeCodes

_GLOBAL_MOVES_PER_CYCLE = 3


class MarkovChain:
    """Chain state, starting from a tree `code`, its branch `lengths` (both [position]) and a gamma `shape`.

    Branch lengths are expected changes per column. The shape has an exponential prior with mean 1.
    """

    def __init__(
        self,
        columns: BinaryColumns,
        code: TreeCodes,
        lengths: FloatArray,
        shape: float,
        rng: np.random.Generator,
    ) -> None:
        self._columns, self._rng, self.shape = columns, rng, shape
        self._twins, self._branch_lengths = decode_half_edges(code, lengths)
        # Pad with zero-count patterns, so that each row fills whole cache lines.
        padding = 0, -len(columns.patterns) % (CACHE_LINE_BYTES // 8)
        patterns = np.pad(columns.patterns, (padding, (0, 0)))
        self._pattern_counts = np.pad(columns.counts, padding)
        pattern_count, self._tip_count = patterns.shape
        first_fork_row = FIRST_TIP_ROW + 2 * self._tip_count
        slot_count = self._tip_count - 2 + SPARE_FORK_COUNT
        self._partials = allocate_aligned_zeros(
            first_fork_row + ROWS_PER_FORK * slot_count, pattern_count, np.float64
        )
        self._partials[FIRST_TIP_ROW:first_fork_row:2] = patterns.T != PRESENT
        self._partials[FIRST_TIP_ROW + 1 : first_fork_row : 2] = patterns.T != ABSENT
        self._model = np.full(CATEGORY_COUNT + 1, columns.presence_frequency)
        forks = np.tile(np.arange(slot_count, dtype=np.int64), (2, 1))
        self._scratch = (forks, *np.zeros((2, 2 * self._tip_count), dtype=np.int64), create_rng_state(rng))
        self._proposal_scale = 1 / math.sqrt(columns.column_count + 1)
        self.log_likelihood = self._run_sweep(self._branch_lengths, shape, 0)

    @property
    def tree_length(self) -> float:
        return float(self._branch_lengths.sum()) / 2

    def encode_tree(self) -> tuple[TreeCodes, FloatArray]:
        code, half_edges = encode_half_edges(self._twins)
        return code, self._branch_lengths[half_edges]

    def run_cycle(self) -> None:
        self.log_likelihood = self._run_sweep(self._branch_lengths, self.shape, 2 * self._tip_count)
        for _ in range(_GLOBAL_MOVES_PER_CYCLE):
            self._propose_rescaling(self._draw_step_size(), 0)
            self._propose_rescaling(0, 2 * self._draw_step_size())

    def _draw_step_size(self) -> float:
        """Draw a step whose scale ranges from that of a well-determined posterior to that of the prior."""
        return 2 * self._proposal_scale ** self._rng.uniform(0.2, 1) * self._rng.standard_normal()

    def _propose_rescaling(self, log_length_factor: float, log_shape_factor: float) -> None:
        """Propose multiplying all branch lengths and the shape by the given factors; accept or reject."""
        branch_lengths = self._branch_lengths * math.exp(log_length_factor)
        shape = self.shape * math.exp(log_shape_factor)
        if not MIN_SHAPE <= shape <= MAX_SHAPE or branch_lengths.min() < MIN_BRANCH_LENGTH:
            return
        log_ratio = log_length_factor - LENGTH_PRIOR_RATE * self.tree_length * math.expm1(log_length_factor)
        log_ratio += log_shape_factor - (shape - self.shape)
        proposed_log_likelihood = self._run_sweep(branch_lengths, shape, 0)
        if -self._rng.exponential() < proposed_log_likelihood - self.log_likelihood + log_ratio:
            self._branch_lengths = branch_lengths
            self.shape = shape
            self.log_likelihood = proposed_log_likelihood

    def _run_sweep(self, branch_lengths: FloatArray, shape: float, subtree_move_count: int) -> float:
        columns = self._columns
        self._model[:FREQUENCY_INDEX] = interpolate_rates(shape) / (
            2 * columns.presence_frequency * (1 - columns.presence_frequency)
        )
        likelihood_args = self._partials, self._pattern_counts, columns.observed_count, self._model
        return run_sweep(
            *likelihood_args,
            self._twins,
            branch_lengths,
            *self._scratch,
            2 * self._proposal_scale,
            subtree_move_count,
        )

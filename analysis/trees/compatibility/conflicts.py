"""Detection of sets of units that cannot all be compatible with one tree.

On a tree compatible with a unit, each of its readings occupies a connected subtree, and these subtrees are
disjoint. The subtrees of two readings of different units overlap whenever one witness has both readings.
"""

import numpy as np

from analysis.agreement.counting import count_cooccurrences
from analysis.core.arrays import BoolArray, IndexArray
from analysis.model.collation import Cells


class ReadingOverlapGraph:
    """Graph of the shared readings, in which two are adjacent if some witness has both.

    Args:
        states: Informative units, shape (unit_count, witness_count). Ambiguous cells count as lacunae.
    """

    def __init__(self, states: Cells) -> None:
        state_mask = states[:, None, :] == np.arange(states.max(initial=0) + 1)[:, None]
        self.unit_indices, state = np.nonzero(state_mask.sum(axis=2) > 1)
        self.unit_count = len(states)
        witness_matrix = state_mask[self.unit_indices, state].T
        self.adjacency = count_cooccurrences(witness_matrix, witness_matrix) > 0

    def find_conflicting_pairs(self) -> BoolArray:
        """Return a (unit_count, unit_count) mask of the pairs of units whose readings form a cycle.

        Such a pair is incompatible (Estabrook and McMorris 1977).
        """
        conflicts = np.zeros((self.unit_count, self.unit_count), dtype=bool)
        units, starts, inverse_indices = np.unique(self.unit_indices, return_index=True, return_inverse=True)
        remaining_edges = self.adjacency
        while remaining_edges.any():
            # Repeatedly removing leaf edges leaves only the cycles.
            has_other_edge = (np.add.reduceat(remaining_edges, starts, axis=1, dtype=np.int16) > 1)[
                :, inverse_indices
            ]
            previous_edges, remaining_edges = (
                remaining_edges,
                remaining_edges & has_other_edge & has_other_edge.T,
            )
            if (remaining_edges == previous_edges).all():
                row_conflicts = np.logical_or.reduceat(remaining_edges, starts, axis=0)
                conflicts[np.ix_(units, units)] = np.logical_or.reduceat(row_conflicts, starts, axis=1)
                break
        return conflicts

    def has_conflict(self, units: IndexArray) -> bool:
        """Return True if `units` provably have no common compatible tree. False is inconclusive.

        A reading that overlaps two readings of one unit covers the path between them, so all such readings
        overlap each other. These edges are added until two readings of one unit overlap, or nothing changes.
        """
        reading_indices = np.flatnonzero(np.isin(self.unit_indices, units))
        adjacency, unit_indices = (
            self.adjacency[np.ix_(reading_indices, reading_indices)],
            self.unit_indices[reading_indices],
        )
        first_readings, second_readings = np.nonzero(np.triu(unit_indices[:, None] == unit_indices, 1))
        while not adjacency[first_readings, second_readings].any():
            common_neighbours = adjacency[first_readings] & adjacency[second_readings]
            common_neighbours = common_neighbours[common_neighbours.sum(axis=1) > 1]
            previous_edges, adjacency = (
                adjacency,
                adjacency | (count_cooccurrences(common_neighbours, common_neighbours) > 0),
            )
            if (adjacency == previous_edges).all():
                return False
        return True

    def find_minimal_conflict(self, units: IndexArray) -> IndexArray:
        """Return a minimal conflicting subset of the conflicting `units`, preferring earlier entries."""
        minimal_set = units[:0]
        while not self.has_conflict(minimal_set):
            low, high = 0, len(units)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (
                    (low, middle) if self.has_conflict(np.r_[minimal_set, units[:middle]]) else (middle, high)
                )
            minimal_set, units = np.r_[minimal_set, units[low]], units[:low]
        return np.sort(minimal_set)

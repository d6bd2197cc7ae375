"""Parsimony reconstruction of ancestral readings on any tree (Swofford and Maddison 1987).

A polytomy is a single ancestor, and an internal node may be a witness. Witnesses of the matrix that are
not in the tree are ignored.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import BoolArray, IndexArray, Int32Array, Int64Array
from analysis.model.collation import Cells
from analysis.model.matrix import MISSING, Matrix
from analysis.trees.tree import Tree

type ReconstructionMethod = Literal["minf", "acctran", "deltran"]
METHOD_LABELS: dict[ReconstructionMethod, str] = {
    "minf": "MINF: closest to the observed differences",
    "acctran": "ACCTRAN: changes as early as possible",
    "deltran": "DELTRAN: changes as late as possible",
}

_BATCH_CELL_COUNT = 1 << 22

type IntegerArray = NDArray[np.signedinteger]
# (node, predecessor) pairs, breadth first from the origin, whose predecessor is -1.
type Traversal = list[tuple[int, int]]


@dataclass(frozen=True, eq=False)
class Reconstruction:
    tree: Tree
    matrix: Matrix
    # [node, unit]: one most parsimonious reconstruction (MPR); MISSING if no witness in the tree is extant.
    states: Cells
    # Rows of (node, unit, state): the other states that a node has in some MPR.
    alternatives: Int32Array
    # [node, unit]: whether every MPR has a change on the edge above the node.
    unambiguous_changes: BoolArray

    @cached_property
    def changes(self) -> BoolArray:
        """[node, unit]: whether the reading changes on the edge above the node."""
        return self.states != self.states[[0, *self.tree.parents[1:]]]

    @cached_property
    def lengths(self) -> tuple[float, ...]:
        return tuple(float(self.matrix.weights[row].sum()) for row in self.changes)

    def get_node_alternatives(self, node: int) -> dict[int, list[int]]:
        """Return the equally parsimonious alternative states of `node`, by unit."""
        return _group_states(self.alternatives[self.alternatives[:, 0] == node, 1:])

    def get_unit_alternatives(self, unit: int) -> dict[int, list[int]]:
        """Return the equally parsimonious alternative states at `unit`, by node."""
        return _group_states(self.alternatives[self.alternatives[:, 1] == unit, ::2])


def _group_states(pairs: Int32Array) -> dict[int, list[int]]:
    states_by_key: dict[int, list[int]] = {}
    for key, state in pairs.tolist():
        states_by_key.setdefault(key, []).append(state)
    return states_by_key


def count_steps(tree: Tree, matrix: Matrix) -> Int64Array:
    """Return [unit]: the minimum number of changes on `tree`, unweighted."""
    steps = np.zeros(len(matrix.units), dtype=np.int64)
    for batch in _iter_unit_batches(tree, matrix):
        steps[batch.unit_indices] = _run_sankoff_downpass(
            batch.build_cost_array(np.int16), _traverse_tree(tree, 0)
        )
    return steps


def reconstruct_ancestral_states(
    tree: Tree, matrix: Matrix, method: ReconstructionMethod = "minf", origin: int = 0
) -> Reconstruction:
    """Assign a most parsimonious reading to every node at every unit.

    Args:
        method: How to choose among equally parsimonious states. Remaining ties go to the more frequent one.
        origin: The node that ACCTRAN and DELTRAN treat as the earliest. MINF ignores it.
    """
    if method == "minf":
        # Start from a fixed witness, so that tie-breaking does not depend on the root.
        origin = tree.labels.index(next(siglum for siglum in matrix.sigla if siglum in tree.labels))
    traversal = _traverse_tree(tree, origin)
    forks = sorted({predecessor for _, predecessor in traversal[1:]})
    shape = len(tree.parents), len(matrix.units)
    states, unambiguous_changes = np.full(shape, MISSING, dtype=np.int16), np.zeros(shape, dtype=bool)
    alternatives = [np.empty((0, 3), dtype=np.int32)]
    for batch in _iter_unit_batches(tree, matrix):
        subtree_costs = batch.build_cost_array(np.int16)
        _run_sankoff_downpass(subtree_costs, traversal)
        optimal_mask, unambiguous_changes[:, batch.unit_indices] = _find_optimal_states(
            tree, subtree_costs, traversal
        )
        assigned_ranks = _assign_states(
            subtree_costs, traversal, np.full((shape[0], 1), 1 if method == "acctran" else 2)
        )
        if method == "minf":
            # Only forks matter: a lacunose or ambiguous leaf is resolved by its neighbour.
            ambiguous_units = np.flatnonzero(
                (optimal_mask[forks].sum(axis=1, dtype=np.int16) > 1).any(axis=0)
            )
            assigned_ranks[:, ambiguous_units] = _minimize_f_value(
                batch.select_units(ambiguous_units), traversal
            )
        states[:, batch.unit_indices] = np.take_along_axis(batch.state_by_rank, assigned_ranks, 0)
        np.put_along_axis(optimal_mask, assigned_ranks[:, None], False, 1)
        node, rank, unit = np.unravel_index(np.flatnonzero(optimal_mask), optimal_mask.shape)
        rows = np.column_stack([node, batch.unit_indices[unit], batch.state_by_rank[rank, unit]])
        alternatives.append(rows.astype(np.int32))
    return Reconstruction(tree, matrix, states, np.concatenate(alternatives), unambiguous_changes)


@dataclass(frozen=True, eq=False)
class _UnitBatch:
    """Units with a similar number of readings. Readings are ranked by descending frequency."""

    unit_indices: IndexArray
    state_by_rank: IndexArray
    # [node, rank, unit]
    excluded_mask: BoolArray
    # [node, unit]
    extant_mask: BoolArray

    def select_units(self, indices: IndexArray) -> _UnitBatch:
        return _UnitBatch(*(array.take(indices, axis=-1) for array in vars(self).values()))

    def build_cost_array(self, dtype: type[np.signedinteger]) -> IntegerArray:
        return self.excluded_mask * dtype(np.iinfo(dtype).max // 2)


def _iter_unit_batches(tree: Tree, matrix: Matrix) -> Iterator[_UnitBatch]:
    column_by_siglum = matrix.collation.column_by_siglum
    node_by_column = {
        column_by_siglum[label]: node
        for node, label in enumerate(tree.labels)
        if label and label in column_by_siglum
    }
    cells = np.full((len(tree.parents), len(matrix.units)), MISSING, dtype=np.int16)
    cells[list(node_by_column.values())] = matrix.states.T[list(node_by_column)]
    candidate_rows = [
        (node_by_column[column], unit, state)
        for (unit, column), states in matrix.candidates.items()
        if column in node_by_column
        for state in states
    ]
    candidates = np.array(candidate_rows, dtype=np.intp).reshape(-1, 3)
    state_count = max(int(cells.max(initial=0)), int(candidates[:, 2].max(initial=0))) + 1
    flat_indices = (cells + np.arange(len(matrix.units)) * state_count)[cells >= 0]
    flat_indices = np.concatenate([flat_indices, candidates[:, 1] * state_count + candidates[:, 2]])
    counts = np.bincount(flat_indices, minlength=len(matrix.units) * state_count).reshape(-1, state_count)
    reading_counts = np.count_nonzero(counts, axis=1)
    padded_counts = np.where(reading_counts > 4, -(-reading_counts // 4) * 4, reading_counts)
    for size in np.unique(padded_counts[reading_counts > 0]).tolist():
        same_size_units = np.flatnonzero(padded_counts == size)
        for units in np.array_split(
            same_size_units,
            min(len(same_size_units) * size * len(cells) // _BATCH_CELL_COUNT + 1, len(same_size_units)),
        ):
            state_by_rank = np.argsort(-counts[units], axis=1, kind="stable")[:, :size].T.copy()
            batch_cells = cells.take(units, axis=1)
            extant_mask = batch_cells != MISSING
            excluded_mask = (batch_cells[:, None] != state_by_rank.astype(np.int16)) & extant_mask[:, None]
            node, unit, state = candidates[np.isin(candidates[:, 1], units)].T
            batch_indices = np.searchsorted(units, unit)
            excluded_mask[node, (state_by_rank[:, batch_indices] == state).argmax(axis=0), batch_indices] = (
                False
            )
            yield _UnitBatch(units, state_by_rank, excluded_mask, extant_mask)


def _traverse_tree(tree: Tree, origin: int) -> Traversal:
    traversal = [(origin, -1)]
    for node, predecessor in traversal:
        traversal += [
            (n, node) for n in (*tree.children[node], tree.parents[node]) if n not in (predecessor, -1)
        ]
    return traversal


def _run_sankoff_downpass(
    costs: IntegerArray, traversal: Traversal, change_costs: IntegerArray | None = None
) -> IntegerArray:
    """Run Sankoff's downpass and return the minimum cost per [unit].

    Args:
        costs: [node, rank, unit]. Updated in place to the cost of the node's subtree given each rank,
            relative to the best rank.
        change_costs: [node, unit], the cost of a change on the edge to the predecessor. The default is 1.
    """
    total_costs = np.zeros(costs.shape[2], dtype=np.int64)
    for node, predecessor in reversed(traversal):
        min_costs = costs[node].min(axis=0)
        costs[node] -= min_costs
        total_costs += min_costs
        if predecessor >= 0:
            costs[predecessor] += np.minimum(costs[node], 1 if change_costs is None else change_costs[node])
    return total_costs


def _find_optimal_states(
    tree: Tree, subtree_costs: IntegerArray, traversal: Traversal
) -> tuple[BoolArray, BoolArray]:
    """Run the uppass.

    Returns:
        [node, rank, unit]: whether some most parsimonious reconstruction has that state; and
        [node, unit]: whether all of them have a change on the edge above the node.
    """
    tree_costs = subtree_costs.copy()
    unambiguous_changes = np.zeros((len(subtree_costs), subtree_costs.shape[2]), dtype=bool)
    for node, predecessor in traversal[1:]:
        upstream_costs = tree_costs[predecessor] - np.minimum(subtree_costs[node], 1)
        upstream_costs -= upstream_costs.min(axis=0)
        upstream_costs = np.minimum(upstream_costs, 2)
        unambiguous_changes[node if tree.parents[node] == predecessor else predecessor] = (
            upstream_costs + subtree_costs[node]
        ).min(axis=0) > 1
        tree_costs[node] += np.minimum(upstream_costs, 1)
    return tree_costs == tree_costs.min(axis=1, keepdims=True), unambiguous_changes


def _assign_states(
    subtree_costs: IntegerArray, traversal: Traversal, change_thresholds: IntegerArray
) -> Cells:
    """Return ranks [node, unit]. A node inherits its predecessor's if that costs less than its threshold."""
    # Find the first zero-cost rank. `argmin` along the middle axis is several times slower.
    assigned_ranks = np.zeros((len(subtree_costs), subtree_costs.shape[2]), dtype=np.int16)
    has_cost = np.ones(assigned_ranks.shape, dtype=bool)
    for rank in range(subtree_costs.shape[1] - 1):
        has_cost &= subtree_costs[:, rank] > 0
        assigned_ranks += has_cost
    units = np.arange(subtree_costs.shape[2])
    for node, predecessor in traversal[1:]:
        inherit_mask = subtree_costs[node][assigned_ranks[predecessor], units] < change_thresholds[node]
        np.copyto(assigned_ranks[node], assigned_ranks[predecessor], where=inherit_mask)
    return assigned_ranks


def _minimize_f_value(batch: _UnitBatch, traversal: Traversal) -> Cells:
    """Return the most parsimonious ranks [node, unit] with the exact minimum f-value in each unit.

    A path has at least as many changes as its endpoints have differences, so minimising the f-value is
    minimising the sum of all path lengths. A change counts once for each pair of extant witnesses that its
    edge separates. Adding a constant above any such sum keeps the number of changes minimal.
    """
    extant_counts = batch.extant_mask.astype(np.int64)
    for node, predecessor in reversed(traversal[1:]):
        extant_counts[predecessor] += extant_counts[node]
    change_costs = extant_counts * (extant_counts[traversal[0][0]] - extant_counts) + len(traversal) ** 3
    subtree_costs = batch.build_cost_array(np.int64)
    _run_sankoff_downpass(subtree_costs, traversal, change_costs)
    return _assign_states(subtree_costs, traversal, change_costs + 1)

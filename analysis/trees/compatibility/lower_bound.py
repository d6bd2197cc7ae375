"""A lower bound on the weight of incompatible units, and conflicts among required units."""

from collections.abc import Callable

import numpy as np

from analysis.coherence.set_cover import SetCoverInstance, find_best_covers
from analysis.core.arrays import BoolArray, IndexArray, Int64Array
from analysis.trees.compatibility.conflicts import ReadingOverlapGraph
from analysis.trees.compatibility.criterion import Criterion

# Memory is quadratic in the number of readings compared, so larger inputs are split into batches.
_READINGS_PER_BATCH = 2000
_MAX_COVER_PAIRS = 3000
_MAX_CONFLICT_SETS = 8
_COVER_EFFORT = 0.3


def compute_lower_bound(
    criterion: Criterion, incompatible_mask: BoolArray, report_progress: Callable[[], None]
) -> int:
    """Compute a lower bound on the score, using that every conflicting set has an incompatible unit.

    Args:
        criterion: The units and their weights.
        incompatible_mask: The units incompatible with the best known tree, shape (unit_count,).
        report_progress: Called periodically, so that cancellation is detected.

    Returns:
        The bound, in the integer weights of `criterion`.
    """
    characters, total = criterion.characters, 0
    for batch in _split_into_batches(criterion, np.arange(len(incompatible_mask))):
        report_progress()
        # The set cover solver requires ascending costs.
        batch = batch[np.argsort(characters.weights[batch], kind="stable")]
        weights, overlaps = characters.weights[batch], ReadingOverlapGraph(characters.states[batch])
        if upper_bound := int(weights[incompatible_mask[batch]].sum()):
            total += _compute_batch_bound(
                overlaps, weights, criterion.required_mask[batch], upper_bound, report_progress
            )
    return total


def find_required_conflicts(criterion: Criterion) -> list[IndexArray]:
    """Find sets of required units that no tree fits together. An empty result is inconclusive."""
    conflict_sets: list[IndexArray] = []
    for batch in _split_into_batches(criterion, np.flatnonzero(criterion.required_mask)):
        overlaps, all_indices = ReadingOverlapGraph(criterion.characters.states[batch]), np.arange(len(batch))
        conflict_sets += list(batch[np.argwhere(np.triu(overlaps.find_conflicting_pairs()))])
        if not conflict_sets and overlaps.has_conflict(all_indices):
            conflict_sets.append(batch[overlaps.find_minimal_conflict(all_indices)])
        if conflict_sets:
            break
    return conflict_sets


def _split_into_batches(criterion: Criterion, units: IndexArray) -> list[IndexArray]:
    cumulative_readings = np.cumsum((criterion.characters.attestation[units] > 0).sum(axis=1))
    split_indices = np.flatnonzero(np.diff(cumulative_readings // _READINGS_PER_BATCH)) + 1
    return np.split(units, split_indices) if len(units) else []


def _compute_batch_bound(
    overlaps: ReadingOverlapGraph,
    weights: Int64Array,
    required_mask: BoolArray,
    upper_bound: int,
    report_progress: Callable[[], None],
) -> int:
    conflicts, units = overlaps.find_conflicting_pairs(), np.arange(len(weights))
    bound = _compute_clique_bound(conflicts, weights)
    pairs = np.argwhere(np.triu(conflicts))
    if len(pairs) > _MAX_COVER_PAIRS:
        return bound
    cover_constraints = (pairs[:, :1] == units) | (pairs[:, 1:] == units)
    # No cover includes a required unit, so its very large weight is hidden from the solver.
    costs = np.where(required_mask, weights[~required_mask].max(initial=1), weights).tolist()
    for _ in range(_MAX_CONFLICT_SETS):
        remaining_units = units
        if len(cover_constraints):
            instance = SetCoverInstance(
                cover_constraints & ~required_mask, np.zeros_like(cover_constraints), costs
            )
            solution = find_best_covers(instance, effort=_COVER_EFFORT, report_progress=report_progress)
            bound, remaining_units = (
                max(bound, solution.lower_bound),
                np.delete(units, list(solution.covers[0].members)),
            )
            if solution.lower_bound < solution.covers[0].cost:
                break
        if bound >= upper_bound or not overlaps.has_conflict(remaining_units):
            break
        cover_constraints = np.vstack(
            [cover_constraints, np.isin(units, overlaps.find_minimal_conflict(remaining_units))]
        )
    return bound


def _compute_clique_bound(conflicts: BoolArray, weights: Int64Array) -> int:
    """Bound the score by disjoint cliques of `conflicts`: at most one unit of each can be compatible."""
    bound, degrees = 0, conflicts.sum(axis=1)
    unassigned_mask = degrees > 0
    while unassigned_mask.any():
        clique, candidate_mask = [], unassigned_mask.copy()
        while len(candidates := np.flatnonzero(candidate_mask)):
            clique.append(candidates[degrees[candidates].argmin()])
            candidate_mask &= conflicts[clique[-1]]
        unassigned_mask[clique] = False
        bound += int(weights[clique].sum() - weights[clique].max())
    return bound

"""Maximum compatibility, compared with exhaustive enumeration."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.trees.compatibility import lower_bound
from analysis.trees.compatibility.conflicts import ReadingOverlapGraph
from analysis.trees.compatibility.criterion import CompatibilityOptions, build_criterion, build_required_mask
from analysis.trees.fit import compute_unit_fits
from tests.analysis.trees.oracle import ReferenceScorer, generate_random_matrix
from tests.builders import build_collation


def enumerate_trees(matrix):
    """Return the scorer, all trees, and the (tree_count, unit_count) mask of incompatible units."""
    scorer = ReferenceScorer(matrix)
    trees = scorer.enumerate_trees()[0]
    steps = np.array([scorer.count_steps(tree) for tree in trees])
    return scorer, trees, steps > steps.min(axis=0)


@pytest.mark.parametrize("seed", range(16))
def test_search_finds_all_optimal_trees(seed):
    weights = [0, 0.1, 0.2, 0.3, 7] if seed % 2 else None
    matrix = generate_random_matrix(
        seed, 4 + seed % 4, 150 if seed > 12 else 20, weights=weights, mutation_rate=0.5
    )
    scorer, trees, incompatible_mask = enumerate_trees(matrix)
    scores = incompatible_mask @ matrix.weights
    best_indices = np.flatnonzero(scores < scores.min() + 1e-9)
    result = run_analysis("compatibility", matrix, seed=seed)
    assert result.bound <= result.score == pytest.approx(scores.min())
    result_groups = [
        scorer.extract_tree_groups(result.load_tree(index)) for index in range(result.tree_count)
    ]
    assert set(result_groups) == {scorer.list_groups(trees[index]) for index in best_indices}
    counts = incompatible_mask[best_indices].sum(axis=0) * (matrix.weights > 0)
    assert {unit.name: unit.trees for unit in result.broken} == {
        unit.name: count for unit, count in zip(matrix.units, counts, strict=True) if count
    }
    assert result.incompatible_names == [
        fit.name for fit in compute_unit_fits(result.load_tree(0), matrix) if fit.extra_steps and fit.weight
    ]
    majority_groups = {
        group
        for group in set().union(*result_groups)
        if 2 * sum(group in tree_groups for tree_groups in result_groups) > len(result_groups)
    }
    assert scorer.extract_tree_groups(result.main_tree()) == majority_groups


@pytest.mark.parametrize("seed", range(8))
def test_required_units_are_satisfied_or_rejected(seed):
    matrix = generate_random_matrix(seed, 7, 25, mutation_rate=0.6, weights=[1, 4])
    _, _, incompatible_mask = enumerate_trees(matrix)
    rows = np.flatnonzero(incompatible_mask.any(axis=0))[:3]
    names, feasible_mask = [matrix.units[row].name for row in rows], ~incompatible_mask[:, rows].any(axis=1)
    if feasible_mask.any():
        result = run_analysis("compatibility", matrix, required=names)
        assert result.bound <= result.score == (incompatible_mask @ matrix.weights)[feasible_mask].min()
        assert not set(names) & {unit.name for unit in result.broken}
    else:
        with pytest.raises(InputError, match="|".join(names)):
            run_analysis("compatibility", matrix, required=names)


@pytest.mark.parametrize("seed", range(4))
def test_conflicts_match_enumeration(seed, monkeypatch):
    matrix = generate_random_matrix(seed, 7, 40, mutation_rate=0.7)
    matrix = replace(matrix, states=np.maximum(matrix.states, -1), candidates={})
    criterion = build_criterion(matrix, CompatibilityOptions())
    incompatible_mask = enumerate_trees(matrix)[2][:, criterion.row_indices]
    overlaps, compatible_matrix = (
        ReadingOverlapGraph(criterion.characters.states),
        (~incompatible_mask).astype(int),
    )
    assert (overlaps.find_conflicting_pairs() == (compatible_matrix.T @ compatible_matrix == 0)).all()
    assert not any(overlaps.has_conflict(np.flatnonzero(row)) for row in np.unique(compatible_matrix, axis=0))
    best_tree_mask = incompatible_mask[incompatible_mask.sum(axis=1).argmin()]
    monkeypatch.setattr(lower_bound, "_MAX_COVER_PAIRS", 0)
    monkeypatch.setattr(lower_bound, "_READINGS_PER_BATCH", 25)
    assert (
        0 < lower_bound.compute_lower_bound(criterion, best_tree_mask, lambda: None) <= best_tree_mask.sum()
    )


def test_three_unit_conflict_is_proved_and_reported():
    matrix = apply_selection(build_collation({"A": "bca", "B": "cab", "C": "bbb", "D": "aac", "E": "aba"}))
    assert not ReadingOverlapGraph(matrix.states).find_conflicting_pairs().any()
    result = run_analysis("compatibility", matrix)
    assert (result.score, result.proved) == (1, True)
    with pytest.raises(InputError, match="These conflict: u1 with u2 with u3"):
        run_analysis("compatibility", matrix, required=["u1 to u3"])


def test_search_supports_over_64_shared_readings():
    rows = {f"w{index}": [f"r{index // 2}", f"r{index // 4}"] for index in range(140)}
    result = run_analysis(
        "compatibility", apply_selection(build_collation(rows)), effort="quick", max_trees=5
    )
    assert (result.score, result.proved, result.tree_count, result.sampled) == (0, True, 5, True)
    assert not any(
        fit.extra_steps
        for fit in compute_unit_fits(result.load_tree(4), apply_selection(build_collation(rows)))
    )


def test_uninformative_matrix_yields_no_groups():
    result = run_analysis(
        "compatibility",
        apply_selection(build_collation({"A": "ab", "B": "aa", "C": "aa", "D": "ba", "E": "aa"})),
    )
    assert (result.tree_count, result.main_tree().group_count, result.incompatible_names) == (15, 0, [])


def test_required_units_resolve_by_name_type_or_range():
    collation = build_collation({"A": "aaaaaa"})
    units = list(collation.units)
    units[5] = units[5]._replace(name="x-1", types=("Sound",))
    collation = replace(collation, units=tuple(units))

    def resolve_rows(required, not_required=()):
        options = CompatibilityOptions(required=required, not_required=not_required)
        return np.flatnonzero(build_required_mask(collation, options)).tolist()

    assert resolve_rows(["u1", "sound"]) == [0, 5]
    assert resolve_rows(["u2 to u5"], ["u3"]) == [1, 3, 4]
    assert resolve_rows(["u4-x-1"]) == resolve_rows(["x-1 – u4"]) == [3, 4, 5]
    with pytest.raises(InputError, match="“u1 u2” is no name"):
        resolve_rows(["u1 u2"])

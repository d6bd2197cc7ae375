from itertools import combinations

import numpy as np
import pytest

from analysis.coherence.set_cover import SetCoverInstance, find_best_covers


def generate_instance(seed, unit_count, candidate_count, density):
    rng = np.random.default_rng(seed)
    explanation_mask = rng.random((unit_count, candidate_count)) < density
    costs = sorted(rng.integers(1, (2, 4, 30)[seed % 3], candidate_count).tolist())
    return SetCoverInstance(
        explanation_mask, explanation_mask & (rng.random(explanation_mask.shape) < 0.6), costs
    )


def enumerate_covers(instance):
    explanation_mask, candidate_count = instance.explanation_mask, len(instance.costs)
    subsets = (
        subset for size in range(candidate_count + 1) for subset in combinations(range(candidate_count), size)
    )
    covers = {
        subset
        for subset in subsets
        if (explanation_mask[:, subset].any(axis=1) == explanation_mask.any(axis=1)).all()
    }
    return sorted(
        (
            sum(instance.costs[i] for i in subset),
            len(subset),
            -instance.agreement_mask[:, subset].any(axis=1).sum(),
            subset,
        )
        for subset in covers
        if not subset or covers.isdisjoint(combinations(subset, len(subset) - 1))
    )


@pytest.mark.parametrize("seed", range(90))
def test_best_covers_match_brute_force(seed):
    instance = generate_instance(seed, (8, 30, 150)[seed // 30], seed % 11, (0.3, 0.55)[seed % 2])
    expected = enumerate_covers(instance)
    single_solution, multi_solution = find_best_covers(instance), find_best_covers(instance, 6)
    assert [cover[:3] for cover in multi_solution.covers] == [cover[:3] for cover in expected[:6]]
    assert set(multi_solution.covers) <= set(expected)
    assert single_solution.covers == multi_solution.covers[:1]
    assert (multi_solution.lower_bound, multi_solution.is_optimal, multi_solution.is_complete) == (
        expected[0][0],
        True,
        True,
    )


@pytest.mark.parametrize("seed", range(6))
def test_exhausted_budget_reports_valid_bound(seed):
    instance = generate_instance(seed, 90, 28, 0.2)
    exact_solution, limited_solution = (
        find_best_covers(instance, effort=10),
        find_best_covers(instance, 3, effort=1e-5),
    )
    assert exact_solution.is_optimal
    assert not limited_solution.is_optimal
    assert not limited_solution.is_complete
    assert (
        0 < limited_solution.lower_bound <= exact_solution.covers[0].cost <= limited_solution.covers[0].cost
    )
    assert not any(instance.find_uncovered(cover.members) for cover in limited_solution.covers)

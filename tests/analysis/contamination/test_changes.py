"""Tests of the `exemplars` and `conflicts` analyses."""

from dataclasses import replace
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pytest

from analysis.contamination.changepoints import compute_gains
from analysis.contamination.pairwise import count_conflicts
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.simulate import Simulation, simulate


def simulate_uncontaminated(seed, witness_count=16, unit_count=400):
    return simulate(
        Simulation(witnesses=witness_count, units=unit_count, contamination=0, lacunae=0), seed
    ).collation


def inject_exemplar_changes(collation, bounds):
    """Make witness 0 alternate, at `bounds`, between the two other witnesses that differ most."""
    cells = collation.cells.copy()
    pair = max(
        combinations(range(1, cells.shape[1]), 2),
        key=lambda columns: (cells[:, columns[0]] != cells[:, columns[1]]).sum(),
    )
    for segment_index, (start, stop) in enumerate(pairwise([0, *bounds, len(cells)])):
        cells[start:stop, 0] = cells[start:stop, pair[segment_index % 2]]
    return apply_selection(replace(collation, cells=cells))


def test_conflict_counts_match_cycle_oracle():
    rng = np.random.default_rng(1)
    states = np.where(rng.random((30, 70)) < 0.55, -1, rng.integers(6, size=(30, 70))).astype(np.int16)
    expected = np.zeros((30, 30), dtype=int)
    for first, second in combinations(range(30), 2):
        is_shared = (states[first] >= 0) & (states[second] >= 0)
        graph = nx.Graph(zip(states[first, is_shared], states[second, is_shared] + 10, strict=True))
        expected[first, second] = expected[second, first] = not nx.is_forest(graph)
    segment_conflicts, unit_conflicts = count_conflicts(states, np.arange(0, 31, 3))
    assert 0.2 < expected.mean() < 0.9
    assert (unit_conflicts == expected.sum(axis=1)).all()
    assert (segment_conflicts == expected.reshape(10, 3, 10, 3).sum(axis=(1, 3))).all()


def test_gains_match_brute_force():
    costs = np.random.default_rng(1).integers(6, size=(9, 4)).astype(np.float32)
    order = np.random.default_rng(2).permutation(9)
    min_costs = [
        min(
            sum(part.sum(axis=0).min() for part in np.split(costs[order], breakpoints))
            for breakpoints in combinations(range(1, 9), change_count)
        )
        for change_count in range(4)
    ]
    assert compute_gains(costs, order[None])[:, 0].tolist() == [min_costs[0] - cost for cost in min_costs[1:]]


@pytest.mark.parametrize("bounds", [[80], [200], [310], [130, 270]])
def test_injected_change_is_located_within_tolerance(bounds):
    matrix = inject_exemplar_changes(simulate_uncontaminated(bounds[0]), bounds)
    [finding] = run_analysis("exemplars", matrix, permutations=199).significant_findings
    assert finding.witness == matrix.sigla[0]
    assert [change.place for change in finding.changes] == pytest.approx(bounds, abs=20)


def test_conflicts_analysis_locates_breakpoint():
    collation = simulate_uncontaminated(1)
    cells = collation.cells.copy()
    cells[250:] = cells[250:, ::-1]
    result = run_analysis("conflicts", apply_selection(replace(collation, cells=cells)), permutations=199)
    assert result.p_value == 1 / 200
    assert collation.row_by_key[result.breakpoint_unit.key] == pytest.approx(250, abs=20)


@pytest.mark.parametrize("name", ["exemplars", "conflicts"])
def test_false_positive_rate_is_bounded(name):
    results = [
        run_analysis(
            name, apply_selection(simulate_uncontaminated(seed, 10, 100)), permutations=99, seed=seed
        )
        for seed in range(60)
    ]
    false_positive_count = sum(
        bool(result.significant_findings if name == "exemplars" else result.breakpoint_unit)
        for result in results
    )
    # At a true rate of 5%, a higher count has a probability of about 1%.
    assert false_positive_count <= 7


def test_exemplars_of_contaminated_witnesses_are_not_flagged():
    collation = simulate(Simulation(witnesses=30, units=1200, contamination=0), 3).collation
    cells = collation.cells.copy()
    cells[700:, :4] = cells[700:, 8:12]
    result = run_analysis("exemplars", apply_selection(replace(collation, cells=cells)), permutations=99)
    assert {finding.witness for finding in result.significant_findings} == set(collation.sigla[:4])

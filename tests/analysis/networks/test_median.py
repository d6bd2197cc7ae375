"""Tests of the reduced median network."""

from itertools import combinations

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.networks.buneman import build_median_graph, collect_bipartitions
from analysis.simulate import Simulation, simulate
from tests.builders import build_collation


@pytest.mark.parametrize("seed", range(10))
def test_nodes_equal_median_closure(seed):
    states = np.random.default_rng(seed).permuted(np.tile([0, 0, 0, 1, 1, 2, 2], (5, 1)), axis=1)
    graph = build_median_graph(
        list(collect_bipartitions(states, dict.fromkeys(range(5), ((0, 1), (1, 2), (0, 2))))), 7, 1000
    )
    closure = {graph.nodes[node] for node in graph.node_by_witness}
    while new_medians := {a & b | b & c | a & c for a, b, c in combinations(closure, 3)} - closure:
        closure |= new_medians
    assert set(graph.nodes) == closure
    assert len(graph.edges) == sum((a ^ b).bit_count() == 1 for a, b in combinations(closure, 2))


def test_reduction_respects_threshold():
    matrix = apply_selection(build_collation({"A": "aaa?", "B": "aaba", "C": "bbaa", "D": "bbbb"}))
    reduced_result = run_analysis("median", matrix)
    unreduced_result = run_analysis("median", matrix, reduction=3)
    assert (
        len(reduced_result.nodes),
        len(reduced_result.edges),
        reduced_result.parallel,
        reduced_result.left_out,
    ) == (4, 3, 1, 1)
    assert (len(unreduced_result.nodes), len(unreduced_result.edges), unreduced_result.parallel) == (4, 4, 0)
    assert "1 loop" in unreduced_result.format_summary()[1]


@pytest.mark.parametrize(
    ("witness_count", "group", "message"),
    [(31, (), "from 3 to 30"), (30, (), "more than 300 nodes"), (9, ("W1", "W2", "X"), "no witness “X”")],
)
def test_errors_report_limits(witness_count, group, message):
    rng = np.random.default_rng(1)
    rows = {f"W{number}": "".join(rng.choice(["a", "b"], 40)) for number in range(witness_count)}
    with pytest.raises(InputError, match=message):
        run_analysis("median", apply_selection(build_collation(rows)), group=group)


def test_derived_reading_causes_no_conflict():
    rows = {"A": "aaa", "B": "aaa", "C": "aaa", "D": "bba", "E": "bbb", "F": "cbb"}
    result = run_analysis("median", apply_selection(build_collation(rows)), reduction=None)
    assert len(result.edges) == len(result.nodes) - 1 == 3


@pytest.mark.parametrize("seed", range(4))
def test_uncontaminated_tradition_yields_tree(seed):
    settings = Simulation(witnesses=12, units=200, contamination=0, coincidence=0, lacunae=0)
    result = run_analysis("median", apply_selection(simulate(settings, seed).collation))
    assert (len(result.edges), result.parallel) == (len(result.nodes) - 1, 0)

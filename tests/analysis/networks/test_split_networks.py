"""Tests of NeighborNet's split weights and planar layout."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.networks.neighbornet import compute_neighbor_net
from analysis.networks.planar import build_split_network
from analysis.networks.weights import _run_active_set_step, _sum_across_splits, fit_splits
from tests.builders import build_collation


def build_split_mask(size, start, stop):
    is_inside = (np.arange(size) >= start) & (np.arange(size) < stop)
    return is_inside[:, None] != is_inside


def generate_distances(size, seed):
    values = np.triu(np.random.default_rng(seed).random((size, size)), 1)
    return values + values.T


@pytest.mark.parametrize("seed", range(10))
def test_neighbor_net_recovers_circular_splits(seed):
    rng, size = np.random.default_rng(seed), 11
    spans = [span for span in combinations(range(1, size + 1), 2) if rng.random() < 0.4]
    weights = rng.random(len(spans)) + 0.1
    distances = sum(
        weight * build_split_mask(size, *span) for weight, span in zip(weights, spans, strict=True)
    )
    permutation = rng.permutation(size)
    _, splits, fit = compute_neighbor_net(distances[np.ix_(permutation, permutation)])
    assert fit == pytest.approx(1)
    assert sorted(split.weight for split in splits) == pytest.approx(sorted(weights))


@pytest.mark.parametrize("seed", range(10))
def test_weights_satisfy_kkt_conditions(seed):
    distances = generate_distances(14, seed)
    weights = {(start, stop): weight for start, stop, weight in zip(*fit_splits(distances), strict=True)}
    residuals = distances - sum(weight * build_split_mask(14, *span) for span, weight in weights.items())
    assert min(weights.values()) > 0
    for span in combinations(range(1, 15), 2):
        gradient = residuals[build_split_mask(14, *span)].sum()
        assert abs(gradient) < 1e-7 if span in weights else gradient < 1e-7


def test_active_set_step_yields_positive_weights():
    all_splits = np.array([start * 7 + stop for start, stop in combinations(range(1, 7), 2)])
    target = _sum_across_splits(generate_distances(6, 1)).ravel()
    splits, weights = _run_active_set_step(6, target, all_splits, np.ones(len(all_splits)), lambda: None)
    assert 0 < len(splits) < len(all_splits)
    assert weights.min() > 0


@pytest.mark.parametrize("seed", range(5))
def test_shortest_paths_match_fitted_distances(seed):
    _, splits, _ = compute_neighbor_net(generate_distances(12, seed))
    network, graph = build_split_network(12, splits), nx.Graph()
    for first, second, split in network.edges:
        length = abs(network.points[first] - network.points[second])
        assert length == pytest.approx(splits[split].weight)
        graph.add_edge(first, second, weight=length)
    fitted_distances = sum(weight * build_split_mask(12, start, stop) for start, stop, weight in splits)
    for source, target in combinations(range(12), 2):
        path_length = nx.shortest_path_length(
            graph, network.point_by_position[source], network.point_by_position[target], "weight"
        )
        assert path_length == pytest.approx(fitted_distances[source, target])
    assert nx.is_planar(graph)


def test_identical_witnesses_yield_no_splits():
    result = run_analysis("neighbornet", apply_selection(build_collation({"A": "aa", "B": "aa", "C": "aa"})))
    assert (result.splits, result.fit) == ((), 1)

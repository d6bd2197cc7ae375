"""Tests of the Bayesian likelihood, sampler and convergence diagnostics."""

import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise, product

import mpmath
import numpy as np
import pytest

from analysis.errors import InputError
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from analysis.trees import bayesian
from analysis.trees.bayesian import sampling
from analysis.trees.bayesian.binary_encoding import BinaryColumns, encode_binary_columns
from analysis.trees.bayesian.chain import MarkovChain
from analysis.trees.bayesian.convergence import compute_ess_and_r_hat, compute_group_keys
from analysis.trees.bayesian.gamma import interpolate_rates
from analysis.trees.distance.clustering import build_distance_tree
from analysis.trees.distance.measuring import distance_matrix
from analysis.trees.distance.pipeline import build_tree_store
from tests.analysis.trees.oracle import generate_random_matrix
from tests.analysis.trees.random_trees import extract_splits, generate_random_store
from tests.builders import build_collation

STRONG_SIGNAL_ROWS = {
    "A": "aaaaaaab" * 3,
    "B": "aaaaaaaa" * 3,
    "C": "bbbaaaaa" * 3,
    "D": "bbbbbba?" * 3,
    "E": "bbbbbbba" * 3,
}


def create_chain(matrix, seed=0, shape=0.7):
    rng = np.random.default_rng(seed)
    code = build_distance_tree(distance_matrix(matrix).values).code
    return MarkovChain(encode_binary_columns(matrix), code, rng.uniform(0.01, 0.6, len(code)), shape, rng)


def compute_reference_likelihood(matrix, tree, rates):
    """Compute the log-likelihood by summing over every assignment of states to nodes, for each column."""
    columns = []
    for unit, cells in enumerate(matrix.states.tolist()):
        for state in {cell for cell in cells if cell >= 0}:
            unknown_flags = [
                cell == -1 or state in matrix.candidates.get((unit, index), ())
                for index, cell in enumerate(cells)
            ]
            columns.append(
                [
                    None if is_unknown else int(cell == state)
                    for cell, is_unknown in zip(cells, unknown_flags, strict=True)
                ]
            )
    presence_frequency = np.mean([cell for column in columns for cell in column if cell is not None])
    rate_matrix = np.array(
        [[-presence_frequency, presence_frequency], [1 - presence_frequency, presence_frequency - 1]]
    ) / (2 * presence_frequency * (1 - presence_frequency))
    eigenvalues, eigenvectors = (array.real for array in np.linalg.eig(rate_matrix))
    assignments = np.array(list(product((0, 1), repeat=len(tree.parents))))
    probabilities = np.zeros(len(assignments))
    for rate in rates:
        rate_probabilities = np.where(assignments[:, 0], presence_frequency, 1 - presence_frequency) / len(
            rates
        )
        for node in range(1, len(tree.parents)):
            transition_matrix = (
                eigenvectors * np.exp(eigenvalues * rate * tree.lengths[node]) @ np.linalg.inv(eigenvectors)
            )
            rate_probabilities *= transition_matrix[assignments[:, tree.parents[node]], assignments[:, node]]
        probabilities += rate_probabilities

    def compute_likelihood(column):
        known_indices = [index for index, cell in enumerate(column) if cell is not None]
        nodes = [tree.labels.index(matrix.sigla[index]) for index in known_indices]
        return probabilities[
            (assignments[:, nodes] == [column[index] for index in known_indices]).all(axis=1)
        ].sum()

    return sum(
        math.log(
            compute_likelihood(binary_column)
            / (1 - compute_likelihood([cell and 0 for cell in binary_column]))
        )
        for binary_column in columns
    )


@pytest.mark.parametrize("seed", range(6))
def test_likelihood_matches_brute_force(seed):
    matrix = generate_random_matrix(seed, 4 + seed % 3, 15)
    chain = create_chain(matrix, seed)
    for _ in range(3):
        code, lengths = chain.encode_tree()
        tree = build_tree_store(matrix.sigla, code[None], lengths[None]).load_tree(0)
        assert chain.log_likelihood == pytest.approx(
            compute_reference_likelihood(matrix, tree, interpolate_rates(chain.shape)), rel=1e-9
        )
        chain.run_cycle()


def test_incremental_likelihood_matches_recomputation():
    matrix = generate_random_matrix(1, 40, 30)
    chain, columns = create_chain(matrix), encode_binary_columns(matrix)
    for _ in range(100):
        chain.run_cycle()
        reference_chain = MarkovChain(columns, *chain.encode_tree(), chain.shape, np.random.default_rng(0))
        assert chain.log_likelihood == pytest.approx(reference_chain.log_likelihood, rel=1e-10)


def test_likelihood_does_not_underflow_on_large_tree():
    # On saturated branches each cell has probability 1/2, and 2^-1500 underflows a float.
    code = generate_random_store(0, 1500, 1, weak_rate=0).load_codes()[0]
    patterns = np.array([np.arange(1500) % 2, np.zeros(1500)], dtype=np.int8)
    chain = MarkovChain(
        BinaryColumns(patterns, np.ones(2), 1, 0.5),
        code,
        np.full(len(code), 99.0),
        5,
        np.random.default_rng(0),
    )
    assert chain.log_likelihood == pytest.approx(-1500 * math.log(2))


@pytest.mark.parametrize("shape", [0.05, 0.5, 1, 7.3, 50])
def test_gamma_rates_match_quartile_means(shape):
    def find_quantile(probability):
        def compute_residual(log_x):
            return mpmath.gammainc(shape, 0, mpmath.exp(log_x), regularized=True) - probability

        return mpmath.exp(mpmath.findroot(compute_residual, (-60, 6), solver="bisect", tol=1e-12))

    quantiles = [0, find_quantile(0.25), find_quantile(0.5), find_quantile(0.75), mpmath.inf]
    means = [
        4 * float(mpmath.gammainc(shape + 1, *bounds, regularized=True)) for bounds in pairwise(quantiles)
    ]
    assert interpolate_rates(shape) == pytest.approx(means, abs=2e-5)


def test_chain_samples_prior_without_data():
    empty_columns = BinaryColumns(np.zeros((0, 6), dtype=np.int8), np.zeros(0), 0, 0.3)
    chain = MarkovChain(
        empty_columns,
        generate_random_store(0, 6, 1, weak_rate=0).load_codes()[0],
        np.ones(9),
        1,
        np.random.default_rng(1),
    )
    codes, rows = [], []
    for _ in range(12_000):
        chain.run_cycle()
        code, lengths = chain.encode_tree()
        codes.append(code)
        rows.append((chain.tree_length, chain.shape, lengths[0] / chain.tree_length, lengths[code < 0].min()))
    length, shape, first_branch_fraction, min_inner_length = np.array(rows).T
    topologies = Counter(map(bytes, np.sort(compute_group_keys(np.array(codes)).reshape(len(codes), -1))))
    expected = len(codes) / 105
    assert len(topologies) == 105
    assert sum((count - expected) ** 2 / expected for count in topologies.values()) < 160
    levels = np.array([0.1, 0.5, 0.9])
    for uniform_variates in (
        1 - np.exp(-length / 10),
        1 - np.exp(-shape),
        1 - (1 - first_branch_fraction) ** 8,
    ):
        assert np.quantile(uniform_variates, levels) == pytest.approx(levels, abs=0.025)
    assert (min_inner_length / length).mean() == pytest.approx(1 / 27, rel=0.05)


def test_encoding_distinguishes_polymorphic_and_ambiguous_cells():
    collation = build_collation({"A": ["a/b"], "B": ["a"], "C": ["c"], "D": ["?"]})

    def list_observed_patterns(collation):
        columns = encode_binary_columns(apply_selection(collation, Selection(min_extant=0)))
        return sorted(columns.patterns[: columns.observed_count].tolist())

    assert list_observed_patterns(collation) == [[0, 0, 1, 2], [2, 1, 0, 2]]
    [unit] = collation.units
    readings = (*unit.readings[:-1], unit.readings[-1]._replace(types=("polymorphic",)))
    polymorphic_collation = replace(collation, units=(unit._replace(readings=readings),))
    assert list_observed_patterns(polymorphic_collation) == [[0, 0, 1, 2], [1, 0, 0, 2], [1, 1, 0, 2]]


def test_ess_matches_autoregressive_process():
    draws = np.random.default_rng(0).standard_normal((4, 20_000))
    for step in range(1, draws.shape[1]):
        draws[:, step] += 0.8 * draws[:, step - 1]
    ess, r_hat = compute_ess_and_r_hat(draws)
    assert (ess, r_hat) == (pytest.approx(draws.size * 0.2 / 1.8, rel=0.1), pytest.approx(1, abs=0.005))
    draws[0] += 2
    ess, r_hat = compute_ess_and_r_hat(draws)
    assert ess < 100
    assert r_hat > 1.1


def test_runs_converge_independently_of_worker_count():
    matrix = apply_selection(build_collation(STRONG_SIGNAL_ROWS))
    result = run_analysis("bayesian", matrix, runs=2)
    tree = result.main_tree()
    assert result.as_json()["converged"]
    assert extract_splits(tree) == {
        frozenset(map(frozenset, pair)) for pair in (["AB", "CDE"], ["ABC", "DE"])
    }
    lengths = dict(zip(tree.labels, tree.lengths, strict=True))
    assert lengths["A"] > 1.5 * lengths["B"] > 0
    assert sum(tree.lengths) == pytest.approx(result.convergence.estimates[1].mean, rel=0.02)
    assert result.as_json() == run_analysis("bayesian", matrix, runs=2, jobs=2).as_json()


def test_short_runs_report_non_convergence(monkeypatch):
    monkeypatch.setattr(sampling, "_WORK_PER_PART", 1)
    result = run_analysis("bayesian", generate_random_matrix(1, 9, 20), effort="quick")
    assert (result.cycles, result.samples, result.as_json()["converged"]) == (16, 48, False)
    assert "have not converged" in result.format_summary()[0]
    assert bayesian.describe_method(bayesian.BayesianOptions(), result).endswith("had not converged.")


def test_invariant_and_oversized_matrices_are_rejected(monkeypatch):
    with pytest.raises(InputError, match="never differ"):
        run_analysis("bayesian", apply_selection(build_collation(dict.fromkeys("ABCD", "aa"))))
    monkeypatch.setattr(bayesian, "MAX_CELLS", 10)
    with pytest.raises(InputError, match="limit of 10 cells"):
        run_analysis("bayesian", apply_selection(build_collation(STRONG_SIGNAL_ROWS)))

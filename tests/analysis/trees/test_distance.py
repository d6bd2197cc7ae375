"""Tests of distances, neighbour joining and UPGMA."""

import io
import math
from itertools import combinations

import dendropy
import numpy as np
import pytest

from analysis.errors import InputError
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.trees.distance.clustering import build_distance_tree
from analysis.trees.distance.measuring import distance_matrix
from analysis.trees.distance.pipeline import build_tree_store
from tests.analysis.trees.oracle import generate_random_matrix
from tests.analysis.trees.random_trees import extract_splits
from tests.builders import build_collation


def build_test_matrix(rows, weights=None):
    return apply_selection(build_collation(rows, weights))


@pytest.mark.parametrize("weighted", [False, True])
def test_distances_use_only_unambiguous_cells(weighted):
    matrix = generate_random_matrix(1, 7, 40, weights=[0, 0.5, 3])
    weights = matrix.weights if weighted else matrix.weights > 0
    raw_distances, corrected_distances = (
        distance_matrix(matrix, corrected=flag, weighted=weighted).values for flag in (False, True)
    )
    for i, j in combinations(range(7), 2):
        a, b = matrix.states[:, i], matrix.states[:, j]
        proportion = np.average(a != b, weights=weights * (a >= 0) * (b >= 0))
        assert raw_distances[i, j] == raw_distances[j, i] == pytest.approx(proportion)
        assert corrected_distances[i, j] == pytest.approx(-math.log(1 - proportion))


def test_undefined_distances_are_imputed_and_reported():
    rows = {"A": "aaaa????", "B": "????aaaa", "C": "aaabaabb", "D": "bbbbbbba"}
    distances = distance_matrix(build_test_matrix(rows), corrected=True)
    assert distances.values[0, 1] == pytest.approx(math.log(2))
    assert distances.values[0, 3] == pytest.approx(math.log(8))
    result = run_analysis("nj", build_test_matrix(rows), replicates=50)
    assert (result.as_json()["estimated"], result.as_json()["saturated"]) == ([["A", "B"]], [["A", "D"]])
    assert "(A with B) with no unit in common" in " ".join(result.format_summary())
    assert [row[3] for row in result.to_table().rows if row[0] == "A"] == ["estimated", "", "saturated"]


def test_disconnected_witnesses_get_max_distance():
    values = distance_matrix(build_test_matrix({"A": "aa??", "B": "ab??", "C": "??aa", "D": "??aa"})).values
    assert values[0, 2] == values.max() == 0.5


@pytest.mark.parametrize("rows", [{"A": "a", "B": "b"}, {"A": "a??", "B": "?a?", "C": "??a"}])
def test_insufficient_data_is_rejected(rows):
    with pytest.raises(InputError):
        run_analysis("upgma", build_test_matrix(rows))


@pytest.mark.parametrize("rooted", [False, True])
@pytest.mark.parametrize("witness_count", [3, 4, 9, 30])
def test_distance_trees_match_dendropy(witness_count, rooted):
    values = np.triu(np.random.default_rng(witness_count).uniform(0.2, 1, (witness_count, witness_count)), 1)
    values += values.T
    names = [f"w{index}" for index in range(witness_count)]
    lines = [
        ["", *names],
        *([name, *map(repr, row)] for name, row in zip(names, values.tolist(), strict=True)),
    ]
    dendropy_matrix = dendropy.PhylogeneticDistanceMatrix.from_csv(
        io.StringIO("\n".join(map(",".join, lines)))
    )
    code, lengths = build_distance_tree(values, rooted=rooted)
    newick = (
        build_tree_store((*names, *["root"] * rooted), code[None], lengths[None]).load_tree(0).to_newick()
    )
    actual_tree = dendropy.Tree.get(
        data=newick, schema="newick", taxon_namespace=dendropy_matrix.taxon_namespace
    )
    path_matrices = [
        tree.phylogenetic_distance_matrix()
        for tree in (actual_tree, dendropy_matrix.upgma_tree() if rooted else dendropy_matrix.nj_tree())
    ]
    for pair in combinations(list(dendropy_matrix.taxon_namespace)[:witness_count], 2):
        assert path_matrices[0].distance(*pair) == pytest.approx(path_matrices[1].distance(*pair))


@pytest.mark.parametrize("name", ["nj", "upgma"])
def test_bootstrap_gives_no_support_to_ties(name):
    # One unit in 41 separates E and F from A-D, so 1 - (40/41)^41 = 0.637 of the replicates have it.
    rows = dict.fromkeys("ABCD", "a" * 41) | dict.fromkeys("EF", "a" * 40 + "b")
    rows |= dict.fromkeys("GH", "b" * 20 + "a" * 21)
    result = run_analysis(name, build_test_matrix(rows), replicates=600)
    tree = result.main_tree()
    support = {
        "".join(sorted(side)): proportion
        for members, proportion in zip(tree.members, tree.support, strict=True)
        for side in ([members] if name == "upgma" else [members, set(rows) - set(members)])
        if proportion is not None
    }
    assert support["GH"] == 1
    assert support["EF"] == pytest.approx(0.637, abs=0.06)
    assert all(proportion == 0 for group, proportion in support.items() if set(group) < set("ABCD"))
    assert result == run_analysis(name, build_test_matrix(rows), replicates=600, jobs=2)


def test_upgma_tree_is_rooted_and_ultrametric():
    tree = run_analysis("upgma", generate_random_matrix(2, 9, 50)).main_tree()
    depths = [0.0]
    for parent, length in zip(tree.parents[1:], tree.lengths[1:], strict=True):
        depths.append(depths[parent] + length)
    assert len(tree.children[0]) == 2
    assert np.ptp([depth for depth, label in zip(depths, tree.labels, strict=True) if label]) < 1e-9


def test_weights_apply_only_with_use_weights():
    matrix = build_test_matrix({"A": "aaa", "B": "aab", "C": "bba", "D": "bbb"}, [1, 1, 9])
    unweighted_result, weighted_result = (
        run_analysis("nj", matrix, distance="raw", use_weights=flag) for flag in (False, True)
    )
    assert extract_splits(unweighted_result.tree) == {frozenset(map(frozenset, ["AB", "CD"]))}
    assert extract_splits(weighted_result.tree) == {frozenset(map(frozenset, ["AC", "BD"]))}
    assert "Every unit counted once, whatever its weight." in unweighted_result.format_summary()

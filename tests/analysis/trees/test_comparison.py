"""Tests of tree comparison."""

from itertools import permutations

import dendropy
import networkx as nx
import numpy as np
import pytest
from dendropy.calculate.treecompare import symmetric_difference

from analysis.coherence.diagram import Diagram, Edge
from analysis.model.matrix import apply_selection
from analysis.simulate import Simulation, simulate
from analysis.trees.comparison import (
    build_flow_tree,
    classify_groups,
    compute_robinson_foulds,
    compute_sign_similarity,
    compute_tree_fit,
    find_shared_groups,
    find_shared_pairs,
)
from analysis.trees.tree import Tree
from tests.builders import build_collation

# ((A,B),(C,D,E),F)
TREE = Tree((-1, 0, 1, 1, 0, 4, 4, 4, 0), (None, None, "A", "B", None, "C", "D", "E", "F"))


def simulate_stemma(witness_count, seed):
    return simulate(Simulation(witnesses=witness_count, units=1), seed).to_tree()


@pytest.mark.parametrize("seed", range(15))
def test_robinson_foulds_matches_dendropy(seed):
    trees = (simulate_stemma(10, seed), simulate_stemma(10 + seed % 4, seed + 50))
    namespace = dendropy.TaxonNamespace()
    dendropy_trees = [
        dendropy.Tree.get(
            data=tree.move_witnesses_to_leaves().to_newick(),
            schema="newick",
            taxon_namespace=namespace,
            rooting="force-unrooted",
        )
        for tree in trees
    ]
    dendropy_trees[1].retain_taxa_with_labels(trees[0].members[0])
    for tree in dendropy_trees:
        tree.suppress_unifurcations()
    distance = compute_robinson_foulds(*trees)
    assert (distance.differing_count, distance.witness_count) == (symmetric_difference(*dendropy_trees), 10)
    assert compute_robinson_foulds(trees[0], trees[0].reroot_at_node(3)[0]).differing_count == 0


def test_sign_similarity_matches_definition():
    trees = simulate_stemma(7, 1), simulate_stemma(7, 2)

    def compute_sign(tree, *sigla):
        graph, (i, j, k) = nx.Graph(list(enumerate(tree.parents))[1:]), map(tree.labels.index, sigla)
        return np.sign(nx.shortest_path_length(graph, i, j) - nx.shortest_path_length(graph, i, k))

    triples = permutations(trees[0].members[0], 3)
    expected = np.mean(
        [1 - abs(compute_sign(trees[0], *triple) - compute_sign(trees[1], *triple)) / 2 for triple in triples]
    )
    assert compute_sign_similarity(*trees) == pytest.approx(expected)


def test_classify_groups_returns_each_status():
    statuses = classify_groups(TREE, ["ABX", "CDEF", "ABF", "CD", "AC", "AX"])
    assert statuses == ["recovered"] * 3 + ["unresolved", "contradicted", "not testable"]


def test_tree_fit_lists_incompatible_units():
    rows = {"A": "aaa", "B": "abb", "C": "baa", "D": "bbb", "E": "bbb", "F": "bbb"}
    fit = compute_tree_fit(TREE, apply_selection(build_collation(rows, weights=[5, 1, 0])))
    assert (fit.length, [unit.name for unit in fit.incompatible_units]) == (3, ["u2"])


def test_cyclic_flow_converts_to_comparable_tree():
    edges = [Edge(source, target, "main", False, "") for source, target in ("AB", "CD", "DE", "EC", "FA")]
    positions = dict.fromkeys("ABCDEF", (0, 0))
    flow = build_flow_tree(Diagram(places=positions, edges=edges, routes=[], knots=[], cycles=[]))
    assert flow.to_newick() == "(((E)D)C,((B)A)F);"
    assert find_shared_pairs(TREE, flow) == [["A", "B"], ["C", "D"], ["D", "E"]]
    assert find_shared_groups([TREE, flow]) == [["A", "B"], ["A", "B", "F"]]

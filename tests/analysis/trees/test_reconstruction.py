"""Tests of ancestral state reconstruction against exhaustive enumeration."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest

from analysis.model.matrix import MISSING, apply_selection
from analysis.trees.reconstruction import METHOD_LABELS, count_steps, reconstruct_ancestral_states
from analysis.trees.stemma import assign_node_names, promote_extant_ancestors
from analysis.trees.tree import Tree
from tests.analysis.trees.oracle import generate_random_matrix
from tests.analysis.trees.random_trees import generate_random_stemma
from tests.builders import build_collation


def list_allowed_states(tree, matrix, unit):
    """Return the allowed states of each node, or None for a lost or lacunose one."""
    columns = [label and matrix.sigla.index(label) for label in tree.labels]
    return [
        None
        if column is None or matrix.states[unit, column] == MISSING
        else matrix.candidates.get((unit, column), (int(matrix.states[unit, column]),))
        for column in columns
    ]


def find_shortest_assignments(tree, allowed_states):
    attested_states = sorted({state for states in allowed_states for state in states or ()})
    assignments = np.array(list(product(*(states or attested_states for states in allowed_states))))
    steps = (assignments[:, 1:] != assignments[:, tree.parents[1:]]).sum(axis=1)
    return assignments[steps == steps.min()], steps.min()


def find_path(tree, start, end):
    lineages = [[start], [end]]
    while lineages[0][-1] != lineages[1][-1]:
        lineage = max(lineages, key=lambda nodes: nodes[-1])
        lineage.append(tree.parents[lineage[-1]])
    return lineages[0] + lineages[1][-2::-1]


def count_path_changes(tree, states, start, end):
    return sum(states[a] != states[b] for a, b in pairwise(find_path(tree, start, end)))


def compute_f_value(tree, allowed_states, states):
    extant_nodes = [node for node, node_states in enumerate(allowed_states) if node_states]
    return sum(
        abs(count_path_changes(tree, states, a, b) - set(allowed_states[a]).isdisjoint(allowed_states[b]))
        for a, b in combinations(extant_nodes, 2)
    )


@pytest.mark.parametrize("seed", range(25))
def test_all_methods_match_enumeration(seed):
    matrix = generate_random_matrix(seed, 8, 8, max_readings=3, weights=[0.5, 1, 3], mutation_rate=0.6)
    tree = generate_random_stemma(seed, matrix.sigla[seed % 2 :], 5)
    origin = seed % len(tree.parents)
    reconstructions = {
        method: reconstruct_ancestral_states(tree, matrix, method, origin) for method in METHOD_LABELS
    }
    steps = count_steps(tree, matrix)
    for unit in range(len(matrix.units)):
        allowed_states = list_allowed_states(tree, matrix, unit)
        best_assignments, min_steps = find_shortest_assignments(tree, allowed_states)
        assert steps[unit] == min_steps
        for reconstruction in reconstructions.values():
            states = reconstruction.states[:, unit].tolist()
            alternatives = reconstruction.get_unit_alternatives(unit)
            assert states in best_assignments.tolist()
            assert [{state, *alternatives.get(node, ())} for node, state in enumerate(states)] == list(
                map(set, best_assignments.T)
            )
            assert (
                reconstruction.unambiguous_changes[1:, unit]
                == (best_assignments[:, 1:] != best_assignments[:, tree.parents[1:]]).all(axis=0)
            ).all()
        assert compute_f_value(tree, allowed_states, reconstructions["minf"].states[:, unit]) == min(
            compute_f_value(tree, allowed_states, states) for states in best_assignments
        )
        # Given its predecessor's reading, ACCTRAN changes where it can, and DELTRAN only where it must.
        for node in set(range(len(tree.parents))) - {origin}:
            predecessor = find_path(tree, node, origin)[1]
            for method, quantifier in (("acctran", any), ("deltran", all)):
                states = reconstructions[method].states[:, unit]
                candidate_states = best_assignments[
                    best_assignments[:, predecessor] == states[predecessor], node
                ]
                assert (states[node] != states[predecessor]) == quantifier(
                    candidate_states != states[predecessor]
                )
    assert all(
        sum(reconstruction.lengths) == steps @ matrix.weights for reconstruction in reconstructions.values()
    )


def test_acctran_prefers_reversal_and_deltran_parallelism():
    matrix = apply_selection(build_collation({"O": "a", "P": "a", "A": "b", "B": "b", "C": "a"}))
    tree = Tree((-1, 0, 0, 0, 3, 3, 5, 5), (None, "O", "P", None, "A", None, "B", "C"))
    assert np.flatnonzero(reconstruct_ancestral_states(tree, matrix, "acctran").changes).tolist() == [3, 7]
    assert np.flatnonzero(reconstruct_ancestral_states(tree, matrix, "deltran").changes).tolist() == [4, 6]


@pytest.mark.parametrize("seed", range(5))
def test_minf_is_root_invariant(seed):
    matrix = generate_random_matrix(seed, 14, 40, max_readings=7)
    tree = generate_random_stemma(seed, matrix.sigla, 8)
    states = reconstruct_ancestral_states(tree, matrix).states
    for root in (3, 7, 20):
        rerooted_tree, order = tree.reroot_at_node(root)
        assert (reconstruct_ancestral_states(rerooted_tree, matrix).states == states[order]).all()


def test_fully_lacunose_unit_reconstructs_as_missing():
    matrix = apply_selection(build_collation({"A": "a?", "B": "b?", "C": "a?", "D": "aa"}))
    reconstruction = reconstruct_ancestral_states(Tree((-1, 0, 0, 0), (None, "A", "B", "C")), matrix)
    assert reconstruction.states[0].tolist() == [0, MISSING]
    assert reconstruction.lengths == (0, 0, 1, 0)


def test_ancestor_promotion_prefers_coverage_and_skips_fragments():
    labels = (None, "P74", "α", None, "twin", None, "1505", "2495")
    tree = Tree((-1, 0, 0, 0, 3, 3, 5, 5), labels, (0, 0, 2, 3, 0, 0, 0, 1))
    stemma, sources = promote_extant_ancestors(tree, {"P74": 0.1, "α": 1, "twin": 0.9, "1505": 1, "2495": 1})
    assert stemma.to_newick() == "(P74:0,α:2,(twin:0,2495:1)1505:3);"
    assert sources == [0, 1, 2, 3, 4, 7]
    assert assign_node_names(tree, {}, tree.members[0]) == ["ω", "P74", "α", "β", "twin", "γ", "1505", "2495"]

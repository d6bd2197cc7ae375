"""Tests of consensus trees, pruning, rerooting and NEXUS export."""

from collections import Counter
from itertools import combinations

import dendropy
import numpy as np
import pytest
from commonnexus import Nexus

from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.trees.consensus import SplitCounter, count_trees_with_group
from analysis.trees.store import TreeBlock, TreeStore, prune_codes
from analysis.trees.tree import Tree, format_nexus_trees
from tests.analysis.trees.oracle import (
    ReferenceScorer,
    _enumerate_rooted_trees,
    _iter_contractions,
    generate_random_matrix,
)
from tests.analysis.trees.random_trees import extract_splits, generate_random_store
from tests.builders import build_collation

# Four pairs of witnesses. The fragment F is extant only at a constant unit.
ROWS_WITH_FRAGMENT = {
    "A": "abaaaaa",
    "B": "abaaaaa",
    "C": "aabaaaa",
    "D": "aabaaaa",
    "E": "aaababa",
    "G": "aaababa",
    "H": "aaaabba",
    "I": "aaaabbb",
    "F": "a??????",
}


@pytest.mark.parametrize("seed", range(6))
def test_consensus_and_group_counts_match_brute_force(seed):
    store = generate_random_store(seed, 9, 20)
    codes, trees = store.load_codes(), [store.load_collapsed_tree(index) for index in range(20)]
    counts = Counter(split for tree in trees for split in extract_splits(tree))
    split_counter = SplitCounter(codes, store.sigla)
    for percent in (50, 55, 70, 95):
        assert extract_splits(split_counter.build_majority_consensus(percent / 100)) == {
            split for split, count in counts.items() if 5 * count > percent
        }
    greedy_splits = extract_splits(split_counter.build_majority_consensus(0))
    for split in counts.keys() - greedy_splits:
        assert any(counts[s] >= counts[split] and all(a & b for a in s for b in split) for s in greedy_splits)
    for excluded in ((), ("w0", "w4")):
        retained_sigla = frozenset(store.sigla).difference(excluded)
        split_sets = [extract_splits(tree, retained_sigla) for tree in trees]
        for group in map(frozenset, [*combinations(retained_sigla, 2), *combinations(retained_sigla, 4)]):
            expected = sum(
                frozenset({group, retained_sigla - group}) in tree_splits for tree_splits in split_sets
            )
            assert count_trees_with_group(codes, store.sigla, group, excluded) == expected


@pytest.mark.parametrize("seed", range(20))
def test_pruning_preserves_remaining_splits(seed):
    store = generate_random_store(seed, 10, 5)
    witness_mask = np.random.default_rng(seed).permutation(10) < 4 + seed % 6
    codes = prune_codes(store.load_codes(), witness_mask)
    sigla = tuple(np.array(store.sigla)[witness_mask].tolist())
    pruned_store = TreeStore(sigla=sigla, blocks=(TreeBlock.from_arrays(codes, np.ones(codes.shape)),))
    assert all(
        extract_splits(pruned_store.load_tree(index)) == extract_splits(store.load_tree(index), sigla)
        for index in range(5)
    )


@pytest.mark.parametrize("max_trees", [1, 10_000])
def test_reduced_consensus_excludes_unstable_fragment(max_trees):
    result = run_analysis(
        "parsimony", apply_selection(build_collation(ROWS_WITH_FRAGMENT)), max_trees=max_trees
    )
    assert result.strict.group_count == 0
    assert [(witness.siglum, witness.extant) for witness in result.reduced.left_out] == [("F", 1)]
    assert result.reduced.tree.to_newick() == "(A,B,((C,D),((E,G),(H,I))));"
    assert "1 witness (F) fits equally well" in " ".join(result.format_summary())
    assert "without these witnesses" in result.build_report()[-1]
    assert "Searches" not in str(result.build_report()[0])


def test_reduced_consensus_splits_occur_in_all_shortest_trees():
    all_trees, reduced_count = [(0, *tree) for tree in _enumerate_rooted_trees(6)], 0
    for seed in range(36):
        matrix = generate_random_matrix(seed, 7, 7, max_readings=3)
        result = run_analysis("parsimony", matrix, max_trees=2 if seed % 2 else 1000)
        if not result.reduced:
            continue
        reduced_count += 1
        scorer, retained_sigla = ReferenceScorer(matrix), frozenset(result.reduced.tree.members[0])
        for tree in (tree for tree in all_trees if scorer.count_steps(tree).sum() == result.length):
            sides = [
                retained_sigla.intersection(matrix.sigla[witness] for witness in group)
                for group, _ in _iter_contractions(tree)
            ]
            assert extract_splits(result.reduced.tree) <= {
                frozenset({side, retained_sigla - side}) for side in sides
            }
    assert reduced_count > 4


def test_rerooting_preserves_splits_and_length():
    tree = generate_random_store(1, 8, 1).load_tree(0)
    for node in range(1, len(tree.parents)):
        rerooted_tree, original_indices = tree.reroot_at_edge(node)
        assert (extract_splits(rerooted_tree), sum(rerooted_tree.lengths)) == (
            extract_splits(tree),
            sum(tree.lengths),
        )
        assert {original_indices[child] for child in rerooted_tree.children[0]} == {node, tree.parents[node]}


def test_nexus_preserves_special_sigla_and_extant_ancestors():
    labels = (None, "3", "it's (A),B", "1", "𝔓46", "A_c", None)
    tree = Tree(
        (-1, 0, 0, 0, 3, 3, 0), labels, support=(None, None, None, 2.5, *[None] * 3), support_is_share=False
    )
    leaf_labelled_tree = tree.move_witnesses_to_leaves()
    text = format_nexus_trees(leaf_labelled_tree.members[0], [leaf_labelled_tree.to_newick()])
    parsed_tree = dendropy.Tree.get(data=text, schema="nexus")
    groups = {
        node.label: {leaf.taxon.label for leaf in node.leaf_iter()} for node in parsed_tree.internal_nodes()
    }
    assert groups == {None: set(labels) - {None}, "2.5": {"1", "𝔓46", "A_c"}}
    assert len(Nexus(text).TREES.trees) == 1


@pytest.mark.parametrize("constraint", [{"force": "A, H"}, {"forbid": "A, H"}])
def test_reduced_consensus_respects_constraints(constraint):
    rows = {siglum: row * 2 for siglum, row in ROWS_WITH_FRAGMENT.items()}
    result = run_analysis("parsimony", apply_selection(build_collation(rows)), **constraint)
    assert result.reduced.sigla == ("F",)
    codes, sigla = result.reduced.load_pruned_trees(result.store)
    assert extract_splits(result.reduced.tree) <= extract_splits(
        SplitCounter(codes, sigla).build_strict_consensus()
    )
    sides = set().union(*extract_splits(result.reduced.tree))
    assert (frozenset("AH") in sides) == (constraint == {"force": "A, H"})

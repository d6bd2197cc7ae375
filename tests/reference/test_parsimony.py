"""Parsimony against phangorn 2.11.1 (`bab`, `parsimony`, `CI`, `RI`) and DendroPy."""

import dendropy
import pytest

from analysis.formats.reader import read_files
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from tests.analysis.trees.oracle import ReferenceScorer, generate_random_matrix
from tests.builders import build_collation


def test_length_and_indices_match_phangorn():
    sequences = (
        "aaaaabaaca aabaab?aca abbabaaabb bbbcbaab?b bbacca?bba bcacaabbac ccabcbbaac caabcbcaa? c?bbaacabd"
    )
    rows = dict(zip("ABCDEFGHIJK", [*sequences.split(), "acbacbaaca", "bacabaaaab"], strict=True))
    result = run_analysis("parsimony", apply_selection(build_collation(rows)))
    assert (result.length, result.ci, result.ri) == pytest.approx((32, 0.59375, 0.6486486486))
    assert result.rc == pytest.approx(0.59375 * 0.6486486486)


@pytest.mark.parametrize(
    ("name", "length", "ci", "ri"),
    [
        ("ie_screened", 3616, 0.9961283186, 0.9828641371),
        ("Zhu2013", 624, 0.4214743590, 0.8104986877),
        ("3john", 531, 0.4444444444, 0.7099311701),
    ],
)
def test_default_settings_reach_best_known_length(shared_directory, name, length, ci, ri):
    matrix = apply_selection(read_files([shared_directory / "data" / "matrices" / f"{name}.nex"]).collation)
    result = run_analysis("parsimony", matrix)
    assert (result.length, result.ci, result.ri) == pytest.approx((length, ci, ri))
    scorer, newicks = ReferenceScorer(matrix), result.list_newicks()
    assert {
        scorer.compute_length(scorer.parse_newick(newick)) for newick in newicks[:: len(newicks) // 10 + 1]
    } == {length}


@pytest.mark.parametrize("seed", [1, 3, 4])
def test_consensus_matches_dendropy(seed):
    matrix = generate_random_matrix(seed, 16, 14)
    result = run_analysis("parsimony", matrix)
    assert result.tree_count > 2
    assert not result.capped
    trees = dendropy.TreeList()

    def to_dendropy_tree(tree):
        return dendropy.Tree.get(
            data=tree.to_newick(),
            schema="newick",
            rooting="force-unrooted",
            taxon_namespace=trees.taxon_namespace,
        )

    def get_split_bitmasks(tree):
        return {split.split_bitmask for split in tree.encode_bipartitions() if not split.is_trivial()}

    trees.extend(
        [to_dendropy_tree(result.store.load_collapsed_tree(index)) for index in range(result.tree_count)]
    )
    assert get_split_bitmasks(to_dendropy_tree(result.strict)) == get_split_bitmasks(
        trees.consensus(min_freq=1)
    )
    majority_tree = to_dendropy_tree(result.majority)
    assert get_split_bitmasks(majority_tree) == get_split_bitmasks(trees.consensus(min_freq=0.500001))
    for node in majority_tree.internal_nodes(exclude_seed_node=True):
        frequency = trees.frequency_of_bipartition(split_bitmask=node.edge.bipartition.split_bitmask)
        assert float(node.label) == pytest.approx(100 * frequency, rel=1e-5)

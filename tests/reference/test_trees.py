"""The Adams consensus against Biopython, and each unit's indices against phangorn 2.11.1."""

from io import StringIO

import pytest
from Bio import Phylo
from Bio.Phylo.Consensus import adam_consensus

from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.trees.adams import build_adams_consensus
from tests.analysis.trees.random_trees import generate_random_store
from tests.builders import build_collation


def build_rooted_tree(tree, root):
    """Return a Biopython tree rooted at the parent of the witness `root`, without that witness."""
    rerooted_tree = tree.reroot_at_node(tree.parents[tree.labels.index(root)])[0]
    phylo_tree = Phylo.read(StringIO(rerooted_tree.to_newick()), "newick")
    phylo_tree.root.clades = [clade for clade in phylo_tree.root.clades if clade.name != root]
    return phylo_tree


def compute_adams_nestings(trees, members):
    """Compute the clades directly from Adams's recursive definition."""
    parts = [members]
    for tree in trees:
        internal_node = tree.common_ancestor(*members)
        branches = [{leaf.name for leaf in child.get_terminals()} for child in internal_node]
        parts = [part & branch for part in parts for branch in branches if part & branch]
    return {
        group for part in parts if len(part) > 1 for group in (part, *compute_adams_nestings(trees, part))
    }


def compute_adams_clades(store, root):
    tree = build_adams_consensus(store.load_codes(), store.sigla, root)
    return {frozenset(members) for members in tree.members[1:] if len(members) > 1}


@pytest.mark.parametrize("seed", range(20))
def test_adams_matches_definition(seed):
    store = generate_random_store(seed, 16, 1 + seed % 5, weak_rate=0.6)
    root = store.sigla[seed % 16]
    trees = [build_rooted_tree(store.load_collapsed_tree(index), root) for index in range(1 + seed % 5)]
    assert compute_adams_clades(store, root) == compute_adams_nestings(trees, frozenset(store.sigla) - {root})


@pytest.mark.parametrize("seed", range(20))
def test_adams_matches_biopython(seed):
    store = generate_random_store(seed, 9, 3)
    root = store.sigla[seed % 9]
    expected_tree = adam_consensus(
        [build_rooted_tree(store.load_collapsed_tree(index), root) for index in range(3)]
    )
    internal_nodes = expected_tree.get_nonterminals()[1:]
    assert compute_adams_clades(store, root) == {
        frozenset(leaf.name for leaf in internal_node.get_terminals()) for internal_node in internal_nodes
    }


def test_unit_indices_match_phangorn():
    """Expected values are from phangorn's `CI` and `RI` with `sitewise = TRUE`, and `parsimony`."""
    sequences = (
        "aaaaabaaca aabaab?aca abbabaaabb bbbcbaab?b bbacca?bba bcacaabbac ccabcbbaac caabcbcaa? c?bbaacabd"
    )
    rows = dict(zip("ABCDEFGHIJK", [*sequences.split(), "acbacbaaca", "bacabaaaab"], strict=True))
    result = run_analysis(
        "score", apply_selection(build_collation(rows)), stemma="((A,(B,J)),(C,(K,I)),((D,E),(F,(G,H))));"
    )
    ci = [0.5, 0.4, 0.5, 0.666667, 0.333333, 0.5, 0.666667, 0.5, 0.666667, 0.75]
    ri = [0.6, 0.25, 0.5, 0.75, 0.2, 0.75, 0.5, 0.5, 0.75, 0.666667]
    assert [fit.ci for fit in result.fits] == pytest.approx(ci, abs=1e-6)
    assert [fit.ri for fit in result.fits] == pytest.approx(ri, abs=1e-6)
    assert [fit.rc for fit in result.fits] == pytest.approx(
        [c * r for c, r in zip(ci, ri, strict=True)], abs=1e-6
    )
    assert (result.length, result.ci, result.ri) == pytest.approx((36, 0.5277777778, 0.5405405405))

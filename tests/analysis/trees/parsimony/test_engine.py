"""Indirect lengths and incremental updates, compared with scoring each tree from scratch."""

import numpy as np
import pytest

from analysis.trees.parsimony.engine import branch_and_bound, plateau
from analysis.trees.parsimony.engine.sectors import solve_sector
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.preprocessing import prepare_matrix
from tests.analysis.trees.oracle import ReferenceScorer, generate_random_matrix


def create_workspace(matrix, seed=1):
    workspace = Workspace(prepare_matrix(matrix).full_data, np.random.default_rng(seed))
    workspace.build_random_addition_tree()
    return workspace


@pytest.mark.parametrize(("unit_count", "max_readings"), [(5, 2), (60, 12), (600, 5)])
def test_incremental_length_matches_recomputation(unit_count, max_readings):
    workspace = create_workspace(
        generate_random_matrix(1, 40, unit_count, max_readings=max_readings, weights=[1, 1, 3])
    )
    lengths = set()
    for temperature in (0, 50, 1, 0.3, 0):
        workspace.swap_branches(3, 20, temperature)
        workspace.run_tbr_pass()
        incremental_length, code = workspace.length, workspace.encode_tree()
        workspace.restore_links(workspace.copy_links())
        assert (workspace.length, workspace.encode_tree().tolist()) == (incremental_length, code.tolist())
        lengths.add(incremental_length)
    assert len(lengths) > 1


def test_fusion_improves_on_both_parents():
    workspace = create_workspace(generate_random_matrix(4, 120, 200, mutation_rate=0.1))
    workspace.swap_branches(10, 3)
    initial_links, improvement_count = workspace.copy_links(), 0
    for _ in range(10):
        trees = []
        for _ in range(2):
            workspace.restore_links(initial_links)
            workspace.swap_branches(0.1, 3, 2)
            trees.append((workspace.length, workspace.copy_links()))
        workspace.fuse_tree(trees[0][1])
        assert workspace.length <= trees[1][0]
        improvement_count += workspace.length < min(trees[0][0], trees[1][0])
    assert improvement_count >= 5


@pytest.mark.parametrize("seed", range(8))
def test_tbr_collapse_retains_groups_shared_by_neighbours(seed):
    workspace = create_workspace(generate_random_matrix(seed, 14, 16))
    for _ in range(10):
        workspace.run_tbr_pass()
    collapsed_code, code = workspace.encode_tree(), workspace.encode_tree()
    plateau.encode_tbr_collapsed(workspace.state, collapsed_code)
    neighbours = np.empty((5000, workspace.edge_count), dtype=np.int16)
    hash_table = np.zeros(10_000, dtype=np.int64)
    assert plateau.collect_neighbours(workspace.state, neighbours, hash_table, 1 << 60)
    shared_groups = extract_groups(code).intersection(*map(extract_groups, neighbours[: hash_table[0]]))
    # A neighbour may also keep a group on a branch that has become weak.
    assert shared_groups <= extract_groups(collapsed_code) <= extract_groups(code)
    assert all(
        extract_groups(collapsed_code) <= extract_groups(tree, include_weak=True)
        for tree in neighbours[: hash_table[0]]
    )


def iter_tbr_neighbours(links, tip_count):
    """Yield the links of every tree that is one TBR move away, and of the tree itself."""

    def get_siblings(half_edge):
        first_edge = half_edge - (half_edge - tip_count) % 3
        return [sibling for sibling in range(first_edge, first_edge + 3) if sibling != half_edge]

    def iter_rerootings(links, prune_point):
        if prune_point < tip_count:
            yield links
            return
        near_edge, far_edge = get_siblings(prune_point)
        pruned_links = links.copy()
        left, right = links[near_edge], links[far_edge]
        pruned_links[[left, right]] = right, left
        edges = [left, right]
        for edge in edges:
            edges += list(pruned_links[get_siblings(edge)]) if edge >= tip_count else []
            regrafted_links = pruned_links.copy()
            regrafted_links[[near_edge, edge, far_edge, pruned_links[edge]]] = (
                edge,
                near_edge,
                pruned_links[edge],
                far_edge,
            )
            yield regrafted_links

    for cut_edge in np.flatnonzero(np.arange(len(links)) < links):
        for partial_links in iter_rerootings(links, cut_edge):
            yield from iter_rerootings(partial_links, links[cut_edge])


@pytest.mark.parametrize(
    ("unit_count", "max_readings", "seed"), [(15, 3, 1), (20, 6, 2), (25, 4, 3), (300, 2, 4)]
)
def test_early_rejection_retains_equal_length_neighbours(unit_count, max_readings, seed):
    workspace = create_workspace(generate_random_matrix(seed, 24, unit_count, max_readings=max_readings))
    for _ in range(10):
        workspace.run_tbr_pass()
    links, length, code = workspace.copy_links(), workspace.length, workspace.encode_tree()
    collected_codes, hash_table = (
        np.empty((5000, workspace.edge_count), dtype=np.int16),
        np.zeros(10_000, dtype=np.int64),
    )
    plateau.add_unique_tree(workspace.state, collected_codes, hash_table)
    assert plateau.collect_neighbours(workspace.state, collected_codes, hash_table, 1 << 60)
    expected = set()
    for neighbour in iter_tbr_neighbours(links, workspace.tip_count):
        workspace.restore_links(neighbour)
        assert workspace.length >= length
        if workspace.length == length:
            expected.add(plateau.encode_tree(workspace.state, code))
    assert set(hash_table[1:].tolist()) - {0} == expected


def test_exact_sector_search_never_increases_length():
    workspace = create_workspace(generate_random_matrix(2, 60, 80))
    workspace.swap_branches(3, 20, 50)
    lengths = [workspace.length]

    def solve_sector_exactly(sector):
        sector.build_random_addition_tree()
        branch_and_bound.prove_optimality(sector, sector.encode_tree(), 0)

    for _ in range(30):
        solve_sector(workspace, 7, solve_sector_exactly)
        lengths.append(workspace.length)
    assert lengths == sorted(lengths, reverse=True) and lengths[-1] < lengths[0]
    assert sorted(entry for entry in workspace.encode_tree() if entry >= 0) == list(range(60))


@pytest.mark.parametrize("seed", range(8))
def test_branch_and_bound_finds_optimum_from_random_tree(seed):
    matrix = generate_random_matrix(seed, 7, 20, max_readings=6)
    workspace = create_workspace(matrix)
    workspace.swap_branches(3, 100, 100)
    assert branch_and_bound.prove_optimality(workspace, workspace.encode_tree(), 0)[1]
    assert (
        prepare_matrix(matrix).convert_full_length(workspace.length)
        == ReferenceScorer(matrix).search_exhaustively()[0]
    )


def extract_groups(code, include_weak=False):
    groups, stack = set(), []
    for entry in reversed(code.tolist()):
        stack.append(frozenset([entry]) if entry >= 0 else stack.pop() | stack.pop())
        if entry == plateau.FORK or (include_weak and entry == plateau.WEAK_FORK):
            groups.add(stack[-1])
    return groups

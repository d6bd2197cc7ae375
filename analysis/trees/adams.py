"""The Adams-2 consensus (Adams 1972) of many trees, all rooted on one witness."""

from collections.abc import Sequence

import numpy as np

from analysis.core.arrays import Int16Array
from analysis.trees.consensus import InternalBranches
from analysis.trees.store import FORK, TreeCodes, iter_batches
from analysis.trees.tree import Tree

# Rooted trees are two arrays: the leaf order [tree, leaf], and the depth of the lowest common ancestor
# (LCA) of each two consecutive leaves [tree, leaf - 1].
type TreeRows = Int16Array


def build_adams_consensus(codes: TreeCodes, sigla: Sequence[str], root: str) -> Tree:
    """Build the Adams consensus, after collapsing weak branches.

    Witnesses stay in one subgroup if no tree separates them at the common ancestor of their group.

    Args:
        codes: [tree, position].
        sigla: The siglum of each witness index.
        root: The siglum of the witness on which every tree is rooted.
    """
    rooted_batches = [_reroot_trees(batch, sigla.index(root)) for _, batch in iter_batches(codes)]
    parents: list[int] = [-1, 0]
    labels: list[str | None] = [None, root]
    stack = [
        (
            0,
            np.concatenate([rooted_batch[0] for rooted_batch in rooted_batches]),
            np.concatenate([rooted_batch[1] for rooted_batch in rooted_batches]),
        )
    ]
    while stack:
        node, leaf_order, depths = stack.pop()
        for subset in _partition_witnesses(leaf_order, depths, len(sigla)):
            parents.append(node)
            labels.append(sigla[subset[0]] if len(subset) == 1 else None)
            if len(subset) > 1:
                stack.append((len(parents) - 1, *_restrict_trees(leaf_order, depths, subset, len(sigla))))
    return Tree(tuple(parents), tuple(labels))


def _reroot_trees(codes: TreeCodes, root: int) -> tuple[TreeRows, TreeRows]:
    branches = InternalBranches(codes)
    closed_fork_counts = np.bincount(
        branches.tree_indices * codes.shape[1] + branches.end_positions, minlength=codes.size
    )
    open_fork_counts = np.cumsum((codes == FORK) - closed_fork_counts.reshape(codes.shape), axis=1)
    leaf_order, depths = (rows[codes >= 0].reshape(len(codes), -1) for rows in (codes, open_fork_counts))
    # The leaf order is circular: rotate it so that the new root comes first.
    rotated_indices = (
        (leaf_order == root).argmax(axis=1)[:, None] + np.arange(leaf_order.shape[1])
    ) % leaf_order.shape[1]
    leaf_order = np.take_along_axis(leaf_order, rotated_indices, 1)
    depths = np.take_along_axis(depths, rotated_indices, 1)
    # Depth of each witness's LCA with the new root, taken in the direction that avoids the old root.
    forward_minima = np.minimum.accumulate(depths, axis=1)[:, :-1]
    backward_minima = np.minimum.accumulate(depths[:, ::-1], axis=1)[:, ::-1][:, 1:]
    lca_depths = np.maximum(forward_minima, backward_minima)
    return leaf_order[:, 1:], (depths[:, 1:-1] - lca_depths[:, :-1] - lca_depths[:, 1:]).astype(np.int16)


def _partition_witnesses(leaf_order: TreeRows, depths: TreeRows, witness_count: int) -> list[list[int]]:
    """Group the witnesses that descend from the same child of the root in every tree."""
    members = np.sort(leaf_order[0])
    column_by_witness = np.zeros(witness_count, dtype=np.int16)
    column_by_witness[members] = np.arange(len(members))
    branch_indices = np.zeros(leaf_order.shape, dtype=np.int16)
    np.cumsum(depths == depths.min(axis=1, keepdims=True), axis=1, out=branch_indices[:, 1:])
    branch_by_witness = np.empty_like(branch_indices)
    np.put_along_axis(branch_by_witness, column_by_witness[leaf_order], branch_indices, 1)
    subsets_by_path: dict[bytes, list[int]] = {}
    for witness, branches in zip(members.tolist(), np.ascontiguousarray(branch_by_witness.T), strict=True):
        subsets_by_path.setdefault(branches.tobytes(), []).append(witness)
    return list(subsets_by_path.values())


def _restrict_trees(
    leaf_order: TreeRows, depths: TreeRows, subset: list[int], witness_count: int
) -> tuple[TreeRows, TreeRows]:
    if len(subset) == 2:
        return np.array([subset], dtype=np.int16), np.zeros((1, 1), dtype=np.int16)
    subset_mask = np.zeros(witness_count, dtype=bool)
    subset_mask[subset] = True
    flat_indices = np.flatnonzero(subset_mask[leaf_order])
    gap_depths = np.minimum.reduceat(np.pad(depths, ((0, 0), (0, 1))).ravel(), flat_indices)
    return leaf_order.ravel()[flat_indices].reshape(len(leaf_order), -1), gap_depths.reshape(
        len(leaf_order), -1
    )[:, :-1]

"""Neighbour joining (Saitou and Nei 1987; Studier and Keppler 1988) and UPGMA (Sokal and Michener 1958)."""

from typing import NamedTuple

import numpy as np

from analysis.core.arrays import FloatArray, Int64Array
from analysis.core.jit import no_runtime_kernel
from analysis.trees.store import FORK, TreeCodes

# Smaller differences are rounding errors, and count as ties. The first pair found wins a tie.
TIE_TOLERANCE = 1e-12


class EncodedTree(NamedTuple):
    """A tree code (see `analysis.trees.store`) and the length of the branch above each entry.

    A rooted tree has a dummy witness as the root's third child, so that each cluster is a split.
    """

    code: TreeCodes
    lengths: FloatArray


def build_distance_tree(distances: FloatArray, *, rooted: bool = False) -> EncodedTree:
    """Build a tree by neighbour joining, or by UPGMA if `rooted`.

    Args:
        distances: [witness, witness], symmetric.

    Returns:
        The code and branch lengths, both [position]. Neighbour joining may give negative lengths.
    """
    witness_count = len(distances)
    tip_count = witness_count + rooted
    children = np.zeros((2 * tip_count, 2), dtype=np.int64)
    nodes, lengths = np.arange(witness_count), np.zeros(2 * tip_count)
    table = np.array(distances, dtype=np.float64, order="C")
    scratch = np.zeros(witness_count), np.ones(witness_count), np.zeros(witness_count)
    _join_pairs(table, rooted, table.sum(axis=1), *scratch, nodes, children, lengths)
    if rooted:
        root_children = [*children[nodes[0]].tolist(), witness_count]
    else:
        root_children = nodes[:3].tolist()
        final_distances = table[:3, :3]
        lengths[root_children] = final_distances.sum(axis=1) - final_distances.sum() / 4
    child_pairs, stack, order = children.tolist(), root_children[::-1], []
    while stack:
        order.append(node := stack.pop())
        if node >= tip_count:
            stack += child_pairs[node]
    preorder = np.array(order)
    return EncodedTree(np.where(preorder < tip_count, preorder, FORK).astype(np.int16), lengths[preorder])


@no_runtime_kernel
def _join_pairs(
    table: FloatArray,
    rooted: bool,
    row_sums: FloatArray,
    offsets: FloatArray,
    cluster_sizes: FloatArray,
    heights: FloatArray,
    nodes: Int64Array,
    children: Int64Array,
    lengths: FloatArray,
) -> None:
    """Join clusters until three remain, or one if `rooted`. They end up in the first rows of `table`.

    Args:
        table: [cluster, cluster], the distances; overwritten.
        rooted: Use UPGMA instead of neighbour joining.
        row_sums: [cluster], the row sums of `table`; overwritten.
        offsets: [cluster], scratch, initially 0.
        cluster_sizes: [cluster], scratch, initially 1.
        heights: [cluster], scratch, initially 0.
        nodes: [cluster], the node index of each cluster; updated in place.
        children: [node, 2], output: the children of each new node.
        lengths: [node], output: the length of the branch above each joined node.
    """
    cluster_count = len(table)
    next_node = cluster_count + rooted
    while cluster_count > (1 if rooted else 3):
        if not rooted:
            for row in range(cluster_count):
                offsets[row] = row_sums[row] / (cluster_count - 2)
        min_value, low_index, high_index = np.inf, 0, 1
        for row in range(1, cluster_count):
            # The counting loop is vectorised, and most rows contain no better pair.
            threshold, better_count = min_value + offsets[row] - TIE_TOLERANCE, 0
            for column in range(row):
                better_count += table[row, column] - offsets[column] < threshold
            for column in range(row if better_count else 0):
                value = table[row, column] - offsets[column] - offsets[row]
                if value < min_value - TIE_TOLERANCE:
                    min_value, low_index, high_index = value, column, row
        pair_distance = table[low_index, high_index]
        length_offset = (offsets[low_index] - offsets[high_index]) / 2
        lengths[nodes[low_index]] = pair_distance / 2 + length_offset - heights[low_index]
        lengths[nodes[high_index]] = pair_distance / 2 - length_offset - heights[high_index]
        children[next_node, 0], children[next_node, 1] = nodes[high_index], nodes[low_index]
        weight, reduction = 0.5, pair_distance / 2
        if rooted:
            weight = cluster_sizes[low_index] / (cluster_sizes[low_index] + cluster_sizes[high_index])
            reduction = 0.0
            heights[low_index] = pair_distance / 2
        row_sum = 0.0
        for k in range(cluster_count):
            if k != low_index and k != high_index:
                value = weight * table[low_index, k] + (1 - weight) * table[high_index, k] - reduction
                row_sums[k] += value - table[low_index, k] - table[high_index, k]
                table[low_index, k] = table[k, low_index] = value
                row_sum += value
        row_sums[low_index], nodes[low_index] = row_sum, next_node
        cluster_sizes[low_index] += cluster_sizes[high_index]
        next_node += 1
        cluster_count -= 1
        for k in range(cluster_count):
            table[high_index, k] = table[k, high_index] = table[cluster_count, k]
        table[high_index, high_index] = 0.0
        row_sums[high_index] = row_sums[cluster_count]
        cluster_sizes[high_index] = cluster_sizes[cluster_count]
        heights[high_index], nodes[high_index] = heights[cluster_count], nodes[cluster_count]

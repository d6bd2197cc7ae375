"""The median network of a set of bipartitions, and its reduction (after Bandelt et al. 1995)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from analysis.model.collation import Cells

# Bitset of the witnesses on the smaller side -> the units (rows) that support the bipartition.
type Bipartitions = dict[int, list[int]]


class MedianGraph(NamedTuple):
    # For each node, a bitset of the bipartitions on whose smaller side it lies.
    nodes: list[int]
    # (node, node, index of the bipartition that separates them)
    edges: list[tuple[int, int, int]]
    node_by_witness: list[int]


def collect_bipartitions(states: Cells, links: Mapping[int, Sequence[tuple[int, int]]]) -> Bipartitions:
    """Derive one bipartition of the witnesses from each link between two readings.

    Opposing each reading to all others would create a conflict wherever one reading derives from another.

    Args:
        states: [unit, witness].
        links: For each row of `states` to use, pairs of readings that connect all its readings.
    """
    bipartitions: Bipartitions = {}
    for row, pairs in links.items():
        for side in _compute_edge_sides(states[row].tolist(), pairs):
            bipartitions.setdefault(_get_smaller_side(side, states.shape[1]), []).append(row)
    return bipartitions


def _compute_edge_sides(readings: Sequence[int], pairs: Sequence[tuple[int, int]]) -> list[int]:
    """For each edge of a spanning tree of the readings, return the bitset of the witnesses below it."""
    sides = dict.fromkeys(readings, 0)
    for witness, reading in enumerate(readings):
        sides[reading] |= 1 << witness
    visited, tree_edges = {readings[0]}, []
    while len(visited) < len(sides):
        first, second = next(pair for pair in pairs if (pair[0] in visited) != (pair[1] in visited))
        tree_edges.append((first, second) if first in visited else (second, first))
        visited |= {first, second}
    for source, reading in reversed(tree_edges):
        sides[source] |= sides[reading]
    return [sides[reading] for _, reading in tree_edges]


def _get_smaller_side(side: int, witness_count: int) -> int:
    return min(side, side ^ (1 << witness_count) - 1, key=lambda bitset: (bitset.bit_count(), bitset & 1))


def reduce_bipartitions(bipartitions: Mapping[int, list[int]], ratio: float) -> Bipartitions:
    """Split each bipartition that conflicts with one at least `ratio` times as well supported.

    It is taken to have arisen twice, once on each side of the better supported bipartition.
    """
    rows_by_side = {side: list(rows) for side, rows in bipartitions.items()}
    has_changed = True
    while has_changed:
        has_changed = False
        for heavy_side in sorted(rows_by_side, key=lambda side: (-len(rows_by_side[side]), side)):
            weight = len(rows_by_side.get(heavy_side, ()))
            if weight < ratio:
                continue
            # Two overlapping smaller sides cannot cover all witnesses, so they conflict unless nested.
            for light_side in [
                side for side in rows_by_side if side & heavy_side not in (0, side, heavy_side)
            ]:
                if weight >= ratio * len(rows_by_side[light_side]):
                    rows, has_changed = rows_by_side.pop(light_side), True
                    for part in light_side & heavy_side, light_side & ~heavy_side:
                        rows_by_side.setdefault(part, []).extend(rows)
    return rows_by_side


def build_median_graph(sides: Sequence[int], witness_count: int, max_nodes: int) -> MedianGraph | None:
    """Build the graph whose nodes are the choices of pairwise intersecting sides (Buneman 1971).

    Args:
        sides: For each bipartition, the bitset of the witnesses on one side.

    Returns:
        The graph, or None if it would have more than `max_nodes` nodes.
    """
    if len(sides) >= max_nodes:
        return None
    membership = np.array(
        [[side >> witness & 1 for witness in range(witness_count)] for side in sides], dtype=bool
    )
    membership = membership.reshape(-1, witness_count)
    # [2, bipartition]: bitsets of the witnesses outside (0) and inside (1) each side.
    side_bitsets = np.stack([~membership, membership]) @ (1 << np.arange(witness_count))
    witness_nodes = [sum(1 << bit for bit in np.flatnonzero(column).tolist()) for column in membership.T]
    nodes, index_by_node, edges = [witness_nodes[0]], {witness_nodes[0]: 0}, []
    all_indices = np.arange(len(sides))
    for index, node in enumerate(nodes):
        side_choices = np.array([node >> bit & 1 for bit in range(len(sides))], dtype=np.intp)
        is_disjoint = (
            side_bitsets[1 - side_choices, all_indices][:, None] & side_bitsets[side_choices, all_indices]
        ) == 0
        for bipartition in np.flatnonzero(is_disjoint.sum(axis=1) == 1).tolist():
            if (neighbour := node ^ 1 << bipartition) not in index_by_node:
                index_by_node[neighbour] = len(nodes)
                nodes.append(neighbour)
            if index < index_by_node[neighbour]:
                edges.append((index, index_by_node[neighbour], bipartition))
        if len(nodes) > max_nodes:
            return None
    return MedianGraph(nodes, edges, [index_by_node[node] for node in witness_nodes])

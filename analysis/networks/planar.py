"""Planar layout of circular splits by the equal-angle method (Dress and Huson 2004)."""

import cmath
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple


class CircularSplit(NamedTuple):
    """The positions `start:stop` of the circular order against the rest, which always has position 0."""

    start: int
    stop: int
    weight: float

    def is_incompatible(self, other: CircularSplit) -> bool:
        return (
            self.start < other.start < self.stop < other.stop
            or other.start < self.start < other.stop < self.stop
        )


class SplitNetwork(NamedTuple):
    points: list[complex]
    # (point, point, index of the split that separates them)
    edges: list[tuple[int, int, int]]
    # The index in `points` for each position in the circular order.
    point_by_position: list[int]


def compute_direction(position: float, witness_count: int) -> complex:
    """Return the unit vector for `position` on a circle of `witness_count` positions."""
    return cmath.exp(2j * cmath.pi * position / witness_count)


def build_split_network(witness_count: int, splits: Sequence[CircularSplit]) -> SplitNetwork:
    """Sweep a path from position 0 around the circle, adding each split's edge at its start.

    When a split ends and leaves the path, it forms a box with each later split on the path.
    """
    edge_vectors = [
        weight * compute_direction((start + stop - 1) / 2, witness_count) for start, stop, weight in splits
    ]
    splits_by_start = defaultdict(list)
    for index in sorted(range(len(splits)), key=lambda index: -splits[index].stop):
        splits_by_start[splits[index].start].append(index)
    network = SplitNetwork([0j], [], [0])
    path: list[int] = []
    nodes = [0]

    def extend_path(index: int) -> None:
        network.edges.append((nodes[-1], len(network.points), index))
        network.points.append(network.points[nodes[-1]] + edge_vectors[index])
        nodes.append(len(network.points) - 1)
        path.append(index)

    for position in range(1, witness_count + 1):
        for depth in reversed(range(len(path))):
            if splits[ending_split := path[depth]].stop == position:
                later_edges = list(zip(path[depth + 1 :], nodes[depth + 2 :], strict=True))
                del path[depth:], nodes[depth + 1 :]
                for index, opposite_node in later_edges:
                    extend_path(index)
                    network.edges.append((nodes[-1], opposite_node, ending_split))
        for index in splits_by_start[position]:
            extend_path(index)
        if position < witness_count:
            network.point_by_position.append(nodes[-1])
    return network

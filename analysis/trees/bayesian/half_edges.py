"""Half-edge representation of an unrooted binary tree, which a Markov chain rearranges in place.

`twins[i]` is the half-edge at the other end of the branch of half-edge `i`. Half-edges below `tip_count`
belong to witnesses; after them each fork (internal node) has three consecutive ones, 4 * tip_count - 6 in
all. A half-edge also identifies the subtree on its own side of the branch.
"""

import numpy as np

from analysis.core.arrays import FloatArray, Int64Array, UInt64Array
from analysis.core.jit import no_runtime_inline
from analysis.trees.store import FORK, TreeCodes

type HalfEdges = Int64Array
type RngState = UInt64Array


def decode_half_edges(code: TreeCodes, lengths: FloatArray | None = None) -> tuple[HalfEdges, FloatArray]:
    """Convert a tree code and its `lengths`, both [position], to `twins` and lengths, both [half-edge]."""
    tip_count = (len(code) + 3) // 2
    edge_pairs, open_edges, next_edge = [], [tip_count + 2, tip_count + 1, tip_count], tip_count + 3
    for entry in code.tolist():
        edge_pairs.append((open_edges.pop(), entry if entry >= 0 else next_edge))
        if entry < 0:
            open_edges += [next_edge + 2, next_edge + 1]
            next_edge += 3
    parent_edges, child_edges = np.array(edge_pairs).T
    twins, branch_lengths = np.empty(next_edge, dtype=np.int64), np.zeros(next_edge)
    twins[parent_edges], twins[child_edges] = child_edges, parent_edges
    if lengths is not None:
        branch_lengths[parent_edges] = branch_lengths[child_edges] = lengths
    return twins, branch_lengths


def encode_half_edges(twins: HalfEdges) -> tuple[TreeCodes, HalfEdges]:
    """Return the tree code and the half-edge of each of its entries, both [position]."""
    tip_count, twin_list = (len(twins) + 6) // 4, twins.tolist()
    order, stack = [0], [twin_list[0]]
    while stack:
        order.append(half_edge := stack.pop())
        if half_edge >= tip_count:
            first_edge = half_edge - (half_edge - tip_count) % 3
            stack += [
                twin_list[sibling] for sibling in range(first_edge, first_edge + 3) if sibling != half_edge
            ]
    half_edges = np.delete(order, 1)
    return np.where(half_edges < tip_count, half_edges, FORK).astype(np.int16), half_edges


def create_rng_state(rng: np.random.Generator) -> RngState:
    return rng.integers(1 << 64, size=1, dtype=np.uint64)


@no_runtime_inline
def draw_uniform(rng_state: RngState) -> float:
    """Return a uniform variate in [0, 1), by SplitMix64 (Steele, Lea and Flood 2014).

    Args:
        rng_state: [1], advanced in place.
    """
    bits = rng_state[0] = rng_state[0] + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@no_runtime_inline
def get_siblings(tip_count: int, half_edge: int) -> tuple[int, int]:
    """Return the other two half-edges of the fork of `half_edge`, which must be at least `tip_count`."""
    offset = (half_edge - tip_count) % 3
    return half_edge + (1 if offset < 2 else -2), half_edge + (2 if offset < 1 else -1)


@no_runtime_inline
def link_half_edges(twins: HalfEdges, first_edge: int, second_edge: int) -> None:
    """Make `first_edge` and `second_edge` the two ends of one branch in `twins` [half-edge]."""
    twins[first_edge] = second_edge
    twins[second_edge] = first_edge

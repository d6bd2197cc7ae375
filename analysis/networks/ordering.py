"""NeighborNet's circular order of the witnesses (Bryant and Moulton 2004)."""

import numpy as np

from analysis.core.arrays import FloatArray
from analysis.core.progress import Monitor, ignore_progress


def compute_circular_order(distances: FloatArray, monitor: Monitor = ignore_progress) -> list[int]:
    """Order the witnesses of `distances` [witness, witness] by joining chains. Witness 0 comes first."""
    working_distances = distances.astype(np.float64)
    # A chain is represented by the rows of its two endpoints.
    chains = [[witness] for witness in range(len(working_distances))]
    while len(chains) > 1:
        monitor(0)
        heads, tails = (np.array([chain[end] for chain in chains]) for end in (0, -1))
        node_chain_distances = (
            working_distances.take(heads, axis=1) + working_distances.take(tails, axis=1)
        ) / 2
        chain_distances = (node_chain_distances[heads] + node_chain_distances[tails]) / 2
        np.fill_diagonal(chain_distances, 0)
        totals = chain_distances.sum(axis=1)
        criterion = (len(chains) - 2) * chain_distances - totals[:, None] - totals
        np.fill_diagonal(criterion, np.inf)
        first, second = sorted(divmod(_find_argmin(criterion), len(chains)))
        left, right = chains[first], chains.pop(second)
        left_ends, right_ends = _get_endpoints(left), _get_endpoints(right)
        ends = left_ends + right_ends
        other_distances = np.delete(node_chain_distances[ends], [first, second], axis=1)
        sums = other_distances.sum(axis=1) + working_distances[np.ix_(ends, ends)].sum(axis=1)
        criterion = (other_distances.shape[1] + len(ends) - 2) * working_distances[
            np.ix_(left_ends, right_ends)
        ]
        criterion -= sums[: len(left_ends), None] + sums[len(left_ends) :]
        left_end, right_end = divmod(_find_argmin(criterion), len(right_ends))
        left, right = left[:: 1 if left_end else -1], right[:: -1 if right_end else 1]
        chains[first] = left + right
        _reduce_path(working_distances, _get_endpoints(left) + _get_endpoints(right))
    start = chains[0].index(0)
    return chains[0][start:] + chains[0][:start]


def _get_endpoints(chain: list[int]) -> list[int]:
    return [chain[0], chain[-1]] if len(chain) > 1 else chain


def _find_argmin(criterion: FloatArray) -> int:
    """Return the first flat index within 1e-10 of the minimum, so that rounding does not break ties."""
    return int(np.argmax(criterion <= criterion.min() + 1e-10))


def _reduce_path(working_distances: FloatArray, path: list[int]) -> None:
    """Reduce three consecutive nodes to two until two remain. They reuse the rows of the outer nodes."""
    while len(path) > 2:
        x, y, z = path[0], path.pop(1), path[1]
        mean_distance = (working_distances[x, y] + working_distances[y, z] + working_distances[x, z]) / 3
        for end in x, z:
            working_distances[end] = working_distances[:, end] = (
                2 * working_distances[end] + working_distances[y]
            ) / 3
        working_distances[x, x] = working_distances[z, z] = 0
        working_distances[x, z] = working_distances[z, x] = mean_distance

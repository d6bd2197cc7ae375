"""Average-linkage clustering and classical scaling of witnesses."""

import numpy as np

from analysis.agreement.counting import AgreementCounts
from analysis.core.arrays import FloatArray


def compute_distances(pair_counts: AgreementCounts) -> FloatArray:
    """Return 1 - agreement, for figures only: a pair that shares no unit gets the mean distance."""
    distances = 1 - pair_counts.fraction
    defined_distances = distances[np.triu(pair_counts.shared > 0, 1)]
    distances[pair_counts.shared == 0] = defined_distances.mean() if len(defined_distances) else 1
    np.fill_diagonal(distances, 0)
    return distances


def find_clusters(distances: FloatArray) -> list[list[int]]:
    """Cluster [witness, witness] `distances` by average linkage until only infinite distances remain.

    No cluster contains a pair at infinite distance. Within a cluster, similar members are adjacent.
    """
    cluster_distances = distances.copy()
    np.fill_diagonal(cluster_distances, np.inf)
    members = {index: [index] for index in range(len(cluster_distances))}
    all_indices = np.arange(len(cluster_distances))
    nearest_clusters = cluster_distances.argmin(axis=1) if members else all_indices
    while len(members) > 1:
        target_cluster = int(cluster_distances[all_indices, nearest_clusters].argmin())
        source_cluster = int(nearest_clusters[target_cluster])
        if cluster_distances[target_cluster, source_cluster] == np.inf:
            break
        first, second = members[target_cluster], members.pop(source_cluster)
        mean = (
            len(first) * cluster_distances[target_cluster] + len(second) * cluster_distances[source_cluster]
        ) / (len(first) + len(second))
        cluster_distances[target_cluster] = cluster_distances[:, target_cluster] = mean
        cluster_distances[source_cluster] = cluster_distances[:, source_cluster] = np.inf
        orientations = [(left, right) for left in (first, first[::-1]) for right in (second, second[::-1])]
        left, right = min(
            orientations, key=lambda orientation: distances[orientation[0][-1], orientation[1][0]]
        )
        members[target_cluster] = left + right
        stale_rows = [
            row
            for row in np.flatnonzero(
                (nearest_clusters == target_cluster) | (nearest_clusters == source_cluster)
            )
            if row in members
        ]
        nearest_clusters[stale_rows] = cluster_distances[stale_rows].argmin(axis=1)
    return list(members.values())


def compute_classical_scaling(distances: FloatArray) -> tuple[FloatArray, float]:
    """Return [witness, 2] coordinates and the fraction of the variance that the two axes explain."""
    coordinates = np.zeros((len(distances), 2))
    if not distances.any():
        return coordinates, 1.0
    squares = distances**2
    centred_squares = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    eigenvalues, eigenvectors = np.linalg.eigh(-centred_squares / 2)
    variances = np.maximum(eigenvalues[:-3:-1], 0)
    coordinates = eigenvectors[:, :-3:-1] * np.sqrt(variances)
    # An eigenvector's sign is arbitrary and differs between libraries, so normalize it.
    coordinates *= np.sign(coordinates[np.abs(coordinates).argmax(axis=0), [0, 1]])
    return coordinates, float(variances.sum() / np.abs(eigenvalues).sum())

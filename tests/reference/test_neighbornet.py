"""NeighborNet against phangorn 2.11.1's neighborNet(), on the differences of nine simulated witnesses."""

import numpy as np
import pytest

from analysis.networks.neighbornet import compute_neighbor_net

DIFFERENCES = [
    [143],
    [173, 161],
    [196, 171, 183],
    [175, 151, 116, 176],
    [209, 193, 208, 63, 201],
    [189, 177, 158, 170, 145, 192],
    [195, 179, 56, 202, 148, 227, 186],
    [206, 194, 97, 212, 172, 231, 202, 55],
]
# Keyed by the side without witness 0.
# fmt: off
PHANGORN_SPLIT_WEIGHTS = {
    "6": 69.03571, "4": 51.5, "2": 12, "7": 7, "8": 32.5, "12345678": 78.35714, "1": 61.25, "5": 40.25,
    "3": 19.9, "46": 3.28571, "24": 2, "27": 8.5, "78": 30.75, "2345678": 11.78929, "35": 64.28214,
    "246": 4.25, "247": 4, "278": 38.85714, "234678": 2.85, "135": 1.53571, "356": 13.17857, "2467": 3,
    "2478": 5.28571, "13456": 1.85714, "24678": 4.11071,
}
# fmt: on


def test_splits_and_weights_match_phangorn():
    distances = np.zeros((9, 9))
    distances[np.tri(9, k=-1, dtype=bool)] = np.concatenate(DIFFERENCES)
    order, splits, _ = compute_neighbor_net(distances + distances.T)
    actual = {"".join(map(str, sorted(order[start:stop]))): weight for start, stop, weight in splits}
    assert actual == pytest.approx(PHANGORN_SPLIT_WEIGHTS, abs=1e-5)

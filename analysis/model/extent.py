"""Gaps and extant fractions of a witness."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from analysis.model.collation import Collation, MissingReason, Unit


class Gap(NamedTuple):
    reason: MissingReason
    first: Unit
    last: Unit
    length: int


def find_gaps(collation: Collation, column: int) -> list[Gap]:
    """Return each run of consecutive units at which the witness is missing for the same reason."""
    reasons = np.minimum(collation.cells[:, column], 0)
    boundaries = np.flatnonzero(np.diff(reasons, prepend=1, append=1)).tolist()
    return [
        Gap(MissingReason(reasons[start]), collation.units[start], collation.units[stop - 1], stop - start)
        for start, stop in pairwise(boundaries)
        if reasons[start] < 0
    ]


def compute_extant_fractions(collation: Collation, column: int, segment_count: int) -> list[float]:
    """Return the fraction of units at which the witness is extant, in each of `segment_count` segments."""
    is_extant = collation.cells[:, column] >= 0
    return [
        float(segment.mean()) for segment in np.array_split(is_extant, min(segment_count, len(is_extant)))
    ]

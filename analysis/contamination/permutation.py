"""Shared parts of both permutation tests, which permute segments because adjacent units are correlated."""

import numpy as np
from pydantic import Field

from analysis.agreement.text_order import sort_rows_by_reference
from analysis.core.arrays import BoolArray, FloatArray, IndexArray
from analysis.core.options import Options
from analysis.model.matrix import Matrix


class ShuffleOptions(Options):
    level: float = Field(
        0.05,
        ge=0.01,
        le=0.2,
        title="Rate of false alarms",
        description="The chance of reporting any change at all in a tradition that has none.",
    )
    permutations: int = Field(
        999,
        ge=99,
        le=9999,
        title="Permutations",
        description="How many times the text is shuffled, to see what chance alone gives.",
        json_schema_extra={"advanced": True},
    )


def select_ordered_rows(matrix: Matrix, mask: BoolArray) -> IndexArray:
    """Return the indices of the units in `mask` [unit] that have a positive weight, in text order."""
    rows = np.array(sort_rows_by_reference(matrix.units), dtype=np.intp)
    return rows[(mask & (matrix.weights > 0))[rows]]


def compute_segment_bounds(unit_count: int, max_segments: int) -> IndexArray:
    """Return [segment_count + 1]: the boundaries of at most `max_segments` segments of nearly equal size."""
    segment_count = min(unit_count, max_segments)
    return np.arange(segment_count + 1) * unit_count // max(segment_count, 1)


def generate_permutations(segment_count: int, permutation_count: int, seed: int) -> IndexArray:
    """Return segment indices [permutation_count + 1, segment_count]. Row 0 is the observed order."""
    rows = np.tile(np.arange(segment_count), (permutation_count + 1, 1))
    rows[1:] = np.random.default_rng(seed).permuted(rows[1:], axis=1)
    return rows


def compute_p_value(observed: float, null_samples: FloatArray) -> float:
    return (1 + int((null_samples >= observed - 1e-6 * abs(observed)).sum())) / (1 + len(null_samples))


def list_order_caveats(kind: str) -> list[str]:
    caveat = (
        "Characters have no order as a text has: this only shows whether parts of your list, such as its "
        "sounds and its words, tell different stories."
    )
    return [caveat] if kind == "languages" else []

"""Bootstrap support."""

import numpy as np

from analysis.core.arrays import Int64Array
from analysis.trees.parsimony.support.resampling import ResamplingOptions, declare_analysis, describe_method


class BootstrapOptions(ResamplingOptions):
    def draw_multiplicities(self, rng: np.random.Generator, unit_count: int) -> Int64Array:
        return np.bincount(rng.integers(max(unit_count, 1), size=unit_count), minlength=unit_count)


ANALYSIS = declare_analysis(
    "bootstrap",
    title="Bootstrap support",
    purpose="Which groups of the parsimony stemma recur when the units are drawn again at random?",
    parameters=BootstrapOptions,
    describe_methods=lambda options, result: describe_method(
        options,
        result,
        f"bootstrap replicates (Felsenstein 1985), each of {result.units:,} variation units drawn with "
        "replacement, uninformative ones included.",
    ),
)

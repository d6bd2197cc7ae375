"""Jackknife support."""

import numpy as np
from pydantic import Field

from analysis.core.arrays import Int64Array
from analysis.trees.parsimony.support.resampling import ResamplingOptions, declare_analysis, describe_method


class JackknifeOptions(ResamplingOptions):
    removal: float = Field(
        37,
        ge=1,
        le=90,
        title="Percentage of units left out",
        description="The chance of each unit to be left out of a replicate. 37 makes the result comparable "
        "with the bootstrap.",
        json_schema_extra={"advanced": True},
    )

    def draw_multiplicities(self, rng: np.random.Generator, unit_count: int) -> Int64Array:
        return (100 * rng.random(unit_count) >= self.removal).astype(np.int64)


ANALYSIS = declare_analysis(
    "jackknife",
    title="Jackknife support",
    purpose="Which groups of the parsimony stemma survive when some of the units are left out?",
    parameters=JackknifeOptions,
    describe_methods=lambda options, result: describe_method(
        options,
        result,
        f"jackknife replicates (Farris et al. 1996), from which each of the {result.units:,} variation units "
        f"was left out with a probability of {options.removal:g}%.",
    ),
)

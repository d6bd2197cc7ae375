"""The `upgma` analysis: average-linkage clustering, as used in lexicostatistics."""

from typing import Literal

from analysis.trees.distance.pipeline import DistanceOptions, create_distance_field, declare_analysis


class UpgmaOptions(DistanceOptions):
    rooted = True

    distance: Literal["raw", "corrected"] = create_distance_field("raw")


ANALYSIS = declare_analysis(
    name="upgma",
    title="UPGMA",
    purpose="How do the witnesses cluster by overall likeness, if all lines change at the same rate?",
    parameters=UpgmaOptions,
)

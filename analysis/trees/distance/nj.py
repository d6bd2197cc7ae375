"""The `nj` analysis: neighbour joining."""

from analysis.trees.distance.pipeline import DistanceOptions, declare_analysis


class NeighbourJoiningOptions(DistanceOptions):
    rooted = False


ANALYSIS = declare_analysis(
    name="nj",
    title="Neighbour joining",
    purpose="Which tree best fits the distances between the witnesses, if lines may change at any rate?",
    parameters=NeighbourJoiningOptions,
)

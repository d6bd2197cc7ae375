"""Options of the Bayesian analysis."""

from pydantic import Field

from analysis.core.options import Options
from analysis.trees.parsimony.options import Effort, create_effort_field


class BayesianOptions(Options):
    effort: Effort = create_effort_field(
        "The runs end as soon as they pass the checks of convergence. If they do not, a first look gives up "
        "after about half a minute of computing, a careful search after four minutes, and a long one after "
        "half an hour."
    )
    runs: int = Field(
        4,
        ge=2,
        le=8,
        title="Independent runs",
        description="Each starts from another tree. That they agree is the main check of the result.",
        json_schema_extra={"advanced": True},
    )
    burn_in: int = Field(
        25,
        ge=0,
        le=50,
        title="Burn-in, per cent",
        description="The share of each run to discard from its start, before it has found the good trees.",
        json_schema_extra={"advanced": True},
    )
    until_converged: bool = Field(
        True,
        title="Stop once converged",
        description="Otherwise the whole budget is spent, for more precise probabilities.",
        json_schema_extra={"advanced": True},
    )

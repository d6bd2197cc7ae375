"""Settings of a simulation."""

from pydantic import Field

from analysis.core.limits import MAX_UNITS, MAX_WITNESSES
from analysis.core.options import Options


class Simulation(Options):
    witnesses: int = Field(
        25, ge=2, le=MAX_WITNESSES, title="Witnesses", description="How many manuscripts survive."
    )
    units: int = Field(
        150, ge=1, le=MAX_UNITS, title="Variation units", description="How many phrases the text has."
    )
    error_rate: float | None = Field(
        None,
        ge=0,
        le=0.3,
        title="Error rate",
        description="The share of units that a scribe changes in one copy. "
        "If empty, it is set so that most units end with two to five readings.",
    )
    coincidence: float = Field(
        0.1,
        ge=0,
        le=1,
        title="Coincident variation",
        description="The chance that an error repeats one that another scribe made from the same reading.",
    )
    contamination: float = Field(
        0.1,
        ge=0,
        le=1,
        title="Contamination",
        description="The share of copies whose scribe consults a second manuscript.",
    )
    borrowing: float = Field(
        0.3,
        ge=0,
        le=0.5,
        title="Depth of contamination",
        description="The share of units at which such a scribe follows the second manuscript.",
        json_schema_extra={"advanced": True},
    )
    loss: float = Field(
        0.5,
        ge=0,
        le=0.9,
        title="Loss of manuscripts",
        description="The share of all manuscripts that are lost. Older ones are lost more often.",
    )
    lacunae: float = Field(
        0.03,
        ge=0,
        le=0.5,
        title="Lacunae",
        description="The share of the text that the surviving manuscripts lack, on average.",
    )

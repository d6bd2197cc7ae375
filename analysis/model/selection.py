"""Selections: non-destructive filters that determine which data an analysis uses."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from analysis.core.options import Options

HandPolicy = Literal["listed", "first", "corrected", "separate"]
Weight = Annotated[float, Field(gt=0, le=1e6)]


class Selection(Options):
    witnesses: tuple[str, ...] = Field((), title="Witnesses", description="Use only these; all if empty.")
    exclude: tuple[str, ...] = Field((), title="Leave out", description="Witnesses to leave out.")
    declared_only: bool = Field(
        False,
        title="Declared witnesses only",
        description="Leave out sigla that the file cites but does not list among its witnesses.",
    )
    hands: HandPolicy = Field(
        "listed",
        title="Hands and correctors",
        description="Which state of a corrected manuscript counts.",
        json_schema_extra={
            "labels": {
                "listed": "witnesses as the file lists them, with the first hand's own corrections (C*)",
                "first": "first hands only, before any correction",
                "corrected": "the text as its last corrector left it",
                "separate": "each hand as its own witness, filled from the hand before it",
            }
        },
    )
    min_extant: int = Field(
        1,
        ge=0,
        title="Fragment threshold",
        description="Leave out witnesses that are extant at fewer of the selected units than this.",
    )
    from_unit: str = Field("", title="From", description="The unit or section with which the text begins.")
    to_unit: str = Field("", title="To", description="The unit or section with which it ends.")
    file_order: bool = Field(
        False,
        title="Range in the file's order",
        description="Take the units that stand between From and To in the file, whatever their numbers.",
    )
    unit_types: tuple[str, ...] = Field(
        (), title="Only units of type", description="Use only units that have one of these types."
    )
    exclude_unit_types: tuple[str, ...] = Field(
        (), title="Leave out units of type", description="Leave out units that have one of these types."
    )
    exclude_units: tuple[str, ...] = Field(
        (), title="Leave out units", description="Names of units or sections to leave out."
    )
    drop_polymorphic: bool = Field(
        False,
        title="Leave out polymorphic units",
        description="Leave out units at which a selected witness has two readings at once.",
    )
    fold: tuple[str, ...] = Field(
        (),
        title="Fold subreadings",
        description="Types of subreading, such as orthographic, that count as their main reading.",
    )
    drop: tuple[str, ...] = Field(
        (), title="Drop readings", description="Types of reading, such as ambiguous, that count as missing."
    )
    ignore_case: bool = Field(
        False, title="Ignore case", description="Readings that differ only in capitals count as one."
    )
    ignore_accents: bool = Field(
        False,
        title="Ignore accents",
        description="Readings that differ only in accents, breathings, points or underdots count as one.",
    )
    ignore_punctuation: bool = Field(
        False,
        title="Ignore punctuation",
        description="Readings that differ only in punctuation or brackets count as one.",
    )
    gaps: Literal["missing", "unique"] = Field(
        "missing",
        title="Gaps",
        description="How a lacuna, or any other place without a reading, counts. An omission is a reading.",
        json_schema_extra={
            "labels": {"missing": "as missing", "unique": "each as a reading that no other witness shares"}
        },
    )
    unweighted: bool = Field(
        False, title="Ignore the file's weights", description="Start from the weight 1 for every unit."
    )
    type_weights: dict[str, Weight] = Field(
        default_factory=dict,
        title="Weights by type",
        description="For instance lexical=2, orthographic=0.5. Of several types, the heaviest counts.",
    )
    unit_weights: dict[str, Weight] = Field(
        default_factory=dict,
        title="Weights by unit",
        description="Names of units or sections, each as name=weight. These outrank weights by type.",
    )

    @classmethod
    def from_stored_run(cls, values: Mapping[str, Any]) -> Self:
        """Load a run's selection. Runs stored before `file_order` existed took their range in file order."""
        return cls.from_values(
            {"file_order": bool(values.get("from_unit") or values.get("to_unit")), **values}
        )

"""Loose and close relatives (Spencer, Wachtel and Howe 2002, paragraphs 8-10)."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
from pydantic import Field

from analysis.agreement.counting import (
    AgreementCounts,
    count_pairs,
    count_text_agreements,
    find_columns,
)
from analysis.core.arrays import BoolArray
from analysis.core.options import Options
from analysis.errors import InputError
from analysis.framework.declaration import Problem
from analysis.model.collation import Cells
from analysis.model.matrix import Matrix


class MajorityOptions(Options):
    majority_of: tuple[str, ...] = Field(
        (),
        title="Majority text",
        description="If empty, it is the most attested reading of each unit. Name representative witnesses "
        "to use their majority, or one witness to use its text.",
    )

    def describe_majority(self) -> str:
        if len(self.majority_of) == 1:
            return f"The text of {self.majority_of[0]} stood for the majority text."
        source_description = ", ".join(self.majority_of) or "all selected witnesses"
        return (
            f"The majority text was the most attested reading among {source_description}, "
            "and missing on a tie."
        )


class KinshipOptions(MajorityOptions):
    fragment_below: int | None = Field(
        None,
        ge=1,
        title="Flag fragments below",
        description="A comparison over fewer units than this is flagged, and defines no group. "
        "If empty, it is a third of the units of the best preserved witness.",
    )


def check_comparable(problem: Problem[Any]) -> None:
    if len(problem.matrix.sigla) < 2:
        raise InputError("Agreement needs at least two witnesses; the selection has one.")
    find_columns(problem.matrix, problem.parameters.majority_of)


@dataclass(frozen=True, eq=False)
class Relatedness:
    pair_counts: AgreementCounts
    majority_counts: AgreementCounts
    fragment_threshold: int

    @cached_property
    def has_low_overlap(self) -> BoolArray:
        """[X, Y]: the pair shares fewer than `fragment_threshold` units."""
        return self.pair_counts.shared < self.fragment_threshold

    @property
    def is_fragment(self) -> BoolArray:
        return self.has_low_overlap.diagonal()

    @cached_property
    def is_loose_relative(self) -> BoolArray:
        """[X, Y]: X agrees more with Y than with the majority text."""
        # Equal fractions divide to equal floats, so a tie is never taken for "more".
        is_loose = self.pair_counts.fraction > self.majority_counts.fraction[:, None]
        np.fill_diagonal(is_loose, False)
        return is_loose

    @cached_property
    def is_close_relative(self) -> BoolArray:
        return self.is_loose_relative & self.is_loose_relative.T

    def rank_relatives(self, witness: int) -> list[int]:
        """Return all other witnesses by descending agreement. Those that share no unit come last."""
        agree_counts, shared_counts = self.pair_counts.agree[witness], self.pair_counts.shared[witness]
        order = np.lexsort((-shared_counts, -AgreementCounts(agree_counts, shared_counts).fraction))
        return [other_witness for other_witness in order.tolist() if other_witness != witness]


def compute_relatedness(
    matrix: Matrix, majority: Cells, fragment_threshold: int | None = None
) -> Relatedness:
    """Count agreements between all witnesses, and with the [unit] states in `majority`.

    `fragment_threshold` defaults to a third of the units of the best preserved witness.
    """
    pair_counts = count_pairs(matrix.states)
    limit = fragment_threshold or max(ceil(int(pair_counts.shared.max()) / 3), 1)
    return Relatedness(pair_counts, count_text_agreements(matrix.states, majority), limit)

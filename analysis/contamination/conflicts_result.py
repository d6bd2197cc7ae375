"""Result of the `conflicts` analysis, with its summary."""

from typing import NamedTuple

import numpy as np

from analysis.agreement.serialization import PackedArray, to_records
from analysis.contamination.permutation import list_order_caveats
from analysis.core.arrays import IndexArray, Int64Array
from analysis.core.table import Table
from analysis.core.terminology import VOCABULARIES
from analysis.framework.declaration import Json, Result


class UnitConflicts(NamedTuple):
    key: str
    name: str
    conflicts: int


class ConflictsResult(Result):
    kind: str
    level: float
    # The informative units, in the order of the text.
    units: tuple[UnitConflicts, ...]
    bounds: tuple[int, ...]
    # [segment, segment]: the number of conflicting pairs. A pair within one segment counts twice.
    conflicts: PackedArray
    # The first segment after the best breakpoint. It and `p_value` are None if there are too few units.
    cut: int | None
    p_value: float | None

    @property
    def pair_counts(self) -> Int64Array:
        return count_segment_pairs(np.array(self.bounds))

    @property
    def conflict_rate(self) -> float:
        return float(self.conflicts.array.sum() / self.pair_counts.sum())

    @property
    def breakpoint_unit(self) -> UnitConflicts | None:
        if self.cut is None or self.p_value is None or self.p_value > self.level:
            return None
        return self.units[self.bounds[self.cut]]

    def format_summary(self) -> list[str]:
        vocabulary = VOCABULARIES[self.kind]
        if self.p_value is None:
            conclusion = f"There are too few {vocabulary.units} to test for a change of affiliation."
        elif unit := self.breakpoint_unit:
            conclusion = (
                f"Those before {unit.name} conflict with those after it more than chance allows "
                f"(p = {self.p_value:.3g}). Affiliations may change near there, though large lacunae can "
                "have the same effect."
            )
        else:
            conclusion = (
                f"The test finds no place where affiliations change (p = {self.p_value:.3g}). That does not "
                f"rule out borrowing that is spread evenly, or a change in a single {vocabulary.witness}."
            )
        return [
            f"Of all pairs of the {len(self.units):,} informative {vocabulary.units}, "
            f"{self.conflict_rate:.1%} conflict: no tree explains both unless a {vocabulary.reading} arose "
            "twice or was borrowed.",
            conclusion,
            *list_order_caveats(self.kind),
        ]

    def to_table(self) -> Table:
        rows = [(unit.name, unit.conflicts, unit.conflicts / (len(self.units) - 1)) for unit in self.units]
        return Table(("unit", "conflicts", "share"), rows)

    def build_report(self) -> list[str | Table]:
        header, rows = self.to_table()
        return ["Most often in conflict:", Table(header, sorted(rows, key=lambda row: -row[1])[:20])]

    def as_json(self) -> Json:
        breakpoint_name = self.breakpoint_unit and self.breakpoint_unit.name
        return {
            "share": self.conflict_rate,
            "p_value": self.p_value,
            "place": breakpoint_name,
            "units": to_records(self.to_table()),
        }


def count_segment_pairs(bounds: IndexArray) -> Int64Array:
    """Return [segment, segment]: the number of ordered pairs of distinct units."""
    sizes = np.diff(bounds)
    return np.outer(sizes, sizes) - np.diag(sizes)

"""The genealogical comparison of every witness with every other.

    comparison = compare(matrix, MUNSTER)
    comparison.tables.prior[x, y]                # number of units where x has the prior reading
    comparison.units_of(x, y, "prior")           # the rows of those units
    comparison.compute_tables(rows)              # the tables of a range of the text
    comparison.tables.ancestors(x)               # ranked; see also list_descendants, list_relatives
    comparison.updated(next_matrix.collation)    # after an edit; recounts only the changed units

Witnesses are columns of `comparison.collation`, and units are its rows. All objects are immutable, so a
comparison can be cached and shared between threads.

A unit with no local stemma counts as shared, and as an agreement where the readings agree. Where they
differ it counts as unclear: it gives no direction. Unit weights are ignored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from operator import is_not
from typing import Literal, NamedTuple, get_args

import numpy as np

from analysis.coherence.relations import Relation, RelationFlags, Relations, compute_relations, has_relation
from analysis.coherence.rules import MUNSTER, RuleSet
from analysis.core.arrays import BoolArray, IndexArray, Int32Array
from analysis.model.collation import Cells, Collation, Unit
from analysis.model.matrix import Matrix
from analysis.model.selection import Selection

CountName = Literal["shared", "agree", "prior", "posterior", "unclear", "norel"]
ALL_COUNT_NAMES: tuple[CountName, ...] = get_args(CountName)
# The fields of `ComparisonTables`: posterior is prior, transposed.
STORED_COUNT_NAMES: tuple[CountName, ...] = ("shared", "agree", "prior", "unclear", "norel")
type Rows = Sequence[int] | IndexArray

# Readings per matrix product. Counts then stay below `_PACKING_BASE`, so a float32 packs two exactly.
_CHUNK_SIZE = 1024
_PACKING_BASE = 4096


class Relative(NamedTuple):
    """A witness compared with a reference witness. `prior` counts the reference's prior readings."""

    witness: int
    # Its rank among the potential ancestors. None if it is not one, or is a fragment that the rules skip.
    rank: int | None
    shared: int
    agree: int
    prior: int
    posterior: int
    unclear: int
    norel: int
    # True if it shares at most half of the reference witness's units.
    fragment: bool

    @property
    def percentage(self) -> float:
        return 100 * self.agree / self.shared if self.shared else 0.0

    @property
    def direction(self) -> Literal["ancestor", "descendant", "undirected"]:
        if self.prior == self.posterior:
            return "undirected"
        return "ancestor" if self.posterior > self.prior else "descendant"


@dataclass(frozen=True, eq=False)
class ComparisonTables:
    """Counts of units, each [x, y]. `shared[x, x]` is the number at which x is extant."""

    rules: RuleSet
    shared: Int32Array
    agree: Int32Array
    # x has the prior reading.
    prior: Int32Array
    unclear: Int32Array
    norel: Int32Array

    @property
    def posterior(self) -> Int32Array:
        return self.prior.T

    @cached_property
    def is_fragment(self) -> BoolArray:
        """[x, y]: y shares at most half of x's units."""
        return 2 * self.shared <= self.shared.diagonal()[:, None]

    @cached_property
    def order(self) -> IndexArray:
        """[x]: all witnesses, the closest to x first. Ties keep the collation's order."""
        if self.rules.rank_criterion == "count":
            return np.argsort(-self.agree, axis=1, kind="stable")
        return np.lexsort((-self.shared, -self.agree / np.maximum(self.shared, 1)), axis=1)

    @cached_property
    def ranks(self) -> Int32Array:
        """[x, y]: y's rank among the potential ancestors of x, from 1; 0 where it has none."""
        is_ranked = self.posterior > self.prior
        if self.rules.rank_criterion == "percentage":
            is_ranked &= ~self.is_fragment
        is_ranked = steps = np.take_along_axis(is_ranked, self.order, axis=1)
        if self.rules.rank_criterion == "count":
            agree_counts = np.take_along_axis(self.agree, self.order, axis=1)
            sentinel_value = np.iinfo(np.int32).max
            running_minimum = np.minimum.accumulate(np.where(is_ranked, agree_counts, sentinel_value), axis=1)
            steps = np.diff(running_minimum, axis=1, prepend=sentinel_value) != 0
        ranks = np.zeros_like(self.shared)
        np.put_along_axis(ranks, self.order, np.cumsum(steps, axis=1) * is_ranked, axis=1)
        return ranks

    @cached_property
    def first_ancestors(self) -> IndexArray:
        """[x]: the best-ranked potential ancestor of x, or -1."""
        return self.find_closest_eligible(self.ranks > 0)

    def find_closest_eligible(self, is_eligible: BoolArray) -> IndexArray:
        """[x]: the closest y for which `is_eligible[x, y]` is true, or -1."""
        ordered_mask = np.take_along_axis(is_eligible, self.order, axis=1)
        closest_witnesses = self.order[np.arange(len(ordered_mask)), ordered_mask.argmax(axis=1)]
        return np.where(ordered_mask.any(axis=1), closest_witnesses, -1)

    def list_relatives(self, witness: int) -> list[Relative]:
        """Return every other witness that shares a unit with `witness`, the closest first."""
        other_witnesses = self.order[witness]
        return self.build_relatives(
            witness,
            other_witnesses[(other_witnesses != witness) & (self.shared[witness, other_witnesses] > 0)],
        )

    def list_closest_ancestors(self, witness: int, limit: int) -> list[Relative]:
        """Return the first `limit` ranked potential ancestors of `witness`."""
        other_witnesses = self.order[witness]
        return self.build_relatives(
            witness, other_witnesses[self.ranks[witness, other_witnesses] > 0][:limit]
        )

    def build_relatives(self, witness: int, other_witnesses: IndexArray) -> list[Relative]:
        tables = (
            self.ranks,
            *(getattr(self, count_name) for count_name in ALL_COUNT_NAMES),
            self.is_fragment,
        )
        columns = (table[witness, other_witnesses].tolist() for table in tables)
        return [
            Relative(other_witness, rank or None, *counts)
            for other_witness, rank, *counts in zip(other_witnesses.tolist(), *columns, strict=True)
        ]

    def ancestors(self, witness: int) -> list[Relative]:
        """The potential ancestors: those that have the prior reading more often than the posterior."""
        return [relative for relative in self.list_relatives(witness) if relative.direction == "ancestor"]

    def list_descendants(self, witness: int) -> list[Relative]:
        return [relative for relative in self.list_relatives(witness) if relative.direction == "descendant"]


@dataclass(frozen=True, eq=False)
class UnitRelations:
    """The relations between witnesses at each unit. Much faster to compute than `ComparisonTables`."""

    collation: Collation
    selection: Selection
    rules: RuleSet
    relations: Relations

    @cached_property
    def is_assessed(self) -> BoolArray:
        """[unit]: whether the unit has a local stemma."""
        return np.array([unit.assessment is not None for unit in self.collation.units], dtype=bool)

    def get_pair_flags(self, witness: int, other_witness: int) -> RelationFlags:
        """[unit]: the `Relation` flags of the witness's reading to the other's."""
        return self.relations.flags[self.compute_offsets(witness, [other_witness])[:, 0]]

    def compute_offsets(self, witness: int, other_witnesses: Rows) -> IndexArray:
        """Return [unit, other witness]: the offset of the pair's entry in `relations.flags`."""
        cells, relations = self.collation.cells, self.relations
        row_offsets = relations.starts + relations.sizes * _to_slots(cells[:, witness])
        return np.add(row_offsets[:, None], _to_slots(cells[:, other_witnesses]), dtype=np.intp)

    def get_unit_flags(self, row: int) -> RelationFlags:
        """[x, y]: the `Relation` flags of x's reading to y's at one unit."""
        slots = _to_slots(self.collation.cells[row])
        return self.relations.get_block(row)[slots][:, slots]

    def get_reading_flags(self, row: int) -> RelationFlags:
        """[reading, reading]: the `Relation` flags between one unit's readings."""
        return self.relations.get_block(row)[1:, 1:]

    def units_of(
        self, witness: int, other_witness: int, count_name: CountName, rows: Rows | None = None
    ) -> IndexArray:
        """Return the rows that contribute to a pair's `count_name`, optionally restricted to `rows`."""
        matching_rows = np.flatnonzero(
            has_relation(self.get_pair_flags(witness, other_witness), Relation[count_name.upper()])
        )
        return matching_rows if rows is None else matching_rows[np.isin(matching_rows, rows)]

    def compute_tables(self, rows: Rows) -> ComparisonTables:
        """Return the tables for the units in `rows` only."""
        return ComparisonTables(self.rules, *_count_relations(self, np.asarray(rows, dtype=np.intp)))

    def is_compatible(self, collation: Collation) -> bool:
        """Whether `collation` has the same sigla and unit count, so that it can be compared row by row."""
        return collation.sigla == self.collation.sigla and len(collation.units) == len(self.collation.units)

    def update_tables(
        self, tables: ComparisonTables, previous_relations: UnitRelations, rows: IndexArray
    ) -> ComparisonTables:
        """Update `tables`, which were counted from `previous_relations`, by recounting `rows`."""
        counts = _count_relations(self, rows) - _count_relations(previous_relations, rows)
        counts += np.stack([getattr(tables, count_name) for count_name in STORED_COUNT_NAMES])
        return ComparisonTables(self.rules, *counts)


@dataclass(frozen=True, eq=False)
class Comparison(UnitRelations):
    tables: ComparisonTables

    def updated(self, collation: Collation) -> Comparison:
        """Return the comparison of another revision, to which the same selection has been applied.

        Only changed units are recounted, unless the witnesses or the unit count differ. The result always
        equals a full recomputation.
        """
        if not self.is_compatible(collation):
            return _build_comparison(_build_unit_relations(collation, self.selection, self.rules))
        rows = find_changed_rows(self.collation, collation)
        changed_relations = compute_relations(
            [collation.units[row] for row in rows], self.rules, self.selection
        )
        unit_relations = UnitRelations(
            collation, self.selection, self.rules, self.relations.replace_rows(rows, changed_relations)
        )
        tables = unit_relations.update_tables(self.tables, self, rows)
        return Comparison(collation, self.selection, self.rules, unit_relations.relations, tables)


def find_changed_rows(old_collation: Collation, new_collation: Collation) -> IndexArray:
    is_changed = np.zeros(len(old_collation.units), dtype=bool)
    if new_collation.cells is not old_collation.cells:
        is_changed = (new_collation.cells != old_collation.cells).any(axis=1)
    for row in find_replaced_rows(old_collation.units, new_collation.units):
        is_changed[row] |= old_collation.units[row] != new_collation.units[row]
    return np.flatnonzero(is_changed)


def find_replaced_rows(old_units: Sequence[Unit], new_units: Sequence[Unit]) -> list[int]:
    """Return the rows whose units are not the same object. An edit reuses nearly all units."""
    return list(compress(range(len(new_units)), map(is_not, old_units, new_units, strict=False)))


def compute_unit_relations(matrix: Matrix, rules: RuleSet = MUNSTER) -> UnitRelations:
    return _build_unit_relations(matrix.collation, matrix.selection, rules)


def compare(matrix: Matrix, rules: RuleSet = MUNSTER) -> Comparison:
    return _build_comparison(compute_unit_relations(matrix, rules))


def _build_unit_relations(collation: Collation, selection: Selection, rules: RuleSet) -> UnitRelations:
    return UnitRelations(collation, selection, rules, compute_relations(collation.units, rules, selection))


def _build_comparison(unit_relations: UnitRelations) -> Comparison:
    tables = unit_relations.compute_tables(np.arange(len(unit_relations.collation.units)))
    return Comparison(
        unit_relations.collation,
        unit_relations.selection,
        unit_relations.rules,
        unit_relations.relations,
        tables,
    )


def _to_slots(cells: Cells) -> Cells:
    return np.maximum(cells, -1) + np.int16(1)


def _count_relations(unit_relations: UnitRelations, rows: IndexArray) -> Int32Array:
    """Return [count name, x, y] as products of "x has reading r" and "r has this relation to y's reading"."""
    relations, cells = unit_relations.relations, unit_relations.collation.cells
    witness_count = cells.shape[1]
    counts = np.zeros((len(STORED_COUNT_NAMES), witness_count, witness_count), dtype=np.int32)
    reading_counts = relations.sizes[rows] - 1
    unit_rows = np.repeat(rows, reading_counts)
    slots = (
        np.arange(len(unit_rows)) - np.repeat(np.cumsum(reading_counts) - reading_counts, reading_counts) + 1
    )
    row_offsets = relations.starts[unit_rows] + slots * relations.sizes[unit_rows]
    flag_masks = np.array(
        [
            has_relation(np.arange(128, dtype=np.uint8), Relation[count_name.upper()])
            for count_name in STORED_COUNT_NAMES
        ]
    )
    for start in range(0, len(unit_rows), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        witness_slots = _to_slots(cells[unit_rows[chunk]])
        flags = relations.flags.take(row_offsets[chunk, None] + witness_slots).astype(np.intp)
        indicator = (witness_slots == slots[chunk, None]).astype(np.float32).T
        for count_index in (1, 3):
            values = (flag_masks[count_index] * _PACKING_BASE + flag_masks[count_index + 1]).astype(
                np.float32
            )
            packed_counts = (indicator @ values.take(flags)).astype(np.int32)
            counts[count_index] += packed_counts // _PACKING_BASE
            counts[count_index + 1] += packed_counts % _PACKING_BASE
    for start in range(0, len(rows), _CHUNK_SIZE):
        chunk_rows = rows[start : start + _CHUNK_SIZE]
        diagonal_offsets = relations.starts[chunk_rows, None] + (
            relations.sizes[chunk_rows, None] + 1
        ) * _to_slots(cells[chunk_rows])
        extant_mask = has_relation(relations.flags[diagonal_offsets], Relation.SHARED).astype(np.float32)
        counts[0] += (extant_mask.T @ extant_mask).astype(np.int32)
    return counts

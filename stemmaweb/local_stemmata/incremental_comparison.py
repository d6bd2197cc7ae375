"""The witness comparison at any revision, updated incrementally from the nearest cached revision."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from analysis.coherence.comparison import (
    Comparison,
    ComparisonTables,
    compare,
    find_changed_rows,
    find_replaced_rows,
)
from analysis.coherence.conflicts import ConflictList, UnitStructureCache
from analysis.coherence.drafts import compute_similarity, group_columns_by_reading
from analysis.coherence.editing import Passage, replace_passages
from analysis.coherence.rules import RuleSet
from analysis.core.arrays import FloatArray, IndexArray
from analysis.model.collation import Collation, Unit
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from stemmaweb.core.cache import KeyedLock, SizedLRUCache
from stemmaweb.traditions.loader import estimate_collation_bytes, load_collation, load_matrix
from stemmaweb.traditions.models import Revision

_MAX_CACHED_RANGES = 8


@dataclass(frozen=True, eq=False)
class IncrementalComparison:
    # The full collation. `comparison.collation` is the collation after the selection.
    collation: Collation
    comparison: Comparison
    # Per-unit caches, shared with and updated by every instance derived from this one.
    _structure_cache: UnitStructureCache = field(default_factory=dict)
    _unit_result_cache: dict[Callable[[Unit], Any], tuple[tuple[Unit, ...], list[Any]]] = field(
        default_factory=dict
    )
    _range_cache: dict[tuple[int, ...], tuple[Comparison, ComparisonTables]] = field(default_factory=dict)

    @cached_property
    def conflicts(self) -> ConflictList:
        return ConflictList(self.comparison, self._structure_cache)

    def map_units[T](self, function: Callable[[Unit], T]) -> list[T]:
        """Apply `function` to each selected unit, reusing cached results for unchanged units."""
        units = self.comparison.collation.units
        cached_units, results = self._unit_result_cache.get(function, ((), []))
        if len(cached_units) != len(units):
            results = list(map(function, units))
        elif cached_units is not units:
            results = results.copy()
            for row in find_replaced_rows(cached_units, units):
                results[row] = function(units[row])
        self._unit_result_cache[function] = units, results
        return results

    @cached_property
    def similarity(self) -> FloatArray:
        return compute_similarity(self.comparison.tables)

    def get_range_tables(self, rows: tuple[int, ...]) -> ComparisonTables:
        """Return the tables for the selected `rows`. Recent ranges are cached and updated incrementally."""
        current_comparison = self.comparison
        cached_comparison, tables = self._range_cache.get(rows, (current_comparison, None))
        if tables is None or not cached_comparison.is_compatible(current_comparison.collation):
            tables = current_comparison.compute_tables(rows)
        elif cached_comparison is not current_comparison:
            stale_rows = np.intersect1d(
                find_changed_rows(cached_comparison.collation, current_comparison.collation), rows
            )
            tables = current_comparison.update_tables(tables, cached_comparison, stale_rows)
        if len(self._range_cache) >= _MAX_CACHED_RANGES and rows not in self._range_cache:
            self._range_cache.clear()
        self._range_cache[rows] = current_comparison, tables
        return tables

    def get_attestations(self, unit_key: str) -> dict[str, IndexArray]:
        """Return the selected witness columns of each main reading, by its label in the full collation."""
        row, selected_collation = self.collation.row_by_key[unit_key], self.comparison.collation
        unit, selected_row = self.collation.units[row], selected_collation.row_by_key[unit_key]
        if selected_collation.units[selected_row].readings == unit.readings:
            return group_columns_by_reading(unit, selected_collation.cells[selected_row])
        columns = [self.collation.column_by_siglum.get(siglum, -1) for siglum in selected_collation.sigla]
        return group_columns_by_reading(unit, np.append(self.collation.cells[row], np.int16(-1))[columns])

    def with_passage(self, passage: Passage) -> IncrementalComparison:
        return self.with_collation(replace_passages(self.collation, [passage]))

    def with_collation(self, collation: Collation) -> IncrementalComparison:
        selected_collation = (
            self._patch_selected_stemmata(collation)
            or apply_selection(collation, self.comparison.selection).collation
        )
        return replace(self, collation=collation, comparison=self.comparison.updated(selected_collation))

    def _patch_selected_stemmata(self, new_collation: Collation) -> Collation | None:
        """Copy the changed stemmata into the selected collation, without applying the selection again.

        Returns None if anything else changed, or if the selection modified the readings of a changed unit.
        """
        old_collation, selected_collation = self.collation, self.comparison.collation
        has_same_cells = new_collation.cells is old_collation.cells or np.array_equal(
            new_collation.cells, old_collation.cells
        )
        if new_collation.witnesses != old_collation.witnesses or not has_same_cells:
            return None
        units = list(selected_collation.units)
        for row in find_replaced_rows(old_collation.units, new_collation.units):
            old_unit, new_unit = old_collation.units[row], new_collation.units[row]
            if old_unit._replace(stemma=new_unit.stemma) != new_unit:
                return None
            if (
                old_unit.stemma != new_unit.stemma
                and (selected_row := selected_collation.row_by_key.get(new_unit.key)) is not None
            ):
                if units[selected_row].readings != old_unit.readings:
                    return None
                units[selected_row] = units[selected_row]._replace(stemma=new_unit.stemma)
        return selected_collation.replace_units(units)


# For each pair of witnesses: five counts, the sort order, the rank and the similarity.
BYTES_PER_PAIR = 45
_comparison_cache: SizedLRUCache[tuple[tuple[int, str, RuleSet], int, Collation], IncrementalComparison] = (
    SizedLRUCache(
        400,
        lambda state: (
            estimate_collation_bytes(state.collation) + BYTES_PER_PAIR * state.comparison.tables.shared.size
        ),
    )
)
_initial_comparison_locks = KeyedLock()


def load_comparison(revision: Revision, selection: Selection, rules: RuleSet) -> IncrementalComparison:
    config_key, collation = (
        (revision.tradition_id, selection.model_dump_json(), rules),
        load_collation(revision),
    )
    # The key includes the collation because the number of a rolled-back revision is reused.
    cache_key = (config_key, revision.number, collation)

    def find_nearest_cached() -> IncrementalComparison | None:
        candidate_keys = (
            candidate_key for candidate_key in _comparison_cache.list_keys() if candidate_key[0] == config_key
        )
        return _comparison_cache.get_if_present(
            min(
                candidate_keys,
                key=lambda candidate_key: abs(candidate_key[1] - revision.number),
                default=cache_key,
            )
        )

    def build_comparison() -> IncrementalComparison:
        if nearest_cached := find_nearest_cached():
            return nearest_cached.with_collation(collation)
        return IncrementalComparison(collation, compare(load_matrix(revision, selection), rules))

    with (
        nullcontext()
        if _comparison_cache.get_if_present(cache_key) or find_nearest_cached()
        else _initial_comparison_locks[config_key]
    ):
        return _comparison_cache.get(cache_key, build_comparison)

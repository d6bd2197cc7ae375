"""Finds conflicts between local stemmata and the textual flow."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from analysis.coherence.comparison import Comparison, Rows
from analysis.coherence.drafts import find_main_readings
from analysis.coherence.editing import build_working_stemma, find_descent_paths
from analysis.coherence.flow import get_connectivity
from analysis.coherence.relations import Relation, RelationFlags, has_relation
from analysis.core.arrays import IndexArray
from analysis.model.collation import Unit

Consistency = Literal["fits", "open", "reversed", "unconnected"]
_CONSISTENCY_VALUES: tuple[Consistency, ...] = get_args(Consistency)
_CONSISTENT, _UNDETERMINED, _REVERSED, _UNCONNECTED = range(len(_CONSISTENCY_VALUES))


class ReadingOrigin(NamedTuple):
    """A change in the textual flow: no ancestor within the connectivity has the witness's reading."""

    witness: int
    ancestor: int
    reading: str
    source: str
    # The local stemma derives the reading from that source, leaves it undetermined, derives the source
    # from the reading, or puts the two on different branches.
    consistency: Consistency

    @property
    def is_conflict(self) -> bool:
        return self.consistency in ("reversed", "unconnected")


class Conflict(NamedTuple):
    row: int
    # Changes of reading that the local stemma does not allow.
    contrary_origins: list[ReadingOrigin]
    # Readings that arise more than once, and how often.
    repeat_counts: dict[str, int]

    @property
    def excess_origin_count(self) -> int:
        return sum(self.repeat_counts.values()) - len(self.repeat_counts)


def _map_attestations(comparison: Comparison, row: int) -> list[int]:
    """Map each reading's index to its main reading's if the two agree, and otherwise to itself."""
    flags = comparison.get_reading_flags(row)
    return [
        main_index
        if main_index not in (-1, index) and has_relation(flags[index, main_index], Relation.AGREE)
        else index
        for index, main_index in enumerate(find_main_readings(comparison.collation.units[row]))
    ]


def list_attestation_labels(comparison: Comparison, row: int) -> list[str]:
    readings = comparison.collation.units[row].readings
    return [readings[index].label for index in _map_attestations(comparison, row)]


def _find_reading_changes(
    comparison: Comparison, rows: IndexArray
) -> tuple[IndexArray, IndexArray, IndexArray, RelationFlags]:
    """Return (rows, witnesses, ancestors, flags) of the changed edges that `flow_at` gives for `rows`.

    Nearly every witness agrees with one of its first few ancestors, so each iteration has few cells left.
    """
    tables, relations = comparison.tables, comparison.relations
    witness_count = len(tables.ranks)
    ordered_ranks = np.take_along_axis(tables.ranks, tables.order, axis=1)
    ranked_order = np.argsort(ordered_ranks == 0, axis=1, kind="stable")
    ancestors = np.take_along_axis(tables.order, ranked_order, axis=1)
    ranks = np.take_along_axis(ordered_ranks, ranked_order, axis=1)
    limits = np.array(
        [get_connectivity(comparison, row) or witness_count for row in rows.tolist()], dtype=np.intp
    )
    slots = np.maximum(comparison.collation.cells[rows], -1) + np.int16(1)
    starts, sizes = relations.starts[rows], relations.sizes[rows]

    def get_flags(positions: IndexArray, witnesses: IndexArray, step: int) -> RelationFlags:
        witness_cells, ancestor_cells = (
            slots.take(positions * witness_count + columns)
            for columns in (witnesses, ancestors[:, step][witnesses])
        )
        return relations.flags.take(starts[positions] + sizes[positions] * witness_cells + ancestor_cells)

    is_changed = (slots != slots.take(ancestors[:, 0], axis=1)) & (slots > 0)
    positions, witnesses = np.divmod(np.flatnonzero(is_changed), witness_count)
    diagonal_offsets = starts[positions] + (sizes[positions] + 1) * slots[positions, witnesses]
    is_different = has_relation(relations.flags[diagonal_offsets], Relation.SHARED)
    is_different &= ~has_relation(get_flags(positions, witnesses, 0), Relation.AGREE)
    is_changed[positions[~is_different], witnesses[~is_different]] = False
    positions, witnesses = positions[is_different], witnesses[is_different]
    for step in range(1, witness_count):
        rank = ranks[witnesses, step]
        is_in_range = (rank > 0) & (rank <= limits[positions])
        positions, witnesses = positions[is_in_range], witnesses[is_in_range]
        is_agreement = has_relation(get_flags(positions, witnesses, step), Relation.AGREE)
        is_changed[positions[is_agreement], witnesses[is_agreement]] = False
        positions, witnesses = positions[~is_agreement], witnesses[~is_agreement]
        if not len(positions):
            break

    change_columns = []
    positions, witnesses = np.divmod(np.flatnonzero(is_changed), witness_count)
    for step in range(witness_count):
        is_in_range = ranks[witnesses, step] > 0
        positions, witnesses = positions[is_in_range], witnesses[is_in_range]
        flags = get_flags(positions, witnesses, step)
        is_source = has_relation(flags, Relation.SHARED) & ~has_relation(flags, Relation.AGREE)
        change_columns.append(
            (
                rows[positions[is_source]],
                witnesses[is_source],
                ancestors[witnesses[is_source], step],
                flags[is_source],
            )
        )
        positions, witnesses = positions[~is_source], witnesses[~is_source]
        if not len(positions):
            break
    change_rows, descendant_columns, ancestor_columns, relation_flags = (
        np.concatenate(part) for part in zip(*change_columns, strict=True)
    )
    return change_rows, descendant_columns, ancestor_columns, relation_flags


class _UnitStructure(NamedTuple):
    """Data beyond the relation flags, for a unit with subreadings, ambiguities or an unknown source."""

    attestations: list[int]
    ambiguous_indices: set[int]
    # For each reading of unknown source, its index and those of its descendants.
    unrooted_subtrees: list[set[int]]


# Row -> (unit, its structure). Comparisons with the same selection and rule set may share one cache.
UnitStructureCache = dict[int, tuple[Unit, _UnitStructure | None]]


def _compute_unit_structure(comparison: Comparison, row: int) -> _UnitStructure | None:
    unit = comparison.collation.units[row]
    stemma, readings = build_working_stemma(unit), unit.readings
    unsourced_labels = set(stemma.nodes).difference([stemma.initial], (arc.target for arc in stemma.arcs))
    if not unsourced_labels and not any(reading.parent or reading.candidates for reading in readings):
        return None
    subtrees = (find_descent_paths(stemma, root) for root in unsourced_labels)
    return _UnitStructure(
        _map_attestations(comparison, row),
        {index for index, reading in enumerate(readings) if reading.candidates},
        [
            {index for index, reading in enumerate(readings) if reading.label in subtree}
            for subtree in subtrees
        ],
    )


class _OriginTable:
    """The reading origins of many units, as parallel arrays sorted by row."""

    def __init__(self, comparison: Comparison, rows: Rows, structure_cache: UnitStructureCache) -> None:
        change_columns = _find_reading_changes(comparison, np.asarray(rows, dtype=np.intp))
        order = np.argsort(change_columns[0], kind="stable")
        self.rows, self.witnesses, self.ancestors, flags = (column[order] for column in change_columns)
        self.units = comparison.collation.units
        cells, relations = comparison.collation.cells, comparison.relations
        witness_cells, ancestor_cells = cells[self.rows, self.witnesses], cells[self.rows, self.ancestors]
        # The rules may count only a direct source as prior, but indirect reversed descent conflicts too.
        reverse_flags = relations.flags[
            relations.starts[self.rows]
            + relations.sizes[self.rows] * (ancestor_cells + 1)
            + witness_cells
            + 1
        ]
        descent_flags = Relation.EXPLAINED | Relation.POSTERIOR
        self.consistencies = np.select(
            [has_relation(flags.astype(np.uint8), descent_flags), has_relation(reverse_flags, descent_flags)],
            [_CONSISTENT, _REVERSED],
            _UNCONNECTED,
        )
        self.readings, self.sources = witness_cells, ancestor_cells
        self.is_ambiguous = np.zeros(len(witness_cells), dtype=bool)
        structures = {}
        for row in np.unique(self.rows).tolist():
            if (entry := structure_cache.get(row)) is None or entry[0] is not self.units[row]:
                entry = structure_cache[row] = self.units[row], _compute_unit_structure(comparison, row)
            if entry[1]:
                structures[row] = entry[1]
        if structures:
            self._refine_consistency(structures)

    def _refine_consistency(self, structures: dict[int, _UnitStructure]) -> None:
        """Mark ambiguous witnesses as undetermined: they are no evidence for or against a stemma."""
        positions = np.flatnonzero(np.isin(self.rows, list(structures)))
        columns = (
            column[positions].tolist()
            for column in (self.rows, self.readings, self.sources, self.consistencies)
        )
        refined_rows = []
        for row, witness_cell, ancestor_cell, consistency in zip(*columns, strict=True):
            attestations, ambiguous_indices, subtrees = structures[row]
            reading, source = attestations[witness_cell], attestations[ancestor_cell]
            # A reading that descends from one of unknown source could still be derived from another.
            may_descend = consistency == _UNCONNECTED and any(
                reading in subtree and source not in subtree for subtree in subtrees
            )
            is_open = may_descend or witness_cell in ambiguous_indices or ancestor_cell in ambiguous_indices
            refined_rows.append(
                (reading, source, _UNDETERMINED if is_open else consistency, reading in ambiguous_indices)
            )
        (
            self.readings[positions],
            self.sources[positions],
            self.consistencies[positions],
            self.is_ambiguous[positions],
        ) = zip(*refined_rows, strict=True)

    def list_origins(self, row: int) -> list[ReadingOrigin]:
        span, readings = slice(*np.searchsorted(self.rows, (row, row + 1))), self.units[row].readings
        columns = (self.witnesses, self.ancestors, self.readings, self.sources, self.consistencies)
        return [
            ReadingOrigin(
                witness,
                ancestor,
                readings[reading].label,
                readings[source].label,
                _CONSISTENCY_VALUES[consistency],
            )
            for witness, ancestor, reading, source, consistency in zip(
                *(column[span].tolist() for column in columns), strict=True
            )
        ]


def find_origins(comparison: Comparison, rows: Rows) -> dict[int, list[ReadingOrigin]]:
    origins = _OriginTable(comparison, rows, {})
    return {int(row): origins.list_origins(row) for row in rows}


class ConflictList(Sequence[Conflict]):
    """Assessed units with conflicts, by descending count of contrary changes, then of repeated origins.

    Items are built on access, because a page shows only a hundred out of thousands.
    """

    def __init__(self, comparison: Comparison, structure_cache: UnitStructureCache | None = None) -> None:
        origins = _OriginTable(
            comparison,
            np.flatnonzero(comparison.is_assessed),
            {} if structure_cache is None else structure_cache,
        )
        unit_count, width = len(origins.units), int(origins.readings.max(initial=0)) + 1
        contrary_counts = np.bincount(origins.rows[origins.consistencies >= _REVERSED], minlength=unit_count)
        rows, readings = origins.rows[~origins.is_ambiguous], origins.readings[~origins.is_ambiguous]
        origin_rows = np.unique(rows * width + readings) // width
        excess_counts = np.bincount(rows, minlength=unit_count) - np.bincount(
            origin_rows, minlength=unit_count
        )
        ranked_rows = np.lexsort((-excess_counts, -contrary_counts))
        self._origins = origins
        self._rows = ranked_rows[: np.count_nonzero(contrary_counts + excess_counts)].tolist()
        # The number of units with a contrary change.
        self.contrary_count = int(np.count_nonzero(contrary_counts))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._build_conflict(row) for row in self._rows[index]]
        return self._build_conflict(self._rows[index])

    def _build_conflict(self, row: int) -> Conflict:
        origins = self._origins.list_origins(row)
        ambiguous_labels = {
            reading.label for reading in self._origins.units[row].readings if reading.candidates
        }
        origin_counts = Counter(
            origin.reading for origin in origins if origin.reading not in ambiguous_labels
        )
        repeat_counts = {label: count for label, count in origin_counts.items() if count > 1}
        return Conflict(row, [origin for origin in origins if origin.is_conflict], repeat_counts)

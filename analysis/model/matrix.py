"""The matrix that analyses work on: a collation with a selection applied."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count, islice

import numpy as np

from analysis.core.arrays import BoolArray, FloatArray, IndexArray
from analysis.core.spelling import normalize_spelling
from analysis.errors import InputError
from analysis.model.apparatus import find_witness_column
from analysis.model.collation import Cells, Collation, MissingReason, Reading, Unit
from analysis.model.correctors import apply_hand_policy
from analysis.model.reading_merge import Merger, apply_mergers
from analysis.model.selection import Selection
from analysis.model.unit_filter import filter_units, select_units

MISSING = -1
AMBIGUOUS = -2


@dataclass(frozen=True, eq=False)
class Matrix:
    # The selected witnesses and units, with hands, weights and spelling applied. Dropped readings are
    # missing here, but no subreading is folded.
    collation: Collation
    selection: Selection
    # [unit, witness]: the index of a reading in its unit after folding, MISSING or AMBIGUOUS.
    states: Cells
    # (unit, witness) -> the two or more states that an AMBIGUOUS cell may have.
    candidates: dict[tuple[int, int], tuple[int, ...]]
    weights: FloatArray

    @property
    def sigla(self) -> tuple[str, ...]:
        return self.collation.sigla

    @property
    def units(self) -> tuple[Unit, ...]:
        return self.collation.units

    @cached_property
    def attestation(self) -> IndexArray:
        """[unit, state]: the number of witnesses that have the reading unambiguously."""
        # Counting the two negative states as well, and cutting them off, is faster than masking them.
        width = int(self.states.max(initial=0)) + 1 - AMBIGUOUS
        flat_indices = self.states + (np.arange(len(self.units)) * width - AMBIGUOUS)[:, None]
        counts = np.bincount(flat_indices.ravel(), minlength=len(self.units) * width).reshape(-1, width)
        return np.ascontiguousarray(counts[:, -AMBIGUOUS:])

    def count_unit_classes(self) -> dict[str, int]:
        """Count the constant, uninformative and informative units (Spencer et al. 2002, paragraph 25)."""
        variable_count = int(((self.attestation > 0).sum(axis=1) > 1).sum())
        informative_count = int(((self.attestation > 1).sum(axis=1) > 1).sum())
        return {
            "constant": len(self.units) - variable_count,
            "uninformative": variable_count - informative_count,
            "informative": informative_count,
        }


def apply_selection(collation: Collation, selection: Selection | None = None) -> Matrix:
    selection = selection or Selection()
    _check_reading_types(collation, selection)
    filtered_collation = _select_witnesses(
        _drop_readings(select_units(collation, selection), selection.drop), selection
    )
    if selection.ignore_case or selection.ignore_accents or selection.ignore_punctuation:
        filtered_collation = apply_mergers(filtered_collation, partial(_list_spelling_mergers, selection))
    if selection.drop_polymorphic:
        filtered_collation = filter_units(
            filtered_collation, _has_type(filtered_collation, ["polymorphic"]).sum(axis=1) == 0
        )
    if selection.gaps == "unique":
        filtered_collation = _convert_gaps_to_readings(filtered_collation)
    states, candidates = _fold_subreadings(filtered_collation, frozenset(selection.fold))
    return Matrix(
        filtered_collation,
        selection,
        states,
        candidates,
        np.array([float(unit.weight) for unit in filtered_collation.units]),
    )


def list_reading_types(collation: Collation) -> list[str]:
    return sorted(
        {
            reading_type
            for unit in collation.units
            for reading in unit.readings
            for reading_type in reading.types
        }
    )


def _check_reading_types(collation: Collation, selection: Selection) -> None:
    """Reject unknown types, which would silently have no effect. Standard types are always accepted."""
    custom_types = {*selection.fold, *selection.drop} - {"ambiguous", "defective", "orthographic", "split"}
    if custom_types and (
        unknown_types := custom_types - set(available_types := list_reading_types(collation))
    ):
        raise InputError(
            f"No reading has the type “{min(unknown_types)}”. "
            f"The collation has: {', '.join(available_types) or 'none'}."
        )


def _map_cell_values(collation: Collation, values: list[int], fill_value: int) -> Cells:
    """Map each cell to its reading's entry in `values`, which lists all readings unit by unit."""
    counts = np.array([len(unit.readings) for unit in collation.units], dtype=np.int32)
    starts = np.cumsum(counts, dtype=np.int32) - counts
    cell_values = np.array([*values, fill_value], dtype=np.int16).take(
        collation.cells + starts[:, None], mode="clip"
    )
    cell_values[collation.cells < 0] = fill_value
    return cell_values


def _has_type(collation: Collation, types: Sequence[str]) -> BoolArray:
    is_disjoint = set(types).isdisjoint
    flags: list[int] = [
        not is_disjoint(reading.types) for unit in collation.units for reading in unit.readings
    ]
    return _map_cell_values(collation, flags, 0) > 0


def _drop_readings(collation: Collation, types: Sequence[str]) -> Collation:
    if not types:
        return collation
    is_dropped = _has_type(collation, types)
    return replace(collation, cells=np.where(is_dropped, np.int16(MissingReason.UNKNOWN), collation.cells))


def _select_witnesses(collation: Collation, selection: Selection) -> Collation:
    for siglum in (*selection.witnesses, *selection.exclude):
        find_witness_column(collation, siglum)
    explicit_sigla, excluded_sigla = set(selection.witnesses), set(selection.exclude)
    if selection.hands == "separate":
        # Excluding a manuscript excludes its hands. Including it includes all, unless some are named.
        excluded_sigla |= {
            witness.siglum for witness in collation.witnesses if witness.manuscript in excluded_sigla
        } - explicit_sigla
        whole_manuscripts = explicit_sigla - {
            witness.manuscript for witness in collation.witnesses if witness.siglum in explicit_sigla
        }
        explicit_sigla |= {
            witness.siglum for witness in collation.witnesses if witness.manuscript in whole_manuscripts
        }
    collation = apply_hand_policy(collation, selection.hands, explicit_sigla)
    extant_counts = np.count_nonzero(collation.cells >= 0, axis=0)
    columns = [
        column
        for column, witness in enumerate(collation.witnesses)
        if (witness.siglum in explicit_sigla or not explicit_sigla)
        and witness.siglum not in excluded_sigla
        and (witness.declared or not selection.declared_only)
        and extant_counts[column] >= selection.min_extant
    ]
    if not columns:
        raise InputError("The selection leaves no witness.")
    witnesses = tuple(collation.witnesses[column] for column in columns)
    return replace(collation, witnesses=witnesses, cells=collation.cells.take(columns, axis=1))


def _list_spelling_mergers(selection: Selection, unit: Unit) -> list[Merger]:
    """Merge readings with equal normalized text, except those that the file separates despite equal text."""
    ignore_flags = selection.ignore_case, selection.ignore_accents, selection.ignore_punctuation
    readings_by_text: dict[str, list[Reading]] = {}
    for reading in unit.readings:
        if reading.text is not None and not reading.candidates and "split" not in reading.types:
            readings_by_text.setdefault(normalize_spelling(reading.text, *ignore_flags), []).append(reading)
    mergers = []
    for readings in readings_by_text.values():
        if len(readings) > 1:
            target_reading = min(readings, key=lambda reading: reading.parent is not None)
            mergers += [
                (reading.label, target_reading.label)
                for reading in readings
                if reading.text != target_reading.text
            ]
    return mergers


def _convert_gaps_to_readings(collation: Collation) -> Collation:
    is_gap = collation.cells < 0
    used_labels = {reading.label for unit in collation.units for reading in unit.readings}
    labels = (label for number in count(1) if (label := f"gap{number}") not in used_labels)
    gap_readings = tuple(Reading(label, types=("gap",)) for label in islice(labels, len(collation.witnesses)))
    last_indices = np.array([len(unit.readings) - 1 for unit in collation.units], dtype=np.int16)
    cells = np.where(
        is_gap, last_indices[:, None] + np.cumsum(is_gap, axis=1, dtype=np.int16), collation.cells
    )
    units = tuple(
        unit._replace(readings=unit.readings + gap_readings[:gap_count]) if gap_count else unit
        for unit, gap_count in zip(collation.units, is_gap.sum(axis=1).tolist(), strict=True)
    )
    return replace(collation, units=units, cells=cells)


def _fold_subreadings(
    collation: Collation, types: frozenset[str]
) -> tuple[Cells, dict[tuple[int, int], tuple[int, ...]]]:
    values: list[int] = []
    states_by_row = {}
    for row, unit in enumerate(collation.units):
        for reading in unit.readings:
            if reading.candidates or (reading.parent and (types or "split" in reading.types)):
                states_by_row[row] = unit_states = resolve_reading_states(unit, types)
                values += [
                    state_set[0] if len(state_set) == 1 else AMBIGUOUS if state_set else MISSING
                    for state_set in unit_states
                ]
                break
        else:
            values += range(len(unit.readings))
    if not states_by_row:
        return np.maximum(collation.cells, MISSING), {}
    states = _map_cell_values(collation, values, MISSING)
    rows, columns = np.nonzero(states == AMBIGUOUS)
    ambiguous_cells = zip(
        rows.tolist(), columns.tolist(), collation.cells[rows, columns].tolist(), strict=True
    )
    return states, {(row, column): states_by_row[row][index] for row, column, index in ambiguous_cells}


def resolve_reading_states(unit: Unit, fold_types: frozenset[str]) -> list[tuple[int, ...]]:
    """Return each reading's states after folding `fold_types`: one index, or several if it is ambiguous.

    A split always counts as its parent. It records the editor's judgement of origin, not a difference
    of wording, and only the genealogical method may depend on that judgement.
    """
    index_by_label = {reading.label: index for index, reading in enumerate(unit.readings)}
    foldable_types = fold_types | {"split"}

    def get_distinguishing_types(reading: Reading) -> set[str]:
        """Exclude the types that a split shares with its parent, such as "omission"."""
        parent_reading = unit.readings[index_by_label[str(reading.parent)]]
        return set(reading.types).difference(parent_reading.types if "split" in reading.types else ())

    def get_target_labels(reading: Reading) -> tuple[str, ...]:
        if reading.candidates:
            return reading.candidates
        if (
            reading.parent in index_by_label
            and reading.types
            and foldable_types.issuperset(get_distinguishing_types(reading))
        ):
            return (reading.parent,)
        return ()

    links = {
        index: [index_by_label[label] for label in labels if label in index_by_label]
        for index, reading in enumerate(unit.readings)
        if (reading.parent or reading.candidates) and (labels := get_target_labels(reading))
    }
    states: list[tuple[int, ...]] = []
    for index in range(len(unit.readings)):
        if index not in links:
            states.append((index,))
            continue
        visited, stack = {index}, [index]
        while stack:
            node = stack.pop()
            unvisited = set(states[node] if node < index else links.get(node, ())) - visited
            visited |= unvisited
            stack += unvisited
        states.append(tuple(sorted(node for node in visited if node not in links)))
    return states

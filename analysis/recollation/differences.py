"""Differences between two revisions of a collation. Units are identified by key."""

from collections import defaultdict

import numpy as np

from analysis.coherence.editing import Passage, describe_assessment_changes, get_passage
from analysis.model.collation import Collation, Unit
from analysis.model.edits import format_cell
from analysis.recollation.corrections import format_cell_value
from analysis.recollation.readings import (
    get_witness_values,
    map_split_parents,
    match_readings,
    strip_assessment,
)
from analysis.recollation.transfer import transfer_assessment

_METADATA_FIELDS = ("name", "lemma", "section", "types", "weight", "note")


def is_same_unit(first: Unit, second: Unit) -> bool:
    """Whether the units are equal, apart from their position in the text."""
    return first is second or first._replace(place=second.place) == second


def list_changed_keys(old_collation: Collation, new_collation: Collation) -> list[str]:
    """Return the keys of the changed and added units in order, followed by those of the removed units."""
    rows = [old_collation.row_by_key.get(unit.key, -1) for unit in new_collation.units]
    if old_collation.cells is new_collation.cells and rows == list(range(len(rows))):
        cell_change_flags = [False] * len(rows)
    else:
        sigla = [siglum for siglum in old_collation.sigla if siglum in new_collation.column_by_siglum]
        old_cells, new_cells = (
            collation.cells.take([collation.column_by_siglum[siglum] for siglum in sigla], axis=1)
            for collation in (old_collation, new_collation)
        )
        cell_change_flags = np.any(old_cells[rows] != new_cells, axis=1).tolist()
    changed_keys = [
        unit.key
        for unit, row, has_changed_cells in zip(new_collation.units, rows, cell_change_flags, strict=True)
        if row < 0 or has_changed_cells or not is_same_unit(old_collation.units[row], unit)
    ]
    if len(rows) - rows.count(-1) == len(old_collation.units):
        return changed_keys
    return changed_keys + [
        unit.key for unit in old_collation.units if unit.key not in new_collation.row_by_key
    ]


def find_passage(collation: Collation, key: str) -> Passage | None:
    return get_passage(collation, key) if key in collation.row_by_key else None


def describe_global_changes(old_collation: Collation, new_collation: Collation) -> list[str]:
    """Describe the changes to the witnesses, the unit order and the title."""
    old_witnesses, new_witnesses = (
        {witness.siglum: witness for witness in collation.witnesses}
        for collation in (old_collation, new_collation)
    )
    sigla_by_heading = {
        "Witnesses added": [siglum for siglum in new_witnesses if siglum not in old_witnesses],
        "Witnesses removed": [siglum for siglum in old_witnesses if siglum not in new_witnesses],
        "Witnesses described differently": [
            siglum
            for siglum in new_witnesses
            if old_witnesses.get(siglum, new_witnesses[siglum]) != new_witnesses[siglum]
        ],
    }
    changes = [f"{heading}: {', '.join(sigla)}" for heading, sigla in sigla_by_heading.items() if sigla]
    rows = [
        old_collation.row_by_key[unit.key]
        for unit in new_collation.units
        if unit.key in old_collation.row_by_key
    ]
    if rows != sorted(rows):
        changes.append("The units are in another order")
    if old_collation.title != new_collation.title:
        changes.append(f"Title: “{new_collation.title}”, was “{old_collation.title}”")
    return changes


def describe_relabelling(old_passage: Passage, new_passage: Passage) -> str:
    return _format_label_changes(
        match_readings(strip_assessment(old_passage), strip_assessment(new_passage)).labels
    )


def _format_label_changes(labels: dict[str, str]) -> str:
    return ", ".join(
        f"{old_label} is now {new_label}" for old_label, new_label in labels.items() if old_label != new_label
    )


def describe_unit_changes(old_passage: Passage | None, new_passage: Passage | None) -> list[str]:
    """Describe the changes, using `new_passage`'s labels. Witnesses on only one side are ignored."""
    if old_passage is None or new_passage is None:
        return ["unit added" if new_passage else "unit removed"]
    changes = [
        f"{name} was {_format_value(getattr(old_passage.unit, name))}, "
        f"is {_format_value(getattr(new_passage.unit, name))}"
        for name in _METADATA_FIELDS
        if getattr(old_passage.unit, name) != getattr(new_passage.unit, name)
    ]
    old_evidence, new_evidence = strip_assessment(old_passage), strip_assessment(new_passage)
    labels = match_readings(old_evidence, new_evidence).labels
    if label_changes := _format_label_changes(labels):
        changes.append(f"relettered: {label_changes}")
    new_readings = {reading.label: reading for reading in new_evidence.unit.readings}
    for reading in old_evidence.unit.readings:
        if (matched_reading := new_readings.pop(labels.get(reading.label, ""), None)) is None:
            changes.append(f"reading {format_cell(reading)} removed")
        elif matched_reading.text != reading.text:
            changes.append(f"{format_cell(reading)} reworded as {format_cell(matched_reading)}")
        elif matched_reading.types != reading.types:
            changes.append(
                f"{matched_reading.label} was {_format_value(reading.types)}, "
                f"is {_format_value(matched_reading.types)}"
            )
    changes += [f"reading {format_cell(reading)} added" for reading in new_readings.values()]
    moves, values = defaultdict(list), get_witness_values(new_evidence)
    for siglum, value in get_witness_values(old_evidence).items():
        if siglum in values and values[siglum] != (labels.get(value) if isinstance(value, str) else value):
            moves[value, values[siglum]].append(siglum)
    changes += [
        f"{', '.join(sigla)}: from {format_cell_value(old_evidence, old_value)} "
        f"to {format_cell_value(new_evidence, new_value)}"
        for (old_value, new_value), sigla in moves.items()
    ]
    transfer = transfer_assessment(old_passage, new_passage)
    if not transfer.is_applicable and not new_passage.unit.assessment:
        changes.append("local stemma set aside")
    return changes + describe_assessment_changes(transfer.passage, new_passage)


def _format_value(value: object) -> str:
    text = ", ".join(value) if isinstance(value, tuple) else value
    return "none" if text in (None, "") else f"“{text}”"


def is_reassessed(old_passage: Passage, new_passage: Passage) -> bool:
    """Whether the assessments differ in an arc, the initial reading, a note or a split's witnesses."""

    def extract_assessment(unit: Unit) -> object:
        return unit.stemma and unit.stemma._replace(nodes=(), arcs=tuple(sorted(unit.stemma.arcs, key=str)))

    if extract_assessment(old_passage.unit) != extract_assessment(new_passage.unit):
        return True
    parent_by_split = map_split_parents(old_passage.unit) | map_split_parents(new_passage.unit)
    new_values = get_witness_values(new_passage)
    return any(
        old_label != new_label
        and parent_by_split.get(old_label, old_label) == parent_by_split.get(new_label, new_label)
        for siglum, old_label in get_witness_values(old_passage).items()
        if isinstance(old_label, str) and isinstance(new_label := new_values.get(siglum), str)
    )

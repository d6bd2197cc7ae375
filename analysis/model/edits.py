"""Editorial corrections. Each edit takes a collation and returns a corrected copy."""

from dataclasses import replace
from itertools import count, product
from string import ascii_lowercase

from analysis.core.text import normalize_text
from analysis.errors import InputError
from analysis.model.apparatus import find_unit_row, find_witness_column
from analysis.model.collation import Collation, MissingReason, Reading, Unit
from analysis.model.reading_merge import apply_mergers


def get_cell_value(collation: Collation, key: str, siglum: str) -> Reading | MissingReason:
    """Return the reading of witness `siglum` at the unit with `key`, or the reason why it has none."""
    row = find_unit_row(collation, key)
    cell = int(collation.cells[row, find_witness_column(collation, siglum)])
    return MissingReason(cell) if cell < 0 else collation.units[row].readings[cell]


def format_cell(cell: Reading | MissingReason) -> str:
    if isinstance(cell, MissingReason) or cell.text is None:
        return cell.label
    return f"{cell.label} ({cell.text or 'om.'})"


def find_or_create_reading(unit: Unit, wording: str) -> Reading:
    """Return the unit's reading with `wording`, or a new one. In a unit of codes, `wording` is the label."""
    wording = normalize_text(wording)
    definite_readings = [reading for reading in unit.readings if not reading.candidates]
    if wording and definite_readings and all(reading.text is None for reading in definite_readings):
        return next((reading for reading in unit.readings if reading.label == wording), Reading(wording))
    for reading in definite_readings:
        if reading.text is not None and normalize_text(reading.text) == wording:
            return reading
    used_labels = {reading.label for reading in unit.readings}.union(unit.stemma.nodes if unit.stemma else ())
    labels = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    return Reading(next(label for label in labels if label not in used_labels), wording)


def correct_cell(collation: Collation, key: str, siglum: str, value: Reading | MissingReason) -> Collation:
    """Set the cell of witness `siglum` at the unit with `key` to `value`.

    A reading that the unit lacks is added to the unit, and to its local stemma with an unknown source.
    """
    if get_cell_value(collation, key, siglum) == value:
        raise InputError(f"{siglum} already has {format_cell(value)} here.")
    row = find_unit_row(collation, key)
    unit = collation.units[row]
    if isinstance(value, Reading) and value not in unit.readings:
        if any(reading.label == value.label for reading in unit.readings):
            raise InputError(f"The unit already has another reading “{value.label}”.")
        stemma = unit.stemma
        if stemma and unit.assessment and value.label not in stemma.nodes:
            stemma = stemma._replace(nodes=(*stemma.nodes, value.label))
        unit = unit._replace(readings=(*unit.readings, value), stemma=stemma)
    unit = unit._replace(cited_as=tuple(pair for pair in unit.cited_as if pair[0] != siglum))
    cells = collation.cells.copy()
    cells[row, collation.column_by_siglum[siglum]] = (
        value if isinstance(value, MissingReason) else unit.readings.index(value)
    )
    return replace(collation, units=(*collation.units[:row], unit, *collation.units[row + 1 :]), cells=cells)


def merge_readings(collation: Collation, key: str, source: str, target: str) -> Collation:
    """Merge reading `source` of the unit with `key` into `target`, which keeps its label and wording."""
    unit = collation.units[find_unit_row(collation, key)]
    definite_labels = {reading.label for reading in unit.readings if not reading.candidates}
    if unknown_labels := {source, target} - definite_labels:
        raise InputError(f"The unit has no reading “{min(unknown_labels)}” that could be merged.")
    if source == target:
        raise InputError("Choose two different readings.")
    return apply_mergers(
        collation, lambda candidate_unit: [(source, target)] if candidate_unit is unit else []
    )


def check_cell_unchanged(
    base_collation: Collation,
    latest_collation: Collation,
    key: str,
    siglum: str,
    value: Reading | MissingReason,
) -> None:
    """Raise InputError if a concurrent edit conflicts with a correction of one cell.

    Changes to other witnesses and readings do not conflict.

    Args:
        base_collation: The revision that the user edited.
        latest_collation: The current revision.
        key: The unit's key.
        siglum: The corrected witness.
        value: The cell's new value.
    """
    old_value, new_value = (
        get_cell_value(base_collation, key, siglum),
        get_cell_value(latest_collation, key, siglum),
    )
    if old_value != new_value:
        raise _build_stale_error(
            f"{siglum} has been changed from {format_cell(old_value)} to {format_cell(new_value)}"
        )
    old_unit, unit = (
        collation.units[find_unit_row(collation, key)] for collation in (base_collation, latest_collation)
    )
    if value in old_unit.readings and value not in unit.readings:
        raise _build_stale_error(f"the reading {format_cell(value)} has been changed or merged")


def check_unit_unchanged(base_collation: Collation, latest_collation: Collation, key: str) -> None:
    """Raise InputError if the readings, stemma or cells of the unit with `key` differ between revisions."""
    old_unit, unit = (
        collation.units[find_unit_row(collation, key)] for collation in (base_collation, latest_collation)
    )
    if old_unit.readings != unit.readings:
        raise _build_stale_error("the readings of this unit have been changed")
    if old_unit.stemma != unit.stemma:
        raise _build_stale_error("the local stemma of this unit has been changed")
    if base_collation.sigla != latest_collation.sigla:
        raise _build_stale_error("the list of witnesses has been changed")
    for siglum in base_collation.sigla:
        check_cell_unchanged(base_collation, latest_collation, key, siglum, MissingReason.UNKNOWN)


def _build_stale_error(change: str) -> InputError:
    return InputError(f"Nothing was saved: since you opened the page, {change}.")

"""Apparatus entries: the readings of each unit with their witnesses."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from analysis.errors import InputError
from analysis.model.collation import Collation, MissingReason, Reading, Unit
from analysis.model.sigla import get_siglum_sort_key


class AttestedReading(NamedTuple):
    reading: Reading
    sigla: list[str]
    # 0 for a main reading, 1 for its subreading, and so on.
    depth: int = 0


class ApparatusEntry(NamedTuple):
    unit: Unit
    # Each subreading follows its main reading.
    readings: list[AttestedReading]
    ambiguous: list[AttestedReading]
    missing: list[tuple[MissingReason, list[str]]]


def find_unit_row(collation: Collation, key: str) -> int:
    if key not in collation.row_by_key:
        raise InputError(f"The collation has no unit “{key}”.")
    return collation.row_by_key[key]


def find_witness_column(collation: Collation, siglum: str) -> int:
    if siglum not in collation.column_by_siglum:
        raise InputError(f"The collation has no witness “{siglum}”.")
    return collation.column_by_siglum[siglum]


def sort_columns_by_siglum(collation: Collation) -> list[int]:
    return sorted(
        range(len(collation.sigla)), key=lambda column: get_siglum_sort_key(collation.sigla[column])
    )


def build_entry(collation: Collation, row: int) -> ApparatusEntry:
    return build_entries(collation, [row])[0]


def build_entries(collation: Collation, rows: Iterable[int], *, brief: bool = False) -> list[ApparatusEntry]:
    """Build the entries of `rows`. With `brief`, a manuscript's hands are listed only where they disagree."""
    columns = sort_columns_by_siglum(collation)
    layers = [
        (witness.manuscript, column, collation.column_by_siglum.get(witness.manuscript))
        for column, witness in enumerate(collation.witnesses)
        if witness.layer
    ]
    entries = []
    for row in rows:
        unit, cells = collation.units[row], collation.cells[row].tolist()
        altered_manuscripts = {
            manuscript
            for manuscript, column, main_column in layers
            if main_column is None or cells[column] not in (cells[main_column], MissingReason.NOT_CITED)
        }
        sigla_by_cell = defaultdict(list)
        for column in columns:
            witness, cell = collation.witnesses[column], cells[column]
            if brief and witness.layer and witness.manuscript not in altered_manuscripts:
                continue
            # An uncited corrector made no change, and is not listed as missing.
            if cell != MissingReason.NOT_CITED or not witness.hand:
                sigla_by_cell[cell].append(witness.siglum)
        entries.append(
            ApparatusEntry(
                unit,
                [
                    AttestedReading(unit.readings[index], sigla_by_cell[index], depth)
                    for index, depth in _walk_reading_tree(unit)
                ],
                [
                    AttestedReading(reading, sigla_by_cell[index])
                    for index, reading in enumerate(unit.readings)
                    if reading.candidates and sigla_by_cell[index]
                ],
                [(reason, sigla_by_cell[reason]) for reason in MissingReason if sigla_by_cell[reason]],
            )
        )
    return entries


def _walk_reading_tree(unit: Unit) -> Iterator[tuple[int, int]]:
    """Yield (index, depth) once for every definite reading, even if parents are absent or form a cycle."""
    unvisited_readings = {
        index: reading for index, reading in enumerate(unit.readings) if not reading.candidates
    }
    labels = {reading.label for reading in unvisited_readings.values()}
    children_by_label = defaultdict(list)
    for index, reading in unvisited_readings.items():
        children_by_label[reading.parent if reading.parent in labels else None].append(index)
    stack = [(index, 0) for index in reversed([*children_by_label[None], *unvisited_readings])]
    while stack:
        index, depth = stack.pop()
        if index in unvisited_readings:
            yield index, depth
            stack += [
                (child, depth + 1)
                for child in reversed(children_by_label[unvisited_readings.pop(index).label])
            ]


def order_lemma_first(entry: ApparatusEntry) -> tuple[str | None, list[AttestedReading]]:
    """Return (the lemma, or None if a reading has its wording; the readings in print order).

    Without a lemma, the first reading serves as one. Subreadings move with their main reading.
    """
    lemma, readings = entry.unit.lemma, entry.readings
    starts = [index for index, attested_reading in enumerate(readings) if attested_reading.depth == 0]
    for start, stop in pairwise([*starts, len(readings)]):
        if lemma is not None and readings[start].reading.text == lemma:
            return None, readings[start:stop] + readings[:start] + readings[stop:]
    return lemma, readings

"""Merges readings, keeping subreadings, ambiguities and the local stemma consistent."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from analysis.model.collation import Collation, LocalStemma, Reading, Unit

# (source label, target label). The source is removed.
type Merger = tuple[str, str]


def apply_mergers(collation: Collation, get_mergers: Callable[[Unit], Sequence[Merger]]) -> Collation:
    """Return the collation with the mergers that `get_mergers` lists for each unit applied."""
    units, cells = list(collation.units), collation.cells.copy()
    for row, unit in enumerate(collation.units):
        if mergers := get_mergers(unit):
            units[row], new_indices = _merge_unit_readings(unit, mergers)
            has_reading = cells[row] >= 0
            cells[row, has_reading] = np.array(new_indices)[cells[row, has_reading]]
    return replace(collation, units=tuple(units), cells=cells)


def _merge_unit_readings(unit: Unit, mergers: Sequence[Merger]) -> tuple[Unit, list[int]]:
    readings, stemma = {reading.label: reading for reading in unit.readings}, unit.stemma
    target_by_label = {label: label for label in readings}
    queue = list(mergers)
    while queue:
        source, target = (target_by_label[label] for label in queue.pop(0))
        if source == target:
            continue
        readings = _remove_merged_reading(readings, source, target)
        stemma = stemma and _contract_stemma(stemma, source, target)
        target_by_label = {
            label: target if current_label == source else current_label
            for label, current_label in target_by_label.items()
        }
        # "a or b" is no longer ambiguous once a and b are merged.
        queue += [(label, target) for label, reading in readings.items() if reading.candidates == (target,)]
    index_by_label = {label: index for index, label in enumerate(readings)}
    new_indices = [index_by_label[target_by_label[reading.label]] for reading in unit.readings]
    return unit._replace(readings=tuple(readings.values()), stemma=stemma), new_indices


def _remove_merged_reading(readings: dict[str, Reading], source: str, target: str) -> dict[str, Reading]:
    source_reading, target_reading = readings[source], readings[target]
    parent_links = [(reading.parent, label) for label, reading in readings.items() if reading.parent]
    if target in _find_descendants(source, parent_links):
        target_reading = target_reading._replace(parent=source_reading.parent, types=source_reading.types)
    remaining_readings = {}
    for label, reading in (readings | {target: target_reading}).items():
        if reading.parent == source:
            text = target_reading.text if "split" in reading.types else reading.text
            reading = reading._replace(parent=target, text=text)
        if source in reading.candidates:
            candidates = (target if candidate == source else candidate for candidate in reading.candidates)
            reading = reading._replace(candidates=tuple(dict.fromkeys(candidates)))
        if label != source:
            remaining_readings[label] = reading
    return remaining_readings


def _contract_stemma(stemma: LocalStemma, source: str, target: str) -> LocalStemma:
    """Merge node `source` into `target`, which keeps its incoming arcs unless it descends from `source`."""
    if source not in stemma.nodes:
        return stemma
    descendants = _find_descendants(source, [arc[:2] for arc in stemma.arcs])
    if stemma.initial == source:
        arcs = [arc for arc in stemma.arcs if arc.target != target]
    elif target in descendants or target not in stemma.nodes:
        arcs = [arc for arc in stemma.arcs if arc.target != target or arc.source not in descendants]
    else:
        arcs = [arc for arc in stemma.arcs if arc.target != source]

    def rename_label(label: str) -> str:
        return target if label == source else label

    renamed_arcs = (
        arc._replace(source=rename_label(arc.source), target=rename_label(arc.target)) for arc in arcs
    )
    return stemma._replace(
        nodes=tuple(dict.fromkeys(map(rename_label, stemma.nodes))),
        arcs=tuple({arc[:2]: arc for arc in renamed_arcs if arc.source != arc.target}.values()),
        initial=stemma.initial and rename_label(stemma.initial),
    )


def _find_descendants(label: str, links: Iterable[tuple[str, str]]) -> set[str]:
    pairs, visited = list(links), {label}
    while frontier := {child for parent, child in pairs if parent in visited} - visited:
        visited |= frontier
    return visited - {label}

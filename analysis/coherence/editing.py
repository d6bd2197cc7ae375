"""Edits to one passage's local stemma. Each returns a new passage or raises InputError."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Literal, NamedTuple

from analysis.core.options import Options
from analysis.errors import InputError
from analysis.model.apparatus import find_unit_row
from analysis.model.collation import Arc, Collation, LocalStemma, Reading, Unit

MAX_NOTE_LENGTH = 20_000
MAX_CONNECTIVITY = 9_999
_EMPTY_STEMMA = LocalStemma((), ())


class Passage(NamedTuple):
    """A unit with its cells. Edits need both, because a split adds a node and reassigns witnesses."""

    unit: Unit
    sigla: tuple[str, ...]
    cells: tuple[int, ...]

    def list_witnesses(self, label: str) -> list[str]:
        indices = [index for index, reading in enumerate(self.unit.readings) if reading.label == label]
        return [siglum for siglum, cell in zip(self.sigla, self.cells, strict=True) if cell in indices]

    def reorder_witnesses(self, sigla: tuple[str, ...]) -> Passage:
        """Return the passage with its cells in the order of `sigla`, which must name the same witnesses."""
        if sigla == self.sigla:
            return self
        if differing_sigla := set(sigla) ^ set(self.sigla):
            raise ValueError(f"Unit {self.unit.key} differs in the witnesses {sorted(differing_sigla)}.")
        cell_by_siglum = dict(zip(self.sigla, self.cells, strict=True))
        return self._replace(sigla=sigla, cells=tuple(cell_by_siglum[siglum] for siglum in sigla))


class Edit(Options):
    """One editing operation, as plain data that can be stored and replayed."""

    action: Literal["initial", "sources", "split", "join", "connectivity", "note", "draft", "clear"]
    reading: str = ""
    # The sources of the reading (none for an unknown source), or the witnesses to split off.
    names: tuple[str, ...] = ()
    # A draft's (source, reading) pairs. Its initial reading is `reading`.
    arcs: tuple[tuple[str, str], ...] = ()
    connectivity: int | None = None
    note: str = ""


def get_passage(collation: Collation, key: str) -> Passage:
    row = find_unit_row(collation, key)
    return Passage(collation.units[row], collation.sigla, tuple(collation.cells[row].tolist()))


def replace_passages(collation: Collation, passages: Iterable[Passage]) -> Collation:
    """Return `collation` with `passages`. Units are matched by key and witnesses by siglum."""
    units, cells = list(collation.units), collation.cells
    for passage in passages:
        passage = passage.reorder_witnesses(collation.sigla)
        row = collation.row_by_key[passage.unit.key]
        units[row] = passage.unit
        if tuple(cells[row].tolist()) != passage.cells:
            cells = cells.copy() if cells is collation.cells else cells
            cells[row] = passage.cells
    return collation.replace_units(units, cells)


def needs_assessment(unit: Unit) -> bool:
    return len(unit.readings) > 1 and unit.assessment is None


def has_same_evidence(first: Passage, second: Passage) -> bool:
    """Whether the passages have the same witnesses and readings, ignoring local stemmata and splits."""

    def extract_evidence(passage: Passage) -> tuple[object, ...]:
        readings = passage.unit.readings
        labels = [reading.parent if is_split(reading) else reading.label for reading in readings]
        return (
            passage.sigla,
            passage.unit._replace(readings=(), stemma=None),
            [(reading.label, reading.text, reading.types) for reading in readings if not is_split(reading)],
            [cell if cell < 0 else labels[cell] for cell in passage.cells],
        )

    only_stemmata_differ = first._replace(unit=first.unit._replace(stemma=second.unit.stemma)) == second
    return only_stemmata_differ or extract_evidence(first) == extract_evidence(second)


def is_split(reading: Reading) -> bool:
    return "split" in reading.types and reading.parent is not None


def can_split(reading: Reading) -> bool:
    return not reading.candidates and (is_split(reading) or reading.parent is None)


def build_working_stemma(unit: Unit) -> LocalStemma:
    """Return the unit's stemma with a node for every reading. A new one has only the implied arcs."""
    stemma = unit.stemma or _EMPTY_STEMMA
    labels = [reading.label for reading in unit.readings if reading.types != ("repeated",)]
    if unit.assessment:
        endpoints = [endpoint for arc in stemma.arcs for endpoint in arc[:2]]
        return stemma._replace(nodes=tuple(dict.fromkeys([*stemma.nodes, *endpoints, *labels])))
    arcs = tuple(
        Arc(source, reading.label)
        for reading in unit.readings
        if reading.label in labels and not is_split(reading)
        for source in reading.candidates or (reading.parent,)
        if source and source in labels
    )
    return stemma._replace(nodes=tuple(labels), arcs=arcs)


def list_sources(stemma: LocalStemma, label: str) -> list[str]:
    return [arc.source for arc in stemma.arcs if arc.target == label]


def find_descent_paths(stemma: LocalStemma, label: str) -> dict[str, tuple[str, ...]]:
    """Map `label` and each of its descendants to a shortest path from `label`."""
    paths: dict[str, tuple[str, ...]] = {label: (label,)}
    queue = [label]
    for node in queue:
        for source, target, _ in stemma.arcs:
            if source == node and target not in paths:
                paths[target] = (*paths[node], target)
                queue.append(target)
    return paths


def apply_edits(passage: Passage, edits: Iterable[Edit]) -> Passage:
    for edit in edits:
        passage = apply_edit(passage, edit)
    return passage


def apply_edit(passage: Passage, edit: Edit) -> Passage:
    unit = passage.unit
    match edit.action:
        case "split":
            return _split_reading(passage, edit.reading, edit.names)
        case "join":
            return _join_reading(passage, edit.reading)
        case "initial":
            stemma = _set_initial(build_working_stemma(unit), edit.reading)
        case "sources":
            stemma = _set_sources(build_working_stemma(unit), edit.reading, edit.names)
        case "draft":
            stemma = _apply_draft(build_working_stemma(unit), edit.reading, edit.arcs)
        case "clear":
            stemma = (unit.stemma or _EMPTY_STEMMA)._replace(nodes=(), arcs=(), initial=None)
        case "connectivity":
            if edit.connectivity is not None and not 1 <= edit.connectivity <= MAX_CONNECTIVITY:
                raise InputError(f"Connectivity is a whole number from 1 to {MAX_CONNECTIVITY:,}, or empty.")
            stemma = (unit.stemma or _EMPTY_STEMMA)._replace(connectivity=edit.connectivity)
        case "note":
            if len(edit.note) > MAX_NOTE_LENGTH:
                raise InputError(f"A note may have up to {MAX_NOTE_LENGTH:,} characters.")
            stemma = (unit.stemma or _EMPTY_STEMMA)._replace(note=edit.note)
    return passage._replace(unit=unit._replace(stemma=None if stemma == _EMPTY_STEMMA else stemma))


def _check_nodes(stemma: LocalStemma, *labels: str) -> None:
    for label in labels:
        if label not in stemma.nodes:
            raise InputError(f"This passage has no reading “{label}”.")


def _set_initial(stemma: LocalStemma, label: str) -> LocalStemma:
    """Make `label` initial. The previous initial reading gets an unknown source, for the editor to assess."""
    return _set_sources(stemma, label, ())._replace(initial=label)


def _set_sources(stemma: LocalStemma, label: str, sources: Sequence[str]) -> LocalStemma:
    _check_nodes(stemma, label, *sources)
    descent_paths = find_descent_paths(stemma, label)
    for source in sources:
        if source == label:
            raise InputError(f"{label} cannot be its own source.")
        if source in descent_paths:
            raise InputError(
                f"{label} cannot derive from {source}, because {source} derives from {label} "
                f"({' → '.join(descent_paths[source])}). That would be a cycle: "
                f"give {descent_paths[source][1]} another source first."
            )
    # Retained arcs keep their order and weight.
    retained_arcs = [arc for arc in stemma.arcs if arc.target != label or arc.source in sources]
    old_sources = list_sources(stemma, label)
    new_arcs = [Arc(source, label) for source in dict.fromkeys(sources) if source not in old_sources]
    return stemma._replace(
        arcs=(*retained_arcs, *new_arcs), initial=None if stemma.initial == label else stemma.initial
    )


def _apply_draft(stemma: LocalStemma, initial_label: str, arcs: Iterable[tuple[str, str]]) -> LocalStemma:
    stemma = _set_initial(stemma, initial_label)
    for source, target in arcs:
        stemma = _set_sources(stemma, target, (source,))
    return stemma


def _find_reading(unit: Unit, label: str) -> Reading:
    for reading in unit.readings:
        if reading.label == label:
            return reading
    raise InputError(f"No witness has the reading “{label}”.")


def _replace_readings(
    passage: Passage, readings: Sequence[Reading], stemma: LocalStemma, new_label_by_siglum: Mapping[str, str]
) -> Passage:
    """`new_label_by_siglum` gives the new reading of each witness that changes."""
    index_by_label = {reading.label: index for index, reading in enumerate(readings)}
    cells = tuple(
        cell
        if cell < 0
        else index_by_label[new_label_by_siglum.get(siglum, passage.unit.readings[cell].label)]
        for siglum, cell in zip(passage.sigla, passage.cells, strict=True)
    )
    return Passage(passage.unit._replace(readings=tuple(readings), stemma=stemma), passage.sigla, cells)


def _split_reading(passage: Passage, label: str, sigla: Sequence[str]) -> Passage:
    """Move `sigla` to a new split of the reading `label`, with an unknown source."""
    unit, stemma = passage.unit, build_working_stemma(passage.unit)
    reading = _find_reading(unit, label)
    if not can_split(reading):
        reason = "ambiguous" if reading.candidates else f"a subreading of {reading.parent}"
        raise InputError(f"Only a main reading can be split, and {label} is {reason}.")
    attestation = set(passage.list_witnesses(label))
    if invalid_sigla := set(sigla) - attestation:
        raise InputError(f"{min(invalid_sigla)} does not have the reading {label}.")
    if not sigla or set(sigla) == attestation:
        raise InputError(f"Choose some of the witnesses of {label} to split off, but not all of them.")
    main_label = reading.parent if is_split(reading) else label
    used_labels = {*stemma.nodes, *(existing_reading.label for existing_reading in unit.readings)}
    separator = "." if str(main_label)[-1].isdigit() else ""
    new_label = next(
        new_label
        for ordinal in count(2)
        if (new_label := f"{main_label}{separator}{ordinal}") not in used_labels
    )
    insert_index = 1 + max(
        index
        for index, existing_reading in enumerate(unit.readings)
        if main_label in (existing_reading.label, existing_reading.parent)
    )
    split_reading = Reading(
        new_label, reading.text, tuple(dict.fromkeys((*reading.types, "split"))), main_label
    )
    readings = (*unit.readings[:insert_index], split_reading, *unit.readings[insert_index:])
    stemma = stemma._replace(nodes=(*stemma.nodes, new_label))
    return _replace_readings(passage, readings, stemma, dict.fromkeys(sigla, new_label))


def _join_reading(passage: Passage, label: str) -> Passage:
    """Merge the split `label` into its parent, which receives its witnesses and derived readings."""
    unit, stemma = passage.unit, build_working_stemma(passage.unit)
    split_reading = _find_reading(unit, label)
    if not is_split(split_reading):
        raise InputError(f"{label} was not split from another reading.")
    parent_label = _find_reading(unit, str(split_reading.parent)).label

    def rename_label(name: str) -> str:
        return parent_label if name == label else name

    joined_stemma = stemma._replace(
        nodes=tuple(node for node in stemma.nodes if node != label),
        arcs=tuple(arc for arc in stemma.arcs if label not in arc[:2]),
    )
    if stemma.initial == label:
        joined_stemma = _set_initial(joined_stemma, parent_label)
    for source, target, weight in stemma.arcs:
        if (
            source == label
            and target != parent_label
            and parent_label not in list_sources(joined_stemma, target)
        ):
            if path := find_descent_paths(joined_stemma, target).get(parent_label):
                raise InputError(
                    f"{label} cannot be joined to {parent_label}, because {parent_label} derives from it "
                    f"({' → '.join((label, *path))}). That would be a cycle: "
                    f"give {target} another source first."
                )
            joined_stemma = joined_stemma._replace(
                arcs=(*joined_stemma.arcs, Arc(parent_label, target, weight))
            )
    readings = [
        reading._replace(
            parent=reading.parent and rename_label(reading.parent),
            candidates=tuple(dict.fromkeys(map(rename_label, reading.candidates))),
        )
        for reading in unit.readings
        if reading is not split_reading
    ]
    return _replace_readings(
        passage, readings, joined_stemma, dict.fromkeys(passage.list_witnesses(label), parent_label)
    )


def describe_origin(unit: Unit, label: str) -> str:
    """Return a phrase such as "initial text", "from a and b", "source unknown" or "unassessed"."""
    if (stemma := unit.assessment) is None:
        return "unassessed"
    if sources := list_sources(stemma, label):
        return f"from {' and '.join(sorted(sources))}"
    return "initial text" if stemma.initial == label else "source unknown"


def describe_assessment_changes(old_passage: Passage, new_passage: Passage) -> list[str]:
    """Return a phrase for each change to the splits, local stemma, connectivity or note."""
    old_readings, new_readings = (
        {reading.label: reading for reading in passage.unit.readings}
        for passage in (old_passage, new_passage)
    )
    changes = [
        f"{label} joined to {reading.parent}" if is_split(reading) else f"{label} removed"
        for label, reading in old_readings.items()
        if label not in new_readings
    ]
    for label, reading in new_readings.items():
        if is_split(reading) and (
            witnesses := new_passage.list_witnesses(label)
        ) != old_passage.list_witnesses(label):
            changes.append(f"{label} split from {reading.parent} for {', '.join(witnesses)}")
    if new_passage.unit.assessment:
        changes += [
            f"{label}: {origin}"
            for label in build_working_stemma(new_passage.unit).nodes
            if (origin := describe_origin(new_passage.unit, label))
            != describe_origin(old_passage.unit, label)
        ]
    elif old_passage.unit.assessment:
        changes.append("assessment withdrawn")
    old_stemma, new_stemma = (passage.unit.stemma or _EMPTY_STEMMA for passage in (old_passage, new_passage))
    if old_stemma.connectivity != new_stemma.connectivity:
        changes.append(f"connectivity {new_stemma.connectivity or 'as the rules set it'}")
    if old_stemma.note != new_stemma.note:
        changes.append("note changed" if new_stemma.note else "note removed")
    return changes

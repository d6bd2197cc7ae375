"""Transfers a passage's assessment (its local stemma and splits) to corrected evidence."""

from collections.abc import Iterable
from typing import NamedTuple

from analysis.coherence.editing import (
    Edit,
    Passage,
    build_working_stemma,
    describe_assessment_changes,
    get_passage,
    replace_passages,
)
from analysis.errors import InputError
from analysis.model.collation import Collation, LocalStemma, Reading, deduplicate_names
from analysis.model.edits import format_cell
from analysis.recollation.readings import (
    get_witness_values,
    map_split_parents,
    match_readings,
    rebuild_passage,
    relabel_references,
    strip_assessment,
)


class PassageTransfer(NamedTuple):
    passage: Passage
    # Reasons for the editor to review the passage.
    warnings: list[str]
    # False if the stemma cannot be applied to the new readings. The passage then has none.
    is_applicable: bool = True


class CollationTransfer(NamedTuple):
    collation: Collation
    # By key, for assessed units that were changed or removed.
    warnings: dict[str, list[str]]
    # The new collation's own version of each passage whose assessment was overridden.
    conflicting_passages: list[Passage]


def is_assessed(passage: Passage) -> bool:
    return passage.unit.stemma is not None or bool(map_split_parents(passage.unit))


def transfer_assessment(old_passage: Passage, new_passage: Passage) -> PassageTransfer:
    """Combine the evidence of `new_passage` with the assessment of `old_passage`."""
    if old_passage.unit.readings == new_passage.unit.readings and (old_passage.sigla, old_passage.cells) == (
        new_passage.sigla,
        new_passage.cells,
    ):
        return PassageTransfer(
            new_passage._replace(unit=new_passage.unit._replace(stemma=old_passage.unit.stemma)), []
        )
    old_evidence, new_evidence = strip_assessment(old_passage), strip_assessment(new_passage)
    if not is_assessed(old_passage):
        return PassageTransfer(new_evidence, [])
    labels, uncertain_labels = match_readings(old_evidence, new_evidence)
    old_readings, new_readings = (
        {reading.label: reading for reading in version.unit.readings}
        for version in (old_passage, new_evidence)
    )
    warnings = [
        f"{format_cell(old_readings[label])} was taken to be {format_cell(new_readings[labels[label]])}"
        for label in uncertain_labels
    ]
    warnings += [
        f"{format_cell(reading)} is new"
        for reading in new_evidence.unit.readings
        if reading.label not in labels.values() and not reading.candidates
    ]
    passage = _transfer_splits(old_passage, new_evidence, labels, warnings)
    removed_readings = [reading for reading in old_passage.unit.readings if reading.label not in labels]
    warnings += [f"{format_cell(reading)} is gone" for reading in removed_readings if not reading.candidates]
    if (stemma := old_passage.unit.assessment) is None:
        return PassageTransfer(
            passage._replace(unit=passage.unit._replace(stemma=old_passage.unit.stemma)), warnings
        )
    removed_labels = {reading.label for reading in removed_readings}
    if stemma.initial in removed_labels or any(
        arc.source in removed_labels and arc.target not in removed_labels for arc in stemma.arcs
    ):
        return PassageTransfer(
            new_evidence, warnings or ["a reading from which others derive is gone"], is_applicable=False
        )
    unattested_nodes = [
        node for node in build_working_stemma(old_passage.unit).nodes if node not in old_readings
    ]
    labels.update(
        zip(unattested_nodes, _allocate_labels(unattested_nodes, passage.unit.readings), strict=True)
    )
    stemma = _relabel_stemma(stemma, labels, passage)
    return PassageTransfer(passage._replace(unit=passage.unit._replace(stemma=stemma)), warnings)


def _allocate_labels(requested_labels: list[str], readings: Iterable[Reading]) -> list[str]:
    used_labels = [reading.label for reading in readings]
    return deduplicate_names([*used_labels, *requested_labels])[len(used_labels) :]


def _transfer_splits(
    old_passage: Passage, new_evidence: Passage, labels: dict[str, str], warnings: list[str]
) -> Passage:
    """Apply the splits of `old_passage` to `new_evidence`. Extends `labels` and `warnings` in place."""
    if not (parent_by_split := map_split_parents(old_passage.unit)):
        return new_evidence
    readings, new_label_by_siglum = list(new_evidence.unit.readings), {}
    values, old_values = get_witness_values(new_evidence), get_witness_values(strip_assessment(old_passage))
    for split in old_passage.unit.readings:
        parent_label = parent_by_split.get(split.label)
        if parent_label is None or parent_label not in labels:
            continue
        main_label, witnesses = labels[parent_label], old_passage.list_witnesses(split.label)
        retained_sigla = [siglum for siglum in witnesses if values.get(siglum) == main_label]
        if witnesses and not retained_sigla:
            continue
        labels[split.label] = split_label = _allocate_labels(
            [_derive_split_label(split.label, parent_label, main_label)], readings
        )[0]
        related_indices = [
            index for index, reading in enumerate(readings) if main_label in (reading.label, reading.parent)
        ]
        text = next(reading.text for reading in readings if reading.label == main_label)
        readings.insert(related_indices[-1] + 1, Reading(split_label, text, split.types, main_label))
        new_label_by_siglum.update(dict.fromkeys(retained_sigla, split_label))
    for parent_label in dict.fromkeys(
        parent_label for split, parent_label in parent_by_split.items() if split in labels
    ):
        if added_sigla := [
            siglum
            for siglum in new_evidence.list_witnesses(labels[parent_label])
            if old_values.get(siglum) != parent_label
        ]:
            warnings.append(f"{labels[parent_label]} is split, and now also read by {', '.join(added_sigla)}")
    # Restore references from subreadings and ambiguous readings to splits.
    index_by_label = {reading.label: index for index, reading in enumerate(readings)}
    for reading in old_passage.unit.readings:
        links = {reading.parent, *reading.candidates} - {None}
        if links & parent_by_split.keys() and {reading.label, *links} <= labels.keys():
            index = index_by_label[labels[reading.label]]
            unsplit_reading, relabelled_reading = (
                relabel_references(relabel_references(reading, parent_by_split), labels),
                relabel_references(reading, labels),
            )
            if (unsplit_reading.parent, unsplit_reading.candidates) == (
                readings[index].parent,
                readings[index].candidates,
            ):
                readings[index] = readings[index]._replace(
                    parent=relabelled_reading.parent, candidates=relabelled_reading.candidates
                )
    return rebuild_passage(new_evidence, readings, new_label_by_siglum)


def _relabel_stemma(stemma: LocalStemma, labels: dict[str, str], passage: Passage) -> LocalStemma:
    """A new reading has an unknown source, unless the collation implies one."""
    implied_stemma, mapped_labels = build_working_stemma(passage.unit), set(labels.values())
    added_nodes = [node for node in implied_stemma.nodes if node not in mapped_labels]
    arcs = [
        arc._replace(source=labels[arc.source], target=labels[arc.target])
        for arc in stemma.arcs
        if arc.source in labels and arc.target in labels
    ]
    return stemma._replace(
        nodes=(*(labels[node] for node in stemma.nodes if node in labels), *added_nodes),
        arcs=(*arcs, *(arc for arc in implied_stemma.arcs if arc.target in added_nodes)),
        initial=stemma.initial and labels.get(stemma.initial),
    )


def relabel_edit(edit: Edit, old_passage: Passage, new_passage: Passage) -> Edit:
    """Translate an edit of `old_passage` to the labels of the matching readings in `new_passage`."""
    labels = match_readings(strip_assessment(old_passage), strip_assessment(new_passage)).labels
    for split, parent_label in map_split_parents(old_passage.unit).items():
        if parent_label in labels:
            labels[split] = _derive_split_label(split, parent_label, labels[parent_label])

    def translate_label(label: str) -> str:
        if label not in labels and any(label == reading.label for reading in old_passage.unit.readings):
            raise InputError(f"The reading that was {label} is gone, so your changes cannot be repeated.")
        return labels.get(label, label)

    return edit.model_copy(
        update={
            "reading": translate_label(edit.reading),
            "names": edit.names if edit.action == "split" else tuple(map(translate_label, edit.names)),
            "arcs": tuple((translate_label(source), translate_label(target)) for source, target in edit.arcs),
        }
    )


def _derive_split_label(split: str, parent_label: str, new_parent_label: str) -> str:
    return new_parent_label + split.removeprefix(parent_label) if split.startswith(parent_label) else split


def transfer_assessments(current_collation: Collation, new_collation: Collation) -> CollationTransfer:
    """Combine the evidence of `new_collation` with the assessments of `current_collation`, by unit key."""
    passages, conflicting_passages = [], []
    warnings = {
        unit.key: ["the new collation has no such unit"]
        for unit in current_collation.units
        if unit.stemma and unit.key not in new_collation.row_by_key
    }
    for unit in new_collation.units:
        incoming_passage = get_passage(new_collation, unit.key)
        if unit.key in current_collation.row_by_key:
            merged_passage, unit_warnings, is_applicable = transfer_assessment(
                get_passage(current_collation, unit.key), incoming_passage
            )
            if unit_warnings:
                warnings[unit.key] = unit_warnings + ["so the local stemma was set aside"] * (
                    not is_applicable
                )
        else:
            merged_passage = strip_assessment(incoming_passage)
        if merged_passage != incoming_passage and describe_assessment_changes(
            merged_passage, incoming_passage
        ):
            passages.append(merged_passage)
            conflicting_passages.append(incoming_passage)
    return CollationTransfer(replace_passages(new_collation, passages), warnings, conflicting_passages)

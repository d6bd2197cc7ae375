"""Preserves manually corrected cells when a file is imported again."""

from collections.abc import Collection

from analysis.coherence.editing import Passage
from analysis.model.collation import MissingReason, deduplicate_names
from analysis.model.edits import format_cell
from analysis.recollation.readings import (
    get_witness_values,
    match_readings,
    rebuild_passage,
    relabel_references,
    strip_assessment,
)


def get_witness_wordings(passage: Passage) -> dict[str, str]:
    """Map each siglum to its wording, which is unaffected by splitting or relabelling."""
    evidence = strip_assessment(passage)
    text_by_value: dict[str | MissingReason, str] = {reason: f"({reason.label})" for reason in MissingReason}
    text_by_value.update(
        (reading.label, reading.label if reading.text is None else reading.text)
        for reading in evidence.unit.readings
    )
    return {siglum: text_by_value[value] for siglum, value in get_witness_values(evidence).items()}


def format_cell_value(passage: Passage, value: str | MissingReason) -> str:
    if isinstance(value, MissingReason):
        return value.label
    return format_cell(next(reading for reading in passage.unit.readings if reading.label == value))


def transfer_cells(
    old_passage: Passage, new_passage: Passage, sigla: Collection[str]
) -> tuple[Passage, list[str]]:
    """Copy the cells of `sigla` from `old_passage` to `new_passage`.

    Returns:
        The updated passage, and a description of each value of `new_passage` that was overridden.
    """
    old_evidence, new_evidence = strip_assessment(old_passage), strip_assessment(new_passage)
    labels = match_readings(old_evidence, new_evidence).labels
    old_values, new_values = get_witness_values(old_evidence), get_witness_values(new_evidence)
    old_readings = {old_reading.label: old_reading for old_reading in old_evidence.unit.readings}
    readings = list(new_passage.unit.readings)

    def resolve_label(label: str) -> str:
        if label not in labels:
            old_reading = old_readings[label]
            labels[label] = deduplicate_names([*(reading.label for reading in readings), label])[-1]
            readings.append(old_reading._replace(label=labels[label]))
            index = len(readings) - 1
            for link in {old_reading.parent, *old_reading.candidates} & old_readings.keys():
                resolve_label(str(link))
            readings[index] = relabel_references(readings[index], labels)
        return labels[label]

    new_value_by_siglum: dict[str, str | MissingReason] = {}
    overrides = []
    for siglum in sigla:
        if siglum in old_values and siglum in new_values:
            value = old_values[siglum]
            corrected_value = resolve_label(value) if isinstance(value, str) else value
            if corrected_value != new_values[siglum]:
                new_value_by_siglum[siglum] = corrected_value
                old_text, new_text = (
                    format_cell_value(old_evidence, value),
                    format_cell_value(new_evidence, new_values[siglum]),
                )
                overrides.append(f"{siglum} has {old_text} here, and {new_text} in the file")
    passage = rebuild_passage(new_passage, readings, new_value_by_siglum)
    # Remove readings left without witnesses, so that a merged reading does not reappear.
    referenced_labels = {*labels.values(), *get_witness_values(passage).values()}
    referenced_labels.update(
        link for reading in readings for link in (reading.parent, *reading.candidates) if link
    )
    unused_labels = {new_values[siglum] for siglum in new_value_by_siglum} - referenced_labels
    used_readings = (reading for reading in readings if reading.label not in unused_labels)
    return rebuild_passage(passage, used_readings, {}), overrides

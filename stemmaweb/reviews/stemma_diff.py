"""Template context for displaying two local stemmata side by side."""

from analysis.coherence.editing import Passage, build_working_stemma, describe_origin
from analysis.recollation.readings import map_split_parents
from analysis.recollation.transfer import transfer_assessment
from stemmaweb.local_stemmata.panels import PanelContext, build_stemma_panel


def build_stemma_diff(old_passage: Passage, new_passage: Passage) -> PanelContext:
    old_note, new_note = (
        passage.unit.stemma.note if passage.unit.stemma else "" for passage in (old_passage, new_passage)
    )
    return {
        "before": build_highlighted_panel(old_passage, new_passage),
        "after": build_highlighted_panel(new_passage, old_passage),
        "was_unassessed": old_passage.unit.assessment is None,
        "is_unassessed": new_passage.unit.assessment is None,
        "note": new_note if new_note != old_note else "",
    }


def build_highlighted_panel(passage: Passage, reference_passage: Passage | None) -> PanelContext:
    """Build the stemma panel of `passage`, with `is_changed` set where `reference_passage` differs."""
    panel = build_stemma_panel(passage)
    if reference_passage is None or reference_passage.unit.assessment is None:
        return panel
    reference_passage = transfer_assessment(reference_passage, passage).passage
    arcs, splits = (
        {arc[:2] for arc in build_working_stemma(reference_passage.unit).arcs},
        map_split_parents(passage.unit),
    )
    for arrow, (arc, _) in zip(panel["arrows"], panel["layout"].paths, strict=True):
        arrow["is_changed"] = arc[:2] not in arcs
    for node in panel["nodes"]:
        label = node["label"]
        node["is_changed"] = node["origin"] != describe_origin(reference_passage.unit, label) or (
            label in splits and passage.list_witnesses(label) != reference_passage.list_witnesses(label)
        )
    return panel

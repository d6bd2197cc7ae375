"""Draft stemmata. They are computed on demand and never stored, so no analysis can count them."""

from collections.abc import Iterable, Sequence

from analysis.coherence.drafts import BaseText, DraftStrategy, build_draft, filter_draft, find_base_reading
from analysis.coherence.editing import Edit, Passage, apply_edit, get_passage, needs_assessment
from stemmaweb.local_stemmata.incremental_comparison import IncrementalComparison


def build_unit_draft(
    comparison_state: IncrementalComparison,
    unit_key: str,
    base: BaseText,
    strategy: DraftStrategy,
    initial_label: str | None = None,
) -> Edit | None:
    """Return the draft edit, or None if `base` has no single reading or the selection excludes the unit."""
    if unit_key not in comparison_state.comparison.collation.row_by_key:
        return None
    row, attestations = (
        comparison_state.collation.row_by_key[unit_key],
        comparison_state.get_attestations(unit_key),
    )
    initial_label = initial_label or find_base_reading(comparison_state.collation, row, base, attestations)
    return (
        build_draft(
            comparison_state.collation.units[row],
            initial_label,
            attestations,
            comparison_state.similarity,
            strategy,
        )
        if initial_label
        else None
    )


def build_remaining_draft(
    comparison_state: IncrementalComparison, passage: Passage, edits: Sequence[Edit], base: BaseText
) -> Edit | None:
    """Return the part of the draft that the unsaved `edits` leave undecided, or None if nothing remains."""
    decided_labels = {edit.reading for edit in edits if edit.action in ("initial", "sources")}
    initial_label = passage.unit.stemma and passage.unit.stemma.initial
    draft_edit = build_unit_draft(comparison_state, passage.unit.key, base, "coherence", initial_label)
    if draft_edit is None or (not initial_label and draft_edit.reading in decided_labels):
        return None
    remaining_edit = filter_draft(passage, draft_edit, decided_labels)
    return remaining_edit if remaining_edit.arcs or not initial_label else None


def list_unassessed_keys(comparison_state: IncrementalComparison, rows: Iterable[int]) -> list[str]:
    """Return the keys of the unassessed units among `rows`, which index the selected collation."""
    units, unassessed_flags = (
        comparison_state.comparison.collation.units,
        comparison_state.map_units(needs_assessment),
    )
    return [units[row].key for row in rows if unassessed_flags[row]]


def build_draft_changes(
    comparison_state: IncrementalComparison, unit_keys: Iterable[str], base: BaseText, strategy: DraftStrategy
) -> list[tuple[Passage, Passage]]:
    """Return (original, drafted) for each passage that has a draft."""
    changes = []
    for unit_key in unit_keys:
        if draft_edit := build_unit_draft(comparison_state, unit_key, base, strategy):
            passage = get_passage(comparison_state.collation, unit_key)
            changes.append((passage, apply_edit(passage, draft_edit)))
    return changes

"""Saves assessments with optimistic concurrency control."""

from collections.abc import Sequence

from analysis.coherence.editing import (
    Passage,
    describe_assessment_changes,
    get_passage,
    has_same_evidence,
    replace_passages,
)
from analysis.errors import InputError
from analysis.model.collation import Collation
from stemmaweb.accounts.models import User
from stemmaweb.traditions.models import LocalStemma, Revision, Tradition, VariationUnit, Witness
from stemmaweb.traditions.revisions import create_revision


class ConflictError(InputError):
    """A passage has changed since the editor loaded it. Nothing was saved."""


def save_passages(
    tradition: Tradition,
    author: User,
    changes: Sequence[tuple[Passage, Passage]],
    summary: str = "",
    reason: str = "",
) -> Revision | None:
    """Atomically save `changes`, a sequence of (original, updated) passages.

    Returns the new revision, or None if nothing differs. Raises ConflictError if an original passage is no
    longer current.
    """
    changes = [
        (original_passage, updated_passage)
        for original_passage, updated_passage in changes
        if original_passage != updated_passage
        and describe_assessment_changes(original_passage, updated_passage)
    ]
    if not changes:
        return None
    for original_passage, updated_passage in changes:
        if not has_same_evidence(original_passage, updated_passage):
            raise InputError(
                f"The collation of {original_passage.unit.name} has been replaced since, "
                "so nothing was saved."
            )

    def apply_changes(head_collation: Collation) -> Collation:
        for original_passage, _ in changes:
            if not is_passage_current(original_passage, head_collation):
                raise ConflictError(
                    f"{original_passage.unit.name} has been changed meanwhile, so nothing was saved."
                )
        return replace_passages(head_collation, (updated_passage for _, updated_passage in changes))

    summary = summary or f"{changes[0][0].unit.name}: {'; '.join(describe_assessment_changes(*changes[0]))}"
    return create_revision(tradition, author, summary, apply_changes, reason=reason)


def is_passage_current(passage: Passage, collation: Collation) -> bool:
    return passage.unit.key in collation.row_by_key and get_passage(collation, passage.unit.key) == passage


def is_unchanged_since(tradition: Tradition, revision_number: int, unit_key: str) -> bool:
    """Check by query, without loading the old revision, that the unit is unchanged since then."""
    later_filter = {"tradition": tradition, "since__gt": revision_number}
    return not (
        LocalStemma.objects.filter(key=unit_key, **later_filter).exists()
        or VariationUnit.objects.filter(key=unit_key, **later_filter).exists()
        or Witness.objects.filter(**later_filter).exists()
    )


def find_last_stemma_revision(revision: Revision, unit_key: str) -> Revision | None:
    """Return the latest revision up to `revision` that changed the unit's local stemma."""
    revision_numbers = (
        LocalStemma.objects.filter_at_revision(revision).filter(key=unit_key).values("since")[:1]
    )
    return revision.tradition.revisions.filter(number=revision_numbers).select_related("author").first()

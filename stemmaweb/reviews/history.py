"""Unit history, reverts and milestones. A revert is a new revision, so it can itself be reverted."""

from itertools import pairwise
from typing import NamedTuple

from analysis.core.text import normalize_text
from analysis.errors import InputError
from analysis.model.collation import Collation
from analysis.recollation.differences import (
    describe_global_changes,
    describe_unit_changes,
    find_passage,
    list_changed_keys,
)
from analysis.recollation.transfer import transfer_assessments
from stemmaweb.accounts.models import User
from stemmaweb.local_stemmata.undo import build_reverted_collation
from stemmaweb.reviews.audit_log import add_remark, clean_comment_text
from stemmaweb.reviews.models import Remark
from stemmaweb.reviews.proposals import bulk_create_proposals
from stemmaweb.reviews.replacement import Replacement, replace_collation
from stemmaweb.traditions.loader import load_collation, load_passage
from stemmaweb.traditions.models import LocalStemma, Revision, Tradition, VariationUnit
from stemmaweb.traditions.review_policy import get_required_approvals
from stemmaweb.traditions.revisions import lock_tradition

_MAX_LISTED_CHANGES = 50


class UnitChange(NamedTuple):
    revision: Revision
    lines: list[str]
    # The stemma's note if this revision changed it, otherwise empty.
    note: str
    # The revision's summary, or only its reason if the summary would repeat `lines`.
    summary: str


class RevertResult(NamedTuple):
    revision: Revision | None
    # Number of stemmata that became proposals because they require approval.
    proposal_count: int


def list_unit_revision_numbers(tradition: Tradition, unit_key: str) -> list[int]:
    """Return the numbers of the revisions that created or expired a version of the unit or its stemma."""
    spans = (
        model.objects.filter(tradition=tradition, key=unit_key).values_list("since", "until")
        for model in (VariationUnit, LocalStemma)
    )
    return sorted({number for rows in spans for span in rows for number in span if number})


def list_unit_changes(tradition: Tradition, unit_key: str) -> list[UnitChange]:
    """Return the most recent changes of the unit, oldest first."""
    revision_numbers = list_unit_revision_numbers(tradition, unit_key)[-_MAX_LISTED_CHANGES - 1 :]
    revisions = (
        tradition.revisions.filter(number__in=revision_numbers).select_related("author").order_by("number")
    )
    snapshots = [(revision, load_passage(revision, unit_key)) for revision in revisions]
    changes = (
        [UnitChange(snapshots[0][0], ["unit added"], "", snapshots[0][0].summary)]
        if 0 < len(snapshots) <= _MAX_LISTED_CHANGES
        else []
    )
    for (_, old_passage), (revision, new_passage) in pairwise(snapshots):
        old_note, new_note = (
            passage.unit.stemma.note if passage and passage.unit.stemma else ""
            for passage in (old_passage, new_passage)
        )
        if (old_passage or new_passage) and (lines := describe_unit_changes(old_passage, new_passage)):
            is_unit_summary = new_passage and revision.summary.startswith(f"{new_passage.unit.name}: ")
            changes.append(
                UnitChange(
                    revision,
                    lines,
                    new_note if new_note != old_note else "",
                    revision.reason if is_unit_summary else revision.summary,
                )
            )
    return changes


def undo_revision(revision: Revision, editor: User, reason: str) -> RevertResult:
    """Revert the changes of `revision` and preserve all later changes."""
    tradition = revision.tradition
    with lock_tradition(tradition):
        number = revision.number - 1 if tradition.head == revision.number else tradition.head
        summary = f"Reverted revision {revision.number}"
        return _apply_revert(tradition, editor, summary, reason, build_reverted_collation(revision), number)


def restore_revision(revision: Revision, editor: User, expected_head: int, reason: str) -> RevertResult:
    """Restore the whole collation of `revision`. Raise InputError if the head is not `expected_head`."""
    tradition, target_collation = revision.tradition, load_collation(revision)
    with lock_tradition(tradition):
        if tradition.head != expected_head:
            raise InputError(
                f"Nothing was reverted: revision {tradition.head} was saved while you were looking, and "
                "would have been undone too. Compare again."
            )
        return _apply_revert(
            tradition,
            editor,
            f"Went back to revision {revision.number}",
            reason,
            target_collation,
            revision.number,
        )


def _apply_revert(
    tradition: Tradition,
    editor: User,
    summary: str,
    reason: str,
    target_collation: Collation,
    revision_number: int,
) -> RevertResult:
    """Store `target_collation`, or propose its stemmata if the tradition requires approvals.

    Without approvals, rechecks created after `revision_number` are deleted, because the decisions of that
    revision are restored.
    """
    summary = f"{summary}: {reason}" if (reason := clean_comment_text(reason)) else summary
    head_collation = load_collation(tradition.get_current_revision())
    if not list_changed_keys(head_collation, target_collation) and not describe_global_changes(
        head_collation, target_collation
    ):
        raise InputError("There is nothing to revert: the collation is already in that state.")
    merged_collation, recheck_reasons, competing_passages = transfer_assessments(
        head_collation, target_collation
    )
    if not get_required_approvals(tradition):
        tradition.rechecks.filter(before__gte=revision_number).delete()
        reassessed_keys = {*recheck_reasons, *(passage.unit.key for passage in competing_passages)}
        return RevertResult(
            replace_collation(
                tradition, editor, summary, Replacement(target_collation, {}, reassessed_keys, ())
            ),
            0,
        )
    if any(
        describe_unit_changes(find_passage(head_collation, key), find_passage(merged_collation, key))
        for key in list_changed_keys(head_collation, merged_collation)
    ) or (describe_global_changes(head_collation, merged_collation)):
        revision = replace_collation(
            tradition, editor, summary, Replacement(merged_collation, recheck_reasons, (), competing_passages)
        )
        return RevertResult(revision, len(competing_passages))
    bulk_create_proposals(tradition, editor, tradition.head, competing_passages, summary)
    return RevertResult(None, len(competing_passages))


def create_milestone(revision: Revision, editor: User, name: str) -> None:
    tradition, name = revision.tradition, normalize_text(name)
    if not 0 < len(name) <= 100:
        raise InputError("Give the milestone a name of up to 100 characters.")
    with lock_tradition(tradition):
        if existing_milestone := tradition.milestones.filter(name=name).first():
            raise InputError(
                f"“{name}” already names revision {existing_milestone.number}, and a milestone never moves."
            )
        tradition.milestones.create(name=name, number=revision.number, author=editor)
        add_remark(tradition, editor, "", Remark.Kind.EVENT, f"named revision {revision.number} “{name}”")

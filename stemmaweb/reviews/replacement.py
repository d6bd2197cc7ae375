"""Replaces the current collation and updates verdicts, rechecks, proposals and assignments to match."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from analysis.coherence.editing import Passage, get_passage
from analysis.model.collation import Collation
from analysis.recollation.differences import describe_relabelling
from stemmaweb.accounts.models import User
from stemmaweb.reviews.models import Remark
from stemmaweb.reviews.proposals import bulk_create_proposals
from stemmaweb.reviews.restored_units import find_last_revision_numbers
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Recheck, Revision, Tradition
from stemmaweb.traditions.review_policy import delete_by_keys
from stemmaweb.traditions.revisions import create_revision

_UNIT_REMOVED_REASON = "the new collation has no such unit"


class Replacement(NamedTuple):
    collation: Collation
    # By unit key, the reasons why the team's decision must be rechecked.
    recheck_reasons: Mapping[str, list[str]]
    # Keys of the units whose stemma is intentionally replaced.
    reassessed_keys: Collection[str]
    # Stemmata that become proposals because replacing them requires approval.
    proposed_passages: Sequence[Passage]


def find_keys_with_notes(collation: Collation) -> set[str]:
    return {unit.key for unit in collation.units if unit.stemma and unit.stemma.note}


def describe_label_changes(
    old_collation: Collation, new_collation: Collation, keys: Collection[str]
) -> dict[str, str]:
    """Describe the relabelled readings of each unit in `keys`. Notes and comments keep the old labels."""
    return {
        unit.key: label_changes
        for unit in new_collation.units
        if unit.key in keys
        and (
            label_changes := describe_relabelling(
                get_passage(old_collation, unit.key), get_passage(new_collation, unit.key)
            )
        )
    }


def replace_collation(tradition: Tradition, author: User, summary: str, replacement: Replacement) -> Revision:
    """Store `replacement`, which must be based on the current revision. The caller must hold the lock."""
    previous_head, old_collation = tradition.head, load_collation(tradition.get_current_revision())
    last_revision_by_key = (
        find_last_revision_numbers(tradition, old_collation)
        if replacement.collation.row_by_key.keys() - old_collation.row_by_key.keys()
        else {}
    )
    restored_keys = last_revision_by_key.keys() & replacement.collation.row_by_key.keys()
    revision = create_revision(tradition, author, summary, lambda _: replacement.collation, is_reviewed=True)
    discussed_keys = set(tradition.remarks.values_list("key", flat=True)) & old_collation.row_by_key.keys()
    recheck_reasons = {
        key: [_UNIT_REMOVED_REASON] for key in discussed_keys - replacement.collation.row_by_key.keys()
    }
    recheck_reasons |= replacement.recheck_reasons
    agreed_keys = set(tradition.verdicts.filter(status="agreed").values_list("key", flat=True))
    delete_by_keys(
        tradition.verdicts.all(), agreed_keys.intersection([*recheck_reasons, *replacement.reassessed_keys])
    )
    delete_by_keys(tradition.rechecks.all(), replacement.reassessed_keys)
    delete_by_keys(tradition.rechecks.filter(cause=_UNIT_REMOVED_REASON), restored_keys)
    name_by_key = {unit.key: unit.name for unit in old_collation.units}
    name_by_key |= {unit.key: unit.name for unit in replacement.collation.units if unit.key in restored_keys}
    Recheck.objects.bulk_create(
        Recheck(
            tradition=tradition,
            key=key,
            name=name,
            before=last_revision_by_key.get(key, previous_head),
            cause=cause,
        )
        for key, name in name_by_key.items()
        if (cause := "; ".join(recheck_reasons.get(key, ())))
    )
    events = [
        (
            key,
            f"changed the collation{', after it was agreed' * (key in agreed_keys)}: {'; '.join(reasons)}",
        )
        for key, reasons in recheck_reasons.items()
    ]
    events += [
        (key, f"changed the letters of the readings: {label_changes}")
        for key, label_changes in describe_label_changes(
            old_collation, replacement.collation, discussed_keys | find_keys_with_notes(old_collation)
        ).items()
    ]
    Remark.objects.bulk_create(
        Remark(tradition=tradition, author=author, key=key, kind=Remark.Kind.EVENT, text=text)
        for key, text in events
    )
    bulk_create_proposals(tradition, author, revision.number, replacement.proposed_passages, summary)
    _update_assignment_ranges(tradition, old_collation, replacement.collation)
    return revision


def _update_assignment_ranges(
    tradition: Tradition, old_collation: Collation, new_collation: Collation
) -> None:
    """Shrink each range whose first or last unit was removed to its remaining units."""
    for assignment in tradition.assignments.all():
        range_units = (old_collation.units[row] for row in assignment.get_range_rows(old_collation))
        if remaining_keys := [unit.key for unit in range_units if unit.key in new_collation.row_by_key]:
            assignment.first, assignment.last = remaining_keys[0], remaining_keys[-1]
            assignment.save()

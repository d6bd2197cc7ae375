"""Reverts one revision by creating a new revision that preserves all later changes."""

from analysis.coherence.editing import Passage, describe_assessment_changes, get_passage, replace_passages
from analysis.errors import InputError
from analysis.model.collation import Collation
from analysis.recollation.differences import (
    describe_global_changes,
    find_passage,
    is_same_unit,
    list_changed_keys,
)
from analysis.recollation.readings import strip_assessment
from analysis.recollation.transfer import transfer_assessment
from stemmaweb.accounts.models import User
from stemmaweb.local_stemmata.persistence import ConflictError, save_passages
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Revision
from stemmaweb.traditions.revisions import lock_tradition


def build_reverted_collation(revision: Revision, unit_key: str | None = None) -> Collation:
    """Return the current collation with the changes of `revision` reverted, at `unit_key` or at all units.

    With `unit_key`, only that unit's assessment is reverted, and its readings and witnesses stay. The caller
    must hold the tradition's lock.
    """
    if revision.number == 1:
        raise InputError("The first revision cannot be undone.")
    tradition = revision.tradition
    old_collation, new_collation = (
        load_collation(tradition.revisions.get(number=revision.number - 1)),
        load_collation(revision),
    )
    if unit_key is None and tradition.head == revision.number:
        return old_collation
    if unit_key is None and (
        describe_global_changes(old_collation, new_collation)
        or old_collation.row_by_key != new_collation.row_by_key
    ):
        raise InputError(
            f"Revision {revision.number} changed the list of units or witnesses, and later work rests on "
            f"that. You can go back to revision {revision.number - 1} as a whole, or upload the earlier "
            "file again, which keeps the later work."
        )
    head_collation = load_collation(tradition.get_current_revision())
    passages = [
        _revert_passage(
            get_passage(old_collation, changed_key),
            get_passage(new_collation, changed_key),
            find_passage(head_collation, changed_key),
            assessment_only=unit_key is not None,
        )
        for changed_key in (
            list_changed_keys(old_collation, new_collation) if unit_key is None else [unit_key]
        )
    ]
    return replace_passages(head_collation, passages)


def _is_same_passage(first: Passage, second: Passage) -> bool:
    """Whether the passages are equal, apart from the unit's position and the order of the witnesses."""
    return (
        set(first.sigla) == set(second.sigla)
        and is_same_unit(first.unit, second.unit)
        and first.reorder_witnesses(second.sigla).cells == second.cells
    )


def _differ_only_in_assessment(first: Passage, second: Passage) -> bool:
    return _is_same_passage(strip_assessment(first), strip_assessment(second))


def _revert_passage(
    old_passage: Passage, new_passage: Passage, current_passage: Passage | None, *, assessment_only: bool
) -> Passage:
    if (
        current_passage
        and (not assessment_only or _differ_only_in_assessment(old_passage, new_passage))
        and _is_same_passage(current_passage, new_passage)
    ):
        return old_passage._replace(unit=old_passage.unit._replace(place=current_passage.unit.place))
    if current_passage and (assessment_only or _differ_only_in_assessment(old_passage, new_passage)):
        new_transfer, old_transfer = (
            transfer_assessment(new_passage, current_passage),
            transfer_assessment(old_passage, current_passage),
        )
        if (
            new_transfer.is_applicable
            and old_transfer.is_applicable
            and not describe_assessment_changes(new_transfer.passage, current_passage)
        ):
            return old_transfer.passage
    raise ConflictError(
        f"Nothing was undone: {new_passage.unit.name} has been changed again since. Undo that change first."
    )


def undo_stemma_changes(
    revision: Revision, author: User, unit_key: str | None = None, reason: str = ""
) -> Revision | None:
    """Revert the stemma changes of `revision`. The approval policy applies as for any other stemma edit."""
    tradition = revision.tradition
    with lock_tradition(tradition):
        head_collation, reverted_collation = (
            load_collation(tradition.get_current_revision()),
            build_reverted_collation(revision, unit_key),
        )
        changes = [
            (get_passage(head_collation, changed_key), get_passage(reverted_collation, changed_key))
            for changed_key in list_changed_keys(head_collation, reverted_collation)
        ]
        location_suffix = f" at {get_passage(head_collation, unit_key).unit.name}" if unit_key else ""
        return save_passages(
            tradition, author, changes, f"Undid revision {revision.number}{location_suffix}", reason
        )

"""Corrections of the collation, each stored as a revision unless it conflicts with a concurrent edit."""

from analysis.model import edits
from analysis.model.apparatus import find_unit_row
from analysis.model.collation import Collation, MissingReason, Reading
from stemmaweb.accounts.models import User
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Revision
from stemmaweb.traditions.revisions import create_revision


def save_cell_correction(
    base_revision: Revision,
    author: User,
    unit_key: str,
    siglum: str,
    value: Reading | MissingReason,
    reason: str = "",
) -> Revision:
    """Set the cell of `siglum` to `value`. Raise InputError if it has changed since `base_revision`."""
    base_collation = load_collation(base_revision)

    def apply_change(head_collation: Collation) -> Collation:
        edits.check_cell_unchanged(base_collation, head_collation, unit_key, siglum, value)
        return edits.correct_cell(head_collation, unit_key, siglum, value)

    old_label, new_label = (
        edits.format_cell(edits.get_cell_value(base_collation, unit_key, siglum)),
        edits.format_cell(value),
    )
    unit_name = base_collation.units[find_unit_row(base_collation, unit_key)].name
    summary = f"{unit_name}: corrected {siglum} from {old_label} to {new_label}."
    return create_revision(base_revision.tradition, author, summary, apply_change, reason=reason)


def save_reading_merge(
    base_revision: Revision, author: User, unit_key: str, source: str, target: str, reason: str = ""
) -> Revision:
    """Merge reading `source` into `target`. Raise InputError if the unit changed since `base_revision`."""
    base_collation = load_collation(base_revision)

    def apply_change(head_collation: Collation) -> Collation:
        edits.check_unit_unchanged(base_collation, head_collation, unit_key)
        return edits.merge_readings(head_collation, unit_key, source, target)

    unit_name = base_collation.units[find_unit_row(base_collation, unit_key)].name
    summary = f"{unit_name}: merged reading {source} into {target}."
    return create_revision(base_revision.tradition, author, summary, apply_change, reason=reason)

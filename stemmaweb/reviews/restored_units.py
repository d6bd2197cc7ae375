"""Matches the units of a re-imported file to units that an earlier upload removed."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

import numpy as np
from django.db.models import Max

from analysis.model.collation import Collation
from analysis.model.unit_filter import filter_units
from analysis.recollation.units import inherit_unit_keys, match_units
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Tradition, VariationUnit


def filter_units_by_key(collation: Collation, keys: Container[str]) -> Collation:
    return filter_units(collation, np.array([unit.key in keys for unit in collation.units]))


def find_last_revision_numbers(tradition: Tradition, head_collation: Collation) -> dict[str, int]:
    """Map the key of each unit absent from `head_collation` to the last revision that contained it."""
    expired_versions = VariationUnit.objects.filter(tradition=tradition, until__isnull=False)
    return {
        key: end_revision_number - 1
        for key, end_revision_number in expired_versions.values_list("key").annotate(Max("until"))
        if key not in head_collation.row_by_key
    }


def restore_unit_keys(
    tradition: Tradition, head_collation: Collation, imported_collation: Collation
) -> tuple[Collation, list[Collation]]:
    """Give each imported unit the key of the matching current or previously removed unit.

    Returns:
        The imported collation with those keys, and one collation for each upload that removed units which now
            return, containing those units as they were before removal.
    """
    last_revision_by_key = find_last_revision_numbers(tradition, head_collation)
    imported_collation, removed_keys_by_revision = (
        inherit_unit_keys(head_collation, imported_collation, last_revision_by_key),
        defaultdict(set),
    )
    for key, number in last_revision_by_key.items():
        removed_keys_by_revision[number].add(key)
    units, restored_collations = list(imported_collation.units), []
    new_rows = {row for row, unit in enumerate(units) if unit.key not in head_collation.row_by_key}
    for number in sorted(removed_keys_by_revision, reverse=True):
        if not new_rows:
            break
        # Match whole collations, because matching also uses neighbouring units.
        old_collation, matched_keys = load_collation(tradition.revisions.get(number=number)), set()
        for row, old_row in match_units(old_collation, imported_collation).items():
            if (
                row in new_rows
                and (key := old_collation.units[old_row].key) in removed_keys_by_revision[number]
            ):
                units[row] = units[row]._replace(key=key)
                new_rows.remove(row)
                matched_keys.add(key)
        if matched_keys:
            restored_collations.append(filter_units_by_key(old_collation, matched_keys))
    return replace(imported_collation, units=tuple(units)), restored_collations

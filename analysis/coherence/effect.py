"""The effect of an edit on the relations between witnesses."""

from typing import NamedTuple

import numpy as np

from analysis.coherence.comparison import ComparisonTables


class DirectionChange(NamedTuple):
    """A pair whose direction changes. Each count is (the first witness prior, the second prior)."""

    witness: int
    other_witness: int
    before: tuple[int, int]
    after: tuple[int, int]


class AncestorChange(NamedTuple):
    """A witness whose first potential ancestor changes; -1 means none."""

    witness: int
    before: int
    after: int


class EditEffect(NamedTuple):
    direction_change_count: int
    # The most closely related pairs first.
    direction_changes: list[DirectionChange]
    ancestor_changes: list[AncestorChange]


def compute_edit_effect(
    before: ComparisonTables, after: ComparisonTables, max_direction_changes: int | None = None
) -> EditEffect:
    """Compare the tables before and after an edit, listing at most `max_direction_changes` pairs."""
    old_directions, new_directions = (np.sign(tables.prior - tables.posterior) for tables in (before, after))
    # Each pair occurs once; `first` is the witness that gains priority.
    first, second = np.nonzero(new_directions > old_directions)
    agreement_fractions = after.agree[first, second] / np.maximum(after.shared[first, second], 1)
    has_low_overlap = after.is_fragment[first, second] | after.is_fragment[second, first]
    closest_pairs = np.lexsort((-agreement_fractions, has_low_overlap))[:max_direction_changes]
    direction_changes = [
        DirectionChange(
            x, y, *((int(tables.prior[x, y]), int(tables.prior[y, x])) for tables in (before, after))
        )
        for x, y in zip(first[closest_pairs].tolist(), second[closest_pairs].tolist(), strict=True)
    ]
    ancestors = zip(before.first_ancestors.tolist(), after.first_ancestors.tolist(), strict=True)
    ancestor_changes = [
        AncestorChange(witness, old_ancestor, new_ancestor)
        for witness, (old_ancestor, new_ancestor) in enumerate(ancestors)
        if old_ancestor != new_ancestor
    ]
    return EditEffect(len(first), direction_changes, ancestor_changes)

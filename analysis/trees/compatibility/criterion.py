"""The objective of a compatibility search: options, required units and weights."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from pydantic import Field

from analysis.core.arrays import BoolArray, IndexArray
from analysis.core.options import Options
from analysis.core.terminology import VOCABULARIES
from analysis.errors import InputError
from analysis.model.collation import Collation
from analysis.model.matrix import Matrix
from analysis.model.unit_filter import find_rows_by_name
from analysis.trees.parsimony.characters import CharacterMatrix, build_characters
from analysis.trees.parsimony.options import Effort, create_effort_field

_RANGE_SEPARATORS = (" to ", "..", "–", "-")


class CompatibilityOptions(Options):
    required: tuple[str, ...] = Field(
        (),
        title="Required",
        description="What every tree must fit. Give names, types or ranges, with commas between them: "
        "P1, morphological, P4 to P22.",
    )
    not_required: tuple[str, ...] = Field(
        (),
        title="Except",
        description="Exceptions from what is required, typed in the same way. They still count at "
        "their weight.",
    )
    effort: Effort = create_effort_field(
        "The search ends once several independent starts have reached the same best score. More effort asks "
        "for more such confirmations, and makes more attempts before it gives up."
    )
    max_trees: int = Field(
        1000,
        ge=1,
        le=10_000,
        title="Most trees to keep",
        description="Many different trees are often equally good. No more than this number are kept.",
        json_schema_extra={"advanced": True},
    )


class Criterion(NamedTuple):
    """The informative units. Each required unit outweighs all non-required units together."""

    characters: CharacterMatrix
    required_mask: BoolArray
    # The row of each unit in the original matrix.
    row_indices: IndexArray
    # The original weight that integer weight 1 equals.
    weight_scale: Fraction


def build_criterion(matrix: Matrix, options: CompatibilityOptions) -> Criterion:
    required_mask = build_required_mask(matrix.collation, options)
    characters, weight_scale = build_characters(matrix)
    weights = np.where(required_mask, characters.weights[~required_mask].sum() + 1, characters.weights)
    # Only informativeness matters here; weights of 0 and 1 keep the sums from overflowing.
    unweighted_characters = replace(characters, weights=np.minimum(weights, 1))
    rows = np.flatnonzero(unweighted_characters.informative_mask)
    return Criterion(
        replace(unweighted_characters.remove_uninformative()[0], weights=weights[rows]),
        required_mask[rows],
        rows,
        weight_scale,
    )


def build_required_mask(collation: Collation, options: CompatibilityOptions) -> BoolArray:
    required_mask = np.zeros(len(collation.units), dtype=bool)
    for is_required, names in (True, options.required), (False, options.not_required):
        for name in names:
            required_mask[_resolve_unit_selector(collation, name)] = is_required
    return required_mask


def restrict_requirements(
    full_collation: Collation, subset: Collation, options: CompatibilityOptions
) -> CompatibilityOptions:
    """Adapt the required units of `options` to a selection that may lack some of the named units.

    Args:
        full_collation: The collation against which `options` resolves.
        subset: The selection from it.
        options: The options to adapt.

    Returns:
        `options` if it already selects the same units in `subset`; otherwise a copy that lists them.
    """
    unit_flags = zip(full_collation.units, build_required_mask(full_collation, options), strict=True)
    rows = sorted(
        subset.row_by_key[unit.key]
        for unit, is_required in unit_flags
        if is_required and unit.key in subset.row_by_key
    )
    with suppress(InputError):
        if np.flatnonzero(build_required_mask(subset, options)).tolist() == rows:
            return options
    units = ((row, subset.units[row]) for row in rows)
    names = (unit.name if find_rows_by_name(subset, unit.name) == [row] else unit.key for row, unit in units)
    return options.model_copy(update={"required": tuple(names), "not_required": ()})


def _resolve_unit_selector(collation: Collation, name: str) -> list[int]:
    if rows := _find_rows_by_name(collation, name):
        return rows
    casefolded_name = name.casefold()
    if rows := [
        row for row, unit in enumerate(collation.units) if casefolded_name in map(str.casefold, unit.types)
    ]:
        return rows
    for separator in _RANGE_SEPARATORS:
        tokens = name.split(separator)
        for split_index in range(1, len(tokens)):
            first_rows, last_rows = (
                _find_rows_by_name(collation, separator.join(side))
                for side in (tokens[:split_index], tokens[split_index:])
            )
            if first_rows and last_rows:
                return list(range(min(first_rows + last_rows), max(first_rows + last_rows) + 1))
    vocabulary = VOCABULARIES[collation.kind]
    raise InputError(
        f"“{name}” is no name, type or range of the selected {vocabulary.units}. Put commas between names; "
        f"the first is “{collation.units[0].name}”."
    )


def _find_rows_by_name(collation: Collation, name: str) -> list[int]:
    try:
        return find_rows_by_name(collation, name.strip()) if name.strip() else []
    except InputError:
        return []

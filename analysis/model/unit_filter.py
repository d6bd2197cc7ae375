"""Applies a selection's unit filters and weights."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from analysis.core.arrays import BoolArray
from analysis.errors import InputError
from analysis.model.collation import Collation
from analysis.model.selection import Selection
from analysis.model.unit_references import compute_text_ranks


def list_unit_types(collation: Collation) -> list[str]:
    return sorted({unit_type for unit in collation.units for unit_type in unit.types})


def list_sections(collation: Collation) -> list[str]:
    return list(dict.fromkeys(unit.section for unit in collation.units if unit.section))


def find_rows_by_name(collation: Collation, name: str) -> list[int]:
    """Return the rows that match `name` as a unit name, else as a key, else as a section or verse prefix."""
    if rows := _build_name_index(collation).get(name):
        return rows
    prefixes = tuple(name + separator for separator in "/:.")
    if rows := [row for row, unit in enumerate(collation.units) if unit.name.startswith(prefixes)]:
        return rows
    raise InputError(
        f"The collation has no unit or section “{name}”. Its first unit is “{collation.units[0].name}”."
    )


@lru_cache(maxsize=2)
def _build_name_index(collation: Collation) -> dict[str, list[int]]:
    rows_by_section, rows_by_name = defaultdict(list), defaultdict(list)
    for row, unit in enumerate(collation.units):
        rows_by_section[unit.section].append(row)
        rows_by_name[unit.name].append(row)
    # Sections and units are often both numbered, so "section 2" disambiguates.
    rows_by_qualified_section = {f"section {name}": rows for name, rows in rows_by_section.items()}
    return (
        rows_by_qualified_section
        | rows_by_section
        | {key: [row] for key, row in collation.row_by_key.items()}
        | rows_by_name
    )


def select_units(collation: Collation, selection: Selection) -> Collation:
    _check_unit_types(
        collation, [*selection.unit_types, *selection.exclude_unit_types, *selection.type_weights]
    )
    mask = _build_range_mask(collation, selection)
    if selection.unit_types:
        mask &= _build_type_mask(collation, selection.unit_types)
    if selection.exclude_unit_types:
        mask &= ~_build_type_mask(collation, selection.exclude_unit_types)
    for name in selection.exclude_units:
        mask[find_rows_by_name(collation, name)] = False
    return filter_units(_apply_weights(collation, selection), mask)


def _build_range_mask(collation: Collation, selection: Selection) -> BoolArray:
    ranks = np.arange(len(collation.units))
    if (selection.from_unit or selection.to_unit) and not selection.file_order:
        ranks = compute_text_ranks(collation)
    first_rows = find_rows_by_name(collation, selection.from_unit) if selection.from_unit else []
    last_rows = find_rows_by_name(collation, selection.to_unit) if selection.to_unit else []
    start, end = (
        ranks[first_rows].min() if first_rows else 0,
        ranks[last_rows].max() if last_rows else len(ranks),
    )
    if start > end:
        message = f"“{selection.to_unit}” comes before “{selection.from_unit}”"
        raise InputError(
            f"{message} by their numbers, though not in the file. A selection can take its range in the "
            "file's order."
            if min(first_rows) <= max(last_rows)
            else f"{message} in the text."
        )
    return (start <= ranks) & (ranks <= end)


def filter_units(collation: Collation, mask: BoolArray) -> Collation:
    if mask.all():
        return collation
    if not mask.any():
        raise InputError("The selection leaves no unit.")
    units = tuple(collation.units[row] for row in np.flatnonzero(mask).tolist())
    return replace(collation, units=units, cells=collation.cells[mask])


def _build_type_mask(collation: Collation, types: Iterable[str]) -> BoolArray:
    type_set = set(types)
    return np.array([not type_set.isdisjoint(unit.types) for unit in collation.units], dtype=bool)


def _check_unit_types(collation: Collation, types: list[str]) -> None:
    if types and (unknown_types := set(types) - set(available_types := list_unit_types(collation))):
        raise InputError(
            f"No unit has the type “{min(unknown_types)}”. "
            f"The collation has: {', '.join(available_types) or 'none'}."
        )


def _apply_weights(collation: Collation, selection: Selection) -> Collation:
    weight_by_type = selection.type_weights
    if not (selection.unweighted or weight_by_type or selection.unit_weights):
        return collation
    weights = [1.0 if selection.unweighted else unit.weight for unit in collation.units]
    for row, unit in enumerate(collation.units):
        if type_weights := [
            weight_by_type[unit_type] for unit_type in unit.types if unit_type in weight_by_type
        ]:
            weights[row] = max(type_weights)
    row_weights = [
        (find_rows_by_name(collation, name), weight) for name, weight in selection.unit_weights.items()
    ]
    # Larger ranges are applied first, so a unit's own weight overrides its section's.
    for rows, weight in sorted(row_weights, key=lambda pair: (-len(pair[0]), pair[1])):
        for row in rows:
            weights[row] = weight
    units = tuple(
        unit if unit.weight == weight else unit._replace(weight=weight)
        for unit, weight in zip(collation.units, weights, strict=True)
    )
    return replace(collation, units=units)

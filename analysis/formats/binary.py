"""Regroups presence/absence rows, one per reading or cognate set, into units."""

import re
from collections.abc import Sequence

import numpy as np

from analysis.core.arrays import BoolArray
from analysis.formats.cells import CellValue, build_state_set, encode_rows
from analysis.model.collation import Cells, MissingReason, Unit, deduplicate_names

# Reading text follows the first comma or colon. A label follows the last separator, or a number.
_NAME_WITH_TEXT_PATTERN = re.compile(r"(.+?)[:,](?: |$)(.*)")
_NAME_WITH_LABEL_PATTERN = re.compile(r"(.*[^\W_])(?:[_\-.: ]+|(?<=\d)(?=[a-z]{1,2}$))([^_\-.: ]+)")


def split_binary_names(names: Sequence[str]) -> list[tuple[str, str]] | None:
    """Split names such as belly_A into (unit, reading) pairs, or return None if too few share a unit."""
    pairs = []
    for name in names:
        match = _NAME_WITH_TEXT_PATTERN.fullmatch(name) or (
            _NAME_WITH_LABEL_PATTERN.fullmatch(name) if len(name) < 300 else None
        )
        pairs.append((match[1], match[2]) if match else (name, "1"))
    group_count = len({unit for unit, _ in pairs})
    return pairs if 1 < group_count <= 0.8 * len(pairs) else None


def regroup_binary_rows(
    units: Sequence[Unit], labels: Sequence[str], presence_mask: BoolArray, reason: str
) -> tuple[tuple[Unit, ...], Cells]:
    """Merge rows whose units share a key. A witness that is present in none of them is missing.

    Args:
        units: The unit of each row.
        labels: The reading label of each row.
        presence_mask: Shape (rows, witnesses).
        reason: `StateSet.reason` for a witness that is present in several rows of a unit.

    Returns:
        The merged units, and their cells with shape (units, witnesses).
    """
    rows_by_key: dict[str, list[int]] = {}
    for row, unit in enumerate(units):
        rows_by_key.setdefault(unit.key, []).append(row)

    def build_row(rows: list[int]) -> list[str | tuple[str, ...]]:
        names = np.array(deduplicate_names([labels[row] for row in rows]), dtype=object)
        block = presence_mask[rows]
        row_cells = names[block.argmax(axis=0)].tolist()
        for column in np.flatnonzero(block.sum(axis=0) != 1).tolist():
            row_cells[column] = tuple(names[block[:, column]])
        return row_cells

    def parse_cell(cell: str | tuple[str, ...]) -> CellValue:
        return (
            cell
            if isinstance(cell, str)
            else build_state_set(reason, cell)
            if cell
            else MissingReason.UNKNOWN
        )

    groups = rows_by_key.values()
    return encode_rows(
        [units[rows[0]] for rows in groups], map(build_row, groups), parse_cell, uses_state_codes=True
    )

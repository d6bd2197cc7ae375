"""Derives the text order of units from the numbers in their names and sections."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np

from analysis.core.arrays import IndexArray
from analysis.model.collation import Collation

# A book, as in "Rom" or "2 Cor ", then the numbers down to a verse or line: "13.5", or "04K6V23" after "B".
_REFERENCE_PATTERN = re.compile(r"((?:[1-4] ?(?=[^\W\d]{2}[^\d]*\d))?\D*+)(\d{1,9}(?:[.:,KV]\d{1,9}){0,9})")
type UnitReference = tuple[int, ...]


@lru_cache(maxsize=2)
def compute_text_ranks(collation: Collation) -> IndexArray:
    """Return each unit's rank in text order, [unit]. Equal or absent references keep the file's order."""
    units = collation.units
    unit_references = _parse_references([unit.name for unit in units], are_sections=False)
    if (
        unit_references
        and all(len(reference) > 2 for reference in unit_references)
        and _has_section_prefixes(collation)
    ):
        return np.argsort(_sort_rows_by_reference(range(len(units)), unit_references))
    rows: list[int] = []
    for section_rows in _sort_sections(collation):
        section_references = _parse_references([units[row].name for row in section_rows], are_sections=False)
        rows += (
            _sort_rows_by_reference(section_rows, section_references) if section_references else section_rows
        )
    return np.argsort(rows)


def _sort_rows_by_reference(rows: Sequence[int], references: Sequence[UnitReference]) -> list[int]:
    return [row for _, row in sorted(zip(references, rows, strict=True))]


def _sort_sections(collation: Collation) -> list[list[int]]:
    """Return the rows of each section in text order. Unnumbered sections, such as refrains, stay in order."""
    units = collation.units
    rows_by_section: dict[str, list[int]] = {}
    for row, unit in enumerate(units):
        rows_by_section.setdefault(unit.section, []).append(row)
    if section_references := _parse_references(list(rows_by_section), are_sections=True):
        return [rows for _, rows in sorted(zip(section_references, rows_by_section.values(), strict=True))]
    return [list(rows) for _, rows in groupby(range(len(units)), key=lambda row: units[row].section)]


def _has_section_prefixes(collation: Collation) -> bool:
    """Whether names such as "1.20" are complete references, rather than restarting in each section."""
    return all(unit.name.startswith(unit.section) for unit in collation.units)


def _parse_references(names: Sequence[str], *, are_sections: bool) -> list[UnitReference] | None:
    """Return (book index, *numbers) for each name, or None if the names do not determine an order.

    Books are numbered in order of appearance.
    """
    index_by_book: dict[str, int] = {}
    references = []
    for name in names:
        if not (match := _REFERENCE_PATTERN.match(name[:200])):
            return None
        references.append(
            (index_by_book.setdefault(match[1], len(index_by_book)), *map(int, re.findall(r"\d+", match[2])))
        )
    # Books that alternate while each stays in order, such as letters and replies, keep the file's order.
    if references != sorted(references) == sorted(references, key=lambda reference: reference[0]):
        return None
    if are_sections or all(len(reference) > 2 for reference in references):
        return references
    # A single number may be an identifier or a line that an editor has transposed. Sort by it only if the
    # file is in lexicographic order (1, 10, 2), which indicates automatic sorting.
    string_references = [(book, *map(str, numbers)) for book, *numbers in references]
    return references if string_references == sorted(string_references) else None

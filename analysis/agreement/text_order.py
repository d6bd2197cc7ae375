"""Derives the text order and chapters from unit names such as "Mk 6:34/10"."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from analysis.model.collation import Unit
from analysis.model.matrix import Matrix

_REFERENCE_PATTERN = re.compile(r"(?P<chapter>(?P<book>.*?)(?<!\d)(?P<numbers>\d{1,9}))[.:,](?P<rest>\d.*)")


class VerseReference(NamedTuple):
    # Books keep the order in which they first appear.
    book: int
    numbers: tuple[int, ...]
    chapter: str


def parse_references(units: Sequence[Unit]) -> list[VerseReference] | None:
    """Parse the unit names. Return None if the file has sections, or a name has no chapter and verse."""
    index_by_book: dict[str, int] = {}
    references = []
    for unit in units:
        if unit.section or not (match := _REFERENCE_PATTERN.fullmatch(unit.name)):
            return None
        numbers = (match["numbers"], *re.findall(r"\d{1,9}", match["rest"]))
        book_index = index_by_book.setdefault(match["book"], len(index_by_book))
        references.append(VerseReference(book_index, tuple(map(int, numbers)), match["chapter"]))
    return references


def sort_rows_by_reference(units: Sequence[Unit]) -> list[int]:
    """Return the rows sorted by reference, or in file order if the verses are already in order."""
    rows, references = list(range(len(units))), parse_references(units) or []
    verses = [(reference.book, reference.numbers[:2]) for reference in references]
    return rows if verses == sorted(verses) else sorted(rows, key=references.__getitem__)


def list_chapters(units: Sequence[Unit]) -> list[str]:
    references = parse_references(units)
    return [reference.chapter for reference in references] if references else [unit.section for unit in units]


def reorder_rows(matrix: Matrix, rows: list[int]) -> Matrix:
    if rows == sorted(rows):
        return matrix
    units = tuple(matrix.units[row] for row in rows)
    new_row_by_old = {row: new_row for new_row, row in enumerate(rows)}
    return replace(
        matrix,
        collation=replace(matrix.collation, units=units, cells=matrix.collation.cells[rows]),
        states=matrix.states[rows],
        candidates={
            (new_row_by_old[row], column): states for (row, column), states in matrix.candidates.items()
        },
        weights=matrix.weights[rows],
    )

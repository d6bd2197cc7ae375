"""A grid of text cells stored as integer ids, so that large tables can be compared with numpy."""

import csv
import io
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from analysis.core.arrays import BoolArray, IndexArray, Int32Array
from analysis.core.formatting import format_letter_label
from analysis.core.limits import MAX_CELLS, MAX_UNITS, check_dimensions
from analysis.core.text import normalize_text
from analysis.errors import InputError
from analysis.formats.spreadsheet import strip_formula_guard

BLANK = 0
# A long-form table has one row per collation cell, and at most this many columns.
MAX_LONG_FORM_COLUMNS = 40
# Rows or columns allowed for headers, titles and names, in addition to witnesses and units.
_HEADER_ALLOWANCE = 4


class Vocabulary(dict[Any, int]):
    """Maps cell values to text ids. Values that are equal after normalization share an id."""

    def __init__(self) -> None:
        self._id_by_text = {"": BLANK}

    def __missing__(self, value: Any) -> int:
        is_integer = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
        text = strip_formula_guard(normalize_text(str(int(value) if is_integer else value)))
        self[value] = self._id_by_text.setdefault(text, len(self._id_by_text))
        return self[value]

    @property
    def texts(self) -> list[str]:
        return list(self._id_by_text)


@dataclass(frozen=True, eq=False)
class Grid:
    # Indices into `texts`, shape (rows, columns).
    ids: Int32Array
    texts: list[str]
    # One-based position of each row and column in the file.
    rows: IndexArray
    columns: IndexArray
    transposed: bool = False

    def get_row(self, index: int) -> list[str]:
        return [self.texts[text_id] for text_id in self.ids[index].tolist()]

    def get_column(self, index: int) -> list[str]:
        return [self.texts[text_id] for text_id in self.ids[:, index].tolist()]

    def select_subgrid(self, rows: Any = slice(None), columns: Any = slice(None)) -> Grid:
        return replace(
            self, ids=self.ids[rows][:, columns], rows=self.rows[rows], columns=self.columns[columns]
        )

    def transpose(self) -> Grid:
        return Grid(self.ids.T, self.texts, self.columns, self.rows, not self.transposed)

    def format_row_location(self, index: int) -> str:
        return _format_location(int(self.rows[index]), is_column=self.transposed)

    def format_column_location(self, index: int) -> str:
        return _format_location(int(self.columns[index]), is_column=not self.transposed)

    def count_texts(self) -> dict[str, int]:
        """Return the number of occurrences of each non-blank text."""
        counts = np.bincount(self.ids.ravel(), minlength=1).tolist()
        return {text: count for text, count in zip(self.texts, counts, strict=False) if count and text}

    def build_text_mask(self, texts: Iterable[str]) -> BoolArray:
        text_set = set(texts)
        return np.array([text in text_set for text in self.texts])[self.ids]

    def replace_texts(self, replacements: Mapping[str, str]) -> Grid:
        id_by_text = {"": BLANK}
        new_ids = [
            id_by_text.setdefault(replacements.get(text, text), len(id_by_text)) for text in self.texts
        ]
        return replace(self, ids=np.array(new_ids, dtype=np.int32)[self.ids], texts=list(id_by_text))

    def locate_text(self, text: str) -> str:
        row, column = np.argwhere(self.build_text_mask([text]))[0]
        return f"{self.format_row_location(row)}, {self.format_column_location(column)}"


def _format_location(number: int, *, is_column: bool) -> str:
    return f"column {format_letter_label(number - 1).upper()}" if is_column else f"row {number}"


def build_grid(rows: Iterable[Sequence[Any]]) -> tuple[Grid, IndexArray]:
    """Return a grid of the non-empty rows, padded to equal width, and each row's original field count."""
    vocabulary = Vocabulary()
    get_text_id = vocabulary.__getitem__
    flat_ids, row_numbers, lengths = array("i"), array("q"), array("q")
    width = 0
    for row_number, row in enumerate(rows, start=1):
        if row.count("") < len(row):
            flat_ids.extend(map(get_text_id, row))
            row_numbers.append(row_number)
            lengths.append(len(row))
            if len(row) > width or not len(lengths) % 256:
                width = max(width, len(row))
                check_sheet_size(len(lengths), width)
    field_counts = np.array(lengths, dtype=np.intp)
    ids = np.zeros((len(field_counts), width), dtype=np.int32)
    ids[np.arange(width) < field_counts[:, None]] = np.frombuffer(flat_ids, dtype=np.intc)
    del flat_ids
    filled_mask = ids.any(axis=1)
    grid = Grid(ids, vocabulary.texts, np.array(row_numbers, dtype=np.intp), np.arange(1, width + 1))
    return grid.select_subgrid(filled_mask), field_counts[filled_mask]


def check_sheet_size(row_count: int, column_count: int) -> None:
    """Reject a sheet that exceeds the limits in both orientations, before its cells are read."""
    if column_count <= MAX_LONG_FORM_COLUMNS and row_count * column_count <= MAX_CELLS:
        return
    check_dimensions(
        max(min(row_count, column_count) - _HEADER_ALLOWANCE, 1),
        max(row_count, column_count) - _HEADER_ALLOWANCE,
    )


def iter_delimited_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    lines = (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start_line = 1
    try:
        for row in reader:
            # Only an unclosed quote makes a field include the final newline or many delimited lines.
            if row and "\n" in row[-1] and _has_unclosed_quote(row[-1], delimiter):
                raise csv.Error
            yield row
            start_line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            "A cell opens a quotation mark and never closes it, or is far too long.",
            place=f"line {start_line}",
        ) from None


def _has_unclosed_quote(field: str, delimiter: str) -> bool:
    return field.endswith("\n") and delimiter in field


def detect_delimiter(text: str) -> str | None:
    """Return the delimiter that gives the first rows the most consistent field count, or None.

    `csv.Sniffer` is not used because commas in a title line mislead it.
    """
    sample_text = "".join(
        line[0] for line in islice(re.finditer(r"\S[^\n]*\n?|\t[^\n]*\n?", text[:4_000_000]), 60)
    )

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        if delimiter in sample_text:
            try:
                widths.update(
                    map(len, csv.reader(io.StringIO(sample_text), delimiter=delimiter, skipinitialspace=True))
                )
            except csv.Error:
                return 0, 0
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    best_delimiter = max("\t;,|", key=score_delimiter)
    if score_delimiter(best_delimiter)[0]:
        return best_delimiter
    return " " if score_delimiter(" ")[0] >= max(sample_text.strip().count("\n"), 2) else None


def count_rows(text: str, delimiter: str) -> int:
    """Estimate the row count without parsing. Titles and footnotes, which fill one cell, are not counted."""
    escaped_delimiter = re.escape(delimiter)
    return sum(
        1
        for _ in islice(
            re.finditer(rf"{escaped_delimiter}(?<!  ) *+[^\s{escaped_delimiter}][^\n]*", text), 2 * MAX_UNITS
        )
    )

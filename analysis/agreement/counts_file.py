"""Reads a table of counts in the layout of Finney's variants.txt: a label, then a count for each reading."""

import csv
import re
from itertools import dropwhile, zip_longest
from typing import NamedTuple

from analysis.core.limits import MAX_UNITS
from analysis.errors import InputError

MAX_READINGS = 2_000
_COUNT_PATTERN = re.compile(r"[0-9]{1,9}")
_NUMBER_PATTERN = re.compile(r"[-+]?[0-9][0-9.,]*")
_BOOK_NUMBER_PATTERN = re.compile(r"^ *[1-4] +(?=[^\W\d]{2})")
_TWO_NUMBERS_PATTERN = re.compile(r"[\s,;][0-9]+[\s,;]+[0-9]+(?![^\s,;])")
_TRAILING_COUNT_PATTERN = re.compile(r"\d\S* +\d+$")
_SAMPLE_LENGTH = 20_000


class _Row(NamedTuple):
    line_number: int
    label: str
    cells: list[str]
    separator: str
    is_quoted: bool = False

    @property
    def is_numbered(self) -> bool:
        return bool(re.search(r"\d", _BOOK_NUMBER_PATTERN.sub("", self.label)))

    @property
    def is_counts(self) -> bool:
        return bool(self.cells) and all(map(_COUNT_PATTERN.fullmatch, self.cells))

    @property
    def has_duplicates(self) -> bool:
        return len(set(self.cells)) < len(self.cells)


def _parse_whitespace_row(line_number: int, line: str) -> _Row:
    """Parse a row such as "2 Cor 1:3 23 6 37". The label ends at its first number after the book's."""
    book_match = _BOOK_NUMBER_PATTERN.match(line)
    tokens, end = line[book_match.end() if book_match else 0 :].split(), 1
    while (
        end < len(tokens) - 1
        and not _COUNT_PATTERN.fullmatch(tokens[end])
        and not re.search(r"\d", tokens[end - 1])
    ):
        end += 1
    label, cells = " ".join(tokens[:end]), tokens[end:]
    return _Row(
        line_number,
        (book_match[0] if book_match else "") + label,
        [cell.removesuffix(".0") for cell in cells],
        " ",
    )


def _parse_delimited_row(line_number: int, line: str, separator: str, leading_column_count: int) -> _Row:
    try:
        fields = next(csv.reader([line], delimiter=separator))
    except csv.Error:
        raise InputError("The line is too long for a unit's counts.", place=f"line {line_number}") from None
    label, *cells = (field.strip() for field in fields[leading_column_count:])
    return _Row(
        line_number, label, [cell.removesuffix(".0") for cell in cells if cell], separator, '"' in line
    )


def _parse_rows(text: str) -> list[_Row]:
    """Parse the rows, skipping empty lines, comments and any title above the table."""
    lines = [
        (line_number, line)
        for line_number, line in enumerate(text.lstrip("\ufeff").splitlines(), start=1)
        if line.strip(" \t,;") and not line.lstrip().startswith("#")
    ]
    # A label may contain a comma or a space, so use what most lines have before their last count.
    last_separators = [
        match[1] for _, line in lines if (match := re.search(r"([\t;,]) *\"?[\d.]+\"?[\s;,]*$", line[-200:]))
    ]
    separator = max("\t;,", key=last_separators.count) if 2 * len(last_separators) >= len(lines) else " "
    leading_column_count = min((len(line) - len(line.lstrip(separator)) for _, line in lines), default=0)
    rows: list[_Row] = []
    for line_number, line in lines:
        if not line.strip():
            continue
        if separator != " " and separator in line:
            row = _parse_delimited_row(line_number, line, separator, leading_column_count)
            is_title = not row.cells
        else:
            row = _parse_whitespace_row(line_number, line)
            is_unit_row = (row.is_numbered or row.is_counts) and any(
                map(_NUMBER_PATTERN.fullmatch, row.cells)
            )
            is_title = not (is_unit_row or _TWO_NUMBERS_PATTERN.search(line[:200]))
        if rows or not is_title:
            rows.append(row)
    # Drop titles such as "Table 1" or "Counts, 2024".
    if rows and rows[-1].is_numbered:
        return list(dropwhile(lambda row: len(row.cells) == 1 and not row.is_numbered, rows))
    return rows


def _has_header(rows: list[_Row]) -> bool:
    """Whether the first row names the readings, by words or by 1, 2, 3."""
    first_row = rows[0]
    if first_row.cells and not any(map(_NUMBER_PATTERN.fullmatch, first_row.cells)):
        return True
    width = max(len(row.cells) for row in rows)
    numberings = ([str(start + step) for step in range(width)] for start in (0, 1))
    if first_row.is_numbered or first_row.cells not in numberings or len(rows) == 1 or not width:
        return False
    if first_row.label and not rows[1].is_numbered:
        raise InputError(
            "This may be a heading or a unit. Remove a heading; give a unit a label with a number.",
            place=f"line {first_row.line_number}",
        )
    return True


def read_counts(text: str) -> list[list[int]]:
    """Return the witness count of each reading of each unit. Raises InputError for an invalid table."""
    rows = _parse_rows(text)
    if rows and _has_header(rows):
        del rows[0]
    if not rows:
        raise InputError(
            "There are no counts. Give each unit a line: a label, then a number for each reading."
        )
    if len(rows) > MAX_UNITS:
        raise InputError(f"There are more than {MAX_UNITS:,} units, which is the limit.")
    are_numbered = rows[0].is_numbered
    for row in rows:
        if invalid_cells := [cell for cell in row.cells if not _COUNT_PATTERN.fullmatch(cell)]:
            message = f"“{invalid_cells[0][:40]}” is not a number of witnesses."
        elif not any(map(int, row.cells)):
            message = "The unit has no witnesses. Write its label, then a number for each reading."
        elif len(row.cells) == 1 and not row.is_numbered and are_numbered:
            message = "This seems to be a heading among the units. Remove it, or begin it with #."
        elif len(row.cells) > MAX_READINGS:
            message = f"The unit has more than {MAX_READINGS:,} readings, which is the limit."
        else:
            continue
        raise InputError(message, place=f"line {row.line_number}")
    _check_labels(rows)
    return _drop_totals([[int(cell) for cell in row.cells] for row in rows], rows[-1])


def _drop_totals(counts: list[list[int]], last_row: _Row) -> list[list[int]]:
    """Drop or reject a spreadsheet's totals, which would be read as an extra unit or an extra reading."""
    if len(counts) > 2 and counts[-1] == [sum(column) for column in zip_longest(*counts[:-1], fillvalue=0)]:
        if re.search(r"(?i)total|sum|gesamt", last_row.label):
            counts = counts[:-1]
        elif len(counts) > 4:
            raise InputError(
                "This line is the sum of the others. Remove it.", place=f"line {last_row.line_number}"
            )
    if len(counts) > 2 and all(len(unit) > 2 and unit[-1] == sum(unit[:-1]) for unit in counts):
        raise InputError("The last number of every line is the sum of the others. Remove these totals.")
    return counts


def _check_labels(rows: list[_Row]) -> None:
    """Reject rows in which the boundary between the label and the counts is ambiguous."""
    # "1:3 20, 5" may be unit 1:3, or word 20 of that verse. A tab on every such line disambiguates.
    ambiguous_rows = [
        row for row in rows if not row.is_quoted and _TRAILING_COUNT_PATTERN.search(row.label[-200:])
    ]
    if ambiguous_rows and (ambiguous_rows[0].separator != "\t" or len(ambiguous_rows) < len(rows)):
        raise InputError(
            f"The last number of “{ambiguous_rows[0].label[-40:]}” may be part of the label or a count. "
            "Put a label in double quotes, or one separator before every count.",
            place=f"line {ambiguous_rows[0].line_number}",
        )
    unnumbered_labels = [row.label for row in rows if row.separator == " " and not row.is_numbered]
    if len(set(unnumbered_labels)) < len(unnumbered_labels):
        raise InputError("It is not clear where the labels end. Put tabs between a label and its counts.")
    if all(_COUNT_PATTERN.fullmatch(row.label) for row in rows):
        numbers = [int(row.label) for row in rows]
        if numbers != sorted(set(numbers)) or all(len(row.cells) == 1 for row in rows):
            raise InputError(
                "The lines seem to have no labels. Begin each with its unit's name, such as 1:3."
            )


def is_counts_table(text: str) -> bool:
    """Whether this is a table of counts, rather than a collation with numbered readings.

    In a collation most rows repeat a value, since witnesses agree, and the first row names them.
    """
    try:
        rows = _parse_rows(text if len(text) < _SAMPLE_LENGTH else text[:_SAMPLE_LENGTH].rpartition("\n")[0])
    except InputError:
        return False
    numeric_rows = [row for row in rows if row.is_counts and len(row.cells) > 1]
    if 2 * len(numeric_rows) <= len(rows):
        return False
    first_row = rows[0]
    if 2 * sum(row.has_duplicates for row in numeric_rows) > len(numeric_rows):
        return first_row.is_counts and first_row.has_duplicates
    if not first_row.label or _has_header(rows):
        raise InputError(
            "This may be counts of witnesses under a heading, or a collation with numbered readings. "
            "Add --choose counts=yes or --choose counts=no."
        )
    return True

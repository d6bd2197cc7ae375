"""Reads the rows of a MATRIX command."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from analysis.core.formatting import format_count
from analysis.core.limits import check_dimensions
from analysis.errors import InputError
from analysis.formats.nexus.commands import QUOTED_PATTERN, Command, unquote_token
from analysis.formats.symbols import STATE_SET_REGEX, Alphabet

_LABEL_PATTERN = re.compile(rf"\s*({QUOTED_PATTERN}|\"[^\"]*\"|\S+)")
_STATE_RUN_PATTERN = re.compile(rf"(?:{STATE_SET_REGEX}|{QUOTED_PATTERN}|[^\s(){{}}]++|[(){{}}])++")


@dataclass
class MatrixRow:
    label: str
    line: int
    length: int = 0
    fragments: list[str] = field(default_factory=list)

    def add(self, cells: str) -> None:
        self.fragments.append(cells)
        self.length += len(cells)

    def build_error(self, cause: str) -> InputError:
        return InputError(f"The row of “{self.label[:60]}” {cause}", place=f"line {self.line}")

    def build_length_error(self, length: int, width: int) -> InputError:
        return self.build_error(
            f"has {format_count(length, 'state')}, but the matrix is declared to have {width:,}."
        )


def _iter_lines(matrix: Command) -> Iterator[tuple[int, str]]:
    line_number = matrix.line
    for line in matrix.body.split("\n"):
        if text := line.strip():
            yield line_number + line[: line.index(text[0])].count("\v"), text
        line_number += 1 + line.count("\v")


def _parse_label(text: str, start: int = 0) -> tuple[str, int]:
    """Return the next label at or after `start`, and its end offset."""
    match = _LABEL_PATTERN.match(text, start)
    assert match, "empty lines are skipped"
    return unquote_token(match[1]), match.end()


def _check_symbols(row: MatrixRow, cells: str, line: int, alphabet: Alphabet) -> None:
    if (cell := alphabet.find_invalid_cell(cells)) is not None:
        raise MatrixRow(row.label, line).build_error(
            f"has “{alphabet.get_source_token(cell)}” as its state {row.length + cells.index(cell) + 1}, "
            "which is not one of the matrix's symbols."
        )


def parse_sequential_rows(
    matrix: Command, alphabet: Alphabet, width: int, has_labels: bool
) -> list[MatrixRow]:
    """Parse rows of `width` states. A row may span several lines, and a line may contain several rows."""
    rows: list[MatrixRow] = []
    # The row's length before a continuation line that may instead be the start of another row.
    length_before_suspect_line = 0
    for line, text in _iter_lines(matrix):
        offset = 0
        while offset < len(text):
            is_continuation = bool(rows) and rows[-1].length < width
            if not is_continuation:
                label, offset = _parse_label(text, offset) if has_labels else (str(len(rows) + 1), offset)
                rows.append(MatrixRow(label, line))
                check_dimensions(0, len(rows))
                length_before_suspect_line = 0
            row = rows[-1]
            cells, end = _consume_states(text, offset, width - row.length, alphabet)
            if (
                is_continuation
                and has_labels
                and not length_before_suspect_line
                and len(text.split(maxsplit=1)) > 1
            ):
                length_before_suspect_line = row.length
            is_too_long = row.length + len(cells) > width
            # The rest of the line must be a label and states. Otherwise this row has consumed part of the
            # next.
            next_label_end = _parse_label(text, end)[1] if has_labels and end < len(text) else 0
            has_overflow = (
                bool(next_label_end)
                and len(_consume_states(text, next_label_end, width, alphabet)[0]) < width
            )
            if length_before_suspect_line and (
                is_too_long or has_overflow or alphabet.find_invalid_cell(cells)
            ):
                raise row.build_length_error(length_before_suspect_line, width)
            if is_too_long or (has_overflow and next_label_end == len(text)):
                raise row.build_length_error(row.length + len(alphabet.parse_cells(text[offset:])), width)
            _check_symbols(row, cells, line, alphabet)
            row.add(cells)
            offset = end
    return rows


def _consume_states(text: str, start: int, remaining_count: int, alphabet: Alphabet) -> tuple[str, int]:
    """Consume whole runs of states until `remaining_count` is reached. Return the cells and end offset."""
    if (
        len(text) - start <= 20 * remaining_count + 100
        and len(cells := alphabet.parse_cells(text[start:])) <= remaining_count
    ):
        return cells, len(text)
    fragments = []
    for run in _STATE_RUN_PATTERN.finditer(text, start):
        fragments.append(alphabet.parse_cells(run[0]))
        remaining_count -= len(fragments[-1])
        if remaining_count <= 0:
            return "".join(fragments), run.end()
    return "".join(fragments), len(text)


def parse_interleaved_rows(
    matrix: Command, alphabet: Alphabet, height: int, has_labels: bool
) -> list[MatrixRow]:
    """Parse an interleaved matrix of `height` rows (0 if undeclared), joining lines with the same label."""
    rows: dict[str, MatrixRow] = {}
    label_by_lowercase: dict[str, str] = {}
    for index, (line, text) in enumerate(_iter_lines(matrix)):
        label, start = _parse_label(text) if has_labels else (str(index % max(height, 1) + 1), 0)
        if label not in rows and height and index >= height:
            label = label_by_lowercase.get(label.lower(), label)
        label_by_lowercase.setdefault(label.lower(), label)
        row = rows.setdefault(label, MatrixRow(label, line))
        check_dimensions(0, len(rows))
        cells = alphabet.parse_cells(text[start:])
        _check_symbols(row, cells, line, alphabet)
        row.add(cells)
    return list(rows.values())

"""Locates the table in a sheet that also contains titles, legends and footnotes."""

import re
from dataclasses import replace

import numpy as np

from analysis.core.arrays import IndexArray
from analysis.core.formatting import format_count
from analysis.errors import InputError
from analysis.formats.grid import BLANK, Grid
from analysis.formats.report import Report
from analysis.formats.table.layout import score_unit_names


def extract_table(grid: Grid, field_counts: IndexArray | None, report: Report) -> tuple[Grid, str]:
    """Return the table, starting at its header row, and the title above it.

    `field_counts` has the length of each row in a delimited text file, and is None for a workbook.
    """
    if len(grid.ids) > 1 and all(re.fullmatch(r"(?::?-{3,}:?)?", text) for text in grid.get_row(1)):
        # Skip Markdown's separator row below the header.
        row_mask = np.arange(len(grid.ids)) != 1
        grid = grid.select_subgrid(row_mask)
        field_counts = None if field_counts is None else field_counts[row_mask]
    if len(grid.ids) < 2:
        raise InputError("The table has no readings: it needs a row of headings and at least one more.")
    filled_counts = (grid.ids != BLANK).sum(axis=1)
    header_row = _find_header_row(grid, filled_counts, field_counts)
    end_row = _find_end_row(grid, filled_counts, field_counts, header_row)
    for position_label, rows in (("above", range(header_row)), ("below", range(end_row, len(filled_counts)))):
        if rows:
            first_text = next(text for text in grid.get_row(rows[0]) if text)
            report.add_notice(
                f"Text {position_label} the table is not read (“{first_text[:60]}”).",
                *map(grid.format_row_location, rows),
            )
    title = next(text for text in grid.get_row(0) if text).lstrip("# ") if header_row else ""
    table = grid.select_subgrid(slice(header_row, end_row))
    if len(table.ids) < 2:
        raise InputError("The table has headings but no readings.")
    if field_counts is not None:
        table = _check_row_lengths(table, field_counts[header_row:end_row], report)
    return _remove_repeated_headers(_remove_legend(table, report), report), title


def _find_header_row(grid: Grid, filled_counts: IndexArray, field_counts: IndexArray | None) -> int:
    width = filled_counts[:60].max()
    for row in range(min(len(filled_counts) - 1, 30)):
        is_short = field_counts is not None and field_counts[row] < np.median(field_counts[:60]) - 1
        is_separated = (
            grid.rows[row + 1] > grid.rows[row] + 1 and filled_counts[row] < filled_counts[row + 1] - 1
        )
        is_sparse = filled_counts[row] * 2 < width and (filled_counts[row] <= 2 or is_short)
        is_single_cell = filled_counts[row] == 1 and (width > 2 or grid.ids[row, 0] != BLANK)
        # A title that contains a comma is split into two cells.
        is_above_sigla = (
            filled_counts[row] == 2 < filled_counts[row + 1]
            and _is_sigla_row(grid.get_row(row + 1))
            and not _is_sigla_row(grid.get_row(row))
        )
        if not (is_single_cell or is_sparse or is_separated or is_above_sigla):
            return row
    return 0


def _is_sigla_row(row: list[str]) -> bool:
    names = [name for name in row if name]
    return len(set(names)) == len(names) and score_unit_names(names) == -1


def _find_end_row(
    grid: Grid, filled_counts: IndexArray, field_counts: IndexArray | None, header_row: int
) -> int:
    """Exclude trailing notes: sparse blocks after an empty row that share few values with the table."""
    end = len(filled_counts)
    gaps = np.flatnonzero(np.diff(grid.rows) > 1) + 1
    for start in gaps[gaps > header_row + 1][::-1][:10].tolist():
        block = grid.ids[start:end]
        has_repeats = any(len(set(row[row != BLANK].tolist())) < np.count_nonzero(row) for row in block[:50])
        known_fraction = np.isin(block[block != BLANK], grid.ids[header_row:start]).mean()
        if (
            filled_counts[start:end].max() > max(1, min(3, filled_counts[header_row] - 2))
            or has_repeats
            or known_fraction > 0.5
        ):
            break
        # In a sheet with many empty rows, they are only spacing.
        if len(gaps) > 10 or (block[:, 0] == BLANK).all():
            break
        end = start
    return end


def _check_row_lengths(table: Grid, field_counts: IndexArray, report: Report) -> Grid:
    ids = table.ids
    if (field_counts[1:] == field_counts[0] + 1).all() and ids[1:, field_counts[0]].any():
        # R omits the heading of the row-name column.
        return replace(table, ids=np.vstack([np.roll(ids[0], 1), ids[1:]]))
    if len(long_rows := np.flatnonzero(ids[:, field_counts[0] :].any(axis=1))):
        raise InputError(
            f"This row has {format_count(field_counts[long_rows[0]], 'cell')}, "
            f"but the header has {field_counts[0]:,}. "
            "Each column needs a heading, and a cell that contains the separator needs quotation marks.",
            place=table.format_row_location(long_rows[0]),
        )
    required_field_count = np.flatnonzero(ids[0])[-1] + 1
    short_rows = np.flatnonzero((field_counts < required_field_count) & (field_counts > 1))
    # Some programs drop trailing empty cells, in which case no row ends with an empty cell.
    if len(short_rows) and (
        len(short_rows) == 1
        or ((field_counts >= required_field_count) & (ids[:, required_field_count - 1] == BLANK)).any()
    ):
        raise InputError(
            f"This row has {format_count(field_counts[short_rows[0]], 'cell')}, "
            f"but the header has {required_field_count:,}. "
            "A cell is missing, or the file was cut short.",
            place=table.format_row_location(short_rows[0]),
        )
    if len(short_rows):
        report.add_notice(
            "The row is shorter than the header; its last cells count as empty.",
            *map(table.format_row_location, short_rows.tolist()),
        )
        return table
    single_field_mask = (field_counts == 1) & (required_field_count > 1)
    if single_field_mask.any():
        report.add_notice(
            "A line without separators is not read.",
            *map(table.format_row_location, np.flatnonzero(single_field_mask).tolist()),
        )
    return table.select_subgrid(~single_field_mask)


def _remove_legend(table: Grid, report: Report) -> Grid:
    """Remove the columns after an empty column if they share few values with the table."""
    used_mask = np.count_nonzero(table.ids, axis=0) > 0
    for start in (np.flatnonzero(~used_mask[:-1] & used_mask[1:]) + 1)[:10].tolist():
        left, right = table.ids[1:, :start], table.ids[1:, start:]
        if used_mask[:start].sum() > 2 and (
            not right.any() or np.isin(right[right != BLANK], left).mean() < 0.2
        ):
            legend_columns = np.flatnonzero(used_mask[start:]) + start
            report.add_notice(
                "Text beside the table is not read.", *map(table.format_column_location, legend_columns)
            )
            used_mask[start:] = False
            break
    table = table.select_subgrid(columns=used_mask)
    return table.select_subgrid(table.ids.any(axis=1))


def _remove_repeated_headers(table: Grid, report: Report) -> Grid:
    repeated_mask = (table.ids == table.ids[0]).all(axis=1)
    repeated_mask[0] = False
    if not repeated_mask.any() or len(set(table.get_row(0))) < len(table.columns):
        return table
    report.add_notice(
        "The header is repeated here, and is not read again.",
        *map(table.format_row_location, np.flatnonzero(repeated_mask).tolist()),
    )
    return table.select_subgrid(~repeated_mask)

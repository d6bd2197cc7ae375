"""Collations in CSV, TSV, XLSX, XLS and ODS."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from analysis.core.arrays import IndexArray
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.text import decode_text
from analysis.errors import InputError
from analysis.formats.format_detection import is_binary_container
from analysis.formats.grid import Grid, build_grid, count_rows, detect_delimiter, iter_delimited_rows
from analysis.formats.import_types import ImportResult, Source
from analysis.formats.report import Report
from analysis.formats.table.headings import get_heading_role
from analysis.formats.table.long_form import detect_long_form, read_long_form
from analysis.formats.table.table_bounds import extract_table
from analysis.formats.table.wide_form import read_wide_form
lazy from analysis.formats.table.workbook import read_sheet


def read(source: Source, answers: Mapping[str, str], monitor: Monitor = ignore_progress) -> ImportResult:
    with Report(answers) as report:
        return _read_table(source, report, monitor)


def _read_table(source: Source, report: Report, monitor: Monitor) -> ImportResult:
    if is_binary_container(source.content):
        format_name, grid, field_counts = "Spreadsheet", read_sheet(source.content, report), None
    else:
        format_name, (grid, field_counts) = "Table", _parse_delimited_text(decode_text(source.content))
    table, title = extract_table(grid, field_counts, report)
    if long_form_columns := detect_long_form(table.get_row(0)):
        collation, format_name = (
            read_long_form(table, long_form_columns, report, monitor),
            f"{format_name} in long form",
        )
    else:
        collation = read_wide_form(table, report, monitor)
    return report.build_result(replace(collation, title=title), format_name)


def _parse_delimited_text(text: str) -> tuple[Grid, IndexArray]:
    # Excel allows a first line such as "sep=;" to declare the delimiter.
    if separator_match := re.match(r'(?i)"?sep=([,;\t|])"?\n', text):
        text = text[separator_match.end() - 1 :]
    delimiter = separator_match[1] if separator_match else detect_delimiter(text)
    if delimiter is None:
        raise InputError(
            "This is not a collation in a format that Stemmarium reads: TEI XML, a table (CSV, Excel, ODS), "
            "NEXUS, PHYLIP, TNT, CollateX or Stemmaweb output, or CLDF. Plain texts must be collated first."
        )
    first_rows = list(islice(iter_delimited_rows(text, delimiter), 30))
    if not any(detect_long_form(row) for row in first_rows if len(row) < 100):
        width = max(len(row) - row.count("") for row in first_rows)
        # Cells may contain line breaks, so the delimiter count also bounds the row count.
        height = min(count_rows(text, delimiter), text.count(delimiter) // max(width - 1, 1))
        metadata_column_count = max(
            sum(get_heading_role(heading) is not None for heading in row[:20]) for row in first_rows[:5]
        )
        # These are estimates. The exact dimensions are checked after parsing.
        check_dimensions(*sorted((max(width - max(metadata_column_count, 1), 1), max(height - 1, 1))))
    return build_grid(iter_delimited_rows(text, delimiter))

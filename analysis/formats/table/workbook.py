"""Reads one sheet of an XLSX, XLS or ODS workbook."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from analysis.core.formatting import format_truncated_list
from analysis.errors import InputError
from analysis.formats.archive import is_zip, open_archive
from analysis.formats.grid import Grid, build_grid, check_sheet_size
from analysis.formats.report import Report

_XLSX_CELL_PATTERN = re.compile(rb"""r=["']([A-Za-z]{1,9})(\d{1,18})["'][^>/]*+>""")
_XLSX_UNADDRESSED_CELL_PATTERN = re.compile(rb"<(?:\w++:)?c(?:[/>]|\s(?![^>]*\br=))")
_XLSX_IRREGULAR_CELL_PATTERN = re.compile(rb'c(?<=[<:]c)(?:[/>]|\s(?!r="[A-Z]{1,2}\d{1,4}"))')
_XLSX_ANY_CELL_PATTERN = re.compile(rb"<(?:\w++:)?c[\s/>]")
_XLSX_ROW_PATTERN = re.compile(rb"<(?:\w++:)?row\b")
_XLSX_ROW_NUMBER_PATTERN = re.compile(rb"""\sr=["'](\d{1,18})""")
_MAX_PENDING_CHUNKS = 100
_ODS_SPACES_PATTERN = re.compile(rb"""text:c=["']\d{4}""")
_ODS_TAG_PATTERN = re.compile(rb"<table:(table|table-row|table-cell|covered-table-cell)([\s/][^>]*)?>")
_ODS_REPEAT_PATTERN = re.compile(rb'-repeated="(\d{1,18})"')


def read_sheet(content: bytes, report: Report) -> Grid:
    if is_zip(content):
        with open_archive(content) as archive:
            _check_sheet_sizes(archive)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
            names = [sheet.name for sheet in sheets]
            candidate_names = [
                sheet_name for sheet_name in names if sheet_name == report.answers.get("sheet")
            ] or names
            sheet = _select_collation_sheet(
                workbook.get_sheet_by_name(sheet_name, load_merged_cells=False)
                for sheet_name in candidate_names
            )
            name = sheet.name
            if len(names) > 1:
                report.ask_question(
                    "sheet",
                    "Which sheet holds the collation?",
                    {sheet_name: sheet_name for sheet_name in names},
                    name,
                )
                other_names = (sheet_name for sheet_name in names if sheet_name != name)
                report.set_question_effect("sheet", f"Not read: {format_truncated_list(other_names)}.")
            if sheet.width < 2:
                raise InputError("The sheet is empty, or has only one column.")
            grid, _ = build_grid(sheet.iter_rows())
            # `iter_rows` includes leading empty rows, but not leading empty columns.
            _, column_offset = sheet.start or (0, 0)
    except PasswordError:
        raise InputError("The workbook is protected by a password. Save it again without one.") from None
    except BaseException as error:
        # A Rust panic in calamine raises PanicException, which cannot be imported.
        if not isinstance(error, CalamineError | OSError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            "This is not a readable spreadsheet: it is damaged, or another kind of Office file."
        ) from None
    return replace(grid, columns=grid.columns + column_offset)


def _select_collation_sheet(sheets: Iterable[CalamineSheet]) -> CalamineSheet:
    """Return the first sheet with over 30% duplicate cells, unlike a title page, or else the best match."""
    scored_sheets = []
    for sheet in sheets:
        check_sheet_size(sheet.height, sheet.width)
        cells = [cell for row in sheet.to_python(nrows=100) for cell in row if cell != ""]
        duplicate_fraction = 1 - len(set(cells)) / len(cells) if cells else 0
        if sheet.width > 1 and duplicate_fraction > 0.3:
            return sheet
        scored_sheets.append(((sheet.width > 1, duplicate_fraction, len(cells)), sheet))
    if not scored_sheets:
        raise InputError("The workbook has no sheet of cells.")
    return max(scored_sheets, key=lambda pair: pair[0])[1]


def _check_sheet_sizes(archive: zipfile.ZipFile) -> None:
    """Check sizes before parsing: calamine allocates the whole bounding rectangle of the filled cells."""
    for name in archive.namelist():
        try:
            if re.fullmatch(
                r"(?i)xl/(?!sharedStrings|styles|calcChain|theme/|drawings/|charts/).*\.xml", name
            ):
                _check_xlsx_size(_iter_chunks(archive, name))
            elif name == "content.xml":
                _check_ods_size(_iter_chunks(archive, name))
        except InputError as error:
            raise InputError(
                f"{error.cause} If it is smaller, delete stray cells far from the table."
            ) from None


def _iter_chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Yield the XML of member `name` in chunks that never split a tag."""
    remainder = b""
    with archive.open(name) as file:
        while chunk := file.read(1 << 20):
            complete_markup, bracket, tail = (remainder + chunk).rpartition(b"<")
            remainder = bracket + tail[:4096]
            yield complete_markup
    yield remainder


def _check_xlsx_size(chunks: Iterator[bytes]) -> None:
    """Check the sheet size. Cell references are not parsed while all are within 702 columns x 9,999 rows."""
    height = width = row_count = row_cell_count = 0
    is_large, pending_chunks = False, []
    for chunk in chunks:
        pending_chunks.append(chunk)
        is_large = (
            is_large
            or len(pending_chunks) > _MAX_PENDING_CHUNKS
            or bool(_XLSX_IRREGULAR_CELL_PATTERN.search(chunk))
        )
        while is_large and pending_chunks:
            pending_chunk = pending_chunks.pop(0)
            if cells := _XLSX_CELL_PATTERN.findall(pending_chunk):
                columns, row_numbers = map(set, zip(*cells, strict=True))
                last_column = max(map(bytes.upper, columns), key=lambda column: (len(column), column))
                width = max(
                    width, sum((letter - 64) * 26**power for power, letter in enumerate(last_column[::-1]))
                )
                height = max(height, *map(int, row_numbers))
            if _XLSX_UNADDRESSED_CELL_PATTERN.search(pending_chunk):
                # A cell or row without a reference directly follows the previous one.
                first_cell_count, *other_cell_counts = (
                    len(_XLSX_ANY_CELL_PATTERN.findall(row)) for row in _XLSX_ROW_PATTERN.split(pending_chunk)
                )
                width, row_count = (
                    max(width, row_cell_count + first_cell_count, *other_cell_counts),
                    row_count + len(other_cell_counts),
                )
                row_cell_count = (
                    other_cell_counts[-1] if other_cell_counts else row_cell_count + first_cell_count
                )
                height = max(height, row_count, *map(int, _XLSX_ROW_NUMBER_PATTERN.findall(pending_chunk)))
            check_sheet_size(height, width)


def _check_ods_size(chunks: Iterator[bytes]) -> None:
    row = column = width = 0
    for chunk in chunks:
        if _ODS_SPACES_PATTERN.search(chunk):
            raise InputError("A cell holds a run of more than 999 spaces.")
        for tag, attributes in _ODS_TAG_PATTERN.findall(chunk):
            repeat_match = _ODS_REPEAT_PATTERN.search(attributes)
            repeat_count = int(repeat_match[1]) if repeat_match else 1
            if tag == b"table":
                row = width = 0
            elif tag == b"table-row":
                row, column = row + repeat_count, 0
            else:
                column += repeat_count
                if b"value" in attributes and (column > width or column == repeat_count or row > 10_000):
                    width = max(width, column)
                    check_sheet_size(row, width)

"""Writes tables as CSV or XLSX so that spreadsheets do not convert text to numbers or formulas."""

import codecs
import io
import math
import re
from datetime import datetime
from itertools import chain
from numbers import Real
from typing import Any

lazy import xlsxwriter

from analysis.errors import InputError
lazy from analysis.core.table import Table

# Leading apostrophes also match, so that removing one apostrophe always restores the original text.
_FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")
# LibreOffice and R can keep a quoted 01 as text.
_NEEDS_QUOTES_PATTERN = re.compile(r'[",;\t\r\n]|^[\d.]+$')
_MAX_XLSX_ROWS, _MAX_XLSX_COLUMNS, _MAX_XLSX_CELL_LENGTH = 1_048_576, 16_384, 32_767


def format_csv(table: Table) -> str:
    """Format `table` as CSV. Text that would start a formula is prefixed with an apostrophe."""
    field_cache: dict[str, str] = {}

    def format_field(value: Any) -> str:
        if not isinstance(value, str):
            return (
                "" if value is None else str(value) if isinstance(value, Real) else format_field(str(value))
            )
        if value not in field_cache:
            text = "'" + value if _FORMULA_PATTERN.match(value) else value
            field_cache[value] = (
                '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES_PATTERN.search(text) else text
            )
        return field_cache[value]

    return "".join(",".join(map(format_field, row)) + "\n" for row in chain([table.header], table.rows))


def encode_csv(table: Table) -> bytes:
    """Encode as UTF-8, with a byte order mark unless it is ASCII. Excel otherwise assumes Windows-1252."""
    text = format_csv(table)
    return (b"" if text.isascii() else codecs.BOM_UTF8) + text.encode()


def strip_formula_guard(text: str) -> str:
    """Remove the apostrophe that `format_csv` adds to text that would start a formula."""
    return text[1:] if text.startswith("'") and _FORMULA_PATTERN.match(text) else text


def encode_xlsx(table: Table) -> bytes:
    if len(table.rows) >= _MAX_XLSX_ROWS or max(map(len, (table.header, *table.rows))) > _MAX_XLSX_COLUMNS:
        raise InputError("The table has more rows or columns than an Excel sheet holds. Choose CSV.")
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        # A fixed creation date makes the output reproducible, so a permalink always returns the same file.
        workbook.set_properties({"created": datetime(1980, 1, 1)})
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 1)
        # The number format "@" keeps a cell as text even after the user edits it.
        header_format, text_format = (
            workbook.add_format({"num_format": "@", "bold": bold}) for bold in (True, False)
        )
        for row, values in enumerate((table.header, *table.rows)):
            for column, value in enumerate(values):
                if isinstance(value, str) or not isinstance(value, Real) or not math.isfinite(value):
                    content = "" if value is None else str(value)
                    if len(content) > _MAX_XLSX_CELL_LENGTH:
                        raise InputError(f"Row {row + 1} has more text than an Excel cell holds. Choose CSV.")
                    if content:
                        sheet.write_string(row, column, content, text_format if row else header_format)
                elif isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                else:
                    sheet.write_number(row, column, float(value))
    return buffer.getvalue()

"""Tests for writing and reading XLSX files."""

import io

import numpy as np
import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from analysis.core.table import Table
from analysis.errors import InputError
from analysis.formats.spreadsheet import encode_xlsx
from tests.import_helpers import import_content

HEADER = ["unit", "01", "#"]
ROWS = [
    ["=1+1", " a <&> λ\n", "01"],
    [3, np.float64(0.1), True],
    [None, "", float("inf")],
    [np.int16(7), 1e-20],
]
EXPECTED_VALUES = [HEADER, ROWS[0], [3, 0.1, True], [None, None, "inf"], [7, 1e-20, None]]


def build_workbook(header, rows):
    return encode_xlsx(Table(header, rows))


def test_openpyxl_reads_values_and_formats():
    sheet = openpyxl.load_workbook(io.BytesIO(build_workbook(HEADER, ROWS))).active
    assert list(map(list, sheet.values)) == EXPECTED_VALUES
    assert (sheet["A2"].data_type, sheet["A2"].number_format, sheet["A3"].number_format) == (
        "s",
        "@",
        "General",
    )
    assert (sheet["B1"].font.b, sheet["B2"].font.b, sheet.freeze_panes) == (True, False, "B2")


def test_xml_unsafe_text_round_trips():
    texts = ["a\x01\rb", "_x0041_", "<r>a</r>"]
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(build_workbook(texts, [])))
    assert workbook.get_sheet_by_index(0, load_merged_cells=False).to_python() == [texts]


@pytest.mark.parametrize("row", [["x" * 32_768], [1] * 16_385])
def test_table_exceeding_excel_limits_is_rejected(row):
    with pytest.raises(InputError, match="Choose CSV"):
        build_workbook(HEADER, [row])


def test_offset_table_preserves_cell_locations():
    rows = [[], [None, None, "unit", "A", "B"], [None, None, "u1", "a", "b"], [None, None, "u2", "a", "a"]]
    assert [unit.place for unit in import_content(build_workbook([], rows)).collation.units] == [
        "row 4",
        "row 5",
    ]
    rows[1][4] = "A"
    with pytest.raises(InputError, match="column E: The siglum “A” is already that of column D"):
        import_content(build_workbook([], rows))

"""Tests for reading collation tables."""

import io

import pytest
import xlsxwriter

from analysis.errors import InputError
from analysis.formats.reader import read_files
from tests.import_helpers import import_content, read_cells

WORD_TABLE = "A,B,01\nin,in,in\nprincípio,princípio,\nerat,#LACUNA#,fuit\nverbum,verbum,verbum\n"
EXPECTED_CODES = {"P46": ["1", "1/2", "?"], "01": ["2", "1", "1"]}


def test_omission_and_lacuna_are_distinct():
    cells = read_cells(WORD_TABLE)
    assert cells["B"] == ["in", "princípio", "LACUNA", "verbum"]
    assert cells["01"] == ["in", "", "fuit", "verbum"]


@pytest.mark.parametrize(
    "text",
    [
        ",Mk.1.1,Mk.1.2,Mk.1.3\nP46,1,1/2,NA\n01,2,1,1\n",
        "id,weight,P46,01\nx,1,1,2\ny,2,1/2,1\nz,1,?,1\n",
        "witness,unit,reading\nP46,x,1\nP46,y,1\nP46,y,2\nP46,z,?\n01,x,2\n01,y,1\n01,z,1\n",
        "unit,reading,P46,01\nx,1,1,0\nx,2,0,1\ny,1,1,1\ny,2,1,0\nz,1,0,1\n",
    ],
)
def test_table_layouts_produce_identical_matrix(text):
    assert read_cells(text) == EXPECTED_CODES


def test_trailing_blanks_are_lacunae():
    text = "A,B,C\n" + "".join(f"w{i}x,w{i}x,{f'w{i}x' if i < 4 else ''}\n" for i in range(12))
    assert read_cells(text)["C"][4:] == ["LACUNA"] * 8
    assert read_cells(text, blank="omission")["C"][4:] == [""] * 8


@pytest.mark.parametrize(
    ("name", "answers", "expected_counts"),
    [
        ("tables/Cor.B.UBS4.csv", {}, (374, 40)),
        ("tables/Mark.UBS4.csv", {}, (267, 142)),
        ("tables/Mark-INTF-parallel-pericopes.csv", {}, (333, 503)),
        ("tables/bhl_2761.xlsx", {"rows": "varying", "blank": "omission"}, (25, 291)),
        ("tables/florilegium.csv", {"rows": "varying"}, (13, 58)),
        ("collations/Matthew-401.json", {"rows": "varying"}, (15, 114)),
        ("languages/ringe_screened_dataset.csv", {}, (24, 294)),
        ("languages/szetosinitic_values.csv", {}, (42, 21)),
        ("languages/iecor_cldf.zip", {}, (160, 170)),
    ],
)
def test_real_tables_have_expected_dimensions(shared_directory, name, answers, expected_counts):
    collation = read_files([shared_directory / "data" / name], answers).collation
    assert (
        sum(not witness.layer for witness in collation.witnesses),
        len(collation.units),
    ) == expected_counts


def test_agreement_is_limited_to_fragment_extent(shared_directory):
    collation = read_files([shared_directory / "data/tables/bhl_2761.xlsx"]).collation
    cells_a, cells_e = (collation.cells[:, collation.column_by_siglum[siglum]] for siglum in "AE")
    shared_mask = (cells_a >= 0) & (cells_e >= 0)
    assert ((cells_a == cells_e)[shared_mask].sum(), shared_mask.sum()) == (60, 94)


def test_oversized_sparse_sheet_is_rejected():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "A")
        sheet.write("XFD1048576", "x")
    with pytest.raises(InputError, match="limit"):
        import_content(buffer.getvalue())


def test_oversized_table_is_rejected_before_parsing(monkeypatch):
    text = "Title\nunit,A,B\n" + "".join(f"u{row},a,b\n" for row in range(6)) + "\nA footnote\n"
    monkeypatch.setattr("analysis.core.limits.MAX_UNITS", 6)
    assert len(import_content(text).collation.units) == 6
    monkeypatch.setattr("analysis.core.limits.MAX_UNITS", 5)
    monkeypatch.delattr("analysis.formats.table.build_grid")
    with pytest.raises(InputError, match="limit"):
        import_content(text)


def test_metadata_columns_are_position_independent():
    table_with_notes = "A,B,01,Remarks\n" + "".join(
        line + ",checked\n" for line in WORD_TABLE.splitlines()[1:]
    )
    assert read_cells(table_with_notes) == read_cells(WORD_TABLE)
    assert read_cells("01,P46,weight,feature,id\n2,1,1,x,c1\n1,1/2,2,y,c2\n1,?,1,z,c3\n") == EXPECTED_CODES


def test_weight_with_thousands_separator_is_rejected():
    with pytest.raises(InputError, match="row 2: “1,000” is not a weight"):
        import_content("unit;weight;A;B\nx;1,000;1;2\n")


def test_fractional_presence_is_ambiguous():
    text = "unit,reading,P46,01\nx,1,1.0,0.0\nx,2,0.0,1.0\ny,1,0.5,1.0\ny,2,0.5,0.0\nz,1,0.0,1.0\n"
    assert read_cells(text) == EXPECTED_CODES


def test_rows_named_by_unit_and_wording_are_regrouped():
    text = ',A,B,C\n"v1, in via",1,0,1\n"v1, in vita",0,1,0\n"v2, est",1,1,0\n"v2, ",0,0,1\n'
    assert read_cells(text, layout="columns")["B"] == ["in vita", "est"]
    assert read_cells(text, layout="columns")["C"] == ["in via", ""]

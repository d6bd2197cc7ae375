"""Tests for conventions in manually typed tables, in CSV and in each workbook format."""

import csv
import io
import json
from xml.sax.saxutils import escape

import pytest
import xlsxwriter
import xlwt

from analysis.errors import InputError
from analysis.formats.export import export_collation
from analysis.formats.import_types import AmbiguousInputError
from tests.import_helpers import build_zip, import_content, read_cells

WORD_ROWS = [["A", "B", "01"], ["in", "in", "in"], ["λόγος", "λόγος", ""], ["erat", "#LACUNA#", "fuit"]]
EXPECTED_CELLS = {"A": ["in", "λόγος", "erat"], "B": ["in", "λόγος", "LACUNA"], "01": ["in", "", "fuit"]}


@pytest.mark.parametrize(
    ("text", "witness_count"),
    [
        ("A,B|in,in|erat,fuit", 2),
        ("A,B,C|in,in,in", 3),
        ("A,B|erat,fuit|deus,dominus", 2),
        (",A,B|1,erat,fuit|2,deus,dominus|3,et,ac", 2),
        (",A,B,C,D,E,F|1,a,a,b,b,a,a|2,a,b,b,a,a,c", 6),
        (",Paris,London,Rome,Oxford|erat,1,1,2,2|deus,1,2,1,2|verbum,1,1,1,2", 4),
        (",Paris,London,Rome,Oxford|12,1,1,2,2|15,1,2,1,2|31,1,1,1,2", 4),
        (",1,2,3,4|1:1,a,a,b,b|1:2,a,b,a,b|1:5,a,a,a,b", 4),
        (",33,1739,1881,2464|2,a,a,b,b|5,a,b,a,b|9,a,a,a,b", 4),
        (",A,B,C,D|a,1,1,2,2|b,1,2,1,2|c,1,1,1,2", 4),
        ("א,ב,ג|בראשית,בראשית,ברשית|ברא,ברא,ברא", 3),
        ("פסוק,לנינגרד,חלב,ששון,קהיר|1,א,א,ב,ב|2,א,ב,א,ב|3,א,א,א,ב", 4),
        (",English,German,Dutch,French|hand,1,1,1,2|dog,1,2,2,3|water,1,1,1,2", 4),
        (",English,German,Dutch,French|hand,hand,Hand,hand,main|dog,dog,Hund,hond,chien", 4),
        ("Lieu,Vat,Par,Lond,Ox|l. 3,a,a,b,b|l. 7,a,b,a,b|l. 9,a,a,a,b", 4),
        ("A,B,C,D|a,b,c,a|b,a,a,b", 4),
        ("V,A,B,C|1,1,1,2|2,1,2,1|3,2,1,1|4,1,2,2", 3),
        ("33,1739,1881|1,1,2|1,2,1|2,1,1", 3),
        (",P1,P2,P3,P4|C1,a,a,b,b|C2,a,b,a,b", 4),
        (",α,β,γ,δ|I,a,a,b,b|II,a,b,a,b|III,a,a,a,b", 4),
        ("Witness,A,B,C,D|1.1,a,a,b,b|1.2,a,b,a,b|1.3,a,a,a,b", 4),
        ("Reading,A,B,C|1,in,in,in|2,erat,fuit,erat|3,deus,deus,dominus", 3),
        ("Unit/MS,A,B,C,D|1,a,a,b,b|2,a,b,a,b", 4),
        ("Vaticanus,Parisinus,Laurentianus|erat,fuit,erat|deus,deus,dominus", 3),
        ("Verse,A,B,C|1,in,in,in|1,erat,fuit,erat|2,deus,deus,dominus", 3),
        ("A,B,C|in,in,na|erat,NA,erat|Om.,OM,et|et,om,et|deus,deus,lac", 3),
    ],
)
def test_transposed_table_produces_identical_cells(text, witness_count):
    rows = list(csv.reader(text.split("|")))
    expected_cells = read_cells("\n".join(map(",".join, rows)))
    assert list(expected_cells) == rows[0][-witness_count:]
    assert {len(column) for column in expected_cells.values()} == {len(rows) - 1}
    assert read_cells("".join(";".join(row) + ";;\n" for row in zip(*rows, strict=True))) == expected_cells


@pytest.mark.parametrize(
    "text",
    [
        "Collation,May 2024\nA,B,C\nerat,fuit,erat\net,et,om.\ndei,deo,deo\n",
        ",,A,B,C\n1,1,erat,fuit,erat\n1,2,et,et,om.\n2,1,dei,deo,deo\n",
        ",A,B,C\n,Paris,Rome,Bern\n1,erat,fuit,erat\n2,et,et,om.\n3,dei,deo,deo\n",
        ",A,B,C\nDate,1100,1200,1200\n1,erat,fuit,erat\n2,et,et,om.\n3,dei,deo,deo\n",
        "Line,A,B,C,Translation,Note\n1,erat,fuit,erat,was,\n2,et,et,om.,and,sic\n3,dei,deo,deo,God,\n",
        "| A | B | C |\n|---|---|---|\n| erat | fuit | erat |\n| et | et | om. |\n| dei | deo | deo |\n",
        "Line,Lemma,A,B,C\n1,erat,,fuit,\n2,et,,,om.\n3,deo,dei,,\n",
        "Line,A,B,C\n1,erat,fuit,\n2,et,,om\n3,dei,deo,deo\n",
        "Line,A,B,C\n1,erat,fuit,=\n2,et,=,om.\n3,dei,deo,deo\n",
        "Line,Lemma,Reading,Witnesses\n1,erat,fuit,B\n1,et,om.,C\n2,deo,dei,A\n",
        'unit,reading,MSS\n1,erat,"A, C"\n1,fuit,B\n2,et,A B\n2,om.,C\n3,dei,A\n3,deo,B;C\n',
    ],
)
def test_table_conventions_produce_identical_matrix(text):
    assert read_cells(text) == {
        "A": ["erat", "et", "dei"],
        "B": ["fuit", "et", "deo"],
        "C": ["erat", "", "deo"],
    }


def test_ambiguous_orientation_is_reported():
    assert "either way" in str(import_content(",A,B,C\nD,a,a,b\nE,a,b,b\nF,b,a,b\n").notices)


def test_codes_are_case_insensitive():
    text = ",A,B,C\n1,a,A,b\n2,na,Na,B\n"
    assert read_cells(text) == {"A": ["a", "?"], "B": ["a", "?"], "C": ["b", "b"]}
    assert read_cells(text, case="different")["B"][0] == "A"


def test_ambiguous_markers_are_text_only_if_unanimous():
    text = "A,B,C\nerat,om,-\net,,lac\n"
    assert list(read_cells(text).values()) == [["erat", "et"], ["", ""], ["", "LACUNA"]]
    assert read_cells(text + "lac,lac,lac\n")["C"][1:] == ["lac", "lac"]


def test_bidi_control_characters_are_ignored():
    assert len(import_content("א,ב,ג\n\u200fברא,ברא,ברא\u200e\nאת,את,ואת\n").collation.units[0].readings) == 1


def test_duplicate_siglum_error_includes_layout_question():
    with pytest.raises(AmbiguousInputError, match="column D: The siglum “A” is already") as exc_info:
        import_content(",A,B,A\n1,a,a,b\n2,a,b,b\n")
    assert [(question.key, question.chosen) for question in exc_info.value.questions] == [
        ("layout", "columns")
    ]


def build_xlsx(sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate(rows):
                sheet.write_row(row_index, 0, row)
    return buffer.getvalue()


def build_ods(sheets):
    def render_cell(text):
        content = f' office:value-type="string"><text:p>{escape(text)}</text:p></table:table-cell>'
        return "<table:table-cell" + (content if text else "/>")

    # LibreOffice pads every row to the width of the sheet.
    row_suffix = '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(render_cell, row))}{row_suffix}" for row in rows)
        + "</table:table>"
        for name, rows in sheets.items()
    )
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    return build_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {namespaces}>{body}</office:document-content>",
        }
    )


def build_xls(sheets):
    buffer, workbook = io.BytesIO(), xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name)
        for row_index, row in enumerate(rows):
            for column, text in enumerate(row):
                sheet.write(row_index, column, text)
    workbook.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("build_workbook", [build_xlsx, build_xls, build_ods])
def test_collation_sheet_is_detected(build_workbook):
    sigla = [["Siglum", "Library"], ["A", "Paris"], ["B", "Rome"], ["01", "London"]]
    content = build_workbook(
        {"Title": [["John 1"]], "Sigla": sigla, "Text": [["Collated in May"], [""], *WORD_ROWS]}
    )
    assert read_cells(content) == EXPECTED_CELLS
    assert import_content(content).questions[0].chosen == "Text"


@pytest.mark.parametrize("build_workbook", [build_xlsx, build_xls, build_ods])
def test_truncated_workbook_is_rejected(build_workbook):
    content = build_workbook({"Text": WORD_ROWS})
    for length in range(50, len(content) // 2, 211):
        with pytest.raises(InputError, match="damaged"):
            import_content(content[:length])


def build_stemmaweb_json(columns):
    def build_token(text):
        return {"t": text, "is_lacuna": text == "#LACUNA#"} if text else None

    entries = [{"witness": siglum, "tokens": list(map(build_token, words))} for siglum, *words in columns]
    return json.dumps({"alignment": entries})


def test_stemmaweb_json_has_lacunae_omissions_and_layers():
    content = build_stemmaweb_json([*zip(*WORD_ROWS, strict=True), ("A (a.c.)", "in", "λόγος", "est")])
    assert read_cells(content) == EXPECTED_CELLS | {"A (a.c.)": ["in", "λόγος", "est"]}
    assert import_content(content).collation.witnesses[3][:4] == ("A (a.c.)", "A", "a.c.", True)


def test_nul_and_surrogates_are_replaced():
    assert read_cells(build_stemmaweb_json([("A\0", "x\ud800"), ("B", "y")])) == {"A�": ["x�"], "B": ["y"]}


def test_comma_separated_codes_are_multiple_readings():
    table = 'Meaning,English,German,French\nhand,1,1,"1,0"\ndog,"1, 2",1;2,2\n'
    assert read_cells(table) == {"English": ["1", "1/2"], "German": ["1", "1/2"], "French": ["1", "2"]}


def test_page_and_folio_columns_are_not_witnesses():
    table = "No.,Page,Folio,A,B,C\n1,3,1r,et,ac,et\n2,3,1r,non,non,nec\n3,4,1v,est,sit,sit\n"
    collation = import_content(table).collation
    assert collation.sigla == ("A", "B", "C")
    assert collation.units[2].note == "4 1v"


def test_line_numbers_are_forward_filled():
    table = "Line,A,B,C\n7,et,ac,et\n,non,(om.),[deest]\n2,est,sit,sit\n"
    assert [unit.name for unit in import_content(table).collation.units] == ["7", "7", "2"]
    assert [cells[1] for cells in read_cells(table).values()] == ["non", "", "LACUNA"]


def test_print_style_apparatus_is_parsed():
    table = (
        'Locus,Reading,Witnesses\n1.1,arma,"A, B"\n,armo,C D\n1.2,cano,ABC\n,om.,D\n1.3,quae,cett.\n,qui,A\n'
    )
    assert read_cells(table) == {
        "A": ["arma", "cano", "qui"],
        "B": ["arma", "cano", "quae"],
        "C": ["armo", "cano", "quae"],
        "D": ["armo", "", "quae"],
    }
    assert "ABC" in read_cells(table, letters="one")


def test_wordlist_uses_cognate_column():
    table = "Language,Concept,Form,Cognate\nEnglish,hand,hand,1\nGerman,hand,Hand,1\nFrench,hand,main,2\n"
    assert read_cells(table) == {"English": ["1"], "German": ["1"], "French": ["2"]}


def test_polymorphism_survives_csv_round_trip():
    table = "unit,A,B,C\nu1,1/2,1,2\nu2,1,1,2\n"
    collation = import_content(table, kind="languages").collation
    for candidate in (collation, import_content(export_collation(collation, "csv")).collation):
        assert candidate.kind == "languages"
        assert candidate.units[0].readings[candidate.cells[0, 0]].types == ("polymorphic",)

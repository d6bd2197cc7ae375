"""Tests for format detection, multi-file imports, CollateX JSON and CLDF."""

import contextlib
import json

import pytest

from analysis.errors import InputError
from tests.import_helpers import build_zip, import_content, read_cells

SEGMENTS = [
    [[{"t": "In", "n": "in"}], [{"t": "in"}]],
    [[{"t": "via"}], []],
    [[{"t": "est"}], [{"t": "erat"}]],
]
COLLATEX_JAVA_JSON = json.dumps({"witnesses": ["A", "B"], "table": SEGMENTS})


def test_collatex_accepts_both_orientations():
    transposed_table = [[cell or None for cell in row] for row in zip(*SEGMENTS, strict=True)]
    expected = {"A": ["in", "via", "est"], "B": ["in", "", "erat"]}
    assert (
        read_cells(COLLATEX_JAVA_JSON)
        == read_cells(json.dumps({"witnesses": ["A", "B"], "table": transposed_table}))
        == expected
    )
    assert read_cells(COLLATEX_JAVA_JSON, form="written")["A"][0] == "In"
    assert read_cells("A,in,via,est,nunc\nB,in,,erat,nunc\nC,in,via,est,nunc\n")["B"] == [
        "in",
        "",
        "erat",
        "nunc",
    ]


def test_cldf_synonyms_are_polymorphic():
    forms = "ID,Language_ID,Parameter_ID,Form\n1,en,dog,dog\n2,en,dog,hound\n3,de,dog,Hund\n"
    cognates = "ID,Form_ID,Cognateset_ID\n1,1,7\n2,2,8\n3,3,8\n"
    assert read_cells(build_zip({"forms.csv": forms, "cognates.csv": cognates})) == {
        "en": ["7/8"],
        "de": ["hound"],
    }


def test_files_merge_by_siglum_in_natural_order():
    files = {"v10.csv": "unit,B,C\ny,3,4\n", "v9.csv": "unit,A,B\nx,1,2\n", "README": "Notes"}
    assert read_cells(build_zip(files)) == {"A": ["1", "NOT_CITED"], "B": ["2", "3"], "C": ["NOT_CITED", "4"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "PDF"),
        (b"\x89PNG\r\n", "image"),
        ("((A,B),C);", "tree"),
        ("digraph stemma {\n" + "  a -> b;\n    " * 40 + "}", "tree"),
        (build_zip({"[Content_Types].xml": ""}), "word-processor"),
        (build_zip({"a.csv": "A,B"})[:-9], "cut short"),
        ("2001 5\n", "limit"),
        ("unit,A,B\nx,1,2\ny,1,2\nz,1", "cut short"),
    ],
    ids=range(9),
)
def test_errors_report_filename_and_cause(content, cause):
    with pytest.raises(InputError, match=f"^sample.*{cause}"):
        import_content(content)


@pytest.mark.parametrize("answers", [{"form": "other"}, {"from": "written"}])
def test_invalid_answers_are_rejected(answers):
    with pytest.raises(InputError, match="form"):
        import_content(COLLATEX_JAVA_JSON, **answers)


@pytest.mark.parametrize(
    "text",
    [
        COLLATEX_JAVA_JSON,
        "#NEXUS\nbegin data; dimensions ntax=2 nchar=2; matrix\n'A' 0(01)\nB 11;end;",
        'Title\n\nunit,weight,A,B\nx,1,"a b",a\ny,2,c,c\n',
        "2 2\nA 01\nB 11\n",
    ],
)
def test_truncated_file_is_rejected_or_preserves_sigla(text):
    for length in range(len(text)):
        with contextlib.suppress(InputError):
            assert set(read_cells(text[:length])) <= {"A", "B"} or text.startswith("Title")

"""Regression tests for failures caused by corrupt or oversized input."""

import io
import zipfile
from random import Random

import pytest

from analysis.agreement.counts_file import read_counts
from analysis.errors import InputError
from analysis.framework.reproduction import reproduce_result
from analysis.model.matrix import apply_selection
from analysis.trees.proposed.parser import parse_stemma
from tests.fuzzing.properties import check_collation
from tests.fuzzing.runner import limit_resources
from tests.fuzzing.samples import SEEDS
from tests.fuzzing.test_text_input import build_constraint_checker, build_result_zip
from tests.import_helpers import build_zip, import_content, read_cells
from tests.xml_samples import build_tei_document


def build_app_document(inner_markup):
    return build_tei_document(f'<app><rdg wit="A B">in</rdg>{inner_markup}</app>')


def build_native_document(inner_markup):
    return build_app_document(inner_markup).replace(
        "<TEI ", '<TEI xmlns:st="urn:stemmarium:tei:1" st:kind="text" '
    )


def repeat_template(template, count):
    return "".join(template.format(n=index, next=index + 1) for index in range(count))


def build_nexus(format_options, matrix, ntax=2, nchar=1):
    return (
        f"#NEXUS begin data; dimensions ntax={ntax} nchar={nchar}; format {format_options}; "
        f"matrix {matrix}; end;"
    )


def transform_zip_member(content, name, transform):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {member: archive.read(member) for member in archive.namelist()}
    return build_zip(files | {name: transform(files[name])})


def build_workbook(rows):
    markup = f"<worksheet><sheetData>{rows}</sheetData></worksheet>".encode()
    return transform_zip_member(SEEDS["own.xlsx"], "xl/worksheets/sheet1.xml", lambda _: markup)


def build_bzip2_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", SEEDS["words.csv"])
    return buffer.getvalue()


ACCEPTED_CASES = {
    "many witDetail elements": (
        build_app_document(
            '<rdg n="b" wit="C D">et</rdg>' + '<witDetail wit="D" target="b">a.c.</witDetail>' * 60
        ),
        {"C": ["et"], "D (a.c.)": ["et"]},
    ),
    "invisible character in siglum": (
        build_app_document('<rdg wit="C\u200f D\xad">et</rdg>'),
        {"C": ["et"], "D": ["et"]},
    ),
    "many graphs": (build_app_document("<note><fs><f/></fs><graph/></note>" * 3000), {"A": ["in"]}),
    "many subreadings": (
        build_app_document(repeat_template('<rdg>m{n}</rdg><rdg type="orthographic">s{n}</rdg>', 600)),
        {"A": ["in"]},
    ),
    "deeply nested markup": (
        build_app_document(f'<rdg wit="C">{"<hi>" * 248}et{"</hi>" * 248}</rdg>'),
        {"C": ["et"]},
    ),
    "unlabelled reading in native TEI": (
        build_native_document('<rdg wit="C">et</rdg>'),
        {"C": ["et"]},
    ),
    "single-line matrix": (
        build_nexus("", repeat_template("t{n} " + "0" * 100 + " ", 2000), 2000, 100),
        {"t7": ["0"] * 100},
    ),
    "state named om. and empty state": (build_nexus("tokens", "A om.\nB ''"), {"A": ["om."], "B": [""]}),
    "oversized symbol range": (
        build_nexus('symbols="' + "0~\U0010ffff" * 500 + '"', "A 0\nB 1"),
        {"B": ["1"]},
    ),
    "unclosed state set": ("unit,A,B\n1,in,in\n2,in,{" + "a | " * 30_000, {"A": ["in", "in"]}),
}


@pytest.mark.parametrize("name", ACCEPTED_CASES)
def test_edge_case_file_is_parsed_within_limits(name):
    content, expected = ACCEPTED_CASES[name]
    with limit_resources(0):
        collation = import_content(content).collation
    assert expected.items() <= read_cells(content).items()
    check_collation(collation, Random(0))


REJECTED_CASES = {
    "unknown target": (
        build_native_document('<witDetail n="x" target="a q" wit="C"/>'),
        "“q” is not a reading",
    ),
    "too many readings": (build_app_document("<rdg/>" * 10_001), "more than 10,000 readings"),
    "too many overlapping anchors": (
        build_tei_document('<app to="#e"><rdg wit="A">x</rdg></app>in ' * 3000 + '<anchor xml:id="e"/>'),
        "cover the same words",
    ),
    "weight overflow": ("unit,weight,A,B\n1,1e308,a,b\n", "is not a weight"),
    "empty siglum": (build_nexus("transpose; taxlabels A ''", "c 01"), "siglum of a witness is empty"),
    "overlong character number": (
        build_nexus(f"; charstatelabels {'0' * 17}1{'0' * 5000} x", "A 0 B 1"),
        "character's number",
    ),
    "too many sets": (
        build_nexus("", f"A {'0' * 9000}", 1, 9000)
        + f"begin sets; {repeat_template('wtset w{n} = 2: 1;', 3000)} end;",
        "larger sets",
    ),
    "NUL in filename": (
        transform_zip_member(
            SEEDS["cldf"], "metadata.json", lambda text: text.replace(b"forms.csv", b"\\u0000")
        ),
        "needs \ufffd too",
    ),
    "unsupported compression method": (build_bzip2_zip(), "unusual method"),
    "out-of-order cell in last row": (
        build_workbook(
            "<row><c r='A1048576'><v>1</v></c></row>" + '<row><c r="ZZ1"><v>1</v></c></row>' * 100
        ),
        "stray cells",
    ),
    "cells without references": (
        build_workbook(f"<row>{'<c><v>1</v></c>' * 9000}</row>" + "<row><c><v>1</v></c></row>" * 9000),
        "stray cells",
    ),
    "oversized space count": (
        transform_zip_member(
            SEEDS["ods"], "content.xml", lambda text: text.replace(b'c="2"', b'c="2000000000"')
        ),
        "spaces",
    ),
}


@pytest.mark.parametrize("name", REJECTED_CASES)
def test_invalid_file_is_rejected_within_limits(name):
    content, cause = REJECTED_CASES[name]
    with limit_resources(0), pytest.raises(InputError, match=f"^sample.*{cause}"):
        import_content(content)


def test_nested_ambiguities_resolve_within_limits():
    chain = repeat_template(
        '<witDetail n="x{n}" target="x{next} y{next}"/><witDetail n="y{n}" target="x{next}"/>', 60
    )
    content = build_native_document(
        f'<witDetail n="z" target="x0" wit="C"/>{chain}<rdg n="x60"/><rdg n="y60"/>'
    )
    with limit_resources(0):
        assert apply_selection(import_content(content).collation).candidates == {(0, 2): (122, 123)}


def test_dot_identifiers_are_not_split():
    nodes = parse_stemma(
        "digraph { a -> 01C2; a -> {L60-1, 1.5x}; a -> 0 [label=<<b>x</b>>] // end\n};"
    ).nodes
    assert [node.names[0] for node in nodes] == ["a", "01C2", "L60-1", "1.5x", "0"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("digraph { a -> b } digraph { c -> d }", "one stemma at a time"),
        *((f"digraph {{ a -> {name} }}", "not valid DOT") for name in ('"%1"', '""', "<b>")),
        (
            f"digraph {{ {{ {repeat_template('a{n} ', 2000)} }} -> {{ {repeat_template('b{n} ', 2000)} }} }}",
            "10,000 lines",
        ),
        ("\n" * 100_000 + "x", "neither Newick"),
        ("(" + "“," * 20_000 + ")", "the limit is 4,000"),
    ],
    ids=range(7),
)
def test_invalid_stemma_is_rejected_within_limits(text, cause):
    with limit_resources(0), pytest.raises(InputError, match=cause):
        parse_stemma(text)


def test_long_text_input_is_parsed_within_limits():
    with limit_resources(0):
        assert read_counts("word " * 50_000 + "1:3 23 6\n") == [[23, 6]]
        build_constraint_checker("force")("A, D" + ";" + " " * 50_000)


def test_deeply_nested_result_is_rejected():
    with pytest.raises(InputError, match="damaged"):
        reproduce_result(transform_zip_member(build_result_zip(), "result.json", lambda _: b"[" * 100_000))

"""Tests for the TEI conventions of classical editions."""

import pytest

from analysis.errors import InputError
from analysis.formats.tei.endpoints import expand_shorthand, expand_transposition
from tests.xml_samples import build_tei_document, format_notices, get_witness_texts, read_xml

NEGATIVE_APPARATUS = build_tei_document(
    '<l n="1"><app><lem>dura</lem><rdg wit="#A">iura</rdg><rdg source="#Ed">signa</rdg>\n'
    "</app>\n"
    '<app><rdg wit="#B">om.</rdg><lem wit="#C">hac</lem></app><app><note>No variant.</note></app></l>'
)


def test_uncited_witnesses_default_to_lemma():
    result = read_xml(NEGATIVE_APPARATUS)
    assert get_witness_texts(result) == {"A": ["iura", "NOT_CITED"], "B": ["dura", ""], "C": ["dura", "hac"]}
    assert result.collation.units[0].readings[2].types == ("conjecture",)
    assert list(result.collation.row_by_key) == ["1 dura", "1 hac"]
    assert [question.key for question in result.questions] == ["unnamed", "uncited"]
    assert "line 4: An app without a variant reading" in format_notices(result)


def test_answers_override_uncited_policy():
    assert get_witness_texts(read_xml(NEGATIVE_APPARATUS, unnamed="lemma"))["A"] == ["iura", "hac"]
    assert get_witness_texts(read_xml(NEGATIVE_APPARATUS, unnamed="missing"))["C"] == ["NOT_CITED", "hac"]
    assert get_witness_texts(read_xml(NEGATIVE_APPARATUS, uncited="lemma"))["D"] == ["dura", "NOT_CITED"]


def test_nested_app_includes_only_enclosing_reading_witnesses():
    body = '<app><lem>a <app><lem>b</lem><rdg wit="#B">c</rdg></app></lem><rdg wit="#C"/></app>'
    result = read_xml(build_tei_document(body + '<app><lem>d</lem><rdg wit="#A">e</rdg></app>'))
    assert get_witness_texts(result) == {
        "A": ["a b", "b", "e"],
        "B": ["a b", "c", "d"],
        "C": ["", "OVERLAP", "d"],
    }


def test_markers_define_witness_extent():
    entry = '<app><lem>x</lem><rdg wit="#A">y</rdg></app>'
    result = read_xml(
        build_tei_document(f"""{entry}<app><rdg wit="#B"><witStart/></rdg></app>
        <app><lem>x</lem><rdg wit="#C">z<lacunaStart/></rdg></app>{entry}
        <app><rdg wit="#C"><lacunaEnd/></rdg><rdg wit="#B"><witEnd/></rdg></app>{entry}""")
    )
    assert get_witness_texts(result)["B"] == ["LACUNA", "x", "x", "LACUNA"]
    assert get_witness_texts(result)["C"] == ["x", "z", "LACUNA", "x"]


def test_direct_citation_overrides_group_citation():
    witness_markup = (
        '<listWit xml:id="g"><witness xml:id="A"/><witness xml:id="B"/></listWit><witness xml:id="C"/>'
    )
    result = read_xml(
        build_tei_document('<app><rdg wit="#B #C">x</rdg><rdg wit="#g">y</rdg></app>', witness_markup)
    )
    assert get_witness_texts(result) == {"A": ["y"], "B": ["x"], "C": ["x"]}


def test_possible_family_members_do_not_default_to_lemma():
    witness_markup = (
        '<witness xml:id="A"/><witness xml:id="B"/><witness xml:id="Ω">consensus of A and B</witness>'
    )
    body = '<app><lem>x</lem><rdg wit="#Ω">y</rdg></app><app><lem>x</lem><rdg wit="#A #B">y</rdg></app>'
    assert get_witness_texts(read_xml(build_tei_document(body, witness_markup)))["A"] == ["NOT_CITED", "y"]
    result = read_xml(build_tei_document(body, witness_markup), families="witnesses")
    assert get_witness_texts(result)["A"] == ["x", "y"]


def test_answers_define_group_members():
    witness_markup = "".join(f'<witness xml:id="{siglum}"/>' for siglum in "ABCDΩ")
    body = """<app><lem>x</lem><rdg wit="#Ω">y</rdg><rdg wit="#B">z</rdg></app>
    <app><lem>x</lem><rdg wit="#λ">y</rdg><rdg wit="#D">z</rdg></app>"""
    content = build_tei_document(body, witness_markup)
    assert {"group:Ω", "group:λ"} <= {question.key for question in read_xml(content).questions}
    grouped_result = read_xml(content, **{"group:Ω": "λ, C", "group:λ": "A B"})
    assert get_witness_texts(grouped_result) == {
        "A": ["y", "y"],
        "B": ["z", "y"],
        "C": ["y", "x"],
        "D": ["x", "z"],
    }
    for members, cause in (("A Q", "no witness “Q”"), ("A Ω", "member of itself")):
        with pytest.raises(InputError, match=cause):
            read_xml(content, **{"group:Ω": members})


@pytest.mark.parametrize(
    ("shorthand", "expected"),
    [
        ("post d transp.", "c d x"),
        ("ante b transp.", "x b"),
        ("transp. post a", "x b"),
        ("post e transp.", None),
    ],
)
def test_transposition_expands_when_position_is_unique(shorthand, expected):
    assert expand_transposition(shorthand, "x", "e a b,", "c d. e") == expected


def test_lemma_excludes_chapter_number():
    result = read_xml("""<TEI><p><app to="#w0"><rdg wit="#A">Finis</rdg></app><hi>1</hi><milestone n="1"
    unit="chapter"/>Incipit<anchor xml:id="w0"/></p></TEI>""")
    assert result.collation.units[0].lemma == "Incipit"


def test_layers_are_parsed_from_type_and_wit_detail():
    result = read_xml(
        build_tei_document("""<app><rdg wit="#A">x</rdg><rdg wit="#B" type="a.c.">x</rdg>
        <rdg wit="#B">y</rdg></app>
        <app><lem>x</lem><rdg xml:id="r" wit="#A #B">y</rdg>
        <witDetail target="r" wit="#B">a.c.</witDetail></app>
        <app><rdg wit="#A">x</rdg><rdg wit="#B" type="ac">y</rdg><rdg wit="#B" type="p.c.">z</rdg></app>""")
    )
    assert get_witness_texts(result)["B"] == ["y", "x", "z"]
    assert get_witness_texts(result)["B (a.c.)"] == ["x", "y", "y"]
    assert len(result.collation.units[0].readings) == 2


def test_readings_inherit_group_type_and_witnesses():
    result = read_xml(
        build_tei_document("""<app><rdgGrp type="orthographic"><lem wit="#A">caelum</lem>
        <rdg wit="#B">celum</rdg></rdgGrp>
        <rdgGrp wit="#C"><rdg>solum</rdg></rdgGrp><rdg wit="#D" type="illegible"/></app>""")
    )
    assert result.collation.units[0].readings[1][2:4] == (("orthographic",), "a")
    assert get_witness_texts(result) == {"A": ["caelum"], "B": ["celum"], "C": ["solum"], "D": ["ILLEGIBLE"]}


def test_classical_text_editor_anchors_are_resolved():
    result = read_xml("""<!DOCTYPE TEI SYSTEM "tei.dtd"><TEI><listWit>
    <witness xml:id="M1"><abbr><hi>A</hi></abbr></witness><witness xml:id="M2"><abbr>B</abbr></witness>
    </listWit>
    <p><app type="a1" to="#w2"><rdg wit="#M1"> </rdg></app>arma <note>Verg.</note>
    <app type="a1" to="#w2"><rdg wit="#M2">et <hi>praem.</hi></rdg></app>vi&#173;rum,<anchor xml:id="w2"/>
    <app type="a1" to="#w3"><rdg wit="#M2">post qui transp.</rdg></app>cano<anchor xml:id="w3"/></p></TEI>""")
    assert get_witness_texts(result) == {
        "A": ["", "OVERLAP", "cano"],
        "B": ["arma virum", "et virum", "post qui transp."],
    }
    assert "could not be spelled out" in format_notices(result)


@pytest.mark.parametrize(
    ("shorthand", "lemma", "expected"),
    [
        ("x add.", "a b", "a b x"),
        ("praem. x", "a", "x a"),
        ("inv.", "a b", "b a"),
        ("inv.", "a b c", None),
        ("iter.", "a", "a a"),
        ("x ... y", "a b c d", "x b c y"),
    ],
)
def test_shorthand_expands_against_lemma(shorthand, lemma, expected):
    assert expand_shorthand(shorthand, lemma) == expected


def test_collatex_uncited_witness_is_omission():
    result = read_xml("""<cx:apparatus xmlns:cx="http://interedition.eu/collatex/ns/1.0">the
    <app><rdg wit="#A">big </rdg><rdg wit="#MS 2">big</rdg></app> cat <app><rdg wit="#B">sat</rdg></app>
    </cx:apparatus>""")
    assert get_witness_texts(result) == {"A": ["big", ""], "B": ["", "sat"], "MS 2": ["big", ""]}

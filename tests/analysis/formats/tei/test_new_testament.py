"""Tests for the open-cbgm, teiphy, ECM and ITSEE dialects of TEI."""

from analysis.model.collation import Arc, LocalStemma, Reading, Witness
from tests.xml_samples import build_tei_document, format_notices, get_witness_texts, read_xml

OPEN_CBGM_DOCUMENT = build_tei_document(
    """<div type="book" n="B25"><div type="chapter" n="B25K1"><app n="B25K1V1U2">
    <rdg n="a" wit="01* 5">λογος</rdg>
    <rdg n="b" wit="A 5 99"/><rdg n="af" type="defective" wit="01C">λογς</rdg>
    <rdg n="a2" type="split" wit="6V">λογος</rdg><rdg n="c">νομος</rdg>
    <witDetail n="zw-a/b" type="ambiguous" target="a b" wit="7"/><rdg n="zz" wit="8"/>
    <note><label>3Jo 1:1/2</label><fs><f name="connectivity"><numeric value="5"/></f></fs>
    <graph><node n="a"/><node n="b"/><node n="af"/><node n="a2"/><node n="x"/>
    <arc from="b" to="a"><label>0.5</label></arc><arc from="a" to="af"/></graph></note></app></div></div>""",
    '<witness n="A"/><witness n="01"><origDate notBefore="300" notAfter="0399-12"/></witness>'
    + "".join(f'<witness n="{siglum}"/>' for siglum in "56789"),
)


def test_open_cbgm_preserves_readings_and_nodes():
    (unit,) = read_xml(OPEN_CBGM_DOCUMENT).collation.units
    assert (unit.key, unit.name, unit.section, unit.place) == ("B25K1V1U2", "3Jo 1:1/2", "3Jo 1", "line 2")
    assert unit.readings == (
        Reading("a", "λογος"),
        Reading("b", ""),
        Reading("af", "λογς", ("defective",), "a"),
        Reading("a2", "λογος", ("split",), "a"),
        Reading("c", "νομος"),
        Reading("zw-a/b", None, ("ambiguous",), candidates=("a", "b")),
        Reading("a+b", None, ("repeated",), candidates=("a", "b")),
    )
    assert unit.stemma == LocalStemma(
        ("a", "b", "af", "a2", "x"), (Arc("b", "a", 0.5), Arc("a", "af")), "b", 5
    )
    assert unit.cited_as == (("01", "01*"), ("6", "6V"))


def test_irregular_sigla_are_reported():
    result = read_xml(OPEN_CBGM_DOCUMENT)
    witnesses = {witness.siglum: witness for witness in result.collation.witnesses}
    assert witnesses["01"] == Witness("01", not_before=300, not_after=399)
    assert witnesses["01C"] == Witness("01C", "01", "C", layer=True)
    assert not witnesses["99"].declared
    assert "9" not in witnesses
    assert get_witness_texts(result)["8"] == ["LACUNA"]
    for expected in ("line 2: 5 is cited for readings a and b", "and kept: 99", "left out: 9"):
        assert expected in format_notices(result)


def test_teiphy_dialect_is_parsed():
    result = read_xml(
        build_tei_document("""<interpGrp type="weight"><interp xml:id="Sense"><certainty degree="4"/></interp>
        </interpGrp>
        <app xml:id="U1" ana="#Sense"><lem><w>εν</w><w>τω</w></lem><rdg n="1" wit="A"><w>εν</w><w>τω</w></rdg>
        <rdg n="2"><w>ε<unclear>κ</unclear></w></rdg><rdg n="2-o1" type="orthographic" wit="B"><w>εξ</w></rdg>
        <witDetail type="overlap" target="U0" wit="C"/></app>
        <app xml:id="U2"><lem/><rdg n="1" wit="A B"/><witDetail type="lac" wit="D"/></app>""")
    )
    unit = result.collation.units[0]
    assert (unit.lemma, unit.weight, unit.types) == ("εν τω", 4, ("Sense",))
    assert [(reading.text, reading.parent) for reading in unit.readings] == [
        ("εν τω", None),
        ("εκ̣", None),
        ("εξ", "2"),
    ]
    assert get_witness_texts(result)["C"] == ["OVERLAP", "NOT_CITED"]
    assert get_witness_texts(result)["D"] == ["NOT_CITED", "LACUNA"]


def test_ecm_labels_imply_reading_types():
    result = read_xml(
        build_tei_document("""<app><rdg n="a" wit="A">x</rdg><rdg n="b">y</rdg><rdg n="ao" wit="B">ks</rdg>
        <rdg n="zw-a_o/b_f" wit="C"/><rdg n="zu" wit="D"/></app>""")
    )
    assert result.collation.units[0].readings[2] == Reading("ao", "ks", ("orthographic",), "a")
    assert get_witness_texts(result) == {"A": ["x"], "B": ["ks"], "C": ["ao/b"], "D": ["OVERLAP"]}


def build_itsee_document(first_sigla, second_sigla):
    return build_tei_document(
        f"""<ab xml:id="Rom1.1-APP"><app type="lac" n="Rom1.1"><lem wit="editorial">Whole verse</lem>
        <rdg type="lac" wit="04">Def.<wit><idno>04</idno></wit></rdg></app>
        <app type="main" n="Rom1.1" from="3" to="3"><lem type="om" wit="basetext">om</lem>
        <rdg n="a" type="om" wit="{first_sigla}">om</rdg>
        <rdg n="b" wit="02">δ&amp;#803;ε<wit><idno>02</idno></wit></rdg></app>
        <app type="main" n="Rom1.1" from="3" to="3"><lem wit="basetext">ο</lem>
        <rdg n="a" wit="{second_sigla}">ο</rdg><rdg n="zz" type="lac" wit="01">lac</rdg></app></ab>
        <ab><app type="main" n="Rom1.2" from="2" to="4"><rdg n="a" wit="{first_sigla}">ην</rdg>
        <rdg n="b" wit="04 02">εν</rdg></app></ab>""",
        witnesses="",
    )


def test_itsee_positive_and_negative_apparatus_match():
    positive_result, negative_result = (
        read_xml(build_itsee_document("01 basetext", "02 basetext")),
        read_xml(build_itsee_document("", "")),
    )
    expected = {"01": ["", "LACUNA", "ην"], "02": ["δ̣ε", "ο", "εν"], "04": ["LACUNA", "LACUNA", "εν"]}
    assert get_witness_texts(positive_result) == get_witness_texts(negative_result) == expected
    assert list(positive_result.collation.row_by_key) == ["Rom1.1/3", "Rom1.1/3~2", "Rom1.2/2-4"]
    assert "negative" in negative_result.format

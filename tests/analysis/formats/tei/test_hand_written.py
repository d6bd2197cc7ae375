"""Tests for manually encoded TEI, with the expected matrices given as literals."""

import pytest

from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from tests.import_helpers import build_zip, import_content, read_cells

ALL_WITNESSES_APP = '<app><lem>o</lem><rdg wit="#A #B #C">p</rdg></app>'


def build_tei(body, sigla="A B C"):
    witness_markup = "".join(f'<witness xml:id="{siglum}"/>' for siglum in sigla.split())
    return f"<TEI><teiHeader><listWit>{witness_markup}</listWit></teiHeader><text>{body}</text></TEI>"


def read_rows(content, **answers):
    cells = read_cells(content, **answers)
    return [" ".join(row) for row in zip(*(cells[siglum] for siglum in sorted(cells)), strict=True)]


@pytest.mark.parametrize("lacuna_markup", ['<rdg wit="#C" type="lac"/>', '<rdg wit="#C"><witEnd/></rdg>'])
def test_outer_lacuna_propagates_to_nested_entries(lacuna_markup):
    inner_app = '<app><lem>x</lem><rdg wit="#A">y</rdg></app>'
    outer_app = f"<app><lem>long {inner_app} text</lem>{lacuna_markup}</app>"
    assert read_rows(build_tei(ALL_WITNESSES_APP + outer_app))[1] == "y x LACUNA"


def test_only_leading_marker_applies_to_current_entry():
    lemmas = ['x<lacunaStart wit="#C"/>', "x", '<lacunaEnd wit="#C"/>x', '<witEnd wit="#C"/>x']
    body = "".join(f'<app><lem>{lemma}</lem><rdg wit="#A">y</rdg></app>' for lemma in lemmas)
    assert read_rows(build_tei(ALL_WITNESSES_APP + body))[1:] == [
        "y x x",
        "y x LACUNA",
        "y x x",
        "y x LACUNA",
    ]


@pytest.mark.parametrize(
    "wit", ["A, B", "#A,#B", "A,B", "A; B", "list.xml#A ../list.xml#B", "#cett", "rell."]
)
def test_wit_attribute_accepts_alternative_syntax(wit):
    app = f'<app><rdg wit="{wit}">x</rdg><rdg wit="#C">y</rdg></app>'
    assert read_rows(build_tei(ALL_WITNESSES_APP + app))[1] == "x x y"


@pytest.mark.parametrize(
    ("content", "expected_cell"),
    [
        ("Om.", ""),
        ("(om.)", ""),
        ('<hi rend="italic">omisit</hi>', ""),
        ("omisit", "omisit"),
        ("om", "om"),
        ("?", "?"),
        ("[lac.]", "LACUNA"),
        ("[...]", "LACUNA"),
        ("<gap/> <gap/>", "LACUNA"),
        ("<note>lacuna</note>", "LACUNA"),
        ("<unclear/>", "ILLEGIBLE"),
    ],
)
def test_editorial_marker_is_not_reading_text(content, expected_cell):
    body = f'<app><lem wit="#A #B">x</lem><rdg wit="#C">{content}</rdg></app>'
    assert read_cells(build_tei(body))["C"] == [expected_cell]


def test_unattested_first_reading_is_lemma_unless_conjecture():
    body = (
        '<app><rdg>x</rdg><rdg wit="#A">y</rdg></app><app><rdg resp="#e">x</rdg><rdg wit="#A">y</rdg></app>'
    )
    assert read_rows(build_tei(ALL_WITNESSES_APP + body))[1:] == ["y x x", "y NOT_CITED NOT_CITED"]


def test_base_text_lemma_implies_negative_apparatus():
    def build_document(*variant_sigla):
        entries = (f'<app><lem wit="#A">x</lem><rdg wit="{wit}">y</rdg></app>' for wit in variant_sigla)
        return build_tei("".join(entries), "A B C D")

    assert read_rows(build_document("B", "C", "D")) == ["x y x x", "x x y x", "x x x y"]
    assert read_rows(build_document("B", "C", "D"), unnamed="bare")[0] == "x y NOT_CITED NOT_CITED"
    assert read_rows(build_document("B C D", "B C", "B C D"))[1] == "x y y NOT_CITED"


def test_line_omission_marks_inner_entry_as_overlap():
    body = (
        '<app loc="1"><lem>arma cano</lem><rdg wit="#C"/></app>'
        '<app loc="1"><lem>cano</lem><rdg wit="#A">cana</rdg></app>'
        '<app loc="2"><lem>cano</lem><rdg wit="#B">cana</rdg></app>'
    )
    assert read_cells(build_tei(body))["C"] == ["", "OVERLAP", "cano"]


@pytest.mark.parametrize(("word", "expected_state_count"), [("terra", 2), ("coelum", 1)])
def test_dissimilar_spelling_group_is_not_folded_into_lemma(word, expected_state_count):
    group = f'<rdgGrp type="orthographic"><rdg wit="#B">{word}</rdg><rdg wit="#C">{word}m</rdg></rdgGrp>'
    collation = import_content(build_tei(f'<app><lem wit="#A">caelum</lem>{group}</app>')).collation
    assert (
        len(set(apply_selection(collation, Selection(fold=("orthographic",))).states[0].tolist()))
        == expected_state_count
    )


def build_verse_files(*readings, sigla="A B C"):
    bodies = (f'<app n="1.{n}"><lem>x</lem>{reading}</app>' for n, reading in enumerate(readings, start=8))
    return {f"{n}.xml": build_tei(body, sigla) for n, body in enumerate(bodies, start=8)}


@pytest.mark.parametrize("sigla", ["A B C", ""])
def test_negative_apparatus_is_consistent_across_files(sigla):
    files = build_verse_files(
        '<rdg wit="#A">y</rdg>',
        '<rdg wit="#B">y<lacunaStart/></rdg>',
        '<rdg wit="#C"><witStart/>y</rdg>',
        '<rdg wit="#B"><lacunaEnd/>y</rdg>',
        '<rdg wit="#A">y</rdg>',
        sigla=sigla,
    )
    assert read_rows(build_zip(files)) == ["y x LACUNA", "x y LACUNA", "x LACUNA y", "x y x", "y x x"]
    assert len(import_content(build_zip(files)).notices) == 1


def test_undeclared_witness_is_not_cited_in_file():
    files = {
        "1.xml": build_tei(ALL_WITNESSES_APP),
        "2.xml": build_tei('<app><lem>x</lem><rdg wit="#A">y</rdg></app>', "A B"),
    }
    assert read_rows(build_zip(files))[1] == "y x NOT_CITED"


def test_corrector_remains_layer_after_merge():
    files = {
        f"{n}.xml": build_tei(f'<app n="{n}"><rdg wit="01">x</rdg><rdg wit="{wit}">y</rdg></app>', "")
        for n, wit in enumerate(["03C", "03* 03C"])
    }
    assert apply_selection(import_content(build_zip(files)).collation).sigla == ("01", "03")
    hand_notices = [
        notice for notice in import_content(build_zip(files)).notices if "hands" in notice.message
    ]
    assert [notice.place for notice in hand_notices] == [""]


def test_excluding_manuscript_excludes_its_hands():
    collation = import_content(
        build_tei('<app><lem wit="#A #B #Cac">x</lem><rdg wit="#Cpc">y</rdg></app>')
    ).collation
    assert apply_selection(collation, Selection(hands="separate", exclude=("C",))).sigla == ("A", "B")
    selection = Selection(hands="separate", exclude=("C",), witnesses=("A", "Cpc"))
    assert apply_selection(collation, selection).sigla == ("A", "Cpc")


def test_collatex_paragraph_treats_uncited_as_omission():
    apps = '<app><rdg wit="#A">cat</rdg><rdg wit="#B">dog</rdg></app> <app><rdg wit="#B">once</rdg></app>'
    assert read_cells(f"<p>the {apps} sat</p>") == {"A": ["cat", ""], "B": ["dog", "once"]}


def test_missing_verse_is_lacuna():
    lacuna_markup = '<app type="lac"><rdg type="lac" wit="03"/></app>'
    bodies = [
        f'{lacuna_markup}<app n="1"><rdg wit="01">x</rdg></app>',
        '<app n="2"><rdg wit="01 03">x</rdg></app>',
    ]
    files = {f"{n}.xml": build_tei(f"<ab>{body}</ab>", "") for n, body in enumerate(bodies)}
    assert read_cells(build_zip(files))["03"] == ["LACUNA", "x"]

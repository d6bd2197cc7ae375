"""Editing and saving a local stemma on the passage page."""

import random
from dataclasses import replace

import numpy as np
import pytest

from analysis.coherence.comparison import ALL_COUNT_NAMES, compare
from analysis.coherence.editing import build_working_stemma
from analysis.coherence.rules import RULE_SETS
from analysis.formats.reader import read_files
from analysis.formats.writer import write_matrix
from analysis.model.collation import Arc, LocalStemma, MissingReason, Reading, Witness
from analysis.model.edits import correct_cell
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from stemmaweb.local_stemmata.incremental_comparison import load_comparison
from stemmaweb.local_stemmata.layout import compute_stemma_layout
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role
from stemmaweb.traditions.revisions import create_revision, create_tradition
from tests.builders import build_collation
from tests.stemmaweb.local_stemmata.page_objects import PassagePage, build_page_url


def load_head_collation(tradition):
    tradition.refresh_from_db()
    return load_collation(tradition.get_current_revision())


def get_saved_arcs(tradition, row=0):
    stemma = load_head_collation(tradition).units[row].stemma
    return stemma and ["".join(arc[:2]) for arc in stemma.arcs]


@pytest.fixture
def page(owner_client, tradition):
    return PassagePage(owner_client, tradition, "u1")


def test_edit_previews_effect_and_persists_on_save(page, tradition):
    page.submit_edit("sources", "b", "a")
    assert "8 pairs change direction" in page.text
    assert "4 witnesses get another first ancestor" in page.text
    assert get_saved_arcs(tradition) is None
    page.click_button("Save")
    assert get_saved_arcs(tradition) == ["ab"]
    assert tradition.get_current_revision().summary == "u1: a: source unknown; b: from a"


def test_draft_is_not_saved_until_accepted(page, tradition):
    page.click_button("Save")
    assert get_saved_arcs(tradition) is None
    page.click_button("Accept suggestion").click_button("Save and go on")
    assert get_saved_arcs(tradition) == ["ba"]
    assert page.response.url.endswith("key=u2")


def test_cycle_is_rejected_and_edits_preserved(page):
    page.submit_edit("sources", "b", "a").submit_edit("sources", "a", "b")
    assert "a cannot derive from b, because b derives from a" in page.text
    assert "Not saved: a: source unknown; b: from a" in page.text


def test_initial_reading_change_warns_about_witness_a(page):
    assert "still reads" not in page.submit_edit("initial", "a").click_button("Save").text
    assert "Witness A still reads a" in page.submit_edit("initial", "b").text


def test_undo_reverts_unsaved_and_saved_edits(page, tradition):
    original_collation = load_head_collation(tradition)
    page.submit_edit("sources", "b", "a").submit_edit("initial", "b").click_button("Undo").submit_edit(
        "split", "b", "33"
    ).click_button("Save")
    assert get_saved_arcs(tradition) == ["ab"]
    assert [reading.label for reading in load_head_collation(tradition).units[0].readings] == ["a", "b", "b2"]
    page.click_button("Undo the saved change")
    assert load_head_collation(tradition).units == original_collation.units
    assert np.array_equal(load_head_collation(tradition).cells, original_collation.cells)


@pytest.mark.parametrize(
    ("choice", "expected_arcs", "note"),
    [
        ("Replace it with mine", ["ab"], ""),
        ("Discard mine", [], "Concurrent note"),
        ("Repeat my changes on it", ["ab"], "Concurrent note"),
    ],
)
def test_concurrent_save_reports_conflict_and_preserves_edits(
    page, tradition, member_client_factory, choice, expected_arcs, note
):
    page.submit_edit("sources", "b", "a")
    PassagePage(member_client_factory(tradition, Role.EDITOR), tradition, "u1").submit_form(
        note="Concurrent note", do="save"
    )
    page.click_button("Save")
    assert page.response.status_code == 409
    assert "editor saved this passage while you worked" in page.text
    assert "b: from a" in page.text
    assert get_saved_arcs(tradition) == []
    page.click_button(choice).click_button("Save")
    assert (get_saved_arcs(tradition), load_head_collation(tradition).units[0].stemma.note) == (
        expected_arcs,
        note,
    )


def test_edit_of_other_unit_does_not_conflict(page, owner_client, tradition):
    page.submit_edit("sources", "b", "a")
    PassagePage(owner_client, tradition, "u2").submit_edit("sources", "a", "b").click_button("Save")
    page.click_button("Save")
    assert (get_saved_arcs(tradition, 0), get_saved_arcs(tradition, 1)) == (["ab"], ["ba"])


def test_save_does_not_overwrite_cell_correction(page, owner, tradition):
    page.submit_edit("sources", "b", "a")
    create_revision(
        tradition,
        owner,
        "Lacuna",
        lambda collation: correct_cell(collation, "u1", "33", MissingReason.LACUNA),
    )
    assert page.click_button("Save").response.status_code == 409
    assert page.submit_form(do="overwrite", theirs=2).response.status_code == 422
    page.click_button("Repeat my changes on the new state").click_button("Save")
    assert (get_saved_arcs(tradition), load_head_collation(tradition).cells[0, 4]) == (
        ["ab"],
        MissingReason.LACUNA,
    )


def test_note_only_passage_remains_unassessed(page, owner_client, tradition):
    page.submit_form(note="Ask about the Syriac", do="save")
    assert "0 of 6 passages" in owner_client.get(build_page_url("passages", tradition)).text
    assert not compare(apply_selection(load_head_collation(tradition))).is_assessed.any()
    page.click_button("Accept suggestion").click_button("Save")
    assert (get_saved_arcs(tradition), load_head_collation(tradition).units[0].stemma.note) == (
        ["ba"],
        "Ask about the Syriac",
    )


def test_rejected_note_is_preserved_in_form(page):
    note = "word " * 5_000
    assert "A note may have up to" in page.submit_form(note=note, do="save").text
    assert page.document.get_element_by_id("note").text.strip() == note.strip()


def test_lineage_split_includes_corrector_hand(owner_client, owner):
    collation = build_collation({"A": "aaa", "X": "bba", "Y": "aab", "Y^c": "b??"})
    witnesses = (*collation.witnesses[:3], Witness("Y^c", manuscript="Y", hand="C", layer=True))
    stemma = LocalStemma(("a", "b"), (Arc("a", "b"),), "a")
    cells = np.where(collation.cells < 0, np.int16(MissingReason.NOT_CITED), collation.cells)
    units = tuple(unit._replace(stemma=stemma) for unit in collation.units)
    collation = replace(collation, witnesses=witnesses, units=units, cells=cells)
    tradition = create_tradition(owner, "Corrected", collation, "").tradition
    saved_selection = tradition.selections.create(name="As corrected", values={"hands": "corrected"})
    page = PassagePage(owner_client, tradition, "u1", selection=saved_selection.pk, reading="b")
    (button,) = page.document.xpath("//button[@aria-label='Split off the line of Y']")
    assert "b2 split from b for Y^c" in page.submit_form(edit=button.get("value")).text
    assert page.document.xpath("//div[@class='flow']/button/text()") == ["Y"]


def test_edited_stemmata_round_trip_through_tei(page, owner_client, tradition, tmp_path):
    page.click_button("Accept suggestion").submit_edit("split", "b", "33").submit_edit(
        "sources", "b2", "a", "b"
    )
    page.submit_form(note='Two\nlines & "quotes"', connectivity="3", do="save")
    PassagePage(owner_client, tradition, "u2").submit_form(note="Only a note", do="save")
    edited_collation = load_head_collation(tradition)
    (tmp_path / "out.xml").write_bytes(write_matrix(apply_selection(edited_collation), "tei"))
    reimported_collation = read_files([tmp_path / "out.xml"]).collation
    assert [(unit.readings, unit.stemma) for unit in reimported_collation.units] == [
        (unit.readings, unit.stemma) for unit in edited_collation.units
    ]
    assert np.array_equal(reimported_collation.cells, edited_collation.cells)
    assert [bool(unit.assessment) for unit in reimported_collation.units[:3]] == [True, False, False]


def test_save_preserves_imported_stemma(owner_client, owner):
    collation = build_collation({"1": "a", "2": "b", "3": ["a/b"]})
    imported_arcs = (Arc("a", "lost", 0.5), Arc("lost", "b", 2.0), Arc("a", "a/b"), Arc("b", "a/b"))
    stemma = LocalStemma(("a", "lost", "b", "a/b"), imported_arcs, None, 3, "\nTwo\r\nlines")
    collation = replace(collation, units=(collation.units[0]._replace(stemma=stemma),))
    tradition = create_tradition(owner, "Imported", collation, "").tradition
    page = PassagePage(owner_client, tradition, "u1").click_button("Save")
    assert (load_head_collation(tradition).units, tradition.head) == (collation.units, 1)
    assert "Connectivity" in page.submit_form(connectivity="many", do="save").text
    assert page.response.status_code == 422
    page.submit_form(connectivity="7", do="save")
    assert load_head_collation(tradition).units[0].stemma == stemma._replace(connectivity=7)


def test_3_john_passages_render_and_save_unchanged(shared_directory, owner_client, owner):
    collation = read_files([shared_directory / "data/collations/3_john_collation.xml"]).collation
    tradition = create_tradition(owner, "3 John", collation, "").tradition
    for unit in collation.units:
        layout = compute_stemma_layout(build_working_stemma(unit))
        assert len(set(layout.positions.values())) == len(build_working_stemma(unit).nodes)
        if len(unit.readings) > 5:
            page = PassagePage(owner_client, tradition, unit.key, rules="open-cbgm").click_button("Save")
            assert page.response.status_code == 200
    assert (load_head_collation(tradition).units, tradition.head) == (collation.units, 1)


def test_readers_and_past_revisions_are_read_only(page, owner_client, tradition, member_client_factory):
    page.submit_edit("sources", "b", "a").click_button("Save")
    pinned_page = PassagePage(owner_client, tradition, "u1", revision=1)
    reader_page = PassagePage(member_client_factory(tradition, Role.READER), tradition, "u1")
    assert "b · unassessed" in pinned_page.submit_form(select="b").text
    assert "b · from a" in reader_page.submit_form(select="b").text
    for read_only_page in (pinned_page, reader_page):
        assert not read_only_page.document.xpath("//button[@name='edit' or @name='do']")
        assert (
            read_only_page.submit_form(edits='[{"action": "clear"}]', do="save").response.status_code == 403
        )
    assert get_saved_arcs(tradition) == ["ab"]


@pytest.mark.parametrize("name", ["passages", "passage", "conflicts", "drafts", "relatives", "pair"])
def test_pages_escape_html_and_require_membership(name, owner_client, outsider_client, owner):
    collation = build_collation({"<q>1": "ab", "2": "ba", "3": "bb"})
    readings = (Reading("<q>a", "<q>x"), Reading("b", "y"))
    stemma = LocalStemma(("<q>a", "b"), (Arc("<q>a", "b"),), "<q>a", note="</textarea><q>")
    units = tuple(
        unit._replace(name="<q>", readings=readings, stemma=unit_stemma)
        for unit, unit_stemma in zip(collation.units, (stemma, None), strict=True)
    )
    tradition = create_tradition(owner, "Markup", replace(collation, units=units), "").tradition
    url = build_page_url(name, tradition, siglum="<q>1", other="2")
    assert "&lt;q&gt;" in owner_client.get(url).text
    assert "<q>" not in owner_client.get(url).text
    assert outsider_client.get(url).status_code == 404


def test_cyclic_flow_renders_all_witnesses(owner_client, owner):
    collation = build_collation({"X": "aa?ba", "Y": "aba?a", "Z": "a?baa"})
    stemma = LocalStemma(("a", "b"), (Arc("a", "b"),), "a")
    collation = replace(collation, units=tuple(unit._replace(stemma=stemma) for unit in collation.units))
    page = PassagePage(owner_client, create_tradition(owner, "Ring", collation, "").tradition, "u1")
    assert "a cycle, through" in page.text
    assert sorted(page.document.xpath("//div[@class='flow']/button/text()")) == ["X", "Y", "Z"]


@pytest.mark.parametrize("rules", RULE_SETS)
@pytest.mark.parametrize(
    "values", [{"exclude": ["1"], "from_unit": "u2"}, {"ignore_case": True, "gaps": "unique"}]
)
def test_incremental_tables_match_full_recomputation(owner_client, owner, rules, values):
    rng = random.Random(1)
    collation = build_collation({str(number): rng.choices("aabbc?", k=4) for number in range(9)})
    text_by_label = {"a": "et", "b": "ac", "c": "Ac"}
    units = tuple(
        unit._replace(
            readings=tuple(reading._replace(text=text_by_label[reading.label]) for reading in unit.readings)
        )
        for unit in collation.units
    )
    tradition = create_tradition(owner, "Edited", replace(collation, units=units), "").tradition
    saved_selection = tradition.selections.create(name="Chosen", values=values)
    for _ in range(10):
        page = PassagePage(
            owner_client, tradition, f"u{rng.randint(1, 4)}", rules=rules, selection=saved_selection.pk
        )
        for _ in range(2):
            label, source = rng.sample("abc", 2)
            page.submit_edit(
                *rng.choice(
                    [
                        ("sources", label, source),
                        ("initial", label),
                        ("split", label, str(rng.randrange(9))),
                    ]
                )
            )
        assert page.click_button("Save").response.status_code == 200
        expected_tables = compare(
            apply_selection(load_head_collation(tradition), Selection(**values)), RULE_SETS[rules]
        ).tables
        actual_tables = load_comparison(
            tradition.get_current_revision(), saved_selection.selection, RULE_SETS[rules]
        ).comparison.tables
        assert all(
            np.array_equal(getattr(actual_tables, count), getattr(expected_tables, count))
            for count in ALL_COUNT_NAMES
        )
    assert expected_tables.prior.any()

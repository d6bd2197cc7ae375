"""A note is preserved like an assessment, but does not count as one."""

import pytest

from analysis.coherence.editing import Edit, apply_edit, get_passage, replace_passages
from analysis.formats.writer import write_matrix
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from tests.stemmaweb.reviews.team_driver import CSV_ROWS, build_csv

pytestmark = pytest.mark.database


def write_note(team, key, note="See Jerome"):
    team.post_form("editor", "passage", key, do="save", note=note)


def test_note_only_passage_is_unassessed(team):
    write_note(team, "2")
    assert (team.head, team.get_status("2")) == (2, "unassessed")
    assert "no local stemma here to agree on" in team.post_form("editor", "discussion", "2", do="agreed")
    assert "There is no local stemma yet. See Jerome" in team.get_page("reader", "discussion", key="2")
    assert "nothing to propose" in team.post_form("reviewer", "propose", "2", reason="Why not")


def test_accepted_withdrawal_with_note_is_unassessed(team):
    team.save_stemma("2", "a", "ab")
    write_note(team, "2")
    team.post_form("reviewer", "propose", "2", edits='[{"action": "clear"}]', reason="Too soon")
    team.review_proposal("editor", "2", 1, "accept")
    assert (team.head, team.get_status("2")) == (4, "unassessed")


def test_reimport_preserves_note_without_assessment(team):
    write_note(team, "2")
    url = team.upload_file(build_csv([CSV_ROWS[0], "lux,lumen,lumen,lumen,lucerna", *CSV_ROWS[2:]]))
    assert "Local stemmata carried over 0" in team.get_preview(url)
    team.confirm_upload(url)
    unit = get_passage(team.collation, "2").unit
    assert (len(unit.readings), unit.assessment, unit.stemma.note) == (3, None, "See Jerome")


def test_reimport_merges_notes_and_stemmata(team):
    edits = {"2": Edit(action="draft", reading="b", arcs=(("b", "a"),)), "3": Edit(action="note", note="Hm")}
    passages = [apply_edit(get_passage(team.collation, key), edit) for key, edit in edits.items()]
    tei_content = write_matrix(
        apply_selection(replace_passages(team.collation, passages), Selection(min_extant=0)), "tei"
    )
    write_note(team, "2")
    team.save_stemma("3", "a", "ab")
    url = team.upload_file(tei_content, "t.xml")
    assert "another local stemma than yours" not in team.get_preview(url)
    team.confirm_upload(url)
    imported_stemma, preserved_stemma = (get_passage(team.collation, key).unit.stemma for key in "23")
    assert (imported_stemma.initial, imported_stemma.note, preserved_stemma.initial) == (
        "b",
        "See Jerome",
        "a",
    )


def test_note_does_not_resolve_recheck(team):
    team.save_stemma("1", "a", "ab", "bc")
    team.confirm_upload(
        team.upload_file(build_csv(["dominus,dominus,dominus,dominus,creator", *CSV_ROWS[1:]]))
    )
    write_note(team, "1")
    assert "The collation has changed under this decision" in team.get_page("reader", "discussion", key="1")
    team.save_stemma("1", "a", "ab")
    assert not team.tradition.rechecks.exists()


def test_relabelling_reports_affected_notes(team):
    write_note(team, "2")
    write_note(team, "3", "b is the harder reading")
    url = team.upload_file(build_csv([*CSV_ROWS[:2], "quia,quia,quod,quod,quia", CSV_ROWS[3]]))
    assert "Notes to check, since they may use the old letters: 1" in team.get_preview(url)
    team.confirm_upload(url)
    assert "changed the letters of the readings: a is now b" in team.get_page("owner", "news")

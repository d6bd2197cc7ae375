"""Re-importing a corrected collation into an existing tradition."""

import json

import pytest

from analysis.coherence.editing import Edit, apply_edit, get_passage, replace_passages
from analysis.formats.writer import write_matrix
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from analysis.recollation.corrections import get_witness_wordings
from stemmaweb.traditions.models import Role
from tests.stemmaweb.local_stemmata.page_objects import PassagePage
from tests.stemmaweb.reviews.team_driver import CSV_ROWS, build_csv

pytestmark = pytest.mark.database

# Inserts a row, and corrects P so that "quia" becomes the first reading of the former third unit.
CORRECTED_ROWS = ["et,et,ac,ac,ac", *CSV_ROWS[:2], "quia,quia,quod,quod,quia", CSV_ROWS[3]]


def test_reimport_preserves_unit_review_data(team):
    split_edits = [{"action": "split", "reading": "a", "names": ["V"]}]
    draft_edits = [{"action": "draft", "reading": "b", "arcs": [["b", "a"], ["b", "a2"]]}]
    team.post_form("editor", "passage", "3", do="save", edits=json.dumps(split_edits + draft_edits))
    team.post_form("editor", "discussion", "3", do="agreed", text="Settled in May")
    team.post_form("editor", "assign", member=team.users["reviewer"].pk, first="2", last="3")
    team.propose_stemma("reviewer", "4", "a", "ab")
    url = team.upload_file(build_csv(CORRECTED_ROWS))
    preview = team.get_preview(url)
    assert "relettered: a is now b, b is now a; P: from a (quod) to a (quia)" in preview
    assert "Local stemmata carried over 1 Queued for review 0" in preview
    team.confirm_upload(url)

    passage = get_passage(team.collation, "3")
    assert (passage.unit.name, passage.list_witnesses("b2"), team.get_status("3")) == ("4", ["V"], "agreed")
    assert team.get_origins("3") == {"a": "initial text", "b": "from a", "b2": "from a"}
    discussion_text = team.get_page("reader", "discussion", key="3")
    assert "Settled in May" in discussion_text
    assert "changed the letters of the readings: a is now b" in discussion_text
    assert "3 – 4" in team.get_page("reader", "review")
    assert "outdated" not in team.get_page("reader", "discussion", key="4")
    team.review_proposal("editor", "4", 1, "accept")
    assert team.collation.units[4].stemma.initial == "a"


def test_incompatible_decisions_are_queued_for_recheck(team):
    team.save_stemma("1", "a", "ab", "bc")
    team.post_form("editor", "discussion", "1", do="agreed")
    team.propose_stemma("reviewer", "1", "b", "ba", "bc")
    team.save_stemma("2", "a", "ab")
    team.post_form("reviewer", "discussion", "4", do="comment", text="Worth keeping")
    team.confirm_upload(team.upload_file(build_csv(["deus,deus,deus,deus,creator", CSV_ROWS[2]])))
    queue_text = team.get_page("editor", "review-queue", show="recheck")
    assert "3 passages" in queue_text
    assert "b (dominus) is gone; so the local stemma was set aside" in queue_text
    assert team.get_origins("1") is None
    assert "Decided before, in revision 3" in team.get_page("reader", "discussion", key="2")
    assert "Worth keeping" in team.get_page("reader", "discussion", key="4")
    assert "no longer fits the readings" in team.review_proposal("editor", "1", 1, "accept")
    team.save_stemma("1", "a", "ab")
    team.post_form("editor", "discussion", "2", do="checked")
    assert [recheck.key for recheck in team.tradition.rechecks.all()] == ["4"]


def test_reimport_preserves_edits_after_preview(team):
    url = team.upload_file(build_csv(CORRECTED_ROWS))
    team.save_stemma("3", "a", "ab", username="owner")
    team.post_form("owner", "unit", "2", siglum="Y", wording="lucem")
    assert "Those edits will be kept" in team.get_preview(url)
    team.confirm_upload(url)
    assert team.get_origins("3") == {"a": "from b", "b": "initial text"}
    assert get_witness_wordings(get_passage(team.collation, "2"))["Y"] == "lucem"


def test_cell_correction_persists_until_overridden(team):
    team.post_form("owner", "unit", "2", siglum="Y", wording="lucem")
    for answers, expected in [({}, "lucem"), ({}, "lucem"), ({"cells": "file"}, "lumen")]:
        url = team.upload_file(build_csv(CORRECTED_ROWS))
        assert "Y has c (lucem) here, and b (lumen) in the file" in team.get_preview(url)
        team.confirm_upload(url, **answers)
        assert get_witness_wordings(get_passage(team.collation, "2"))["Y"] == expected
    team.confirm_upload(team.upload_file(build_csv([CSV_ROWS[0], "lux,lumen,lumen,lumen,lux"])))
    assert get_witness_wordings(get_passage(team.collation, "2"))["Y"] == "lux"


def build_tei_with_initial_b(team):
    edit = Edit(action="draft", reading="b", arcs=(("b", "a"),))
    imported_collation = replace_passages(
        team.collation, [apply_edit(get_passage(team.collation, key), edit) for key in "234"]
    )
    return write_matrix(apply_selection(imported_collation, Selection(min_extant=0)), "tei")


def get_initial_readings(team):
    return [unit.stemma and unit.stemma.initial for unit in team.collation.units]


def test_imported_stemmata_overwrite_only_on_request(team):
    tei = build_tei_with_initial_b(team)
    team.save_stemma("2", "a", "ab")
    team.save_stemma("3", "a", "ab")
    url = team.upload_file(tei, "t.xml")
    assert "another local stemma than yours in 2 units" in team.get_preview(url)
    team.confirm_upload(url)
    assert get_initial_readings(team) == [None, "a", "a", "b"]

    url = team.upload_file(tei, "t.xml")
    team.clients["editor"].post(url, {"answer-whose-stemmata": "file"})
    team.run_jobs()
    team.post_form("owner", "passage", "3", do="save", note="Written after the preview")
    team.confirm_upload(url)
    assert get_initial_readings(team) == [None, "b", "a", "b"]


def test_approval_policy_converts_imported_stemmata_to_proposals(team):
    tei = build_tei_with_initial_b(team)
    team.save_stemma("2", "a", "ab")
    team.post_form("owner", "approvals", approvals=1)
    team.confirm_upload(team.upload_file(tei, "t.xml"), stemmata="file")
    assert get_initial_readings(team) == [None, "a", None, None]
    assert [team.get_status(key) for key in "234"] == ["proposed"] * 3


def test_demoted_editor_cannot_confirm_upload(team):
    url = team.upload_file(build_csv(CORRECTED_ROWS))
    team.clients["editor"].post(url, {"keep": ""})
    team.tradition.memberships.filter(user=team.users["editor"]).update(role=Role.READER)
    team.run_jobs()
    assert (team.head, team.clients["editor"].get(url).status_code) == (1, 403)


def test_unsaved_edits_replay_after_relabelling(team):
    page = PassagePage(team.clients["owner"], team.tradition, "3")
    page.submit_edit("initial", "a").submit_edit("split", "a", "V").submit_edit("sources", "a2", "b")
    team.confirm_upload(team.upload_file(build_csv(CORRECTED_ROWS)))
    assert page.submit_form(do="save").response.status_code == 409
    page.submit_form(do="replay").submit_form(do="save")
    assert team.get_origins("3") == {"a": "source unknown", "b": "initial text", "b2": "from a"}


def test_restored_unit_recovers_review_data(team):
    team.post_form("owner", "unit", "2", siglum="Y", wording="lucem")
    team.save_stemma("2", "b", "ba")
    team.post_form("reviewer", "discussion", "2", do="comment", text="Worth keeping")
    old_passage = get_passage(team.collation, "2")
    team.confirm_upload(team.upload_file(build_csv([CSV_ROWS[0], *CSV_ROWS[2:]])))
    team.confirm_upload(team.upload_file(build_csv([CSV_ROWS[0], CSV_ROWS[2]])))
    assert "2" not in team.collation.row_by_key

    url = team.upload_file(build_csv(["et,et,ac,ac,ac", *CSV_ROWS]))
    assert "Units that come back" in team.get_preview(url)
    team.confirm_upload(url)
    assert [unit.key for unit in team.collation.units[1:]] == ["1", "2", "3", "4"]
    assert team.collation.units[0].stemma is None
    new_passage = get_passage(team.collation, "2")
    assert (new_passage.unit.stemma, get_witness_wordings(new_passage)) == (
        old_passage.unit.stemma,
        get_witness_wordings(old_passage),
    )
    assert "Worth keeping" in team.get_page("reader", "discussion", key="2")
    assert not team.tradition.rechecks.exists()


def test_modified_restored_unit_is_queued_for_recheck(team):
    team.save_stemma("1", "a", "ab", "bc")
    team.confirm_upload(team.upload_file(build_csv(CSV_ROWS[1:])))
    team.confirm_upload(team.upload_file(build_csv(["deus,deus,deus,deus,creator", *CSV_ROWS[1:]])))
    [recheck] = team.tradition.rechecks.all()
    assert (recheck.key, recheck.before) == ("1", 2)
    assert "b (dominus) is gone" in recheck.cause
    assert "Decided before, in revision 2" in team.get_page("reader", "discussion", key="1")

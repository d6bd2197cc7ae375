"""Reverts, milestones and revision reasons."""

import pytest

from analysis.coherence.editing import get_passage
from analysis.recollation.corrections import get_witness_wordings
from analysis.recollation.differences import list_changed_keys
from stemmaweb.traditions.loader import load_collation, load_passage
from stemmaweb.traditions.models import LocalStemma, VariationUnit
from tests.stemmaweb.local_stemmata.page_objects import PassagePage, build_page_url
from tests.stemmaweb.reviews.team_driver import CSV_ROWS, build_csv, extract_text

pytestmark = pytest.mark.database


def test_revert_preserves_later_revisions(team):
    team.save_stemma("2", "a", "ab")
    team.save_stemma("3", "b", "ba")
    team.post_form("owner", "revert", undo=2, reason="Too hasty")
    assert (team.get_origins("2"), team.get_origins("3")["b"]) == (None, "initial text")
    discussion_text = team.get_page("reader", "discussion", key="2")
    assert "editor saved revision 2: a: initial text; b: from a" in discussion_text
    assert "owner saved revision 4: assessment withdrawn" in discussion_text
    assert "Too hasty" in discussion_text
    assert "revision 3" not in discussion_text


def test_stale_revert_is_rejected(team):
    team.save_stemma("2", "a", "ab")
    team.save_stemma("2", "b", "ba")
    assert "changed again since" in team.post_form("owner", "revert", undo=2)
    assert "while you were looking" in team.post_form("owner", "revert", back=1, seen=2)
    assert team.head == 3


def test_revert_applies_after_relabelling(team):
    team.save_stemma("3", "a", "ab")
    team.save_stemma("3", "b", "ba")
    team.confirm_upload(team.upload_file(build_csv([*CSV_ROWS[:2], "quia,quia,quod,quod,quia", CSV_ROWS[3]])))
    team.post_form("owner", "revert", undo=3)
    assert team.get_origins("3") == {"a": "from b", "b": "initial text"}


def reorder_columns(content, column_indices):
    rows = [line.split(",") for line in content.decode().splitlines()]
    return "\n".join(",".join(row[index] for index in column_indices) for row in rows).encode()


def list_wordings(collation):
    return {unit.key: get_witness_wordings(get_passage(collation, unit.key)) for unit in collation.units}


@pytest.mark.parametrize("later_order", [None, (0, 1, 5, 4, 3, 2)])
def test_revert_of_upload_matches_witnesses_by_siglum(team, later_order):
    expected_wordings = list_wordings(team.collation)
    content = build_csv(["deus,dominus,dominus,deus,creator", *CSV_ROWS[1:]])
    team.confirm_upload(team.upload_file(reorder_columns(content, (0, 1, 5, 2, 3, 4))))
    assert team.collation.sigla[1] == "Y" and list_wordings(team.collation) != expected_wordings
    if later_order:
        content = content.replace(b"terra,terra", b"terra,humus")
        team.confirm_upload(team.upload_file(reorder_columns(content, later_order)))
        expected_wordings["4"] = list_wordings(team.collation)["4"]
    team.save_stemma("2", "a", "ab")
    team.post_form("owner", "revert", undo=2)
    assert list_wordings(team.collation) == expected_wordings
    assert team.get_origins("2")["a"] == "initial text"


def test_undo_saved_stemma_after_upload_adds_witness(team):
    team.save_stemma("3", "a", "ab")
    rows = build_csv([*CSV_ROWS[:2], "quia,quia,quod,quod,quia", CSV_ROWS[3]]).decode().splitlines()
    new_cells = ["Z", "deus", "lux", "quia", "terra"]
    team.confirm_upload(
        team.upload_file("\n".join(map(",".join, zip(rows, new_cells, strict=True))).encode())
    )
    expected_wordings, expected_origins = list_wordings(team.collation), team.get_origins("3")

    # The upload relabelled the stemma but changed no decision, so undoing it leaves the passage as it is.
    team.post_form("editor", "passage", "3", do="undo-saved", last=3)
    assert (list_wordings(team.collation), team.get_origins("3")) == (expected_wordings, expected_origins)
    team.post_form("editor", "passage", "3", do="undo-saved", last=2)
    assert (list_wordings(team.collation), team.get_origins("3")) == (expected_wordings, None)


def test_restore_recovers_collation_and_stemmata(team):
    team.save_stemma("1", "a", "ab", "bc")
    expected_collation = team.collation
    team.confirm_upload(team.upload_file(build_csv(["et,et,ac,ac,ac", *CSV_ROWS[1:]])))
    assert "unit removed" in team.get_page("reader", "compare-revisions", **{"from": 3, "to": 2})
    assert load_passage(team.tradition.get_current_revision(), "1") is None
    team.post_form("owner", "revert", back=2)
    assert (team.head, list_changed_keys(expected_collation, team.collation)) == (4, [])
    assert not team.tradition.rechecks.exists()


def test_approval_policy_converts_revert_to_proposal(team):
    team.save_stemma("2", "a", "ab")
    team.post_form("owner", "approvals", approvals=1)
    team.post_form("editor", "revert", undo=2)
    team.review_proposal("reviewer", "2", 1, "approve")
    team.review_proposal("editor", "2", 1, "accept")
    assert (team.get_origins("2"), team.get_status("2")) == (None, "unassessed")


def test_milestone_is_immutable(team):
    team.post_form("editor", "milestone", revision=1, name="Phase 1")
    team.save_stemma("2", "a", "ab")
    assert "already names revision 1" in team.post_form("editor", "milestone", revision=2, name=" Phase 1")
    assert "There is no revision 9" in team.post_form("editor", "milestone", revision=9, name="Later")


def test_permalink_is_stable_and_edits_insert_one_row(team):
    client, initial_collation = team.clients["owner"], team.collation
    permalink = client.post(f"{team.tradition.get_absolute_url()}analyses/agreement/", {"seed": 1}).url
    team.run_jobs()
    table = client.get(f"{permalink}download/table.csv").getvalue()
    summary = extract_text(client.get(permalink)).split("Copy permalink")[-1]
    for step in range(40):
        team.save_stemma("2", *(("a", "ab"), ("b", "ba"))[step % 2])
    assert (VariationUnit.objects.count(), LocalStemma.objects.count()) == (4, 40)
    team.confirm_upload(team.upload_file(build_csv(["et,et,ac,ac,ac", *CSV_ROWS[1:]])))
    assert client.get(f"{permalink}download/table.csv").getvalue() == table
    assert extract_text(client.get(permalink)).endswith(summary[-600:])
    assert load_collation(team.tradition.revisions.get(number=1)).units == initial_collation.units


def test_save_reason_is_visible_only_to_members(team, client):
    page = PassagePage(team.clients["editor"], team.tradition, "2")
    page.submit_form(why="<b>Berta</b> saw the codex").submit_edit("initial", "b").click_button("Save")
    page.submit_edit("sources", "a", "b").click_button("Save")
    team.post_form("editor", "unit", "3", siglum="P", value="reading:b", why="Misread in 1908")
    reasons = [revision.reason for revision in team.tradition.revisions.order_by("number")]
    assert reasons == ["", "<b>Berta</b> saw the codex", "", "Misread in 1908"]
    assert "<b>Berta</b> saw the codex" in team.get_page("reader", "discussion", key="2")
    assert "Reason: Misread in 1908" in team.get_page("reader", "history")
    assert (
        "up to 1,000 characters"
        in page.submit_edit("initial", "a").submit_form(do="save", why="x" * 1001).text
    )

    team.post_form("owner", "sharing", publish="")
    for name in ("tradition", "passage", "unit"):
        response = client.get(build_page_url(name, team.tradition, key="2", revision=2))
        assert (response.status_code, "Berta" in response.text) == (200, False)

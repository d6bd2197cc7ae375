"""Proposals, approvals, statuses, assignments and activity."""

import pytest
from django.test import Client

from analysis.formats.import_types import Source
from analysis.formats.reader import read_sources
from stemmaweb.reviews.progress import ReviewState, assign_range
from stemmaweb.traditions.revisions import create_tradition
from tests.stemmaweb.local_stemmata.page_objects import PassagePage, build_page_url
from tests.stemmaweb.reviews.team_driver import build_edits_json

pytestmark = pytest.mark.database

A_INITIAL_ORIGINS, B_INITIAL_ORIGINS = (
    {"a": "initial text", "b": "from a"},
    {"a": "from b", "b": "initial text"},
)


def test_accepted_proposal_supersedes_disputed_proposal(team):
    team.post_form("owner", "approvals", approvals=1)
    assert team.get_status("2") == "unassessed"
    page = team.propose_stemma("reviewer", "2", "a", "ab")
    assert "Differences: a: initial text; b: from a." in page
    assert "4 pairs change direction" in page
    assert (team.get_status("2"), team.head) == ("proposed", 1)
    assert "for the others to judge" in team.review_proposal("reviewer", "2", 1, "approve")
    assert "Say why you object" in team.review_proposal("editor", "2", 1, "object")
    team.review_proposal("editor", "2", 1, "object", "Too smooth")
    assert team.get_status("2") == "disputed"
    assert "Answer an objection" in team.get_page("reviewer", "review")
    assert "proposed already" in team.propose_stemma("editor", "2", "a", "ab")
    team.propose_stemma("editor", "2", "b", "ba", reason="Older")
    assert "needs 1 more approval" in team.review_proposal("owner", "2", 2, "accept")
    team.review_proposal("reviewer", "2", 2, "approve")
    assert "needs the role of editor" in team.review_proposal("reviewer", "2", 2, "accept")
    team.review_proposal("owner", "2", 2, "accept")
    assert (team.get_origins("2"), team.get_status("2")) == (B_INITIAL_ORIGINS, "agreed")
    assert "Proposed by editor, approved by reviewer: Older" in team.get_page("reader", "history")
    assert "has been superseded" in team.review_proposal("owner", "2", 1, "accept")
    assert "1 of 4 passages agreed" in team.get_page("reader", "review")


def test_only_latest_vote_of_current_reviewer_counts(team):
    team.post_form("owner", "approvals", approvals=2)
    team.propose_stemma("editor", "2", "a", "ab")
    for username, action in [("reviewer", "approve")] * 2 + [("owner", "approve"), ("owner", "object")]:
        team.review_proposal(username, "2", 1, action, "Hm")
    assert "needs 1 more" in team.review_proposal("editor", "2", 1, "accept")
    team.tradition.memberships.filter(user=team.users["reviewer"]).delete()
    assert "needs 2 more" in team.review_proposal("editor", "2", 1, "accept")


def test_outdated_proposal_warns_and_rejects_stale_accept(team):
    team.propose_stemma("reviewer", "2", "a", "ab")
    assert "outdated" not in team.get_page("owner", "discussion", key="2")
    team.save_stemma("2", "b", "ba")
    page = team.review_proposal("owner", "2", 1, "accept", "My words", seen=1)
    assert "changed while you were reading" in page
    assert "Made against an outdated stemma" in page
    assert "My words" in page
    assert team.get_origins("2") == B_INITIAL_ORIGINS
    team.review_proposal("owner", "2", 1, "accept")
    assert team.get_origins("2") == A_INITIAL_ORIGINS


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("passage", {"do": "save", "edits": build_edits_json("b", "ba")}),
        ("passage", {"do": "save", "edits": '[{"action": "clear"}]'}),
        ("passage", {"do": "save", "note": "Another note"}),
        ("passage", {"do": "undo-saved", "last": 2}),
        ("drafts", {}),
        ("drafts", {"undo": 2}),
        ("unit", {"merge": "", "source": "a", "target": "b"}),
        ("revert", {"undo": 2}),
        ("revert", {"back": 1}),
    ],
)
def test_all_stemma_writes_enforce_approval_policy(team, name, form):
    team.save_stemma("2", "a", "ab")
    team.post_form("owner", "approvals", approvals=1)
    assert "approval" in team.post_form("owner", name, "2", **form)
    assert team.head == 2


def test_cell_correction_requires_no_approval(team):
    team.save_stemma("2", "a", "ab")
    team.post_form("owner", "approvals", approvals=1)
    team.post_form("editor", "unit", "2", siglum="Y", wording="lucem")
    assert team.get_origins("2") == A_INITIAL_ORIGINS | {"c": "source unknown"}
    team.post_form("editor", "revert", undo=3)
    assert (team.get_origins("2"), team.head) == (A_INITIAL_ORIGINS, 4)


def test_reviewer_can_draft_but_not_save(team):
    page = PassagePage(team.clients["reviewer"], team.tradition, "2").submit_edit("initial", "b")
    assert "Not saved: a: source unknown; b: initial text" in page.text
    assert "Propose…" in page.text
    assert page.submit_form(do="save").response.status_code == 403


def test_stemma_change_resets_agreed_status(team):
    assert "no local stemma here" in team.post_form("editor", "discussion", "2", do="agreed")
    team.save_stemma("2", "a", "ab")
    assert team.get_status("2") == "draft"
    team.post_form("editor", "discussion", "2", do="agreed")
    assert team.get_status("2") == "agreed"
    team.save_stemma("2", "b", "ba")
    assert team.get_status("2") == "draft"
    team.post_form("reviewer", "discussion", "2", do="disputed")
    assert "1 passage" in team.get_page("reader", "review-queue", show="disputed")


def test_assignment_range_filters_queue(team):
    reviewer_id = team.users["reviewer"].pk
    assert "comes before" in team.post_form("editor", "assign", member=reviewer_id, first="3", last="2")
    assert "0 of 2 agreed" in team.post_form("editor", "assign", member=reviewer_id, first="2", last="3")
    queue_text = team.get_page("reviewer", "review-queue", show="unassessed", member=reviewer_id)
    assert [word in queue_text for word in ("deus", "lux", "quod", "terra")] == [False, True, True, False]


def test_assignment_range_uses_text_order(team):
    owner, names = team.users["owner"], ["1", "10", "11", "2", "3"]
    table = "\n".join(["unit,P,R,T", *(f"{name},a,b,a" for name in names)])
    collation = read_sources([Source("sorted.csv", table.encode())]).collation
    tradition = create_tradition(owner, "Sorted as text", collation, "").tradition

    def get_assigned_unit_names():
        return {collation.units[row].name for row in ReviewState(tradition).assigned_ranges[0][1]}

    assign_range(tradition, owner, owner.pk, "3", "11")
    assert get_assigned_unit_names() == {"3", "10", "11"}
    tradition.assignments.update(in_text_order=False)
    assert get_assigned_unit_names() == {"11", "2", "3"}


def test_activity_lists_unread_items_from_other_members(team):
    first_remark = (
        team.propose_stemma("reviewer", "2", "a", "ab", reason="First words") and team.tradition.remarks.get()
    )
    team.post_form("editor", "discussion", "3", do="comment", text="Second words")
    team.post_form("owner", "discussion", "3", do="comment", text="Own words")
    team.save_stemma("4", "a", "ab")
    activity_text = team.post_form("owner", "news", revision=1, remark=first_remark.pk)
    assert [f"{prefix} words" in activity_text for prefix in ("First", "Second", "Own")] == [
        False,
        True,
        False,
    ]
    assert "1 revision" in activity_text


def test_comments_and_reasons_are_escaped_and_private(team):
    markup = "<img src=x onerror=alert(1)>\x00"
    team.propose_stemma("reviewer", "2", "a", "ab", reason=markup)
    team.review_proposal("editor", "2", 1, "object", markup)
    pages = {"discussion": team.clients["reader"].get(build_page_url("discussion", team.tradition, key="2"))}
    team.review_proposal("editor", "2", 1, "accept", markup)
    team.post_form("editor", "milestone", revision=2, name=markup)
    team.post_form("editor", "revert", undo=2, reason=markup)
    for name in ("history", "compare-revisions", "news", "tradition", "passage"):
        pages[name] = team.clients["reader"].get(build_page_url(name, team.tradition, key="2"))
    for name, page in pages.items():
        assert ("&lt;img src=x" in page.text, "<img src=x" in page.text) == (True, False), name
    team.tradition.published = True
    team.tradition.save()
    for name in pages:
        assert "src=x" not in Client().get(build_page_url(name, team.tradition, key="2")).text

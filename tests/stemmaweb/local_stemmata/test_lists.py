"""The passage, suggestion, conflict and relative lists."""

import pytest
from lxml import html

from stemmaweb.local_stemmata import incremental_comparison
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role
from tests.stemmaweb.local_stemmata.page_objects import PassagePage, build_page_url


def get_initial_readings(tradition):
    tradition.refresh_from_db()
    return {
        unit.key: unit.stemma.initial
        for unit in load_collation(tradition.get_current_revision()).units
        if unit.stemma
    }


def parse_table_rows(response):
    return html.fromstring(response.text).xpath("//tbody/tr")


def accept_drafts(client, tradition, base_revision_number=1, **query):
    return client.post(
        build_page_url("drafts", tradition, base="witness:A", **query),
        {"seen": base_revision_number},
        follow=True,
    )


def test_range_drafts_are_accepted_and_undone_atomically(owner_client, tradition):
    PassagePage(owner_client, tradition, "u3").submit_edit("initial", "b").click_button("Save")
    assert len(parse_table_rows(owner_client.get(build_page_url("drafts", tradition)))) == 5
    assert get_initial_readings(tradition) == {"u3": "b"}
    assert (
        "Accepted 2 suggestions from u2 to u4"
        in accept_drafts(owner_client, tradition, 2, **{"from": "u2", "to": "u4"}).text
    )
    assert get_initial_readings(tradition) == {"u2": "a", "u3": "b", "u4": "a"}
    assert "3 of 6 passages" in owner_client.get(build_page_url("passages", tradition)).text
    owner_client.post(build_page_url("drafts", tradition), {"undo": 3})
    assert get_initial_readings(tradition) == {"u3": "b"}


def test_drafts_do_not_overwrite_concurrent_assessment(owner_client, tradition):
    PassagePage(owner_client, tradition, "u3").submit_edit("initial", "b").click_button("Save")
    assert "u3 has been changed meanwhile" in accept_drafts(owner_client, tradition).text
    assert get_initial_readings(tradition) == {"u3": "b"}


@pytest.mark.parametrize("has_concurrent_edit", [False, True])
def test_large_draft_batch_runs_as_job(
    owner_client, tradition, run_pending_jobs, monkeypatch, has_concurrent_edit
):
    monkeypatch.setattr("stemmaweb.local_stemmata.acceptance.MAX_SYNCHRONOUS_DRAFTS", 2)
    [(progress_url, _)] = accept_drafts(owner_client, tradition, **{"from": "u2", "to": "u4"}).redirect_chain
    assert get_initial_readings(tradition) == {}
    if has_concurrent_edit:
        PassagePage(owner_client, tradition, "u3").submit_edit("initial", "b").click_button("Save")
    run_pending_jobs()
    page = owner_client.get(progress_url, follow=True).text
    if has_concurrent_edit:
        assert "u3 has been changed meanwhile" in page
        assert get_initial_readings(tradition) == {"u3": "b"}
    else:
        assert "Accepted 3 suggestions from u2 to u4" in page
        assert get_initial_readings(tradition) == {"u2": "a", "u3": "a", "u4": "a"}


def test_draft_batch_over_limit_is_rejected(owner_client, tradition, monkeypatch):
    monkeypatch.setattr("stemmaweb.local_stemmata.acceptance.MAX_SYNCHRONOUS_DRAFTS", 2)
    monkeypatch.setattr("stemmaweb.local_stemmata.acceptance.MAX_DRAFTS", 5)
    assert "this range has 6" in accept_drafts(owner_client, tradition).text
    assert get_initial_readings(tradition) == {}


def test_permalink_is_stable_after_edit_and_selection_deletion(owner_client, tradition):
    accept_drafts(owner_client, tradition)
    saved_selection = tradition.selections.create(name="Late", values={"from_unit": "u3", "exclude": ["1"]})
    original_response = owner_client.get(
        build_page_url("relatives", tradition, siglum="33", selection=saved_selection.pk)
    )
    (link,) = html.fromstring(original_response.text).xpath("//@data-copy")
    saved_selection.delete()
    PassagePage(owner_client, tradition, "u4").submit_edit("initial", "b").submit_edit(
        "sources", "a", "b"
    ).click_button("Save")
    permalink_response = owner_client.get(link)
    assert [row.text_content() for row in parse_table_rows(permalink_response)] == [
        row.text_content() for row in parse_table_rows(original_response)
    ]
    first_count = parse_table_rows(permalink_response)[0].xpath("td/a")[0]
    assert len(parse_table_rows(owner_client.get(first_count.get("href")))) == int(first_count.text) == 4


def test_reader_cannot_accept_drafts(tradition, member_client_factory):
    assert accept_drafts(member_client_factory(tradition, Role.READER), tradition).status_code == 403


@pytest.mark.parametrize(
    ("query", "counts"),
    [
        ({}, [6, 3, 0, 3, 0, 0]),
        ({"revision": 1}, [6, 3, 0, 0, 3, 0]),
        ({"from": "u2", "to": "u4"}, [3, 1, 0, 2, 0, 0]),
    ],
)
def test_counts_link_to_matching_passages(owner_client, tradition, query, counts):
    accept_drafts(owner_client, tradition)
    table_rows = parse_table_rows(
        owner_client.get(build_page_url("relatives", tradition, siglum="33", **query))
    )
    links = next(row for row in table_rows if row[0].text_content() == "1").xpath("td/a")
    assert [int(link.text) for link in links] == counts
    assert [
        sum(len(row) == 3 for row in parse_table_rows(owner_client.get(link.get("href")))) for link in links
    ] == counts


def test_relatives_are_sorted_by_agreement(owner_client, tradition):
    accept_drafts(owner_client, tradition)
    for direction, sigla in (("ancestor", ["P46", "1", "A", "01"]), ("descendant", ["L5"])):
        table_rows = parse_table_rows(
            owner_client.get(build_page_url("relatives", tradition, siglum="33", show=direction))
        )
        assert [row[0].text_content() for row in table_rows] == sigla


def test_reversed_stemma_ranks_first_in_conflicts(owner_client, tradition):
    accept_drafts(owner_client, tradition)
    PassagePage(owner_client, tradition, "u4").submit_edit("initial", "b").submit_edit(
        "sources", "a", "b"
    ).click_button("Save")
    PassagePage(owner_client, tradition, "u1").submit_edit("initial", "b").submit_edit(
        "sources", "a", "b"
    ).click_button("Save")
    first_row_text = parse_table_rows(owner_client.get(build_page_url("conflicts", tradition)))[
        0
    ].text_content()
    assert "reversed" in first_row_text


@pytest.mark.parametrize(
    ("name", "query", "cause"),
    [
        ("passage", {"key": "u9"}, "no unit “u9”"),
        ("passages", {"rules": "other"}, "Rules"),
        ("passages", {"selection": "77"}, "has been deleted"),
        ("drafts", {"base": "witness:Q"}, "no witness “Q”"),
        ("relatives", {"from": "u4", "to": "u2"}, "comes before"),
        ("pair", {"siglum": "A", "other": "1", "count": "many"}, "no count"),
    ],
)
def test_invalid_query_returns_400_with_cause(owner_client, tradition, name, query, cause):
    response = owner_client.get(build_page_url(name, tradition, **query))
    assert (response.status_code, cause in response.text) == (400, True)


def test_cached_range_tables_match_recomputation(owner_client, tradition):
    def fetch_counts():
        page = owner_client.get(
            build_page_url("relatives", tradition, siglum="33", **{"from": "u2", "to": "u4"})
        )
        return [row.text_content() for row in parse_table_rows(page)]

    snapshots = [fetch_counts()]
    for key in "u3", "u6", "u2":
        PassagePage(owner_client, tradition, key).submit_edit("initial", "b").submit_edit(
            "sources", "a", "b"
        ).click_button("Save")
        snapshots.append(fetch_counts())
    incremental_comparison._comparison_cache.clear()
    assert snapshots[0] != snapshots[1] == snapshots[2] != snapshots[3] == fetch_counts()

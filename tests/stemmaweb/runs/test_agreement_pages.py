"""Pages of agreement tables, groups, profiles and chance agreement."""

import re
from dataclasses import replace

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.html import strip_tags

from stemmaweb.runs.presenters.agreement import MAX_EXCEL_WITNESSES
from stemmaweb.traditions.models import Membership, Role
from stemmaweb.traditions.revisions import create_tradition
from tests.builders import build_collation

ROWS = {"01": "bbbbbbaaaaaa", "1": "bbbbaaaaaaaa", "<i>&x": "bbbbaaaaaaab", "Z": "baaaaaaaaaaa"}
ROWS |= {"P5": "bb??????????", "P6": "??????????aa"} | {f"M{index}": "a" * 12 for index in range(12)}


@pytest.fixture
def tradition(owner):
    return create_tradition(owner, "A family", build_collation(ROWS), "Made for a test").tradition


def test_agreement_views_and_downloads_render(tradition, finished_run_factory, owner_client):
    url = finished_run_factory(tradition, "agreement")
    for view in ("heatmap", "map", "witnesses", "pairs", "majority"):
        response = owner_client.get(url, {"view": view, "fragments": "shown"})
        assert response.status_code == 200
        assert "<i>&x" not in response.text and "NaN" not in response.text

    rows = owner_client.get(url, {"witness": "01"}).context["rows"]
    assert [(row["siglum"], row["kind"], row["is_fragment"]) for row in rows[:5]] == [
        ("P5", "close", True),
        ("P6", "loose", True),
        ("1", "close", False),
        ("<i>&x", "close", False),
        ("Z", "loose", False),
    ]
    assert rows[3]["is_last_close"] and rows[4]["is_last_loose"]
    for name, expected_count in (("agreement", 12), ("non_majority", 4)):
        assert len(owner_client.get(url + rows[3][name].href).context["comparison"]["rows"]) == expected_count
    assert "nothing can be said" in owner_client.get(url, {"w1": "P5", "w2": "P6"}).text
    assert owner_client.get(url, {"witness": "nobody"}).status_code == 400
    assert owner_client.get(url, {"w1": "01", "from": "9", "to": "3"}).status_code == 400

    cells = np.frombuffer(owner_client.get(f"{url}download/heatmap.bin").content, "<i2").reshape(2, -1)
    assert cells.shape[1] == 16 * 17 // 2 and set(cells[1]) == {12}
    assert b'"1",10,12,8,12,4,6,close' in owner_client.get(f"{url}download/relatives.csv?witness=01").content
    for name in ("table", "square", "witnesses", "majority", "relatives"):
        assert owner_client.get(f"{url}download/{name}.xlsx?witness=01").content.startswith(b"PK")


def test_detected_group_is_saved_and_coloured_on_request(tradition, finished_run_factory, owner_client):
    url = finished_run_factory(tradition, "groups")
    response = owner_client.get(url, {"group": 1})
    assert b"1,u4,b,3,3,0,13" in owner_client.get(f"{url}download/readings.csv").content
    create_url = f"{tradition.get_absolute_url()}groups/new/"
    initial_sigla = (
        owner_client.get(f"{create_url}?{response.context['save_query']}").context["form"].initial["sigla"]
    )
    assert owner_client.post(create_url, {"name": "<b>f</b>", "sigla": initial_sigla}).status_code == 302
    saved_group = tradition.groups.get()
    assert saved_group.sigla == ["<i>&x", "01", "1"]
    group_response = owner_client.get(f"{tradition.get_absolute_url()}groups/{saved_group.pk}/")
    assert group_response.context["group"].readings == response.context["group"].readings
    table = owner_client.get(f"{url}download/group.csv?group=1").content
    assert b'"01","1",10,12,83.333,6,12\n' in table
    assert owner_client.get(group_response.request["PATH_INFO"], {"download": "csv"}).content == table

    agreement_url = finished_run_factory(tradition, "agreement")
    for query, expected_marker_count in (({}, 0), ({"colour": "groups"}, 3)):
        [trace] = owner_client.get(agreement_url, {"view": "map", **query}).context["figure"]["data"]
        assert trace["marker"]["symbol"].count("square") == expected_marker_count


def test_group_forms_validate_input_and_permissions(tradition, owner_client, outsider_client, owner):
    groups_url = f"{tradition.get_absolute_url()}groups/"
    assert "no witness “7”" in owner_client.post(f"{groups_url}new/", {"name": "f", "sigla": "1 7"}).text
    owner_client.post(f"{groups_url}new/", {"name": "f", "sigla": "Z\r\n1; 01 1"})
    assert tradition.groups.get().sigla == ["Z", "01", "1"]
    assert "Another group" in owner_client.post(f"{groups_url}new/", {"name": "f", "sigla": "1"}).text
    change_url = f"{groups_url}{tradition.groups.get().pk}/change/"
    assert (
        outsider_client.get(groups_url).status_code
        == outsider_client.post(change_url, {"delete": ""}).status_code
        == 404
    )
    Membership.objects.filter(user=owner).update(role=Role.READER)
    assert owner_client.post(change_url, {"delete": ""}).status_code == 403
    Membership.objects.filter(user=owner).update(role=Role.EDITOR)
    owner_client.post(change_url, {"delete": ""})
    assert not tradition.groups.exists()


def test_profile_segment_links_to_units(tradition, finished_run_factory, owner_client):
    url = finished_run_factory(tradition, "profile", window=4)
    _, (majority_agreement, *_) = owner_client.get(url, {"witness": "01"}).context["rows"][4]
    assert majority_agreement[:2] == (2, 4)
    rows = owner_client.get(url + majority_agreement.href).context["comparison"]["rows"]
    assert [row[0] for row in rows] == ["u5", "u6", "u7", "u8"]


def test_significance_page_plots_exact_distribution(tradition, finished_run_factory, owner_client):
    response = owner_client.get(finished_run_factory(tradition, "significance", pairs=1000))
    assert response.context["result"].units == 12
    assert response.context["figure"]["data"][-1]["name"] == "Exact"


def test_calculator_allows_anonymous_access(client, db):
    assert "9 of 10" in client.get("/chance/").text
    assert "28 of 44" in client.get("/chance/", {"units": 44}).text
    assert "8.71e-603" in client.get("/chance/", {"units": 2000, "observed": 2000}).text
    for query in ({"chance": 1}, {"units": 10**6}, {"observed": 11}, {"confidence": "nan"}):
        response = client.get("/chance/", query)
        assert response.context["form"].errors and "figure" not in response.context


def test_counts_run_is_private_job(owner_client, outsider_client, run_pending_jobs):
    assert "line 2" in owner_client.post("/chance/counts/", {"text": "u1\t3\t4\nu2\t3\tx"}).text
    file = SimpleUploadedFile("variants.txt", "".join(f"u{unit}\t5\t5\n" for unit in range(10)).encode())
    url = owner_client.post("/chance/counts/", {"file": file, "pairs": 1000}).url
    assert "Cancel" in owner_client.get(url).text
    run_pending_jobs()
    assert owner_client.get(url).context["result"].threshold == 9
    assert owner_client.get(f"{url}download/table.csv").content.startswith(b"agreements,")
    assert {
        outsider_client.get(url + suffix).status_code for suffix in ("", "job/", "download/table.csv")
    } == {404}


def test_saved_group_accepts_corrector_and_missing_witness(owner, owner_client):
    collation = build_collation(ROWS | {"01C": "a" + "?" * 11})
    corrector = collation.witnesses[-1]._replace(manuscript="01", hand="C", layer=True)
    collation = replace(collation, witnesses=(*collation.witnesses[:-1], corrector))
    tradition = create_tradition(owner, "Corrected", collation, "Made for a test").tradition
    saved_group = tradition.groups.create(name="f", sigla=["01", "01C", "gone"])
    response = owner_client.get(f"{tradition.get_absolute_url()}groups/{saved_group.pk}/")
    assert (response.context["group"].core, response.context["absent"]) == (
        ("01", "01C"),
        ["gone"],
    )


def test_oversized_downloads_are_rejected_except_csv(
    tradition, finished_run_factory, owner_client, monkeypatch
):
    monkeypatch.setitem(MAX_EXCEL_WITNESSES, "table", 17)
    monkeypatch.setattr("analysis.agreement.tables.MAX_JSON_WITNESSES", 17)
    monkeypatch.setattr("analysis.agreement.tables._ROWS_PER_BLOCK", 10)
    url = finished_run_factory(tradition, "agreement")
    for name in ("table.xlsx", "result.json"):
        error_response = owner_client.get(f"{url}download/{name}")
        assert error_response.status_code == 400 and "17 witnesses. Choose CSV" in error_response.text
    assert "Excel only up to 17" in owner_client.get(url, {"view": "pairs"}).text
    lines = owner_client.get(f"{url}download/table.csv").text.splitlines()
    assert len(set(lines)) == len(lines) == 1 + 18 * 17 // 2


def test_profile_segment_links_to_reordered_units(owner, finished_run_factory, owner_client):
    collation = build_collation(ROWS)
    units = tuple(unit._replace(name=f"1:{12 - row}") for row, unit in enumerate(collation.units))
    tradition = create_tradition(owner, "Backwards", replace(collation, units=units), "For a test").tradition
    url = finished_run_factory(tradition, "profile", window=4)
    _, (majority_agreement, *_) = owner_client.get(url, {"witness": "01"}).context["rows"][0]
    assert majority_agreement[:2] == (4, 4)
    rows = owner_client.get(url + majority_agreement.href).context["comparison"]["rows"]
    assert [row[0] for row in rows] == ["1:1", "1:2", "1:3", "1:4"]


def test_agreement_pages_use_language_terminology(owner, finished_run_factory, owner_client):
    collation = replace(build_collation(ROWS), kind="languages")
    tradition = create_tradition(owner, "A family", collation, "Made for a test").tradition
    agreement_url, groups_url = (
        finished_run_factory(tradition, "agreement"),
        finished_run_factory(tradition, "groups"),
    )
    queries = [f"view={view}" for view in ("heatmap", "map", "witnesses", "pairs", "majority")]
    urls = [f"{agreement_url}?{query}" for query in (*queries, "witness=01", "w1=01&w2=1")]
    urls += [groups_url, f"{groups_url}?group=1", finished_run_factory(tradition, "profile", window=4)]
    urls += [finished_run_factory(tradition, "significance", pairs=100)]
    for url in urls:
        page_html = owner_client.get(url).text
        result_html = page_html[page_html.index("</h1>") : page_html.index("How this result was made")]
        assert not re.findall(
            r"(?i).{20}\b(?:witness(?:es)?|units?|readings?)\b(?!=)", strip_tags(result_html)
        ), url

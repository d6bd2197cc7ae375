"""API endpoints for uploads, traditions, selections and exports."""

import json

import pytest

from analysis.formats.import_types import Source
from analysis.formats.reader import read_sources
from stemmaweb.traditions.models import Tradition, Upload
from tests.stemmaweb.api.client import SAMPLE_CSV, make_uploaded_file
from tests.stemmaweb.teams.scenario import READINGS_BY_SIGLUM

pytestmark = pytest.mark.database

# It is ambiguous whether the witnesses are the rows or the columns.
AMBIGUOUS_CSV = b",A,B,C\nD,a,b,a\nE,a,a,b\nF,b,a,a\n"


def fetch_sigla(api_client, upload):
    return [
        witness["siglum"] for witness in api_client.get_json(f"traditions/{upload['tradition']}/witnesses")
    ]


def test_create_tradition_accepts_multiple_files(api_client):
    files = [make_uploaded_file(), make_uploaded_file(b"unit,A,B,C,D\nu4,a,b,b,b\n", "more.csv")]
    response = api_client.send_request("POST", "traditions", form={"files": files, "name": "Λόγος"})
    assert (response.status_code, response.json()["counts"]["units"]) == (201, 4)
    tradition_summary = api_client.get_json("traditions")["items"][0]
    assert (tradition_summary["key"], tradition_summary["name"], tradition_summary["witnesses"]) == (
        response.json()["tradition"],
        "Λόγος",
        4,
    )
    assert api_client.get_json(tradition_summary["url"])["role"] == "owner"
    api_client.request_json("DELETE", tradition_summary["url"])
    api_client.request_error(404, "GET", tradition_summary["url"])


def test_create_tradition_reports_questions_and_accepts_answers(api_client):
    default_upload = api_client.request_json(
        "POST", "traditions", form={"files": make_uploaded_file(AMBIGUOUS_CSV)}
    )
    question = default_upload["questions"][0]
    alternative_answer = next(answer for answer in question["answers"] if answer != question["chosen"])
    form = {
        "files": make_uploaded_file(AMBIGUOUS_CSV),
        "answers": json.dumps({question["key"]: alternative_answer}),
    }
    answered_upload = api_client.request_json("POST", "traditions", form=form)
    assert sorted([fetch_sigla(api_client, default_upload), fetch_sigla(api_client, answered_upload)]) == [
        [*"ABC"],
        [*"DEF"],
    ]


def test_create_tradition_without_wait_returns_polling_url(api_client):
    response = api_client.send_request("POST", "traditions?wait=0", form={"files": make_uploaded_file()})
    assert (response.status_code, response["Retry-After"], response.json()["tradition"]) == (202, "1", None)
    assert fetch_sigla(api_client, api_client.get_json(response.json()["url"] + "?wait=5")) == [*"ABCD"]


@pytest.mark.parametrize(
    ("form", "expected_message"),
    [
        ({"files": b"<TEI><unclosed>"}, "four.csv"),
        ({}, "files: This is required"),
        ({"files": SAMPLE_CSV, "title": "x"}, "no form field “title”"),
        ({"files": SAMPLE_CSV, "name": "a\0"}, "control character"),
        ({"files": SAMPLE_CSV, "answers": "[1]"}, "Write an object"),
        ({"files": SAMPLE_CSV, "answers": '{"\\u0000": ""}'}, "control character"),
        ({"files": SAMPLE_CSV, "answers": '{"colour": "red"}'}, "colour"),
    ],
)
def test_invalid_upload_returns_422_and_stores_nothing(api_client, form, expected_message):
    initial_counts = Upload.objects.count(), Tradition.objects.count()
    form = {name: make_uploaded_file(value) if name == "files" else value for name, value in form.items()}
    assert expected_message in api_client.request_error(422, "POST", "traditions", form=form)
    assert (Upload.objects.count(), Tradition.objects.count()) == initial_counts


def test_upload_is_previewed_answered_and_confirmed_once(api_client):
    url = api_client.request_json("POST", "uploads", form={"files": make_uploaded_file(AMBIGUOUS_CSV)})["url"]
    assert "waiting" in api_client.request_error(409, "POST", f"{url}/keep", {})
    assert url in api_client.get_json("uploads")["items"]
    preview = api_client.get_json(f"{url}?wait=5")
    question = preview["questions"][0]
    alternative_answer = next(answer for answer in question["answers"] if answer != question["chosen"])
    updated_preview = api_client.request_json(
        "PUT", f"{url}/answers?wait=5", {"answers": {question["key"]: alternative_answer}}
    )
    assert (updated_preview["questions"][0]["chosen"], updated_preview["kept"]) == (alternative_answer, False)
    confirmed_upload = api_client.request_json("POST", f"{url}/keep?wait=5", {"name": "Square"})
    assert api_client.get_json(f"traditions/{confirmed_upload['tradition']}")["name"] == "Square"
    api_client.request_error(409, "POST", f"{url}/keep", {})
    api_client.request_error(409, "DELETE", url)


def test_corrected_upload_creates_revision(api_client):
    tradition_path = (
        "traditions/"
        + api_client.request_json("POST", "traditions", form={"files": make_uploaded_file()})["tradition"]
    )
    corrected_file = make_uploaded_file(SAMPLE_CSV.replace(b"u3,a,a,a", b"u3,a,a,b"))
    preview = api_client.request_json(
        "POST", f"{tradition_path}/uploads?wait=5", form={"files": corrected_file}
    )
    assert (preview["differences"]["changed"], api_client.get_json(tradition_path)["revision"]) == (1, 1)
    assert (
        api_client.request_json("POST", f"{preview['url']}/keep?wait=5", {"name": "Seen again"})["revision"]
        == 2
    )
    assert "Seen again" in api_client.get_json(f"{tradition_path}/revisions")["items"][0]["summary"]
    units = [
        api_client.get_json(f"{tradition_path}/unit?unit=u3&revision={revision_number}")
        for revision_number in (1, 2)
    ]
    assert [unit["readings"][1]["witnesses"] for unit in units] == [["D"], ["C", "D"]]


def test_unit_pagination_is_complete_and_pinned_to_revision(scenario, api_client, tradition_path):
    page = api_client.get_json(f"{tradition_path}/units?limit=5")
    api_client.request_json(
        "PATCH", f"{tradition_path}/stemma?unit=u12", {"base_revision": 1, "note": "later"}
    )
    units = page["items"]
    while page["next"]:
        units += (page := api_client.get_json(page["next"]))["items"]
    assert (page["count"], units[-1]["stemma"]["note"]) == (12, "why")
    cells = [
        {siglum: reading["label"] for reading in unit["readings"] for siglum in reading["witnesses"]}
        for unit in units
    ]
    assert {
        siglum: "".join(row.get(siglum, "?") for row in cells) for siglum in READINGS_BY_SIGLUM
    } == READINGS_BY_SIGLUM
    assert units[4]["missing"] == {"lacuna": ["E"]}


def test_selections_are_validated_saved_replaced_and_deleted(api_client, tradition_path):
    saved_selection = api_client.request_json(
        "POST", f"{tradition_path}/selections", {"name": "Five", "settings": {"exclude": ["A", "B"]}}
    )
    assert (saved_selection["effect"]["witnesses"], saved_selection["settings"]["hands"]) == (5, "listed")
    selection_path = f"{tradition_path}/selections/{saved_selection['id']}"
    for name, settings, expected_message in (
        ("Choice", {}, "Another selection"),
        (" ", {}, "name"),
        ("Five", {"exclude": ["Z"]}, "“Z”"),
        ("Five", {"exclud": []}, "settings.exclud: There is no such field"),
    ):
        assert expected_message in api_client.request_error(
            422, "PUT", selection_path, {"name": name, "settings": settings}
        )
    api_client.request_json("PUT", selection_path, {"name": "Five", "settings": {"to_unit": "u5"}})
    assert [api_client.get_json(selection_path)["effect"][key] for key in ("witnesses", "units")] == [7, 5]
    api_client.request_json("DELETE", selection_path)
    assert [selection["name"] for selection in api_client.get_json(f"{tradition_path}/selections")] == [
        "Choice"
    ]


def test_export_applies_selection(scenario, api_client, tradition_path):
    url = api_client.request_json(
        "POST", f"{tradition_path}/exports", {"format": "tei", "selection_id": scenario.selection.pk}
    )["url"]
    api_client.request_error(409, "GET", f"{url}/file")
    content = api_client.send_request("GET", api_client.get_json(f"{url}?wait=5")["file"]).content
    assert read_sources([Source("a.xml", content)]).collation.sigla == (*"ABCDEF",)

"""API endpoints for analyses, runs and results."""

import json
import threading
import time

import pytest

import analysis
from analysis.framework.registry import ANALYSIS_MODULES
from stemmaweb.jobs import long_polling
from stemmaweb.runs import file_responses, files
from stemmaweb.runs.models import Run
from tests.stemmaweb.api.client import ApiClient


def test_list_analyses_includes_parameter_schemas(api_client):
    assert [entry["name"] for entry in api_client.get_json("analyses")] == list(ANALYSIS_MODULES)
    effort_schema = api_client.get_json("analyses/parsimony")["parameters"]["properties"]["effort"]
    assert (effort_schema["default"], effort_schema["enum"]) == ("normal", ["quick", "normal", "thorough"])


# The coherence result is served as stored, and the agreement result is serialised again.
@pytest.mark.parametrize(
    ("analysis_name", "settings"), [("coherence", {"any_path": True}), ("agreement", {})]
)
def test_api_result_matches_library_and_page(
    scenario, api_client, client_factory, tradition_path, analysis_name, settings
):
    body = {"analysis": analysis_name, "parameters": settings, "selection": {"exclude": ["B"]}}
    run = api_client.request_json("POST", f"{tradition_path}/runs?wait=5", body)
    expected = analysis.run(analysis_name, scenario.collation, analysis.Selection(exclude=["B"]), **settings)
    expected_json = json.loads(json.dumps(expected.json))
    assert (
        api_client.get_json(run["result"])
        == api_client.get_json(run["downloads"]["result.json"])
        == expected_json
    )
    table = api_client.get_json(f"{run['url']}/table?limit=10")
    rows = table["items"] + api_client.get_json(table["next"].replace("limit=10", "limit=100"))["items"]
    assert [dict(zip(table["header"], row, strict=True)) for row in rows] == expected.table
    page_context = client_factory(scenario.owner).get(run["permalink"]).context
    assert (run["methods"], run["citation"]["bibtex"]) == (
        page_context["methods_paragraph"],
        page_context["citation"].bibtex,
    )
    assert api_client.send_request("GET", run["downloads"]["reproduce.zip"]).content.startswith(b"PK")
    assert api_client.get_json(f"{tradition_path}/runs")["items"][0]["key"] == run["key"]


def test_run_can_be_cancelled_and_retried(scenario, api_client, tradition_path):
    run = api_client.request_json(
        "POST", f"{tradition_path}/runs", {"analysis": "agreement", "selection_id": scenario.selection.pk}
    )
    assert (run["state"], run["finished"], run["selection_name"]) == ("waiting", False, "Choice")
    assert api_client.request_json("POST", f"{run['url']}/cancel")["may_retry"]
    assert "cancelled" in api_client.request_error(409, "GET", f"{run['url']}/result")
    assert api_client.request_json("POST", f"{run['url']}/retry?wait=5")["state"] == "done"


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        ({"analysis": "magic"}, "'parsimony'"),
        ({"analysis": "nj", "parameters": {"replicate": 5}}, "parameters.replicate: There is no such field"),
        ({"analysis": "nj", "parameters": {"replicates": -1}}, "parameters.replicates"),
        ({"analysis": "nj", "seed": 2**31}, "seed"),
        ({"analysis": "nj", "selection": {"exclud": []}}, "selection.exclud: There is no such field."),
        ({"analysis": "parsimony", "parameters": {"force": "A, Z"}}, "Z"),
    ],
)
def test_invalid_run_returns_422(api_client, tradition_path, body, expected_message):
    assert expected_message in api_client.request_error(422, "POST", f"{tradition_path}/runs", body)
    assert Run.objects.count() == 1


def test_large_download_returns_409_until_written(scenario, api_client, run_pending_jobs, monkeypatch):
    url = f"runs/{scenario.run.key}/downloads/table.csv"
    synchronous_content = api_client.send_request("GET", url).content
    monkeypatch.setattr(files, "CELLS_PER_SECOND", 1)
    monkeypatch.setattr(file_responses, "SCRIPT_TIMEOUT_SECONDS", 0)
    assert "still being written" in api_client.request_error(409, "GET", url)
    run_pending_jobs()
    assert api_client.send_request("GET", url).getvalue() == synchronous_content


def test_full_queue_returns_429(api_client, tradition_path, settings):
    settings.QUEUED_JOBS_LIMIT = 1
    api_client.request_json("POST", f"{tradition_path}/runs", {"analysis": "agreement"})
    assert "1 job" in api_client.request_error(
        429, "POST", f"{tradition_path}/runs", {"analysis": "agreement"}
    )


def test_long_poll_respects_timeout_and_concurrency_limit(scenario, tradition_path, monkeypatch):
    api_client = ApiClient(scenario.owner)
    url = api_client.request_json("POST", f"{tradition_path}/runs", {"analysis": "agreement"})["url"]
    monkeypatch.setattr(long_polling, "long_poll_semaphore", semaphore := threading.BoundedSemaphore(1))
    start_time = time.monotonic()
    assert not api_client.get_json(f"{url}?wait=1")["finished"]
    assert time.monotonic() - start_time >= 1
    assert semaphore.acquire(blocking=False)
    monkeypatch.delattr(long_polling, "time")
    assert api_client.send_request("GET", f"{url}?wait=30")["Retry-After"] == "1"
    api_client.request_error(422, "GET", f"{url}?wait=31")

"""Behaviour of a live server whose disk is full."""

import subprocess
from contextlib import suppress

import pytest

from tests.browser.live_server import LiveServer
from tests.hosting.api_client import LiveApiClient, build_simulated_tei
from tests.polling import wait_until


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A live server whose data directory is a 40 MB tmpfs."""
    monkeypatch.delenv("STEMMARIUM_TEST_CLUSTER", raising=False)
    mount_point = tmp_path / "data"
    mount_point.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", mount_point], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    site = LiveServer(tmp_path)
    try:
        site.start_services(worker_count=1)
        yield site
    finally:
        site.stop_services()
        subprocess.run(["umount", "--lazy", mount_point], check=True)


def test_full_disk_is_reported_without_data_loss(site):
    api_client = LiveApiClient(site)
    tradition_key = api_client.create_tradition(build_simulated_tei(24, 120))
    finished_run_key = api_client.start_run(tradition_key, "agreement")
    wait_until(lambda: api_client.request_json(f"runs/{finished_run_key}")["finished"])
    result = api_client.request_json(f"runs/{finished_run_key}/result")
    pending_run_path = "runs/" + api_client.start_run(tradition_key, "bootstrap", replicates=10_000)
    filler_path = site.directory / "data/filler"
    fill_disk(filler_path)

    upload_response = api_client.send_request(
        "POST", "traditions", files={"files": ("large.csv", b"a,b\n" * 10**6)}
    )
    wait_until(lambda: not api_client.edit_note(tradition_key))
    for response in (upload_response, *api_client.error_responses):
        assert response.status_code == 507 and "disk is full" in response.json()["detail"]
    wait_until(lambda: "disk is full" in str(api_client.request_json(pending_run_path)))
    assert api_client.request_json(f"runs/{finished_run_key}/result") == result

    filler_path.unlink()
    api_client.request_json(f"{pending_run_path}/cancel", "POST")
    assert api_client.edit_note(tradition_key)
    new_run_key = api_client.start_run(tradition_key, "agreement")
    wait_until(lambda: api_client.request_json(f"runs/{new_run_key}")["finished"])
    assert api_client.request_json(f"runs/{new_run_key}")["state"] == "done"
    assert {
        note for note in api_client.load_stored_notes() if note.startswith("Note")
    } == api_client.confirmed_notes
    assert site.execute_query("PRAGMA integrity_check") == [("ok",)]
    assert site.execute_query("PRAGMA foreign_key_check") == []

    site.stop_services()
    fill_disk(filler_path)
    with pytest.raises(AssertionError, match="stemmarium: The site’s disk is full"):
        site.start_services()


def fill_disk(filler_path):
    with suppress(OSError):
        filler_path.write_bytes(bytes(50 * 10**6))

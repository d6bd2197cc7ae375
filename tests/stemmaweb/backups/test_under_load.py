"""A backup of a live site under load restores identical permalinks on SQLite and PostgreSQL."""

import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
import requests
from lxml import html

from tests import postgres
from tests.browser.live_server import LiveServer
from tests.hosting.api_client import LiveApiClient
from tests.polling import wait_until
from tests.releases import fixture_files

pytestmark = pytest.mark.database

FINISHED_RUNS_SQL = "SELECT key FROM runs_run WHERE id IN (SELECT run_id FROM runs_storedresult) ORDER BY id"
REVISIONS_SQL = "SELECT tradition_id, number, summary FROM traditions_revision ORDER BY id"
HEAD_REVISIONS_SQL = "SELECT head, (SELECT max(number) FROM traditions_revision WHERE tradition_id = t.id) "
HEAD_REVISIONS_SQL += "FROM traditions_tradition t"


def strip_csrf_token(content):
    return re.sub(rb'name="csrfmiddlewaretoken" value="\w+"', b"", content)


def fetch_permalinks(site, run_keys):
    """Fetch each run's page and downloads. PDFs contain a timestamp, so only their SVGs are compared."""
    session, content_by_key = requests.Session(), {}
    session.trust_env = False

    def fetch_content(path):
        response = session.get(site.url + path, timeout=60)
        assert response.status_code == 200, path
        return response.content

    form_data = dict(html.fromstring(fetch_content("/sign-in/")).forms[0].form_values())
    session.post(
        f"{site.url}/sign-in/",
        form_data | {"username": fixture_files.USERNAME, "password": fixture_files.PASSWORD},
    )
    for key in run_keys:
        page = fetch_content(f"/r/{key}/")
        links = html.fromstring(page).xpath("//a[contains(@href, '/download/') or contains(@href, '.zip')]")
        content_by_key[key] = strip_csrf_token(page)
        for link in {anchor.get("href") for anchor in links if ".pdf" not in anchor.get("href")}:
            content_by_key[link] = strip_csrf_token(fetch_content(link))
    return content_by_key


def build_subprocess_kwargs(site, *args):
    data_dir_args = ["--data-dir", site.directory / "data"]
    return {"args": [sys.executable, "-m", "stemmaweb", *args, *data_dir_args], "env": site.environment}


@contextmanager
def start_restored_site(backup, directory, cluster=None, *, port=None, worker_count=0):
    directory.mkdir()
    site = LiveServer(directory, cluster)
    if port:
        # Citations contain the site's URL, so the port must match.
        site.port, site.url = port, f"http://127.0.0.1:{port}"
    subprocess.run(**build_subprocess_kwargs(site, "restore", "-"), input=backup, check=True)
    site.start_services(worker_count)
    try:
        yield site
    finally:
        site.stop_services()


def generate_load(api_client, tradition_key):
    """Start two runs, and wait until they finish and two more background edits are saved."""
    initial_edit_count = len(api_client.confirmed_notes)
    run_keys = {(api_client.start_run(tradition_key, "agreement"),) for _ in range(2)}
    wait_until(
        lambda: (
            run_keys <= set(api_client.site.execute_query(FINISHED_RUNS_SQL))
            and len(api_client.confirmed_notes) > initial_edit_count + 1
        )
    )


@pytest.mark.skipif(not postgres.find_bin_directory(), reason="PostgreSQL is not installed")
@pytest.mark.slow
def test_backup_under_load_restores_identical_permalinks(tmp_path, monkeypatch):
    """Restores from the test session's database engine into the other one.

    test_backups.py covers restoring into the same engine.
    """
    release = fixture_files.RELEASE_DIRECTORIES[-1]
    with start_restored_site(
        (release / fixture_files.BACKUP_FILENAME).read_bytes(), tmp_path / "source", worker_count=1
    ) as source_site:
        (analysed_tradition_key,), *_, (edited_tradition_key,) = source_site.execute_query(
            "SELECT key FROM traditions_tradition ORDER BY id"
        )
        api_client = LiveApiClient(source_site, fixture_files.USERNAME)
        with api_client.edit_in_background(edited_tradition_key):
            generate_load(api_client, analysed_tradition_key)
            # The fixture contains an unfinished run, which must resume.
            wait_until(lambda: not source_site.execute_query("SELECT id FROM jobs_part"))
            initial_revisions, finished_runs = (
                source_site.execute_query(REVISIONS_SQL),
                source_site.execute_query(FINISHED_RUNS_SQL),
            )
            with subprocess.Popen(
                **build_subprocess_kwargs(source_site, "backup", "-"), stdout=subprocess.PIPE, pipesize=4096
            ) as backup_process:
                # The full pipe blocks the backup inside its transaction, which must not block other clients.
                backup = backup_process.stdout.read(1)
                generate_load(api_client, analysed_tradition_key)
                assert backup_process.poll() is None
                backup += backup_process.stdout.read()
            assert backup_process.returncode == 0
        assert not api_client.error_responses
        final_revisions, run_keys = (
            source_site.execute_query(REVISIONS_SQL),
            [key for (key,) in source_site.execute_query(FINISHED_RUNS_SQL)],
        )
        expected_contents = fetch_permalinks(source_site, run_keys)
    assert len(expected_contents) > 4 * len(run_keys)

    with ExitStack() as stack:
        cluster = None if source_site.redis else stack.enter_context(postgres.start_cluster())
        monkeypatch.delenv("STEMMARIUM_TEST_CLUSTER", raising=False)
        restored_site = stack.enter_context(
            start_restored_site(backup, tmp_path / "restored", cluster, port=source_site.port)
        )
        revisions = restored_site.execute_query(REVISIONS_SQL)
        assert revisions == final_revisions[: len(revisions)]
        assert len(initial_revisions) <= len(revisions) < len(final_revisions)
        assert all(
            head == max_revision_number
            for head, max_revision_number in restored_site.execute_query(HEAD_REVISIONS_SQL)
        )
        assert restored_site.execute_query(FINISHED_RUNS_SQL) == finished_runs
        actual_contents = fetch_permalinks(restored_site, [key for (key,) in finished_runs])
        assert [url for url in actual_contents if actual_contents[url] != expected_contents[url]] == []

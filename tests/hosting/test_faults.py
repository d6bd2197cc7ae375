"""Fault injection: the server's processes are killed while jobs are running."""

import os
import shutil
import signal
from contextlib import ExitStack, suppress

import pytest

from tests import postgres
from tests.browser.live_server import LiveServer
from tests.hosting.api_client import LiveApiClient, build_simulated_tei
from tests.polling import wait_until

UPLOAD_COUNT, SEED_COUNT = 20, 30
PARAMETERS_BY_ANALYSIS = {
    "parsimony": {"effort": "quick"},
    "bootstrap": {"effort": "quick", "replicates": 10},
    "significance": {"pairs": 1000},
}
# Enough for a slow machine to compile the kernels.
TIMEOUT_SECONDS = 400


@pytest.fixture(params=["embedded", "hosted"])
def installation(request, tmp_path, monkeypatch):
    """Yield (live server, PostgreSQL server or None)."""
    monkeypatch.delenv("STEMMARIUM_TEST_CLUSTER", raising=False)
    with ExitStack() as exit_stack:
        database = None
        if request.param == "hosted":
            if not (postgres.find_bin_directory() and shutil.which("redis-server")):
                pytest.skip("PostgreSQL's and Redis's servers are not both installed")
            database = exit_stack.enter_context(postgres.start_server())
        site = LiveServer(tmp_path, database and database.url)
        site.start_services(worker_count=1)
        exit_stack.callback(site.stop_services)
        yield site, database


def count_jobs(site, state):
    return site.execute_query(f"SELECT count(*) FROM jobs_job WHERE state = '{state}'")[0][0]


def count_unfinished_jobs(site):
    return count_jobs(site, "waiting") + count_jobs(site, "running")


def wait_for_job_progress(site):
    assert count_unfinished_jobs(site), "All jobs finished before the fault was injected."
    done_count = count_jobs(site, "done")
    wait_until(lambda: count_jobs(site, "done") > done_count, TIMEOUT_SECONDS)


def kill_busy_worker(site, supervisor=None):
    """Kill a busy worker, and return a predicate that is true once its part has been reclaimed."""
    running_parts_sql = "SELECT id, attempt FROM jobs_part WHERE state = 'running' AND worker LIKE '%:{}'"
    while True:
        worker_pid = wait_until(site.list_busy_worker_pids, TIMEOUT_SECONDS)[0]
        # While stopped, the worker cannot finish its part between the query and SIGKILL.
        os.kill(worker_pid, signal.SIGSTOP)
        if interrupted_attempts := set(site.execute_query(running_parts_sql.format(worker_pid))):
            break
        os.kill(worker_pid, signal.SIGCONT)
    if supervisor:
        supervisor.kill()
        supervisor.wait()
    with suppress(ProcessLookupError):
        os.kill(worker_pid, signal.SIGKILL)
    return lambda: not interrupted_attempts & set(site.execute_query("SELECT id, attempt FROM jobs_part"))


@pytest.mark.slow
def test_jobs_and_saved_edits_recover_from_process_crashes(installation):
    site, database = installation
    api_client, content = LiveApiClient(site), build_simulated_tei(24, 120)
    tradition_key = api_client.create_tradition(content)
    site.stop_services()
    site.start_services(worker_count=0)
    for _ in range(UPLOAD_COUNT):
        api_client.upload_collation(content)
    run_key_pairs = [
        [api_client.start_run(tradition_key, name, seed, **parameters) for _ in range(2)]
        for seed in range(SEED_COUNT)
        for name, parameters in PARAMETERS_BY_ANALYSIS.items()
    ]
    assert count_unfinished_jobs(site) == 200
    site.stop_services()
    site.start_services()

    with api_client.edit_in_background(tradition_key):
        wait_until(kill_busy_worker(site), 60)
        # With their supervisor gone too, only the sweeper can recover the part.
        is_part_reclaimed = kill_busy_worker(site, site.worker_process or site.web_process)
        if database:
            site.start_workers()
            site.web_process.kill()
            site.web_process.wait()
        site.start_web()
        if database:
            site.redis.kill()
            api_client.upload_collation(content)
            site.redis.start()
            wait_for_job_progress(site)
            assert count_unfinished_jobs(site)
            database.stop_immediately()
            wait_until(lambda: api_client.error_responses)
            database.start()
        wait_until(is_part_reclaimed, 60)
        wait_until(lambda: not count_unfinished_jobs(site), TIMEOUT_SECONDS)
    assert api_client.edit_note(tradition_key)

    assert site.execute_query("SELECT error FROM jobs_job WHERE state != 'done'") == []
    assert site.execute_query("SELECT count(*) FROM runs_storedresult") == [(2 * len(run_key_pairs),)]
    assert api_client.request_json("traditions")["count"] == 1 + UPLOAD_COUNT + bool(database)
    for first_key, second_key in run_key_pairs:
        assert strip_timings(api_client.request_json(f"runs/{first_key}/result")) == strip_timings(
            api_client.request_json(f"runs/{second_key}/result")
        )
    assert (
        len(api_client.confirmed_notes) > 10 and api_client.confirmed_notes <= api_client.load_stored_notes()
    )
    assert all(
        "database is not answering" in response.json()["detail"] for response in api_client.error_responses
    )


def strip_timings(result):
    return {name: value for name, value in result.items() if not name.endswith("seconds")}

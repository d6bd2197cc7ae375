"""Measure a short job's latency while long jobs occupy the workers, and recovery time after SIGKILL.

python -m benchmarks.job_latency [--hosted]
"""

import argparse
import os
import signal
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests import postgres
from tests.browser.live_server import LiveServer
from tests.hosting.api_client import LiveApiClient, build_simulated_tei
from tests.polling import wait_until

LONG_JOBS = [("parsimony", {"effort": "thorough"}), ("bootstrap", {}), ("bayesian", {})] * 2
TRIAL_COUNT = 5


def time_short_job(member: LiveApiClient, tradition: str, seed: int) -> tuple[float, float]:
    start_time = time.monotonic()
    run_path = f"runs/{member.start_run(tradition, 'agreement', seed)}"
    wait_until(lambda: member.request_json(run_path)["state"] != "waiting")
    running_time = time.monotonic()
    wait_until(lambda: member.request_json(run_path)["finished"])
    return running_time - start_time, time.monotonic() - start_time


def time_recovery(server: LiveServer, *, with_supervisor: bool) -> float:
    worker_pid = wait_until(server.list_busy_worker_pids)[0]
    running_parts_sql = (
        f"SELECT id, attempt FROM jobs_part WHERE state = 'running' AND worker LIKE '%:{worker_pid}'"
    )
    interrupted_part = wait_until(lambda: server.execute_query(running_parts_sql))[0]
    if with_supervisor:
        (server.worker_process or server.web_process).kill()
    else:
        os.kill(worker_pid, signal.SIGKILL)
    start_time = time.monotonic()
    if with_supervisor:
        (server.start_workers if server.worker_process else server.start_web)()
    wait_until(
        lambda: not server.execute_query(f"SELECT 1 FROM jobs_part WHERE (id, attempt) = {interrupted_part}"),
        120,
    )
    return time.monotonic() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosted", action="store_true", help="on PostgreSQL with Redis")
    is_hosted = parser.parse_args().hosted
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = LiveServer(directory, stack.enter_context(postgres.start_cluster()) if is_hosted else None)
        server.start_services()
        stack.callback(server.stop_services)
        member, other_member = LiveApiClient(server), LiveApiClient(server, "colleague")
        tradition_by_member = {
            account: account.create_tradition(build_simulated_tei(200, 800))
            for account in (member, other_member)
        }
        large_tradition = member.create_tradition(build_simulated_tei(200, 8000))
        for seed, (name, parameters) in enumerate(LONG_JOBS):
            member.start_run(large_tradition, name, seed, **parameters)
        for account, label in ((member, "the same account"), (other_member, "another account")):
            start_latencies, end_latencies = zip(
                *(time_short_job(account, tradition_by_member[account], seed) for seed in range(TRIAL_COUNT)),
                strict=True,
            )
            print(
                f"A short job of {label} starts after {statistics.median(start_latencies):.1f} s (at worst "
                f"{max(start_latencies):.1f} s), and ends after {statistics.median(end_latencies):.1f} s "
                f"({max(end_latencies):.1f} s)."
            )
        print(f"A killed worker's part resumes after {time_recovery(server, with_supervisor=False):.0f} s.")
        print(f"With its supervisor killed too, after {time_recovery(server, with_supervisor=True):.0f} s.")


if __name__ == "__main__":
    main()

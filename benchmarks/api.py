"""Time the API endpoints on a live server, with a simulated tradition: python -m benchmarks.api"""

import argparse
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import requests

import analysis
from analysis.simulate import Simulation, simulate
from tests.browser.live_server import LiveServer


def get_cpu_seconds(server: LiveServer) -> float:
    """Return the CPU time of the web process and its workers."""
    web_process = psutil.Process(server.web_process.pid)
    return sum(
        sum(process.cpu_times()[:2]) for process in (web_process, *web_process.children(recursive=True))
    )


def benchmark_endpoints(server: LiveServer, path: Path) -> None:
    session = requests.Session()
    session.trust_env = False
    session.headers["Authorization"] = f"Bearer {server.run_command('token', 'benchmark')}"
    counter = count()

    def time_request(
        title: str, method: str, endpoint: str, repeat_count: int = 7, **request_options: Any
    ) -> dict:
        wall_times, cpu_times = [], []
        for _ in range(repeat_count):
            kwargs = {name: value() if callable(value) else value for name, value in request_options.items()}
            start_cpu_seconds, start_time = get_cpu_seconds(server), time.perf_counter()
            response = session.request(method, f"{server.url}/api/{endpoint}", **kwargs)
            wall_times.append(1000 * (time.perf_counter() - start_time))
            cpu_times.append(1000 * (get_cpu_seconds(server) - start_cpu_seconds))
            assert response.ok, response.text + server.output
        kilobytes = len(response.content) / 1000
        timings = (
            f"first {cpu_times[0]:6,.0f}, median {median(cpu_times):6,.0f}; wall {median(wall_times):6,.0f}"
        )
        print(f"{title:32} CPU in ms: {timings}; {kilobytes:7,.0f} kB")
        return response.json()

    time_request("List traditions", "GET", "traditions")
    upload = time_request(
        "Upload and keep", "POST", "traditions", 1, files={"files": (path.name, path.read_bytes())}
    )
    tradition_path = f"traditions/{upload['tradition']}"
    time_request("Witnesses", "GET", f"{tradition_path}/witnesses")
    time_request("100 units", "GET", f"{tradition_path}/units")
    unit_params = {
        "unit": time_request("1,000 units", "GET", f"{tradition_path}/units?limit=1000")["items"][5]["key"]
    }
    time_request("One unit", "GET", f"{tradition_path}/unit", params=unit_params)

    def build_edit_payload() -> dict:
        revision = session.get(f"{server.url}/api/{tradition_path}").json()["revision"]
        return {"base_revision": revision, "note": f"Note {next(counter)}", "reason": "Timing"}

    time_request(
        "Save a local stemma",
        "PATCH",
        f"{tradition_path}/stemma",
        params=unit_params,
        json=build_edit_payload,
    )
    time_request(
        "Propose", "POST", f"{tradition_path}/proposals", params=unit_params, json=build_edit_payload
    )
    time_request(
        "Save a selection",
        "POST",
        f"{tradition_path}/selections",
        json=lambda: {"name": str(next(counter)), "settings": {"min_extant": 50}},
    )
    time_request("Export NEXUS", "POST", f"{tradition_path}/exports?wait=30", 1, json={"format": "nexus"})
    for name in ("agreement", "coherence"):
        run = time_request(
            f"Run {name}", "POST", f"{tradition_path}/runs?wait=30", 3, json={"analysis": name}
        )
        for suffix in ("", "/result", "/table?limit=100000"):
            time_request(f"  runs/KEY{suffix}", "GET", f"runs/{run['key']}{suffix}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--witnesses", type=int, default=200)
    parser.add_argument("--units", type=int, default=8000)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "simulated.xml"
        analysis.write(simulate(Simulation(**vars(parser.parse_args())), seed=91).collation, path)
        server = LiveServer(Path(directory))
        server.start_services(worker_count=1)
        try:
            benchmark_endpoints(server, path)
        finally:
            server.stop_services()


if __name__ == "__main__":
    main()
